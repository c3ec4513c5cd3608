use std::collections::BTreeSet;
use std::collections::btree_map::{BTreeMap, Entry};
use std::io::{BufRead, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clap::ValueEnum;
use jiff::Timestamp;
use kuberein_engine::{Caller, Direction, Envelope};
use kuberein_record::{Line, each_line, read_verdict};

use super::check::detect;
use crate::files::{self, CallerPolicy, ContextArgs, PolicyFiles};
use crate::impact::ImpactCounter;
use crate::progress::InputProgress;
use crate::terminal;
use crate::{proposals, records, render};

#[derive(clap::Args)]
pub struct Args {
    /// The policies as they are; repeat it for more, or leave it out if there are none
    #[arg(long, required_unless_present = "to", value_name = "PATH")]
    from: Vec<PathBuf>,
    /// The policies as they would be, likewise
    #[arg(long, value_name = "PATH")]
    to: Vec<PathBuf>,
    /// Records, or files of proposals, to decide under both; - is standard input
    traffic: Vec<PathBuf>,
    /// Exit 1 if a rule or a decision changes in this way, or might
    #[arg(long, value_enum, value_name = "WAY")]
    fail_on: Vec<Way>,
    #[command(flatten)]
    context: ContextArgs,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Way {
    Loosened,
    Tightened,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Human,
    Json,
    Markdown,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let load =
        |paths| PolicyFiles::new(files::read(paths), &args.context)?.fail_on_errors(|_| true);
    let (from, to) = (load(&args.from)?, load(&args.to)?);
    let (mut counter, progress) =
        (ImpactCounter::new(&from, &to), InputProgress::over(&args.traffic));
    for path in &args.traffic {
        let (is_record, input) = records::look_for_record(progress.open(path)?)?;
        let replayed = if is_record {
            replay_record(input, &mut counter)
        } else {
            replay_proposals(input, [&from, &to], &args.context, &mut counter)
        };
        ensure!(
            replayed.with_context(|| format!("in {}", path.display()))? > 0,
            "there is nothing to replay in {}",
            path.display()
        );
    }
    drop(progress);

    let impact = counter.finish();
    let mut out = anstream::stdout().lock();
    match args.output {
        Output::Human => render::impact(&mut out, &impact)?,
        Output::Markdown => render::impact_markdown(&mut out, &impact)?,
        Output::Json => writeln!(out, "{}", serde_json::to_string(&impact)?)?,
    }
    for way in &args.fail_on {
        match way {
            Way::Loosened if impact.goes(Direction::Loosened) => {
                bail!("the change loosens the policy, or may")
            }
            Way::Tightened if impact.goes(Direction::Tightened) => {
                bail!("the change tightens the policy, or may")
            }
            _ => {}
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns how many lines of a record there were.
fn replay_record(input: impl BufRead, counter: &mut ImpactCounter<'_>) -> anyhow::Result<u64> {
    let (mut lines, mut unreadable) = (0, Vec::new());
    each_line(input, |number, line| {
        lines += 1;
        let entry = line.filter(Line::is_known).map(|line| line.entry.get());
        match entry.map(|entry| (read_verdict(entry), entry)) {
            Some((Ok(recorded), _)) => counter.add_record(&recorded),
            Some((_, entry)) if records::is_other_than_verdict(entry) => {}
            _ => unreadable.extend((unreadable.len() < 2).then_some(number)),
        }
    })?;
    match unreadable.as_slice() {
        [] => {}
        // One bad line is tolerated, because a killed process leaves its last line cut short.
        [number] if lines > 1 => {
            terminal::warning(&format!("line {number} can't be read, and was left out"))
        }
        [number, ..] => bail!("line {number} is cut short, edited, or in a newer format"),
    }
    Ok(lines)
}

fn replay_proposals(
    input: impl Read,
    sides: [&PolicyFiles; 2],
    context: &ContextArgs,
    counter: &mut ImpactCounter<'_>,
) -> anyhow::Result<u64> {
    let (detectors, now) = (context.detectors.connected()?, Timestamp::now());
    let runtime = crate::runtime::single_threaded()?;
    let (mut known, mut count) = (BTreeMap::new(), 0);
    for envelope in proposals::read(input) {
        let Envelope { claim, given } = envelope?;
        let governed = match known.entry(given.caller().cloned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(free) => {
                let sides = free.insert(governed(sides, context, given.caller())?);
                let notes: BTreeSet<_> =
                    sides.iter().flat_map(CallerPolicy::unset_caller).collect();
                notes.iter().for_each(|it| terminal::warning(it));
                sides
            }
        };
        let [old, new] = governed.each_ref().map(|side| {
            let facts = side.context.facts(side.stack, &given, claim.clone(), now, String::new);
            runtime.block_on(detect(&detectors, side.stack, &facts));
            facts
        });
        counter.add(&governed[1].context.caller, new.0.proposal(), |replay| {
            replay.of_facts([&old, &new])
        });
        count += 1;
    }
    Ok(count)
}

/// What governs one and the same caller on each side.
fn governed<'a>(
    [from, to]: [&'a PolicyFiles; 2],
    context: &ContextArgs,
    named: Option<&Caller>,
) -> anyhow::Result<[CallerPolicy<'a>; 2]> {
    // A side that has no layer for the caller does not know its name.
    let [old, new] = [from.caller(context, named)?, to.caller(context, named)?];
    let caller = std::cmp::max_by_key(old, new, |it| it.namespace.len() + it.service_account.len());
    let mut sides = [from.governed_as(caller.clone())?, to.governed_as(caller)?];
    // A Stop would hide what the change does.
    sides.iter_mut().for_each(|side| side.context.stops.clear());
    // Where only one side has the Namespace, the other has it with no labels, which is prod.
    if sides.iter().any(|side| side.context.environment.is_some()) {
        sides.iter_mut().for_each(|side| _ = side.context.environment.get_or_insert_default());
    }
    Ok(sides)
}
