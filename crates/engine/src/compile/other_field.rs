//! Reading an operand that is another field.

use serde_json::Value;

use super::nesting::Position;
use super::reader::Lint;
use crate::finding::{Code, Rejected};
use crate::place::Place;
use crate::predicate::{FieldOperator, FieldPath, FieldTest, Test};
use crate::text::printable;

const KEY: &str = "$field";

/// `None` if the operand is to be read as a value. A stored policy may hold such an object as a plain
/// value, so a mistake here is an error only in a new spec.
pub fn read(
    operator: &str,
    operand: &Value,
    place: &Place,
    position: Position,
    lint: &mut Lint,
) -> Option<Test> {
    let as_text = operand
        .as_str()
        .filter(|_| FieldOperator::from_word(operator).is_some())
        .map(|it| it.trim_matches(['$', '{', '}', ' ']).trim_start_matches("field:").trim_start());
    if let Some(path) = as_text.filter(|it| it.contains('.') && FieldPath::is_valid(it)) {
        let message = "this is compared as text, and not as the field that it names";
        lint.report(
            Code::SuspiciousOperand,
            place,
            message,
            format!("write `{{$field: {}}}`", printable(path)),
        );
    }
    let mut report = |code, message: String, fix: String| {
        lint.report_on_admit(code, place, message, fix);
        None
    };
    let whole = operand.as_object().filter(|it| it.len() == 1).and_then(|it| it.get(KEY)?.as_str());
    let (Some(text), Some(operator)) = (whole, FieldOperator::from_word(operator)) else {
        let items = operand.as_array().map_or(std::slice::from_ref(operand), Vec::as_slice);
        items.iter().find(|it| it.get(KEY).is_some())?;
        let message = "`$field` must be the whole operand of a comparison, and not of `glob`, `regex` or `exists`";
        return report(
            Code::InvalidPredicate,
            message.into(),
            "write `{$field: PATH}`, with one condition for each field".into(),
        );
    };
    // In a `where` it starts at the element, unless it is plainly one of the action's paths.
    let is_absolute =
        ["action.", "context.", "principal.", "derived."].iter().any(|it| text.starts_with(it));
    let parsed = match position.elements.filter(|_| !is_absolute) {
        Some(elements) => FieldPath::parse_relative(text, elements),
        None => FieldPath::parse(text),
    };
    match parsed {
        Ok(other) => Some(Test::OtherField(Box::new(FieldTest { operator, other }))),
        Err(Rejected { problem, fix }) => report(Code::UnknownFieldPath, problem, fix),
    }
}
