//! Which source and entry a finding of linking is about.

use crate::finding::{Code, Finding};
use crate::model::source::Entry;

/// A finding, and the position of its source among those that the layer was made from.
#[derive(Clone, Debug)]
pub struct SourceFinding {
    pub source: usize,
    pub finding: Finding,
}

/// Where an entry was written.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub source: usize,
    pub entry: Entry,
}

impl Origin {
    pub fn blame(
        self,
        code: Code,
        rule_id: &str,
        keys: &[&str],
        message: String,
        fix: &str,
    ) -> SourceFinding {
        let keys = if matches!(self.entry, Entry::Rule(_)) { keys } else { &[] };
        let place = keys.iter().fold(self.entry.place(), |place, key| place.key(key));
        let finding = Finding {
            rule_id: Some(rule_id.to_owned()),
            ..Finding::new(code, place, message, fix)
        };
        SourceFinding { source: self.source, finding }
    }
}
