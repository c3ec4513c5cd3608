//! Mistakes that show only in a file's text, and are gone once it has been read as JSON.

use serde_json::Value;

use super::blanks;
use super::operand::OPERATORS;
use crate::document::Spelling;
use crate::finding::{Code, Finding};
use crate::place::{Place, Step};
use crate::predicate::PARAMS;

/// The errors among the spellings of one spec, whose places start at its top.
pub fn check_spellings(spec: &Value, spellings: &[(Place, Spelling)]) -> Vec<Finding> {
    let check = |(place, spelling): &(Place, Spelling)| {
        let finding = match spelling {
            Spelling::Blank => blanks::in_file(place),
            Spelling::BooleanWord(word) => boolean_operand(spec, place, word),
        };
        let rule_id = value_at(spec, place.0.get(..2).unwrap_or_default())
            .and_then(|rule| rule.get("rule_id")?.as_str())
            .map(|id| crate::text::clip(id, 80).into_owned());
        finding.map(|finding| Finding { rule_id, ..finding })
    };
    spellings.iter().filter_map(check).collect()
}

/// Reports an operand such as `no`, which YAML reads as a boolean. Only action parameters need
/// this, because the type check catches it on other fields.
fn boolean_operand(spec: &Value, place: &Place, word: &str) -> Option<Finding> {
    let keys = || {
        let steps = place.0.iter().enumerate();
        steps.filter_map(|(at, step)| match step {
            Step::Key(key) => Some((at, key.as_str())),
            Step::Index(_) => None,
        })
    };
    let is_operand = match keys().map(|(_, key)| key).collect::<Vec<_>>().as_slice() {
        ["rules", "parameters", _, "default", ..] | ["rules", "override", "parameters", ..] => true,
        ["rules", "when", ..] | ["rules", "after", "when", ..] => {
            let (at, operator) = keys().find(|(_, key)| OPERATORS.contains(key))?;
            // In a `where`, it is the `some` above that says what the field is in.
            let is_in_params = |end| {
                let condition = value_at(spec, place.0.get(..end)?)?;
                let path = condition.get("some").or(condition.get("field"))?.as_str()?;
                Some(path.starts_with(PARAMS))
            };
            operator != "exists" && (0..=at).find_map(is_in_params)?
        }
        _ => false,
    };
    let value = value_at(spec, &place.0)?.as_bool()?;
    let message = format!("YAML reads an unquoted `{word}` as {value}, which no text equals");
    let fix = format!("write `\"{word}\"` for the text, or `{value}` for the boolean");
    is_operand.then(|| Finding::new(Code::InvalidPredicate, place.clone(), message, fix))
}

fn value_at<'a>(top: &'a Value, steps: &[Step]) -> Option<&'a Value> {
    steps.iter().try_fold(top, |value, step| match step {
        Step::Key(key) => value.get(key),
        Step::Index(index) => value.get(index),
    })
}
