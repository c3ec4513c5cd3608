//! One change, and whether it tightens or loosens.

use std::cmp::Ordering;

use serde::Serialize;

use crate::vocabulary::LayerKind;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Difference {
    pub layer: LayerKind,
    /// The id of the rule that changed, or the name of another subject such as `default_verdict`.
    pub rule_id: String,
    pub direction: Direction,
    pub what: String,
    /// The rule fires for the same actions as before.
    #[serde(skip)]
    pub(crate) keeps_conditions: bool,
}

/// Ordered so that a rule with several changes takes the greatest of their directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// No decision can change.
    Neutral,
    Tightened,
    /// The direction can be found only by replaying traffic.
    Unclear,
    /// The change could be looser in a way that no replay would show.
    Doubtful,
    Loosened,
}

impl Difference {
    /// A change to something other than a rule.
    pub fn other(layer: LayerKind, subject: String, direction: Direction, what: &str) -> Self {
        Self { layer, rule_id: subject, direction, what: what.to_owned(), keeps_conditions: true }
    }
}

impl Direction {
    pub fn of<T: Ord>(from: T, to: T) -> Self {
        match to.cmp(&from) {
            Ordering::Less => Self::Loosened,
            Ordering::Equal => Self::Neutral,
            Ordering::Greater => Self::Tightened,
        }
    }
}
