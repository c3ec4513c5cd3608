use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::process::ExitCode;

use jiff::Timestamp;
use kuberein_engine::Decision;
use kuberein_record::entry::VerdictEntry;
use tempfile::SpooledTempFile;

use super::Output;
use crate::records::{Entry, RecordArgs};
use crate::{render, terminal};

/// Beyond this, the lines wait to be sorted in a temporary file.
const MAX_BYTES_IN_MEMORY: usize = 8 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    records: RecordArgs,
    /// Only this decision, enforced or not, or with a Mandate; repeat it for more
    #[arg(long, value_parser = decision)]
    decision: Vec<Decision>,
    /// Only where this rule fired; repeat it for more
    #[arg(long, value_name = "ID")]
    rule: Vec<String>,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    output: Output,
}

fn decision(text: &str) -> Result<Decision, &'static str> {
    Decision::from_word(&text.to_ascii_uppercase().replace('-', "_"))
        .ok_or("write ALLOW, REDACT, REQUIRE_APPROVAL or BLOCK")
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let mut lines = Timeline::new();
    let shows_steps =
        args.output == Output::Human && args.decision.is_empty() && args.rule.is_empty();
    args.records.each_entry(|entry, json| match entry {
        Entry::Verdict(verdict) if args.selects(verdict) => match args.output {
            Output::Json => lines.add(verdict.time, json),
            Output::Human => lines.add(verdict.time, &render::timeline_line(verdict)),
        },
        Entry::Step(step) if shows_steps => {
            render::step_line(step).map_or(Ok(()), |line| lines.add(step.time, &line))
        }
        _ => Ok(()),
    })?;
    if lines.places.is_empty() {
        let hint = args
            .records
            .caller
            .as_ref()
            .map_or("", |_| "; --caller takes NAMESPACE or NAMESPACE/ACCOUNT");
        terminal::warning(&format!("no verdict in the record matches{hint}"));
    }
    match args.output {
        // It has no colours, and searching it for some would take a third of the time.
        Output::Json => lines.write(&mut BufWriter::new(io::stdout().lock()))?,
        Output::Human => lines.write(&mut BufWriter::new(anstream::stdout().lock()))?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn selects(&self, verdict: &VerdictEntry<'_>) -> bool {
        let fired = |id: &String| verdict.all_hits().any(|it| it.rule_id.eq_ignore_ascii_case(id));
        let if_mandated = verdict.if_mandated.as_ref().map(|it| it.decision);
        let decided = |it: &Decision| *it == verdict.decision || Some(*it) == if_mandated;
        (self.decision.is_empty() || self.decision.iter().any(decided))
            && (self.rule.is_empty() || self.rule.iter().any(fired))
    }
}

/// Puts lines in order of time, since each replica writes a record of its own.
struct Timeline {
    text: BufWriter<SpooledTempFile>,
    /// Each line's time in microseconds, its start and its length.
    places: Vec<(i64, i64, i64)>,
}

impl Timeline {
    fn new() -> Self {
        let text = BufWriter::with_capacity(1 << 16, SpooledTempFile::new(MAX_BYTES_IN_MEMORY));
        Self { text, places: Vec::new() }
    }

    fn add(&mut self, time: Timestamp, line: &str) -> io::Result<()> {
        let start = self.places.last().map_or(0, |(_, start, length)| start + length);
        self.places.push((time.as_microsecond(), start, line.len() as i64 + 1));
        writeln!(self.text, "{line}")
    }

    fn write(mut self, out: &mut impl Write) -> io::Result<()> {
        let (mut text, mut position) = (BufReader::new(self.text.into_inner()?), 0);
        text.rewind()?;
        self.places.sort_unstable();
        let mut line = Vec::new();
        for (_, start, length) in self.places {
            text.seek_relative(start - position)?;
            line.resize(length as usize, 0);
            text.read_exact(&mut line)?;
            out.write_all(&line)?;
            position = start + length;
        }
        out.flush()
    }
}
