//! A rule's `when`: a tree of conditions on fields.

mod leaf;
mod path;
mod schema;
mod trace;
mod values;

use serde::Serialize;

pub use leaf::{Leaf, NumberTest, OneOrMany, Set, Test};
pub use path::{FieldPath, PathError};
pub use schema::When;
pub use trace::Trace;

use crate::pattern::Needle;

/// Serialises as it was written, which is what the hash covers.
#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Predicate {
    Any(Vec<Predicate>),
    All(Vec<Predicate>),
    Not(Box<Predicate>),
    #[serde(untagged)]
    Leaf(Leaf),
}

/// True, false, or why it is not known.
pub type Truth = Result<bool, String>;

impl Predicate {
    /// `test_leaf` tests one leaf. `negated` is whether an odd number of `not`s stands above.
    pub fn holds_by(&self, test_leaf: &impl Fn(&Leaf, bool) -> Truth, negated: bool) -> Truth {
        let branch = |branch: &Self| branch.holds_by(test_leaf, negated);
        match self {
            Self::Any(branches) => settle(branches.iter().map(branch), true),
            Self::All(branches) => settle(branches.iter().map(branch), false),
            Self::Not(inner) => inner.holds_by(test_leaf, !negated).map(|holds| !holds),
            Self::Leaf(leaf) => test_leaf(leaf, negated),
        }
    }

    /// This is plainly false unless one of these fields holds one of its needles.
    pub fn needles(&self) -> Option<Vec<(&FieldPath, &[Needle])>> {
        match self {
            Self::Leaf(Leaf { path, test: Test::Regex(pattern) }) if !path.field.is_history() => {
                Some(vec![(path, pattern.needles()?)])
            }
            Self::All(branches) => branches.iter().find_map(Self::needles),
            Self::Any(branches) => {
                Some(branches.iter().map(Self::needles).collect::<Option<Vec<_>>>()?.concat())
            }
            Self::Not(_) | Self::Leaf(_) => None,
        }
    }

    pub fn leaves(&self) -> Vec<&Leaf> {
        match self {
            Self::Any(branches) | Self::All(branches) => {
                branches.iter().flat_map(Self::leaves).collect()
            }
            Self::Not(inner) => inner.leaves(),
            Self::Leaf(leaf) => vec![leaf],
        }
    }
}

/// One `decisive` branch settles it. A failed branch matters only if there is none.
fn settle(branches: impl Iterator<Item = Truth>, decisive: bool) -> Truth {
    let mut failure = None;
    for branch in branches {
        match branch {
            Ok(holds) if holds == decisive => return Ok(decisive),
            Ok(_) => {}
            Err(reason) => failure = failure.or(Some(reason)),
        }
    }
    failure.map_or(Ok(!decisive), Err)
}

/// A failure matters only if the other is not false.
pub fn both(one: Truth, other: Truth) -> Truth {
    settle([one, other].into_iter(), false)
}
