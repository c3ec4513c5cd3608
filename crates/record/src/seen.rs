//! Which lines have been read, since exports of a log often overlap.

use std::collections::{BTreeMap, HashMap};

/// For each chain, the first and last `seq` of each run of lines.
#[derive(Default)]
pub struct SeenLines(HashMap<String, BTreeMap<u64, u64>>);

impl SeenLines {
    /// Returns whether the line is new.
    pub fn insert(&mut self, chain: String, seq: u64) -> bool {
        let runs = self.0.entry(chain).or_default();
        let first = match runs.range(..=seq).next_back() {
            Some((_, last)) if seq <= *last => return false,
            Some((first, last)) if seq - last == 1 => *first,
            _ => seq,
        };
        let last = seq.checked_add(1).and_then(|next| runs.remove(&next));
        runs.insert(first, last.unwrap_or(seq));
        true
    }
}
