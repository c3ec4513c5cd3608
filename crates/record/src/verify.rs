//! Checking chains a line at a time, in memory that grows only with what is wrong.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use kuberein_engine::json;
use kuberein_engine::text::{clip, printable};
use kuberein_signing::PublicKey;
use serde::{Deserialize, Serialize};

use crate::chain::{BEFORE_FIRST, Hash, Line, link, signed_text};

/// The most faults listed for one chain. Further ones are only counted.
const MAX_FAULTS: usize = 100;
const MAX_GAPS: usize = 100_000;

pub struct Verifier {
    /// By id.
    keys: HashMap<String, PublicKey>,
    chains: BTreeMap<String, ChainCheck>,
    scratch: Vec<u8>,
}

#[derive(Serialize)]
pub struct ChainReport {
    pub chain: String,
    pub host: Option<String>,
    pub lines: u64,
    /// Lines at the edges of an excerpt that nothing vouches for.
    pub unverified: u64,
    pub faults: Vec<Fault>,
    pub more_faults: u64,
}

#[derive(Serialize)]
pub struct Fault {
    /// edited, missing, reordered, repeated, unsigned, unended or unknown_format.
    pub kind: &'static str,
    /// The first and last `seq` that it is about.
    pub first: u64,
    pub last: u64,
    pub message: String,
    /// Where in the input it was noticed.
    pub at: Option<String>,
}

struct ChainCheck {
    report: ChainReport,
    next: u64,
    last: Hash,
    /// The first line that no good checkpoint comes after.
    unsigned_from: u64,
    has_ended: bool,
    has_checkpoint: bool,
    /// The ranges of `seq` that were skipped, as start and exclusive end. Those lines may still
    /// turn up.
    gaps: BTreeMap<u64, u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EntryHeader {
    r#type: String,
    host: Option<String>,
    time: String,
    end: bool,
    key: Option<String>,
    signature: Option<String>,
}

impl Verifier {
    pub fn new(keys: Vec<PublicKey>) -> Self {
        Self {
            keys: keys.into_iter().map(|key| (key.id(), key)).collect(),
            chains: BTreeMap::new(),
            scratch: Vec::new(),
        }
    }

    pub fn add(&mut self, line: &Line<'_>, at: impl Fn() -> String) {
        if !self.chains.contains_key(line.chain) {
            self.chains.insert(line.chain.to_owned(), ChainCheck::new(line.chain));
        }
        let Some(chain) = self.chains.get_mut(line.chain) else { return };
        let (seq, this) = (line.seq, line.seq..line.seq.saturating_add(1));
        chain.report.lines += 1;
        if !line.is_known() {
            let message = format!("this version can't read {}", printable(&clip(line.format, 40)));
            return chain.fault("unknown_format", this, message, Some(at()));
        }
        if seq < chain.next {
            return match chain.fill(seq) {
                true => chain.fault("reordered", this, "it comes after a later line", Some(at())),
                false => {
                    chain.fault("repeated", this, "an earlier line has the same number", Some(at()))
                }
            };
        }
        if chain.has_ended {
            chain.fault("edited", this.clone(), "it comes after the chain's end", Some(at()));
        }
        let is_linked = seq == chain.next;
        if !is_linked {
            chain.skip_to(seq);
        } else if !matches(line, &chain.last, &mut self.scratch) {
            chain.fault("edited", this.clone(), "it does not match its hash", Some(at()));
        }

        let entry = line.entry.get();
        if seq == 0 || entry.contains("\"checkpoint\"") {
            let header: EntryHeader = serde_json::from_str(entry).unwrap_or_default();
            if header.r#type == "checkpoint" {
                chain.has_ended = header.end;
                if is_linked {
                    chain.check(&header, line, &self.keys, &at);
                }
            }
            chain.report.host = chain.report.host.take().or(header.host);
        }
        (chain.next, chain.last) =
            (this.end, line.hash.as_bytes().try_into().unwrap_or(BEFORE_FIRST));
    }

    /// An excerpt may lack the start and the end of each chain.
    pub fn finish(self, is_excerpt: bool) -> Vec<ChainReport> {
        self.chains.into_values().map(|chain| chain.finish(is_excerpt)).collect()
    }
}

/// Whether a line matches its hash. A log store may have reformatted the JSON, so the entry is also
/// tried as the writer would serialise it.
fn matches(line: &Line<'_>, before: &Hash, scratch: &mut Vec<u8>) -> bool {
    let mut matches = |entry: &str| {
        scratch.clear();
        link(before, line.chain, entry.as_bytes(), line.seq, scratch) == line.hash.as_bytes()
    };
    let entry = line.entry.get();
    matches(entry)
        || json::parse(entry.as_bytes(), 16).is_ok_and(|entry| matches(&entry.to_string()))
}

impl ChainCheck {
    fn new(id: &str) -> Self {
        let chain = printable(&clip(id, 64)).into_owned();
        let report = ChainReport {
            chain,
            host: None,
            lines: 0,
            unverified: 0,
            faults: Vec::new(),
            more_faults: 0,
        };
        Self {
            report,
            next: 0,
            last: BEFORE_FIRST,
            unsigned_from: 0,
            has_ended: false,
            has_checkpoint: false,
            gaps: BTreeMap::new(),
        }
    }

    fn fault(
        &mut self,
        kind: &'static str,
        lines: Range<u64>,
        message: impl Into<String>,
        at: Option<String>,
    ) {
        let (first, last, message) = (lines.start, lines.end.saturating_sub(1), message.into());
        let ChainReport { faults, more_faults, .. } = &mut self.report;
        let is_full = faults.len() >= MAX_FAULTS;
        match faults.last_mut() {
            Some(run) if run.message == message && run.last.checked_add(1) == Some(first) => {
                run.last = last
            }
            _ if is_full => *more_faults += 1,
            _ => faults.push(Fault { kind, first, last, message, at }),
        }
    }

    fn skip_to(&mut self, seq: u64) {
        if self.next == 0 {
            self.unsigned_from = seq;
        }
        if self.gaps.len() < MAX_GAPS {
            self.gaps.insert(self.next, seq);
        } else {
            self.report.more_faults += 1;
        }
    }

    /// Removes `seq` from the gaps, and returns whether it was in one.
    fn fill(&mut self, seq: u64) -> bool {
        let gap = self.gaps.range(..=seq).next_back().map(|(start, end)| (*start, *end));
        let Some((start, end)) = gap.filter(|(_, end)| seq < *end) else { return false };
        self.gaps.remove(&start);
        self.gaps
            .extend([(start, seq), (seq + 1, end)].into_iter().filter(|(start, end)| start < end));
        true
    }

    fn check(
        &mut self,
        checkpoint: &EntryHeader,
        line: &Line<'_>,
        keys: &HashMap<String, PublicKey>,
        at: &dyn Fn() -> String,
    ) {
        let Some((id, signature)) = checkpoint.key.as_ref().zip(checkpoint.signature.as_ref())
        else {
            return;
        };
        let covered = self.unsigned_from..line.seq.saturating_add(1);
        (self.unsigned_from, self.has_checkpoint) = (covered.end, true);
        let message =
            signed_text(line.chain, line.seq, &self.last, &checkpoint.time, checkpoint.end);
        match keys.get(id) {
            Some(key) if key.verifies(message.as_bytes(), signature) => {}
            Some(_) => self.fault(
                "edited",
                covered,
                "the checkpoint's signature does not hold",
                Some(at()),
            ),
            None => self.fault(
                "unsigned",
                covered,
                format!("the key {} is not among those given", printable(&clip(id, 16))),
                Some(at()),
            ),
        }
    }

    fn finish(mut self, is_excerpt: bool) -> ChainReport {
        for (start, end) in std::mem::take(&mut self.gaps) {
            if is_excerpt && start == 0 {
                // With no line before it, the first can't be checked against its hash.
                self.report.unverified += 1;
            } else {
                self.fault("missing", start..end, "not in the input", None);
            }
        }
        let tail = self.unsigned_from..self.next;
        // An excerpt in which nothing at all is signed proves nothing.
        if is_excerpt && !self.has_ended && self.has_checkpoint {
            self.report.unverified += tail.end - tail.start;
        } else if !tail.is_empty() || !self.has_checkpoint && self.report.faults.is_empty() {
            self.fault("unsigned", tail, "no signed checkpoint follows", None);
        }
        if !self.has_ended && !is_excerpt {
            let message = "the chain stops here: its process was killed or is still running, or the rest was removed";
            self.fault("unended", self.next.saturating_sub(1)..self.next, message, None);
        }
        self.report
    }
}
