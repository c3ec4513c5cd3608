//! Which conditions held, for `explain`.

use serde::Serialize;
use serde_json::Value;

use super::{Leaf, Predicate, Truth};
use crate::action::field::Slot;
use crate::json::{canonical, type_name};
use crate::text::clip;

#[derive(Debug, Serialize)]
pub struct Trace {
    /// `any`, `all`, `not`, or a field with its operator and operand.
    pub condition: String,
    /// Null if it could not be evaluated.
    pub held: Option<bool>,
    /// What the field held. For a parameter, only its type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Trace>,
}

impl Predicate {
    /// `test_leaf` is as for `holds_by`.
    pub fn trace(
        &self,
        slots: &[Slot<'_>],
        test_leaf: &impl Fn(&Leaf, bool) -> Truth,
        negated: bool,
    ) -> Trace {
        let each = |branches: &[Self]| {
            branches.iter().map(|branch| branch.trace(slots, test_leaf, negated)).collect()
        };
        let (condition, found, parts) = match self {
            Self::Any(branches) => ("any".to_owned(), None, each(branches)),
            Self::All(branches) => ("all".to_owned(), None, each(branches)),
            Self::Not(inner) => {
                ("not".to_owned(), None, vec![inner.trace(slots, test_leaf, !negated)])
            }
            Self::Leaf(leaf) => (leaf.describe(), Some(leaf.found(slots)), Vec::new()),
        };
        Trace { condition, held: self.holds_by(test_leaf, negated).ok(), found, parts }
    }
}

impl Leaf {
    fn describe(&self) -> String {
        let written = serde_json::to_value(&self.test).unwrap_or_default();
        let test =
            written.as_object().into_iter().flatten().map(|(operator, operand)| match operand {
                Value::String(text) => format!("{operator} '{text}'"),
                other => format!("{operator} {}", canonical(other)),
            });
        format!("{} {}", self.path.text, test.collect::<String>())
    }

    fn found(&self, slots: &[Slot<'_>]) -> String {
        let mut values = Vec::new();
        self.path.slot(slots).reaches(&self.path.keys, &mut |value| {
            values.push(value);
            false
        });
        let private = self.path.is_in_params();
        match values.as_slice() {
            [Slot::Absent] => "absent".to_owned(),
            [Slot::Json(value)] => type_name(value).to_owned(),
            [Slot::Text(_)] if private => "a string".to_owned(),
            [Slot::Bool(_)] if private => "a boolean".to_owned(),
            [Slot::Text(text)] => format!("'{}'", clip(text, 80)),
            [Slot::Bool(value)] => value.to_string(),
            [Slot::Count(count)] => count.to_string(),
            [Slot::TextList(items)] => clip(&canonical(items), 80).into_owned(),
            several => format!("{} values", several.len()),
        }
    }
}
