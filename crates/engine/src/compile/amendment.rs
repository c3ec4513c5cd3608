//! Reading an entry that overrides or disables a rule defined elsewhere.

use super::reader::{Lint, Object};
use super::rule;
use crate::finding::Code;
use crate::model::rule::{Amendment, Change, Override};

/// An entry with any of these defines a rule, even if it also says `disabled`.
const DEFINING_KEYS: &[&str] =
    &["name", "message", "verdict", "when", "applies_to", "match", "check", "limit", "after"];

pub fn is_amendment(entry: &Object) -> bool {
    entry.has("override")
        || (entry.has("disabled") || entry.has("enabled"))
            && !DEFINING_KEYS.iter().any(|key| entry.has(key))
}

pub fn read(rule_id: Option<String>, mut entry: Object, lint: &mut Lint) -> Option<Amendment> {
    entry.code = Code::InvalidOverride;
    let overrides = entry.has("override");
    let disabled: Option<bool> = entry.optional("disabled", lint);
    let reason = rule::reason(&mut entry, disabled == Some(true), lint);
    let by = entry.optional("disabled_by", lint);
    let enabled: Option<bool> = entry.optional("enabled", lint);
    let softened = entry.child("override", lint).map(|object| read_override(object, lint));
    let (beside, inside) =
        (entry.optional("until", lint), softened.as_ref().and_then(|it| it.until));
    if beside.is_some() && inside.is_some() {
        entry.report("until", "`until` is under `override` too", "remove one of the two", lint);
    }
    match (disabled, enabled) {
        (Some(_), _) if overrides || enabled.is_some() => {
            entry.report(
                "disabled",
                "an entry that disables a rule can do nothing else to it",
                "remove one of the two",
                lint,
            );
        }
        (Some(false), _) => entry.report(
            "disabled",
            "`disabled: false` alone changes nothing",
            "write `enabled: true` to switch a rule on",
            lint,
        ),
        (_, Some(false)) => entry.report(
            "enabled",
            "`enabled` can only be true",
            "write `disabled: true` and a `reason`",
            lint,
        ),
        _ => {}
    }
    entry.close(lint);
    let change = match disabled {
        Some(_) => Change::Disable { reason: reason?, by },
        None => Change::Override {
            enables: enabled.is_some(),
            keys: Box::new(softened.unwrap_or_default()),
        },
    };
    Some(Amendment { rule_id: rule_id?, change, until: beside.or(inside) })
}

fn read_override(mut object: Object, lint: &mut Lint) -> Override {
    let until = object.optional("until", lint);
    if object.is_empty() {
        lint.report(
            object.code,
            &object.place,
            "this override changes nothing",
            "set `verdict`, `mode`, `applies_to`, `parameters`, `approval` or `severity`",
        );
    }
    let mut softened = Override {
        verdict: rule::verdict(&mut object, Code::OverrideHardening, lint),
        mode: object.optional("mode", lint),
        applies_to: super::applies_to::read(&mut object, lint),
        approval: rule::approval(&mut object, lint),
        severity: object.optional("severity", lint),
        parameters: object.optional("parameters", lint).unwrap_or_default(),
        until,
    };
    softened.parameters.retain(|_, value| !value.is_null());
    object.close(lint);
    softened
}
