//! One scan of a field, in place of running every regex that reads it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::action::field::Slot;
use crate::pattern::{ASCII_LOOKALIKES, Needle};
use crate::predicate::FieldPath;

#[derive(Debug)]
pub struct LiteralPrefilter<T> {
    slot: usize,
    keys: Vec<String>,
    /// Each needle's place in `waiting`.
    needles: BTreeMap<Needle, usize>,
    waiting: Vec<Vec<T>>,
    /// Built on first use. Without one, everything gets through.
    finder: OnceLock<Option<AhoCorasick>>,
}

impl<T: Copy> LiteralPrefilter<T> {
    pub fn new(path: &FieldPath) -> Self {
        Self {
            slot: path.field.slot,
            keys: path.keys.clone(),
            needles: BTreeMap::new(),
            waiting: Vec::new(),
            finder: OnceLock::new(),
        }
    }

    pub fn insert(&mut self, needles: &[Needle], item: T) {
        for needle in needles {
            let place = *self.needles.entry(needle.clone()).or_insert(self.waiting.len());
            match self.waiting.get_mut(place) {
                Some(items) => items.push(item),
                None => self.waiting.push(vec![item]),
            }
        }
    }

    /// Gives at least the items that have a needle in the field, some perhaps twice.
    pub fn candidates(&self, slots: &[Slot<'_>], mut take: impl FnMut(&T)) {
        let mut found = BTreeSet::new();
        let mut defeats_it = |text: &str| {
            let has_lookalike = !text.is_ascii() && text.contains(ASCII_LOOKALIKES);
            let Some(finder) = self.finder().filter(|_| !has_lookalike) else { return true };
            found.extend(finder.find_overlapping_iter(text).map(|it| it.pattern().as_usize()));
            false
        };
        let field = slots.get(self.slot).copied().unwrap_or(Slot::Absent);
        if field.reaches(&self.keys, &mut |value| value.has_text(&mut defeats_it)) {
            found.extend(0..self.waiting.len());
        }
        found.iter().filter_map(|place| self.waiting.get(*place)).flatten().for_each(&mut take);
    }

    fn finder(&self) -> Option<&AhoCorasick> {
        let build = || {
            let mut needles: Vec<_> = self.needles.iter().collect();
            needles.sort_by_key(|(_, place)| **place);
            // A DFA would take memory that no tenant's allowance counts.
            AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .kind(Some(AhoCorasickKind::ContiguousNFA))
                .build(needles.into_iter().map(|(needle, _)| needle))
                .ok()
        };
        self.finder.get_or_init(build).as_ref()
    }
}
