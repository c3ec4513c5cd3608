//! One scan of a field, in place of running every regex that reads it.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::action::field::Slot;
use crate::pattern::{ASCII_LOOKALIKES, Needle};
use crate::predicate::FieldPath;

/// Of all the needles together.
const MAX_DFA_BYTES: usize = 512;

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
        let mut found = Vec::new();
        let mut cannot_be_filtered = |text: &str| {
            let has_lookalike = !text.is_ascii()
                && ASCII_LOOKALIKES.iter().any(|c| text.contains(&*c.encode_utf8(&mut [0; 4])));
            let Some(finder) = self.finder().filter(|_| !has_lookalike) else { return true };
            for needle in finder.find_overlapping_iter(text) {
                found.resize(self.waiting.len(), false);
                if let Some(is_found) = found.get_mut(needle.pattern().as_usize()) {
                    *is_found = true;
                }
            }
            false
        };
        let field = slots.get(self.slot).copied().unwrap_or(Slot::Absent);
        if field.reaches(&self.keys, &mut |value| value.has_text(&mut cannot_be_filtered)) {
            found = vec![true; self.waiting.len()];
        }
        let waiting = self.waiting.iter().zip(found).filter(|(_, is_found)| *is_found);
        waiting.flat_map(|(items, _)| items).for_each(&mut take);
    }

    fn finder(&self) -> Option<&AhoCorasick> {
        let build = || {
            let mut needles: Vec<_> = self.needles.iter().collect();
            needles.sort_by_key(|(_, place)| **place);
            // A large DFA would take memory that no tenant's allowance counts.
            let is_small = self.needles.keys().map(Vec::len).sum::<usize>() <= MAX_DFA_BYTES;
            AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .kind(Some(if is_small {
                    AhoCorasickKind::DFA
                } else {
                    AhoCorasickKind::ContiguousNFA
                }))
                .build(needles.into_iter().map(|(needle, _)| needle))
                .ok()
        };
        self.finder.get_or_init(build).as_ref()
    }
}
