//! Reading the shape of a `when`.

use serde_json::Value;

use super::nesting::{COMPOSITES, Position};
use super::operand::{self, OPERATORS};
use super::reader::{Lint, Object};
use super::{adapter_names, typing};
use crate::finding::Code;
use crate::place::Place;
use crate::predicate::{FieldPath, Leaf, PathError, Predicate};
use crate::text::listed;

const MAX_DEPTH: usize = 20;

pub fn read(
    when: Value,
    place: Place,
    states_on_error: bool,
    lint: &mut Lint,
) -> Option<Predicate> {
    node(when, place, Position { depth: 0, negated: false, states_on_error }, lint)
}

fn node(value: Value, place: Place, position: Position, lint: &mut Lint) -> Option<Predicate> {
    if position.depth > MAX_DEPTH {
        let message = format!("`when` nests more than {MAX_DEPTH} deep");
        lint.report(Code::InvalidPredicate, &place, message, "flatten it, or split the rule");
        return None;
    }
    let mut object = Object::open(value, place.clone(), Code::InvalidPredicate, lint)?;
    let mut take = |key| object.raw(key).map(|value| (key, value));
    let composites: Vec<_> = COMPOSITES.into_iter().filter_map(&mut take).collect();
    let operators: Vec<_> = OPERATORS.into_iter().filter_map(&mut take).collect();
    let field = object.take("field");
    let has_stray_keys = object.has_unread_keys();
    object.close(lint);

    let mut complain =
        |message: String, fix: &str| lint.report(Code::InvalidPredicate, &place, message, fix);
    let keys = || listed(composites.iter().chain(&operators).map(|(key, _)| format!("`{key}`")));
    match (composites.len(), field.is_some(), operators.len()) {
        (1, false, 0) | (0, true, 1) => {}
        // The unknown key is the mistake, and has been reported.
        (0, _, 0) | (0, false, 1) if has_stray_keys => {}
        (0, false, 0) => complain(
            "this condition is empty".into(),
            "write `field` and an operator, or leave `when` out to fire always",
        ),
        (0, true, 0) => complain(
            "this condition has no operator".into(),
            &format!("add one of {}", listed(OPERATORS)),
        ),
        (0, false, _) => complain("this condition has no `field`".into(), "add `field`"),
        (0, true, _) => complain(
            format!("one condition has several operators: {}", keys()),
            "give each its own condition under `all`",
        ),
        _ => complain(
            "`any`, `all` and `not` must each stand alone".into(),
            "put the parts in a list under `all`",
        ),
    }

    // Every part is read even where the shape is wrong, so that all findings come in one pass.
    let mut parts: Vec<_> = composites
        .into_iter()
        .map(|(key, value)| composite(key, value, &place, position, lint))
        .collect();
    let path = field.and_then(|field| path(field, &place.key("field"), lint));
    let test = operators.into_iter().map(|(key, value)| {
        Some((key, operand::read(key, value, &place.key(key), position, lint)?))
    });
    let test = test.collect::<Vec<_>>().pop().flatten();
    if let Some((path, (operator, test))) = path.zip(test) {
        let leaf = Leaf { path, test };
        typing::check(&leaf, operator, &place.key(operator), position, lint);
        adapter_names::check_condition(&leaf, &place.key(operator), lint);
        return Some(Predicate::Leaf(leaf));
    }
    parts.pop().flatten()
}

fn composite(
    key: &str,
    value: Value,
    parent: &Place,
    position: Position,
    lint: &mut Lint,
) -> Option<Predicate> {
    let place = parent.key(key);
    let inside = Position {
        depth: position.depth + 1,
        negated: position.negated ^ (key == "not"),
        ..position
    };
    if key == "not" {
        return node(value, place, inside, lint).map(|inner| Predicate::Not(Box::new(inner)));
    }
    let Value::Array(items) = value else {
        lint.report(
            Code::InvalidPredicate,
            &place,
            format!("`{key}` must be a list of conditions"),
            "start each with `- `",
        );
        return None;
    };
    if items.is_empty() {
        lint.report(
            Code::InvalidPredicate,
            &place,
            format!("`{key}` is empty"),
            "add a condition, or remove it",
        );
    }
    let items = items.into_iter().enumerate();
    let branches =
        items.filter_map(|(index, item)| node(item, place.index(index), inside, lint)).collect();
    Some(if key == "any" { Predicate::Any(branches) } else { Predicate::All(branches) })
}

fn path(field: Value, place: &Place, lint: &mut Lint) -> Option<FieldPath> {
    let text: String = lint.decode(field, place, Code::InvalidPredicate)?;
    let report =
        |PathError { problem, fix }| lint.report(Code::UnknownFieldPath, place, problem, fix);
    FieldPath::parse(&text).map_err(report).ok()
}
