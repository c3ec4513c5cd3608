//! What an action must have for a `when` to hold, so that most rules need not be run at all.

use serde_json::Value;

use super::{Leaf, Predicate, SomeElement, Test};
use crate::action::field::{Field, Type};
use crate::action::lists::fields_of;
use crate::pattern::{Glob, Needle, needle_in};

/// A longer list is quicker to look a value up in than to search for.
const MAX_MEMBERS: usize = 200;

pub struct Clue<'a> {
    pub field: &'static Field,
    pub keys: &'a [String],
    /// The field holds one of these. With none, it has any value at all.
    pub needles: Vec<Needle>,
}

impl Predicate {
    /// This is plainly false unless the action has one of these.
    pub fn clues(&self) -> Option<Vec<Clue<'_>>> {
        match self {
            Self::Leaf(leaf) => Some(vec![of_leaf(leaf)?]),
            Self::All(branches) => rarest(branches),
            Self::Any(branches) => {
                let each: Option<Vec<_>> = branches.iter().map(Self::clues).collect();
                Some(each?.into_iter().flatten().collect())
            }
            Self::Some(some) => of_some(some),
            Self::Not(_) | Self::During(_) => None,
        }
    }
}

impl Clue<'_> {
    /// A guess at how few actions have it.
    fn rarity(&self) -> usize {
        let shortest = self.needles.iter().map(Vec::len).min().unwrap_or(0);
        let has_few_values = matches!(self.field.holds, Type::Word(_) | Type::Bool);
        if has_few_values { shortest.min(1) } else { shortest }
    }
}

fn rarest(conditions: &[Predicate]) -> Option<Vec<Clue<'_>>> {
    let each = conditions.iter().filter_map(Predicate::clues);
    each.max_by_key(|clues| clues.iter().map(Clue::rarity).min())
}

fn of_some(some: &SomeElement) -> Option<Vec<Clue<'_>>> {
    // Every element has its list's first field.
    let field = fields_of(some.list().filter(|_| some.from.is_none())?).next()?;
    rarest(&some.conditions).or(Some(vec![Clue { field, keys: &[], needles: Vec::new() }]))
}

fn of_leaf(Leaf { path, test }: &Leaf) -> Option<Clue<'_>> {
    let needles = match test {
        _ if path.field.is_history() => return None,
        Test::Exists(false) | Test::OtherField(_) => return None,
        Test::Regex(pattern) => pattern.needles().map(<[Needle]>::to_vec),
        // A parameter can be long, and an adapter's may be read as another type.
        _ if path.is_in_params() => None,
        Test::Equals(value) | Test::Contains(value) => needle_of(value).map(|it| vec![it]),
        Test::In(set) if set.members().len() <= MAX_MEMBERS => {
            set.members().iter().map(needle_of).collect()
        }
        Test::Glob(globs) => globs.as_slice().iter().map(Glob::needle).collect(),
        _ => None,
    };
    let is_often_absent = path.is_in_params() || path.field.list.is_some();
    let needles = needles.or(is_often_absent.then(Vec::new))?;
    Some(Clue { field: path.field, keys: &path.keys, needles })
}

fn needle_of(value: &Value) -> Option<Needle> {
    match value {
        Value::String(text) => needle_in(text),
        Value::Bool(value) => needle_in(&value.to_string()),
        _ => None,
    }
}
