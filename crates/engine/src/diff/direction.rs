//! One change, and whether it tightens or loosens.

use std::cmp::Ordering;

use serde::Serialize;

use crate::model::scope::LayerKind;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Difference {
    pub layer: LayerKind,
    /// Or whatever else has changed, such as `default_verdict`.
    pub rule_id: String,
    pub direction: Direction,
    pub what: String,
    /// It fires for the same actions as before.
    #[serde(skip)]
    pub(crate) keeps_conditions: bool,
}

/// A rule that changes in several ways has the last of their directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// No decision can change.
    Neutral,
    Tightened,
    /// Only traffic can tell.
    Unclear,
    /// It could be looser in a way that no traffic would show.
    Doubtful,
    Loosened,
}

impl Difference {
    /// For a change to something that is not a rule.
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
