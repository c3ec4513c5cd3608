//! A rule's `when`: a tree of conditions on fields.

mod clue;
mod during;
mod leaf;
mod named_paths;
mod other_field;
mod path;
mod schema;
mod some;
mod trace;
mod values;

use serde::Serialize;

pub use clue::{Clue, Wanted};
pub use during::{During, TimeOfDay};
pub use leaf::{Leaf, NumberTest, OneOrMany, Set, Test};
pub use named_paths::NamedPaths;
pub use other_field::{FieldOperator, FieldTest, Operands};
pub use path::{Elements, FieldPath, PARAMS};
pub use schema::When;
pub use some::{Over, SomeElement};
pub use trace::Trace;

/// Serialises as it was written, which is what the hash covers.
#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Predicate {
    Any(Vec<Predicate>),
    All(Vec<Predicate>),
    Not(Box<Predicate>),
    During(Box<During>),
    #[serde(untagged)]
    Leaf(Leaf),
    #[serde(untagged)]
    Some(Box<SomeElement>),
}

/// A part of a `when` that reads the action, or the clock.
#[derive(Clone, Copy)]
pub enum Condition<'a> {
    Leaf(&'a Leaf),
    Some(&'a SomeElement),
    During(&'a During),
}

/// True, false, or why it is not known.
pub type Truth = Result<bool, String>;

impl Predicate {
    /// `test` tests one condition. `negated` is whether an odd number of `not`s stands above.
    pub fn holds_by(&self, test: &impl Fn(Condition<'_>, bool) -> Truth, negated: bool) -> Truth {
        let branch = |branch: &Self| branch.holds_by(test, negated);
        match self {
            Self::Any(branches) => settle(branches.iter().map(branch), true),
            Self::All(branches) => settle(branches.iter().map(branch), false),
            Self::Not(inner) => inner.holds_by(test, !negated).map(|holds| !holds),
            Self::Leaf(leaf) => test(Condition::Leaf(leaf), negated),
            Self::Some(some) => test(Condition::Some(some), negated),
            Self::During(during) => test(Condition::During(during), negated),
        }
    }

    /// Those inside a `some` too.
    pub fn conditions(&self) -> Vec<Condition<'_>> {
        match self {
            Self::Any(branches) | Self::All(branches) => {
                branches.iter().flat_map(Self::conditions).collect()
            }
            Self::Not(inner) => inner.conditions(),
            Self::Leaf(leaf) => vec![Condition::Leaf(leaf)],
            Self::During(during) => vec![Condition::During(during)],
            Self::Some(some) => some
                .conditions
                .iter()
                .flat_map(Self::conditions)
                .chain([Condition::Some(some)])
                .collect(),
        }
    }
}

impl<'a> Condition<'a> {
    pub fn leaf(self) -> Option<&'a Leaf> {
        if let Self::Leaf(leaf) = self { Some(leaf) } else { None }
    }

    /// The paths that it names itself.
    pub fn paths(self) -> Vec<&'a FieldPath> {
        match self {
            Self::Leaf(leaf) => leaf.paths().collect(),
            Self::Some(some) => some.parameter().into_iter().collect(),
            Self::During(_) => Vec::new(),
        }
    }

    pub fn reads_a_list(self) -> bool {
        match self {
            Self::Leaf(leaf) => leaf.paths().any(|path| path.field.list.is_some()),
            Self::Some(some) => some.list().is_some(),
            Self::During(_) => false,
        }
    }
}

/// One `decisive` branch settles it. A failed branch matters only if there is none.
pub fn settle(branches: impl Iterator<Item = Truth>, decisive: bool) -> Truth {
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
