//! What an action must have for a `when` to hold, so that most rules need not be run at all.

use kuberein_readers::path::WILDCARDS;
use serde_json::Value;

use super::{Leaf, Predicate, SomeElement, Test};
use crate::action::field::{Field, Type};
use crate::action::lists::fields_of;
use crate::pattern::{Glob, Needle, needle_in};

/// A longer list is not worth a second copy in the index.
const MAX_MEMBERS: usize = 200;
/// How much rarer a whole value is taken to be than the same text within a longer one, in bytes.
const WHOLE_VALUE_BONUS: usize = 4;

pub struct Clue<'a> {
    pub field: &'static Field,
    pub keys: &'a [String],
    pub wanted: Wanted<'a>,
}

pub enum Wanted<'a> {
    AnyValue,
    /// One of these is the field's value, or one of its elements.
    Values(Vec<&'a str>),
    /// One of these is somewhere in the field's text.
    Needles(Vec<Needle>),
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
        let shortest = match &self.wanted {
            Wanted::AnyValue => None,
            Wanted::Values(values) => values.iter().map(|it| it.len() + WHOLE_VALUE_BONUS).min(),
            Wanted::Needles(needles) => needles.iter().map(Vec::len).min(),
        };
        let shortest = shortest.unwrap_or(0);
        let has_few_values = matches!(self.field.holds, Type::Enum(_) | Type::Bool);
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
    rarest(&some.conditions).or(Some(vec![Clue { field, keys: &[], wanted: Wanted::AnyValue }]))
}

fn of_leaf(Leaf { path, test, named_paths }: &Leaf) -> Option<Clue<'_>> {
    let wanted = match test {
        _ if path.field.is_history() => return None,
        Test::Exists(false) | Test::OtherField(_) => return None,
        _ if named_paths.is_some_and(|it| it.is_in_home) => None,
        Test::Regex(pattern) => pattern.needles().map(|it| Wanted::Needles(it.to_vec())),
        // A parameter can be long, and an adapter's may be read as another type.
        _ if path.is_in_params() => None,
        Test::Contains(value) if !matches!(path.field.holds, Type::Texts) => {
            text_of(value).and_then(needle_in).map(|it| Wanted::Needles(vec![it]))
        }
        Test::Equals(value) | Test::Contains(value) => {
            text_of(value).map(|it| Wanted::Values(vec![it]))
        }
        Test::In(set) if set.members().len() <= MAX_MEMBERS => {
            set.members().iter().map(text_of).collect::<Option<_>>().map(Wanted::Values)
        }
        Test::Glob(globs) => {
            globs.as_slice().iter().map(Glob::needle).collect::<Option<_>>().map(Wanted::Needles)
        }
        _ => None,
    };
    let wanted = if named_paths.is_some() { wanted.and_then(or_a_wildcard) } else { wanted };
    let is_often_absent = path.is_in_params() || path.field.list.is_some();
    let wanted = wanted.or(is_often_absent.then_some(Wanted::AnyValue))?;
    Some(Clue { field: path.field, keys: &path.keys, wanted })
}

/// A path with a wildcard could be one that is wanted.
fn or_a_wildcard(wanted: Wanted<'_>) -> Option<Wanted<'_>> {
    let mut needles = match wanted {
        Wanted::AnyValue => return None,
        Wanted::Values(values) => values.into_iter().map(needle_in).collect::<Option<_>>()?,
        Wanted::Needles(needles) => needles,
    };
    needles.extend(WILDCARDS.map(|it| it.to_string().into_bytes()));
    Some(Wanted::Needles(needles))
}

fn text_of(value: &Value) -> Option<&str> {
    match value {
        Value::Bool(value) => Some(if *value { "true" } else { "false" }),
        other => other.as_str(),
    }
}
