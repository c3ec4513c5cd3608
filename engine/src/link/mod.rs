//! Joining sources in a layer, and layers in a stack.
//!
//! Linking always yields something that can be evaluated, beside its findings: an override that
//! is wrong has no effect, and two layers' rules with one id both run. Whoever links decides
//! whether errors keep the result from being used.

mod amend;
mod approval_change;
mod difference;
mod hash;
mod index;
mod layer;
mod mandate_change;
mod relabel;
mod sieve;
mod stack;

pub use difference::{Difference, Direction};
pub use layer::{Layer, LayerKind};
pub(crate) use stack::Tier;
pub use stack::{RuleRef, Stack};

use crate::finding::{Code, Finding};
use crate::source::Entry;

/// A finding, and the position of its source among those that the layer was made from.
#[derive(Clone, Debug)]
pub struct Blamed {
    pub source: usize,
    pub finding: Finding,
}

/// Where an entry was written.
#[derive(Clone, Copy, Debug)]
struct Origin {
    source: usize,
    entry: Entry,
}

impl Origin {
    fn blame(self, code: Code, rule_id: &str, keys: &[&str], message: String, fix: &str) -> Blamed {
        let keys = if matches!(self.entry, Entry::Rule(_)) { keys } else { &[] };
        let place = keys.iter().fold(self.entry.place(), |place, key| place.key(key));
        let finding = Finding {
            rule_id: Some(rule_id.to_owned()),
            ..Finding::new(code, place, message, fix)
        };
        Blamed { source: self.source, finding }
    }
}
