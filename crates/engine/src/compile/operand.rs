//! Reading an operator and its operand.

use std::sync::Arc;

use serde_json::Value;

use super::globs::{self, Matched};
use super::invisible::{check_pattern, check_visible};
use super::nesting::{COMPOSITES, Position};
use super::reader::Lint;
use crate::finding::{Code, Rejected};
use crate::json::type_name;
use crate::pattern::{Dialect, Pattern, TOO_COSTLY_FIX};
use crate::place::Place;
use crate::predicate::{NumberTest, OneOrMany, Set, Test};
use crate::text::quoted;

pub const OPERATORS: [&str; 12] = [
    "equals",
    "not_equals",
    "in",
    "not_in",
    "glob",
    "regex",
    "gt",
    "gte",
    "lt",
    "lte",
    "exists",
    "contains",
];

/// Beyond this, the canonical JSON that is hashed rounds an integer.
const MAX_EXACT: f64 = 9_007_199_254_740_991.0;
/// A refused regex still counts against a tenant's allowance, because compiling it took time.
const REFUSAL_SIZE: u64 = 10_000;
const CODE: Code = Code::InvalidPredicate;

pub fn read(
    operator: &str,
    operand: Value,
    place: &Place,
    position: Position,
    lint: &mut Lint,
) -> Option<Test> {
    if let Some((message, fix)) = flaw(&operand) {
        lint.report(CODE, place, message, fix);
        return None;
    }
    let values = operand.as_array().map_or(std::slice::from_ref(&operand), Vec::as_slice);
    // The other operators refuse an object by its type.
    if matches!(operator, "equals" | "not_equals" | "in" | "not_in" | "contains")
        && values.iter().any(is_condition)
    {
        lint.report_on_admit(
            CODE,
            place,
            "this operand looks like a condition, but would be compared as a plain object",
            "put conditions under `all`, `any` or `not`, and compare two fields with `{$field: PATH}`; to test for such an object, give each of its keys a condition",
        );
    }
    // Under a `not`, an empty list is an allow list that allows nothing yet.
    if matches!(operator, "in" | "glob")
        && !position.negated
        && operand.as_array().is_some_and(Vec::is_empty)
    {
        lint.report(
            CODE,
            place,
            format!("`{operator}` is empty, so it would never hold"),
            "list some values",
        );
    }
    if !matches!(operator, "glob" | "regex") {
        for text in values.iter().filter_map(Value::as_str) {
            check_visible(text, place, lint);
        }
    }
    let mut compare = |comparison: fn(f64) -> NumberTest| {
        if !operand.is_number() {
            let message = format!("`{operator}` needs a number, not {}", type_name(&operand));
            lint.report(CODE, place, message, "write the number without quotes");
        }
        operand.as_f64().map(comparison).map(Test::Compare)
    };
    match operator {
        "gt" => compare(NumberTest::Gt),
        "gte" => compare(NumberTest::Gte),
        "lt" => compare(NumberTest::Lt),
        "lte" => compare(NumberTest::Lte),
        "equals" => Some(Test::Equals(operand)),
        "not_equals" => Some(Test::NotEquals(operand)),
        "contains" => {
            if operand.is_array() {
                let message =
                    "this looks for the whole list as one member, not for any of its items";
                lint.report(
                    Code::SuspiciousOperand,
                    place,
                    message,
                    "write one `contains` for each under `any`",
                );
            }
            Some(Test::Contains(operand))
        }
        "in" => lint.decode(operand, place, CODE).map(Set::new).map(Test::In),
        "not_in" => lint.decode(operand, place, CODE).map(Set::new).map(Test::NotIn),
        "exists" => lint.decode(operand, place, CODE).map(Test::Exists),
        "glob" => globs(operand, place, lint).map(Test::Glob),
        _ => regex(operand, place, position, lint).map(Test::Regex),
    }
}

fn is_condition(value: &Value) -> bool {
    let is_keyword = |(key, inner): (&String, &Value)| match key.as_str() {
        "not" => inner.is_object(),
        key if COMPOSITES.contains(&key) => inner.is_array(),
        key => OPERATORS.contains(&key),
    };
    value.as_object().is_some_and(|object| {
        object.contains_key("field") || !object.is_empty() && object.iter().all(is_keyword)
    })
}

/// Something in an operand that would not survive the way to the cluster, or the hash.
fn flaw(operand: &Value) -> Option<(&'static str, &'static str)> {
    match operand {
        Value::Null => Some((
            "an operand can't be or hold null, which means absent",
            "write `exists: false`, or put the text in quotes",
        )),
        Value::Number(number) if number.as_f64().is_none_or(|number| number.abs() > MAX_EXACT) => {
            Some((
                "a number beyond 2^53-1 can't be compared or hashed exactly",
                "match its digits with `glob`, in quotes",
            ))
        }
        Value::Object(map) if map.contains_key("$param") => Some((
            "`$param` must be a whole operand, and name one of the rule's `parameters`",
            "declare it, or correct its name",
        )),
        Value::Object(map) => map.values().find_map(flaw),
        Value::Array(items) => items.iter().find_map(flaw),
        _ => None,
    }
}

fn globs(operand: Value, place: &Place, lint: &mut Lint) -> Option<OneOrMany> {
    let mut one = |value, place: &Place| {
        lint.decode(value, place, CODE)
            .inspect(|glob| globs::check(glob, Matched::Text, place, lint))
    };
    match operand {
        Value::Array(items) => {
            let items = items.into_iter().enumerate();
            Some(OneOrMany::Many(
                items.filter_map(|(index, item)| one(item, &place.index(index))).collect(),
            ))
        }
        single => one(single, place).map(OneOrMany::One),
    }
}

fn regex(
    operand: Value,
    place: &Place,
    position: Position,
    lint: &mut Lint,
) -> Option<Arc<Pattern>> {
    let text: String = lint.decode(operand, place, CODE)?;
    if lint.regex_allowance == Some(0) {
        let message = "this policy's regexes are together too large for a tenant";
        lint.report(Code::TooCostly, place, message, TOO_COSTLY_FIX);
        return None;
    }
    let known = lint.patterns.get(&text).cloned();
    let compiled =
        known.clone().map_or_else(|| Pattern::new(&text, Dialect::Python).map(Arc::new), Ok);
    let size = compiled
        .as_ref()
        .map_or(REFUSAL_SIZE, |pattern| if known.is_some() { 0 } else { pattern.size() });
    lint.regex_allowance = lint.regex_allowance.map(|left| left.saturating_sub(size));
    let pattern = match compiled {
        Ok(pattern) => pattern,
        Err(Rejected { problem, fix }) => {
            lint.report(
                Code::InvalidRegex,
                place,
                format!("the regex {} is refused: {problem}", quoted(&text)),
                fix,
            );
            return None;
        }
    };
    if pattern.can_run_out() && !position.states_on_error {
        lint.report(
            Code::InvalidRegex,
            place,
            format!("the regex {} could run out of budget on a long text, so padding could switch the rule off", quoted(&text)),
            "lower its repetition counts, split it across an `any`, or state `on_error`: block, allow_unjudged or continue_unjudged",
        );
    }
    if text.starts_with('/') && ["/i", "/g", "/gi"].iter().any(|flags| text.ends_with(flags)) {
        let message = "the slashes and the flag are matched as text";
        lint.report(
            Code::SuspiciousOperand,
            place,
            message,
            "remove them, and start with `(?i)` to ignore case",
        );
    }
    check_pattern(&text, place, lint);
    lint.patterns.insert(text, Arc::clone(&pattern));
    Some(pattern)
}
