//! Which conditions held, for `explain`.

use serde::Serialize;
use serde_json::Value;

use super::{Condition, Leaf, Predicate, SomeElement, Truth};
use crate::action::field::Slot;
use crate::json::{canonical, type_name};
use crate::text::clip;

#[derive(Debug, Serialize)]
pub struct Trace {
    /// `any`, `all`, `not`, `some` with its list, or a field with its operator and operand.
    pub condition: String,
    /// Null if it could not be evaluated.
    pub held: Option<bool>,
    /// What the field held: for a parameter, only its type. For `some`, the element that matched or came nearest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Trace>,
}

impl Predicate {
    /// `test` is as for `holds_by`, and `trace` traces one condition.
    pub fn trace(
        &self,
        test: &impl Fn(Condition<'_>, bool) -> Truth,
        trace: &impl Fn(Condition<'_>, bool) -> Trace,
        negated: bool,
    ) -> Trace {
        let each =
            |branches: &[Self]| branches.iter().map(|it| it.trace(test, trace, negated)).collect();
        let (condition, parts) = match self {
            Self::Any(branches) => ("any", each(branches)),
            Self::All(branches) => ("all", each(branches)),
            Self::Not(inner) => ("not", vec![inner.trace(test, trace, !negated)]),
            Self::Leaf(leaf) => return trace(Condition::Leaf(leaf), negated),
            Self::During(during) => return trace(Condition::During(during), negated),
            Self::Some(some) => return trace(Condition::Some(some), negated),
        };
        let held = self.holds_by(test, negated).ok();
        Trace { condition: condition.to_owned(), held, found: None, parts }
    }
}

impl SomeElement {
    pub fn describe(&self) -> String {
        let from = self.from.iter().map(|it| format!(" from {}", it.text));
        format!("some {}{}", self.over.path(), from.collect::<String>())
    }
}

impl Leaf {
    pub fn describe(&self) -> String {
        let written = serde_json::to_value(&self.test).unwrap_or_default();
        let test =
            written.as_object().into_iter().flatten().map(|(operator, operand)| match operand {
                Value::String(text) => format!("{operator} '{text}'"),
                other => format!("{operator} {}", canonical(other)),
            });
        format!("{} {}", self.path.text, test.collect::<String>())
    }

    /// `start` is where its path starts.
    pub fn found(&self, start: Slot<'_>) -> String {
        let mut values = Vec::new();
        start.reaches(&self.path.keys, &mut |value| {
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
            [Slot::Texts(words)] => clip(&canonical(words), 80).into_owned(),
            several => format!("{} values", several.len()),
        }
    }
}
