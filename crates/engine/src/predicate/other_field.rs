//! A condition whose operand is another field: `{$field: PATH}`.

use foldhash::HashSet;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::FieldPath;
use crate::action::field::Slot;
use crate::json::canonical;
use crate::vocabulary::words;

/// With more texts than this to look for, `contains` gives whichever answer makes its rule fire.
const MAX_CONTAINED: usize = 64;

words! {
    FieldOperator {
        Equals = "equals", NotEquals = "not_equals", In = "in", NotIn = "not_in",
        Gt = "gt", Gte = "gte", Lt = "lt", Lte = "lte", Contains = "contains",
    }
}

#[derive(Debug)]
pub struct FieldTest {
    pub operator: FieldOperator,
    pub other: FieldPath,
}

/// The other field's values, gathered once so that comparing two lists takes linear time.
#[derive(Default)]
pub struct Operands {
    values: HashSet<Key>,
    /// The least and the greatest.
    numbers: Option<(f64, f64)>,
    /// Some value is absent or is no number.
    has_non_number: bool,
    has_absent: bool,
}

/// Equal for two values that `equals` takes for equal.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Text(String),
    Number(u64),
    /// Beyond what a float holds exactly, as ids often are.
    Other(String),
}

impl FieldOperator {
    pub fn is_inverted(self) -> bool {
        matches!(self, Self::NotEquals | Self::NotIn)
    }

    pub fn compares_numbers(self) -> bool {
        matches!(self, Self::Gt | Self::Gte | Self::Lt | Self::Lte)
    }
}

impl Key {
    fn of(value: Slot<'_>) -> Option<Self> {
        const MAX_EXACT: f64 = (1_u64 << 53) as f64;
        Some(match (value, value.number()) {
            // Adding zero makes -0 into 0.
            (_, Some(number)) if number.abs() < MAX_EXACT => Self::Number((number + 0.0).to_bits()),
            (Slot::Text(text), _) => Self::Text(text.to_owned()),
            (Slot::Bool(value), _) => Self::Other(value.to_string()),
            (Slot::Count(count), _) => Self::Other(count.to_string()),
            (Slot::Json(number), Some(_)) => Self::Other(number.to_string()),
            (Slot::Json(value), None) => Self::Other(canonical(value)),
            _ => return None,
        })
    }
}

/// Whether `test` holds for some value at the end of a path, with every list opened.
fn any_value<'a>(
    path: &FieldPath,
    start: Slot<'a>,
    mut test: impl FnMut(Slot<'a>) -> bool,
) -> bool {
    start.reaches(&path.keys, &mut |value| match value {
        Slot::TextList([]) => test(Slot::Absent),
        Slot::TextList(items) => items.iter().any(|it| test(Slot::Text(it))),
        value => value.has_element(&mut test),
    })
}

/// With `coerces`, text that spells a number counts as that number.
fn number(value: Slot<'_>, coerces: bool) -> Option<f64> {
    value.number().or_else(|| coerces.then(|| value.coerced().find_map(|it| it.as_f64())).flatten())
}

impl FieldTest {
    /// `start` is where the other path starts. `coerces` is as for [`Self::holds`].
    pub fn operands(&self, start: Slot<'_>, coerces: bool) -> Operands {
        let mut operands = Operands::default();
        any_value(&self.other, start, |value| {
            operands.has_absent |= matches!(value, Slot::Absent);
            match number(value, coerces) {
                Some(it) => {
                    operands.numbers = Some(
                        operands
                            .numbers
                            .map_or((it, it), |(least, most)| (it.min(least), it.max(most))),
                    )
                }
                None => operands.has_non_number = true,
            }
            if !self.operator.compares_numbers() {
                operands.values.extend(Key::of(value));
            }
            false
        });
        operands
    }

    /// Where either side has several values, one pair must pass or, under a `not`, every pair.
    /// `coerces` may be set only outside a `not`, where it can only make the rule fire.
    pub fn holds(
        &self,
        path: &FieldPath,
        start: Slot<'_>,
        operands: &Operands,
        negated: bool,
        coerces: bool,
    ) -> bool {
        if self.operator == FieldOperator::Contains {
            let contains = |value| operands.are_in(value, negated) != negated;
            return start.reaches(&path.keys, &mut { contains }) != negated;
        }
        any_value(path, start, |value| self.passes(value, operands, negated, coerces) != negated)
            != negated
    }

    fn passes(&self, value: Slot<'_>, operands: &Operands, for_all: bool, coerces: bool) -> bool {
        use FieldOperator::*;
        if self.operator.compares_numbers() {
            let both = number(value, coerces)
                .zip(operands.numbers)
                .filter(|_| !for_all || !operands.has_non_number);
            let Some((number, (least, most))) = both else { return false };
            let (low, high) = if for_all { (most, least) } else { (least, most) };
            return match self.operator {
                Gt => number > low,
                Gte => number >= low,
                Lt => number < high,
                _ => number <= high,
            };
        }
        let Some(key) = Key::of(value) else { return false };
        let is_one = operands.values.contains(&key);
        let is_the_only_one = is_one && operands.values.len() == 1 && !operands.has_absent;
        match (self.operator, for_all) {
            (Equals, true) => is_the_only_one,
            (NotEquals, false) => !is_the_only_one,
            (NotEquals | NotIn, _) => !is_one,
            _ => is_one,
        }
    }

    pub fn weight(&self) -> u64 {
        if self.operator == FieldOperator::Contains { MAX_CONTAINED as u64 } else { 16 }
    }
}

impl Operands {
    /// Whether one of them or, `for_all`, each is in this text or list.
    fn are_in(&self, value: Slot<'_>, for_all: bool) -> bool {
        if self.values.len() > MAX_CONTAINED {
            return !for_all;
        }
        let mut members = HashSet::default();
        match value {
            Slot::TextList(items) => members.extend(items.iter().cloned().map(Key::Text)),
            Slot::Texts(_) | Slot::Json(serde_json::Value::Array(_)) => {
                value.has_element(&mut |it| {
                    members.extend(Key::of(it));
                    false
                });
            }
            _ => {}
        }
        let is_in = |key: &Key| match (value, key) {
            (Slot::Text(text), Key::Text(part)) => part.len() <= text.len() && text.contains(part),
            _ => !members.is_empty() && members.contains(key),
        };
        if for_all {
            !self.has_absent && self.values.iter().all(is_in)
        } else {
            self.values.iter().any(is_in)
        }
    }
}

impl Serialize for FieldTest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([(self.operator, json!({"$field": self.other.text}))])
    }
}
