//! Replacing findings with a mark.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use super::Found;
use super::texts::walk;

/// It has no word in it that would add to the blast radius.
pub const MARK: &str = "[REDACTED]";

/// For each text, the bytes to hide: by start, merged where they touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Masks(BTreeMap<usize, Vec<Range<usize>>>);

impl Masks {
    pub fn with<'a>(self, findings: impl IntoIterator<Item = &'a Found>) -> Self {
        self.adding(findings.into_iter().map(|found| (found.text, found.bytes.clone())))
    }

    pub fn union(self, other: &Self) -> Self {
        self.adding(
            other
                .0
                .iter()
                .flat_map(|(text, ranges)| ranges.iter().map(|bytes| (*text, bytes.clone()))),
        )
    }

    fn adding(mut self, more: impl Iterator<Item = (usize, Range<usize>)>) -> Self {
        for (text, bytes) in more {
            self.0.entry(text).or_default().push(bytes);
        }
        for ranges in self.0.values_mut() {
            ranges.sort_by_key(|range| range.start);
            ranges.dedup_by(|next, kept| {
                (next.start <= kept.end).then(|| kept.end = kept.end.max(next.end)).is_some()
            });
        }
        self
    }

    pub fn hides(&self, found: &Found) -> bool {
        let ranges = self.0.get(&found.text).map_or(&[][..], Vec::as_slice);
        let after = ranges.partition_point(|range| range.start <= found.bytes.start);
        after
            .checked_sub(1)
            .and_then(|at| ranges.get(at))
            .is_some_and(|range| found.bytes.end <= range.end)
    }

    pub fn apply(&self, params: &Value) -> Value {
        self.replace(params, MARK)
    }

    pub(super) fn replace(&self, params: &Value, mark: &str) -> Value {
        walk(params, |position, text, _| self.marked(&text.text, position, mark))
            .unwrap_or_else(|| params.clone())
    }

    /// The text at `position` with its marks, if it has any.
    pub(super) fn text(&self, text: &str, position: usize) -> Option<String> {
        self.marked(text, position, MARK)
    }

    fn marked(&self, text: &str, position: usize, mark: &str) -> Option<String> {
        let (mut masked, mut from) = (String::new(), 0);
        for range in self.0.get(&position)? {
            masked.extend([
                text.get(from..text.floor_char_boundary(range.start)).unwrap_or_default(),
                mark,
            ]);
            from = text.ceil_char_boundary(range.end);
        }
        Some(masked + text.get(from..).unwrap_or_default())
    }
}
