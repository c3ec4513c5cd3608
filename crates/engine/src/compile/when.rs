//! Reading the shape of a `when`.

use kuberein_readers::List;
use serde_json::Value;

use super::nesting::{COMPOSITES, Position};
use super::operand::{self, OPERATORS};
use super::reader::{Lint, Object};
use super::{adapter_names, during, list_gaps, list_pairs, list_values, other_field, typing};
use crate::action::lists::{fields_of, list_at, path_of};
use crate::finding::{Code, Rejected};
use crate::place::Place;
use crate::predicate::{Elements, FieldPath, Leaf, Over, Predicate, SomeElement};
use crate::text::{listed, quoted, suggestion};

const MAX_DEPTH: usize = 20;

pub fn read(
    when: Value,
    place: Place,
    states_on_error: bool,
    lint: &mut Lint,
) -> Option<Predicate> {
    node(
        when,
        place,
        Position { depth: 0, negated: false, is_under_not: false, states_on_error, elements: None },
        lint,
    )
}

fn node(value: Value, place: Place, position: Position, lint: &mut Lint) -> Option<Predicate> {
    if position.depth > MAX_DEPTH {
        let message = format!("`when` nests more than {MAX_DEPTH} deep");
        lint.report(Code::InvalidPredicate, &place, message, "flatten it, or split the rule");
        return None;
    }
    let mut object = Object::open(value, place.clone(), Code::InvalidPredicate, lint)?;
    if object.has("some") || object.has("where") {
        return some(object, position, lint);
    }
    if object.has("during") {
        return during::read(object, lint);
    }
    let mut take = |key| object.raw(key).map(|value| (key, value));
    let composites: Vec<_> = COMPOSITES.into_iter().filter_map(&mut take).collect();
    let operators: Vec<_> = OPERATORS.into_iter().filter_map(&mut take).collect();
    let field = object.take("field");
    object.take("some");
    object.take("during");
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
    let only_asks_if_it_exists = operators.iter().all(|(key, _)| *key == "exists");
    let path = field.and_then(|field| match field.as_str().and_then(list_at) {
        // Every element has its list's first field.
        Some(list) if only_asks_if_it_exists && position.elements.is_none() => Some(FieldPath {
            text: path_of(list),
            field: fields_of(list).next()?,
            keys: Vec::new(),
            is_relative: false,
        }),
        _ => path(field, &place.key("field"), position.elements, lint),
    });
    let test = operators.into_iter().map(|(key, value)| {
        let test = other_field::read(key, &value, &place.key(key), position, lint);
        Some((key, test.or_else(|| operand::read(key, value, &place.key(key), position, lint))?))
    });
    let test = test.collect::<Vec<_>>().pop().flatten();
    if let Some((path, (operator, test))) = path.zip(test) {
        let leaf = Leaf::new(path, test);
        typing::check(&leaf, operator, &place.key(operator), position, lint);
        list_values::check(&leaf, &place.key(operator), lint);
        list_gaps::check(&leaf, &place.key(operator), position, lint);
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
    let branches = conditions(key, value, &place, inside, lint)?;
    if key == "all" {
        list_pairs::check_side_by_side(&branches, &place, lint);
    }
    Some(if key == "any" { Predicate::Any(branches) } else { Predicate::All(branches) })
}

fn some(mut object: Object, position: Position, lint: &mut Lint) -> Option<Predicate> {
    let place = object.place.clone();
    object.require("some", lint);
    object.require("where", lint);
    let (over, from, inner) = (object.take("some"), object.take("from"), object.take("where"));
    object.close(lint);
    let over = list(over?, &place.key("some"), position, lint)?;
    let from = from.and_then(|from| {
        let path = path(from, &place.key("from"), None, lint)?;
        let (message, fix) = match over {
            Over::Params(_) => ("`from` is only for the lists under `derived`", "remove it"),
            _ if path.keys.is_empty() => {
                ("`from` must name one parameter", "write `action.params_redacted.NAME`")
            }
            _ => return Some(path),
        };
        lint.report(Code::InvalidPredicate, &place.key("from"), message, fix);
        None
    });
    let elements =
        Some(if let Over::List(list) = over { Elements::Of(list) } else { Elements::InParams });
    // A `not` around a `some` does not change how the lists inside it are read.
    let is_under_not = position.is_under_not != position.negated;
    let inside =
        Position { depth: position.depth + 1, negated: false, is_under_not, elements, ..position };
    let conditions = conditions("where", inner?, &place.key("where"), inside, lint)?;
    list_pairs::check_where(&conditions, &place.key("where"), lint);
    Some(Predicate::Some(Box::new(SomeElement { over, from, conditions })))
}

/// The list that a `some` goes through.
fn list(value: Value, place: &Place, position: Position, lint: &mut Lint) -> Option<Over> {
    let text: String = lint.decode(value.clone(), place, Code::InvalidPredicate)?;
    let (problem, fix) = match (position.elements, list_at(&text)) {
        (None, Some(list)) => return Some(Over::List(list)),
        (Some(Elements::Of(_)), _) => (
            "can't be inside this `some`",
            "test the element's field itself, or put the two side by side under `all`".to_owned(),
        ),
        (Some(_), _) => return path(value, place, position.elements, lint).map(Over::Params),
        _ if text.starts_with("action.params") => match path(value, place, None, lint)? {
            path if path.keys.is_empty() => {
                ("is not a list", "name a list among the parameters".to_owned())
            }
            path => return Some(Over::Params(path)),
        },
        _ => (
            "is not a list that `some` can go through",
            suggestion(&text, &List::ALL.map(path_of).each_ref().map(String::as_str)),
        ),
    };
    lint.report(Code::UnknownFieldPath, place, format!("{} {problem}", quoted(&text)), fix);
    None
}

fn conditions(
    key: &str,
    value: Value,
    place: &Place,
    position: Position,
    lint: &mut Lint,
) -> Option<Vec<Predicate>> {
    let Value::Array(items) = value else {
        lint.report(
            Code::InvalidPredicate,
            place,
            format!("`{key}` must be a list of conditions"),
            "start each with `- `",
        );
        return None;
    };
    if items.is_empty() {
        lint.report(
            Code::InvalidPredicate,
            place,
            format!("`{key}` is empty"),
            "add a condition, or remove it",
        );
    }
    let items = items.into_iter().enumerate();
    Some(items.filter_map(|(index, item)| node(item, place.index(index), position, lint)).collect())
}

fn path(
    field: Value,
    place: &Place,
    elements: Option<Elements>,
    lint: &mut Lint,
) -> Option<FieldPath> {
    let text: String = lint.decode(field, place, Code::InvalidPredicate)?;
    let report =
        |Rejected { problem, fix }| lint.report(Code::UnknownFieldPath, place, problem, fix);
    elements
        .map_or_else(|| FieldPath::parse(&text), |it| FieldPath::parse_relative(&text, it))
        .map_err(report)
        .ok()
}
