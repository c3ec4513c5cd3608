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
    let to = object.optional("to", lint).unwrap_or(TimeOfDay::END);
    if lint.errors == errors && (from == to || from == TimeOfDay::END) {
        let fix = "give two different times, or leave both out to mean the whole day";
        object.report("from", "this period begins as it ends", fix, lint);
    }
    let zone = object.required("zone", lint);
    object.close(lint);
    Some(Predicate::During(Box::new(During { days, from, to, zone: zone? })))
}
