//! Reading `during`.

use super::axis::axis;
use super::reader::{Lint, Object};
use crate::predicate::{During, Predicate, TimeOfDay};

/// `condition` has the key `during`.
pub fn read(mut condition: Object, lint: &mut Lint) -> Option<Predicate> {
    let object = condition.child("during", lint);
    if condition.has_unread_keys() {
        condition.report(
            "during",
            "`during` must stand alone",
            "put it and the other parts in a list under `all`",
            lint,
        );
    }
    let mut object = object?;
    if !["days", "from", "to"].iter().any(|key| object.has(key)) {
        lint.report(
            object.code,
            &object.place,
            "this `during` would always hold",
            "add `days`, or `from` and `to`",
        );
    }
    let (days, errors) = (axis(&mut object, "days", lint), lint.errors);
    let from = object.optional("from", lint).unwrap_or(TimeOfDay::START);
    let written_to = object.peek("to").and_then(|it| it.as_str()).map(str::to_owned);
    let to = object.optional("to", lint).unwrap_or(TimeOfDay::END);
    // "9:00" to "5:00" is far more often an afternoon than the next morning.
    if let Some(short) = written_to.filter(|it| it.len() == 4 && to < from) {
        let fix =
            format!("use the 24-hour clock, and write \"0{short}\" if you mean the next morning");
        object.report("to", format!("{short} could be in the morning or the afternoon"), fix, lint);
    }
    if lint.errors == errors && (from == to || from == TimeOfDay::END) {
        let fix = "give two different times, or leave both out to mean the whole day";
        object.report("from", "this period begins as it ends", fix, lint);
    }
    let zone = object.required("zone", lint);
    object.close(lint);
    Some(Predicate::During(Box::new(During { days, from, to, zone: zone? })))
}
