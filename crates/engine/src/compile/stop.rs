//! Reading a Stop's spec.

use serde_json::Value;

use super::heading::is_dns_name;
use super::reader::{Lint, Object};
use crate::finding::{Code, Finding};
use crate::model::stop::StopSpec;
use crate::place::Place;
use crate::text::quoted;

/// A key that can't be read is left out, so a mistake makes the Stop last longer or cover more accounts.
pub fn compile_stop(spec: Value) -> (StopSpec, Vec<Finding>) {
    let mut findings = Lint::default();
    let lint = &mut findings;
    let Some(mut object) = Object::open(spec, Place::default(), Code::InvalidStop, lint) else {
        return (StopSpec::default(), findings.findings);
    };
    let spec = StopSpec {
        reason: object.required("reason", lint).unwrap_or_default(),
        service_account: object.optional("service_account", lint),
        until: object.optional("until", lint),
        namespace: object.optional("namespace", lint),
        all: object.optional("all", lint).unwrap_or_default(),
    };
    for (key, name) in [("service_account", &spec.service_account), ("namespace", &spec.namespace)]
    {
        if let Some(name) = name.as_ref().filter(|it| !is_dns_name(it)) {
            let message = format!("{} is not a name, so this stops nobody", quoted(name));
            object.report(
                key,
                message,
                "give the bare name, or leave the key out to stop them all",
                lint,
            );
        }
    }
    if spec.all && (spec.namespace.is_some() || spec.service_account.is_some()) {
        object.report(
            "all",
            "`all` stops every account in every namespace",
            "remove it, or the keys that name some",
            lint,
        );
    }
    object.close(lint);
    (spec, findings.findings)
}
