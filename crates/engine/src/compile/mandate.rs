//! Reading a Mandate's spec.

use serde_json::Value;

use super::applies_to::glob_list;
use super::axis::axis;
use super::reader::{Lint, Object};
use super::{adapter_names, blanks, globs};
use crate::action::budget::Caps;
use crate::finding::{Code, Finding};
use crate::model::mandate::{Allowed, MandateSpec, Validity};
use crate::place::Place;

/// There is no spec if any finding is an error: a typo must not widen what was granted.
pub fn compile_mandate(spec: Value) -> (Option<MandateSpec>, Vec<Finding>) {
    let mut lint = Lint::default();
    for finding in blanks::nulls(blanks::MANDATE_KEYS, &spec) {
        lint.add(finding);
    }
    let spec = read(spec, &mut lint).filter(|_| lint.errors == 0);
    (spec, lint.findings)
}

fn read(spec: Value, lint: &mut Lint) -> Option<MandateSpec> {
    let mut spec = Object::open(spec, Place::default(), Code::InvalidMandate, lint)?;
    for key in ["service_account", "allowed", "valid"] {
        spec.require(key, lint);
    }
    let service_account = super::heading::service_account(&mut spec, lint);
    let purpose = spec.optional("purpose", lint);
    let allowed = spec.child("allowed", lint).map(|object| allowed(object, lint));
    let valid = spec.child("valid", lint).and_then(|object| validity(object, lint));
    let budget = spec.child("budget", lint).map(|object| caps(object, lint));
    spec.close(lint);
    Some(MandateSpec {
        service_account: service_account?,
        purpose,
        allowed: allowed?,
        valid: valid?,
        budget,
    })
}

fn allowed(mut object: Object, lint: &mut Lint) -> Allowed {
    let allowed = Allowed {
        kinds: axis(&mut object, "kinds", lint),
        name_globs: glob_list(&mut object, "name_globs", globs::check, lint),
        target_globs: glob_list(&mut object, "target_globs", globs::check, lint),
        environments: axis(&mut object, "environments", lint),
    };
    adapter_names::check_scope(&allowed.clone().into(), &object.place, lint);
    object.close(lint);
    allowed
}

fn validity(mut object: Object, lint: &mut Lint) -> Option<Validity> {
    let (from, until) = (object.optional("from", lint), object.required("until", lint));
    if until.is_some() && from > until {
        object.report(
            "until",
            "`until` is before `from`, so it would never hold",
            "swap or correct them",
            lint,
        );
    }
    object.close(lint);
    Some(Validity { from, until: until? })
}

fn caps(mut object: Object, lint: &mut Lint) -> Caps {
    let [steps, tokens, money_cents, seconds] = ["steps", "tokens", "money_cents", "seconds"]
        .map(|key| object.optional(key, lint).unwrap_or_default());
    object.close(lint);
    Caps { steps, tokens, money_cents, seconds }
}
