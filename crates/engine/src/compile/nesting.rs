//! The keys that nest conditions in a `when`, and the position of a condition under them.

use crate::predicate::Elements;

pub const COMPOSITES: [&str; 3] = ["any", "all", "not"];

/// Where in its rule a condition stands.
#[derive(Clone, Copy)]
pub struct Position {
    pub depth: usize,
    pub negated: bool,
    /// An odd number of `not`s stands above the `some`s around it.
    pub is_under_not: bool,
    pub states_on_error: bool,
    /// Inside a `where`, what its paths start at.
    pub elements: Option<Elements>,
}
