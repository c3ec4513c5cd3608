//! Conditions that are well formed, but that their field's type keeps from meaning what they say.

use serde_json::Value;

use super::nesting::Position;
use super::reader::Lint;
use crate::action::field::{Slot, Type};
use crate::finding::Code;
use crate::json::canonical;
use crate::place::Place;
use crate::predicate::{FieldTest, Leaf, Test};
use crate::text::{listed, quoted, suggestion};

pub fn check(leaf: &Leaf, operator: &str, place: &Place, position: Position, lint: &mut Lint) {
    let (field, path) = (leaf.path.field, quoted(&leaf.path.text));
    let holds = field.holds;
    let mut check_value = |holds: Type, value: &Value, place: &Place| {
        if !can_hold(holds, value) {
            let message = format!(
                "{path} holds {}, and can never be {}",
                describe(holds),
                quoted(&canonical(value))
            );
            lint.report(Code::InvalidPredicate, place, message, advice(holds, value));
        }
    };
    let misapplied = match (&leaf.test, holds) {
        (Test::OtherField(test), _) => !can_compare(test, holds),
        (Test::Contains(_) | Test::Compare(_), Type::Params) => leaf.path.keys.is_empty(),
        (_, Type::Params) => false,
        (Test::Equals(value) | Test::NotEquals(value), _) => {
            check_value(holds, value, place);
            false
        }
        (Test::In(set) | Test::NotIn(set), _) => {
            for (index, value) in set.members().iter().enumerate() {
                check_value(holds, value, &place.index(index));
            }
            false
        }
        (Test::Contains(value), Type::Text | Type::Enum(_) | Type::TextList | Type::Texts) => {
            !value.is_string()
        }
        (Test::Contains(_), _) => true,
        (Test::Compare(_), holds) => !matches!(holds, Type::Count { .. }),
        (Test::Glob(_) | Test::Regex(_) | Test::Exists(_), _) => false,
    };
    if misapplied {
        let message = format!("this `{operator}` can never hold: {path} holds {}", describe(holds));
        lint.report(
            Code::InvalidPredicate,
            place,
            message,
            "use an operator and an operand of that type",
        );
    } else if let (Type::Enum(words), Test::Glob(_) | Test::Regex(_) | Test::Contains(_)) =
        (holds, &leaf.test)
        && !words.iter().any(|word| leaf.test.passes(Slot::Text(word), false))
    {
        let message = format!("this `{operator}` matches nothing that {path} can hold");
        lint.report(
            Code::NeverMatches,
            place,
            message,
            format!("its values are {}", listed(words)),
        );
    }

    let can_be_omitted = field.optional && !field.is_derived();
    if matches!(operator, "not_equals" | "not_in") && can_be_omitted && !position.negated {
        let message =
            format!("`{operator}` is false when {path} is absent, and a caller can leave it out");
        let fix = format!(
            "to fire then too, write `not: {{field: ..., {}: ...}}`",
            operator.trim_start_matches("not_")
        );
        lint.report(Code::NegationSkipsAbsent, place, message, fix);
    }
    if let Some(opposite) = opposite(operator)
        && !leaf.path.keys.is_empty()
        // An adapter always gives query and form values as text, so the suggested `not` would fire
        // on every value.
        && !leaf.path.is_in_query_or_form()
        && !position.negated
    {
        let message = format!(
            "`{operator}` is false when a caller leaves {path} out, or sends it as text in its own proposal"
        );
        let fix = format!("to fire then too, write `not: {{field: ..., {opposite}: ...}}`");
        lint.report(Code::ComparisonSkipsText, place, message, fix);
    }
}

/// Whether two fields can have values of the kind that the operator compares.
fn can_compare(FieldTest { operator, other }: &FieldTest, holds: Type) -> bool {
    let kind = |holds| match holds {
        Type::Params => None,
        Type::Count { .. } => Some("number"),
        Type::Bool => Some("boolean"),
        Type::Text | Type::Enum(_) | Type::TextList | Type::Texts => Some("text"),
    };
    let needed = operator.compares_numbers().then_some("number");
    let mut kinds = [kind(holds), kind(other.field.holds), needed].into_iter().flatten();
    kinds.next().is_none_or(|first| kinds.all(|it| it == first))
}

/// The comparison that holds for every other number.
fn opposite(operator: &str) -> Option<&'static str> {
    match operator {
        "gt" => Some("lte"),
        "gte" => Some("lt"),
        "lt" => Some("gte"),
        "lte" => Some("gt"),
        _ => None,
    }
}

fn can_hold(holds: Type, value: &Value) -> bool {
    match holds {
        Type::Text => value.is_string(),
        Type::Enum(words) => value.as_str().is_some_and(|word| words.contains(&word)),
        Type::Bool => value.is_boolean(),
        Type::Count { max } => {
            value.as_f64().is_some_and(|n| n.fract() == 0.0 && (0.0..=max as f64).contains(&n))
        }
        Type::TextList => value.as_array().is_some_and(|items| items.iter().all(Value::is_string)),
        Type::Texts => {
            value.is_string() || can_hold(Type::TextList, value) && value.get(0).is_some()
        }
        Type::Params => true,
    }
}

fn describe(holds: Type) -> String {
    match holds {
        Type::Text => "a string".to_owned(),
        Type::Enum(words) => format!("one of {}", listed(words)),
        Type::Bool => "true or false".to_owned(),
        Type::Count { max: u64::MAX } => "a whole number, 0 or more".to_owned(),
        Type::Count { max } => format!("a whole number from 0 to {max}"),
        Type::TextList | Type::Texts => "a list of strings".to_owned(),
        Type::Params => "an object".to_owned(),
    }
}

fn advice(holds: Type, value: &Value) -> String {
    match (holds, value) {
        (Type::Text | Type::Enum(_), Value::Array(_)) => {
            "use `in` or `not_in` with a list".to_owned()
        }
        (Type::Enum(words), value) => suggestion(value.as_str().unwrap_or_default(), words),
        (Type::Texts, Value::Array(_)) => "write `exists: false` for an empty list".to_owned(),
        (Type::Text | Type::Texts, _) => "put the value in quotes".to_owned(),
        (Type::TextList, _) => "use `contains` to test for a member".to_owned(),
        (holds, _) => format!("write {}, without quotes", describe(holds)),
    }
}
