//! `some`: several conditions on one element of a list.

use kuberein_readers::List;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{FieldPath, Leaf, Predicate, Test};
use crate::action::lists::path_of;
use crate::pattern::Glob;

#[derive(Debug, Serialize)]
pub struct SomeElement {
    #[serde(rename = "some")]
    pub over: Over,
    /// The parameter that is read in place of the list's usual sources.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<FieldPath>,
    #[serde(rename = "where")]
    pub conditions: Vec<Predicate>,
    /// It is false unless one of these runs.
    #[serde(skip)]
    pub programs: Option<Programs>,
}

#[derive(Debug)]
pub enum Over {
    List(List),
    Params(FieldPath),
}

/// A set of programs that may seem to hold a few more than it does. Most conditions on commands
/// are about programs that an action does not run, and two of these show that at once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Programs([u64; 8]);

impl SomeElement {
    pub fn new(over: Over, from: Option<FieldPath>, conditions: Vec<Predicate>) -> Self {
        let is_on_commands = matches!(over, Over::List(List::Commands)) && from.is_none();
        let programs = conditions.iter().find_map(Programs::needed_by).filter(|_| is_on_commands);
        Self { over, from, conditions, programs }
    }

    pub fn list(&self) -> Option<List> {
        if let Over::List(list) = self.over { Some(list) } else { None }
    }

    /// The parameter that it goes through, or that it reads its list from.
    pub fn parameter(&self) -> Option<&FieldPath> {
        if let Over::Params(path) = &self.over { Some(path) } else { self.from.as_ref() }
    }
}

impl Over {
    pub fn path(&self) -> String {
        match self {
            Self::List(list) => path_of(*list),
            Self::Params(path) => path.text.clone(),
        }
    }
}

impl Serialize for Over {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.path())
    }
}

impl Programs {
    /// Only a name's first word counts, since that is all that a `line` shows for sure.
    pub fn of<'a>(programs: impl Iterator<Item = &'a str>) -> Self {
        let mut set = Self::default();
        for program in programs {
            let first_word = program.bytes().take_while(|it| *it != b' ');
            let hash = first_word
                .fold(0_usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
            if let Some(bits) = set.0.get_mut(hash / 64 % 8) {
                *bits |= 1 << (hash % 64);
            }
        }
        set
    }

    pub fn may_overlap(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(one, other)| one & other != 0)
    }

    fn needed_by(condition: &Predicate) -> Option<Self> {
        let Leaf { path, test } = match condition {
            Predicate::Leaf(leaf) => leaf,
            Predicate::All(branches) => return branches.iter().find_map(Self::needed_by),
            Predicate::Any(branches) => {
                let add = |all: Self, branch| Some(Self::needed_by(branch)?.union(all));
                return branches.iter().try_fold(Self::default(), add);
            }
            Predicate::Not(_) | Predicate::Some(_) => return None,
        };
        if !matches!(path.field.name(), "program" | "line" | "bare_line") {
            return None;
        }
        // A glob on a Windows file's target ignores case.
        let names_a_program = |glob: &&Glob| {
            (glob.prefix().contains(' ') || glob.prefix() == glob.as_str())
                && !glob.prefix().contains(':')
        };
        match test {
            Test::Equals(Value::String(text)) => Some(Self::of([text.as_str()].into_iter())),
            Test::In(set) => Some(Self::of(set.members().iter().filter_map(Value::as_str))),
            Test::Glob(globs) if globs.as_slice().iter().all(|it| names_a_program(&it)) => {
                Some(Self::of(globs.as_slice().iter().map(Glob::prefix)))
            }
            _ => None,
        }
    }

    fn union(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(one, other)| *one |= other);
        self
    }
}
