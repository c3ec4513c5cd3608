//! The verdicts in records, or in logs that hold records.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Cursor, Read};
use std::path::PathBuf;

use anyhow::ensure;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use kuberein_decision::approval::ApproverDecision;
use kuberein_engine::text::counted;
use kuberein_engine::{Duration, Time};
use kuberein_record::entry::{CallerEntry, VerdictEntry};
use kuberein_record::{FORMAT_PREFIX, SeenLines};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::agents::Agents;
use crate::progress::InputProgress;
use crate::read_ahead::each_known_line;
use crate::{proposals, terminal};

/// A record shows itself within this much, whatever other logs come first.
const LOOK_AHEAD: u64 = 4 << 20;

#[derive(clap::Args)]
pub struct RecordArgs {
    /// Records, or logs with records in them, in any order; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Only the agents in this namespace, or this ServiceAccount
    #[arg(long, value_name = "NAMESPACE[/ACCOUNT]")]
    pub caller: Option<Agents>,
    /// From this time on: 2027-01-31T18:00:00Z, 2027-01-31 (in UTC), or 24h ago as 24h
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Before this time, likewise
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Timestamp>,
}

#[derive(Clone, Copy)]
pub enum Entry<'a> {
    Verdict(&'a VerdictEntry<'a>),
    Step(&'a ApprovalStep),
}

/// An entry of the type `approval`.
#[derive(Deserialize)]
pub struct ApprovalStep {
    pub time: Timestamp,
    pub caller: CallerEntry<'static>,
    pub approval_id: String,
    pub step: String,
    pub decisions: BTreeMap<String, ApproverDecision>,
}

fn time(text: &str) -> Result<Timestamp, &'static str> {
    let day = || Date::strptime("%F", text).ok()?.to_zoned(TimeZone::UTC).ok();
    let ago = || {
        let duration = Duration::try_from(text.to_owned()).ok()?;
        Timestamp::now().checked_sub(duration.length).ok()
    };
    (Time::parse(text).ok().map(|it| it.0).or_else(|| Some(day()?.timestamp())).or_else(ago)).ok_or(
        "write a time with its zone, a date, or how long ago: 2027-01-31T18:00:00Z, 2027-01-31 or 24h",
    )
}

impl RecordArgs {
    /// Calls `found` once with each verdict that the arguments select, and with its JSON.
    pub fn each_verdict(
        &self,
        mut found: impl FnMut(&VerdictEntry<'_>, &str),
    ) -> anyhow::Result<()> {
        self.each_entry(|entry, json| {
            if let Entry::Verdict(verdict) = entry {
                found(verdict, json);
            }
            Ok(())
        })
    }

    /// As `each_verdict`, with the steps of approvals too.
    pub fn each_entry(
        &self,
        mut found: impl FnMut(Entry<'_>, &str) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        ensure!(
            self.until.is_none() || self.since < self.until,
            "--since must be earlier than --until"
        );
        let (progress, mut seen) = (InputProgress::over(&self.files), SeenLines::default());
        let (mut has_lines, mut notes) = (false, Vec::new());
        for path in &self.files {
            let (mut lines, mut unreadable, mut first_unreadable) = (0, 0, None);
            let first_cut = each_known_line(&progress, path, |number, line| {
                lines += 1;
                let Some((verdict, line)) =
                    line.and_then(|it| Some((verdict_in(&it.entry).ok()?, it)))
                else {
                    unreadable += 1;
                    first_unreadable.get_or_insert(number);
                    return Ok(());
                };
                let step = || serde_json::from_str::<ApprovalStep>(&line.entry).ok();
                let step = verdict.is_none().then(step).flatten();
                let entry = verdict.as_ref().map(Entry::Verdict).or(step.as_ref().map(Entry::Step));
                let is_new = seen.insert(line.chain, line.seq);
                entry
                    .filter(|it| is_new && self.selects(*it))
                    .map_or(Ok(()), |it| found(it, &line.entry))
            })?;
            let name = path.display();
            notes.extend(first_cut.map(|it| {
                format!("left out line {it} of {name}, and any other that is cut short")
            }));
            has_lines |= lines > unreadable;
            notes.extend((lines == 0).then(|| format!("{name} has no line of a record")));
            notes.extend(first_unreadable.map(|number| {
                let lines = counted(unreadable, "line");
                format!("left out {lines} of {name}, from line {number}: cut short, edited, or in a newer format")
            }));
        }
        drop(progress);
        ensure!(
            has_lines,
            "{}. Give one entry a line, uncompressed; `jq -c` makes those",
            notes.join("; ")
        );
        for note in notes {
            terminal::warning(&note);
        }
        Ok(())
    }

    fn selects(&self, entry: Entry<'_>) -> bool {
        let (Entry::Verdict(VerdictEntry { caller, time, .. })
        | Entry::Step(ApprovalStep { caller, time, .. })) = entry;
        self.caller.as_ref().is_none_or(|it| it.include(&caller.namespace, &caller.service_account))
            && self.since.is_none_or(|since| since <= *time)
            && self.until.is_none_or(|until| *time < until)
    }
}

/// `None` for any other kind of entry.
pub fn verdict_in(entry: &str) -> serde_json::Result<Option<VerdictEntry<'static>>> {
    match serde_json::from_str(entry) {
        Err(_) if is_other_than_verdict(entry) => Ok(None),
        verdict => verdict.map(Some),
    }
}

pub fn is_other_than_verdict(entry: &str) -> bool {
    #[derive(Deserialize)]
    struct AnyEntry {
        r#type: String,
    }

    serde_json::from_str::<AnyEntry>(entry).is_ok_and(|it| it.r#type != "verdict")
}

/// Whether the input is a record and not proposals, and the input again.
pub fn look_for_record(mut input: impl BufRead) -> io::Result<(bool, impl BufRead)> {
    let (mut head, mut is_marked) = (Vec::new(), false);
    let is_proposal = |head: &[u8]| proposals::read(head).next().is_some_and(|it| it.is_ok());
    loop {
        let start = head.len();
        let length = input.by_ref().take(LOOK_AHEAD - start as u64).read_until(b'\n', &mut head)?;
        is_marked |= String::from_utf8_lossy(head.split_at(start).1).contains(FORMAT_PREFIX);
        // The first line mostly settles it, and the rest of a pipe may be slow to come.
        let is_whole_value = || serde_json::from_slice::<IgnoredAny>(&head).is_ok();
        if length == 0 || start == 0 && (is_proposal(&head) || is_marked && is_whole_value()) {
            break;
        }
    }
    // A proposal can quote a record.
    let is_record = is_marked && !is_proposal(&head);
    Ok((is_record, Cursor::new(head).chain(input)))
}

/// `hook`, `proxy` and `serve` need not name their caller.
pub fn caller_name(CallerEntry { namespace, service_account, .. }: &CallerEntry<'_>) -> String {
    match (&**namespace, &**service_account) {
        // In brackets, so that it does not look like a value for `--caller`.
        ("", "") => "(local)".to_owned(),
        (namespace, "") => namespace.to_owned(),
        (namespace, account) => format!("{namespace}/{account}"),
    }
}
