//! Two conditions on one of the five lists that each make sense alone, and not together.

use kuberein_readers::{CONNECTIONS, List};
use serde_json::Value;

use super::reader::Lint;
use crate::action::field::Type;
use crate::action::lists::path_of;
use crate::finding::Code;
use crate::place::Place;
use crate::predicate::{Leaf, Predicate, Test};
use crate::text::quoted;

/// Two fields of one list, side by side under `all`, can each hold for a different element.
pub fn check_side_by_side(conditions: &[Predicate], place: &Place, lint: &mut Lint) {
    let column = |condition: &Predicate| match condition {
        Predicate::Leaf(Leaf { path, test, .. })
            if !path.is_relative && !matches!(test, Test::Exists(_)) =>
        {
            Some((path.field.list?, path.field.name()))
        }
        _ => None,
    };
    let columns: Vec<_> = conditions.iter().filter_map(column).collect();
    for list in List::ALL {
        let mut fields = columns.iter().filter(|(it, _)| *it == list).map(|(_, field)| field);
        if let Some((one, other)) =
            fields.next().and_then(|one| Some((one, fields.find(|it| *it != one)?)))
        {
            let message = format!(
                "{} and {} may each hold for a different element",
                quoted(one),
                quoted(other)
            );
            let fix = format!("put both in the `where` of one `some: {}`", path_of(list));
            lint.report(Code::SuspiciousOperand, place, message, fix);
        }
    }
}

/// Checks the conditions of a `where`, which must all hold for one element.
pub fn check_where(conditions: &[Predicate], place: &Place, lint: &mut Lint) {
    let mut equal = std::collections::BTreeMap::new();
    let mut twice = None;
    for (field, value) in conditions.iter().filter_map(only_value) {
        if equal.insert(field, value).is_some_and(|other| other != value) {
            twice = Some((
                format!("{} has only one value", quoted(field)),
                "list the values under `in`",
            ));
        }
    }
    let is = |field, texts: &[&str]| {
        equal.get(field).and_then(|it| it.as_str()).is_some_and(|it| texts.contains(&it))
    };
    let pairs = [
        (
            is("resource", &["namespaces"]) && equal.contains_key("namespace"),
            "a Namespace has no `namespace`",
            "test `name`",
        ),
        (
            is("subresource", &CONNECTIONS) && is("verb", &["get", "create"]),
            "this subresource has the verb `connect`",
            "write `connect`",
        ),
        (
            is("verb", &["select"]) && equal.contains_key("object"),
            "a query has no `object`",
            "remove it, or test `tables`",
        ),
        (
            is("verb", &["select"]) && equal.get("all_rows") == Some(&&Value::Bool(true)),
            "`all_rows` is false for a query",
            "remove it",
        ),
        (
            is("verb", &["alter"]) && is("object", &["column"]),
            "the `object` of an `ALTER TABLE` is `table`",
            "write `table`",
        ),
    ];
    let pair =
        pairs.into_iter().find(|(is_met, ..)| *is_met).map(|(_, why, fix)| (why.to_owned(), fix));
    if let Some((why, fix)) = twice.or(pair) {
        lint.report(
            Code::NeverMatches,
            place,
            format!("these conditions never hold together: {why}"),
            fix,
        );
    }
}

/// The field and operand of an `equals`, unless the field holds several values.
fn only_value(condition: &Predicate) -> Option<(&str, &Value)> {
    let Predicate::Leaf(Leaf { path, test: Test::Equals(value), .. }) = condition else {
        return None;
    };
    (path.field.list.is_some() && path.field.holds != Type::Texts)
        .then(|| (path.field.name(), value))
}
