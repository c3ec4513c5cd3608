//! Short phrases for the parts of a rule.

use kuberein_engine::text::listed;
use kuberein_engine::{AppliesTo, Approval, Change, Rule};
use serde::Serialize;
use serde_json::{Value, json};

/// All that narrows a rule but its `when`, and who approves.
pub fn terms(rule: &Rule) -> Vec<String> {
    let mut terms = scope(&rule.applies_to);
    terms.extend(rule.r#match.as_ref().map(|it| format!("only if {}", plain(it))));
    terms
        .extend(rule.check.as_ref().map(|it| format!("if {} finds something", it.detector.name())));
    terms.extend(rule.limit.as_ref().map(|it| {
        let what = it.sum.as_ref().map(|path| format!(" of {}", plain(path))).unwrap_or_default();
        format!("beyond {}{what} in {}", it.max, it.per)
    }));
    terms
        .extend(rule.after.as_ref().map(|it| format!("within {} of an earlier action", it.within)));
    terms.extend(rule.until.map(|until| format!("until {until}")));
    terms.extend(rule.approval.as_ref().and_then(approvers));
    terms
}

pub fn change(change: &Change) -> String {
    let (enables, keys) = match change {
        Change::Disable { reason, .. } => return format!("disabled ({reason})"),
        Change::Override { enables, keys } => (enables, keys),
    };
    let mut parts = Vec::from_iter(enables.then(|| "enabled".to_owned()));
    parts.extend(keys.verdict.map(|it| format!("verdict {it}")));
    parts.extend(keys.mode.map(|it| format!("mode {it}")));
    parts.extend(keys.severity.map(|it| format!("severity {it}")));
    parts.extend(keys.applies_to.iter().flat_map(scope));
    parts.extend(
        keys.approval.as_ref().map(|it| approvers(it).unwrap_or_else(|| "approval".to_owned())),
    );
    parts.extend(keys.parameters.iter().map(|(name, value)| format!("{name} = {value}")));
    parts.join("; ")
}

fn scope(applies_to: &AppliesTo) -> Vec<String> {
    let AppliesTo { kinds, name_globs, target_globs, environments, adapters } = applies_to;
    let axes = [
        ("in", json!(environments)),
        ("kind", json!(kinds)),
        ("action", json!(name_globs)),
        ("target", json!(target_globs)),
        ("adapter", json!(adapters)),
    ];
    let phrase = |(label, values): (&str, Value)| {
        Some(format!("{label} {}", listed(values.as_array()?.iter().map(plain))))
    };
    axes.into_iter().filter_map(phrase).collect()
}

fn approvers(approval: &Approval) -> Option<String> {
    let count =
        approval.count.filter(|it| *it > 1).map(|it| format!("{it} of ")).unwrap_or_default();
    let escalation = approval.escalate_to.as_ref().zip(approval.escalate_after.as_ref());
    let escalation = escalation
        .map(|(to, after)| format!(", and after {after} {}", listed(to)))
        .unwrap_or_default();
    (!approval.approvers.is_empty())
        .then(|| format!("asks {count}{}{escalation}", listed(&approval.approvers)))
}

/// Something that a policy writes as text.
fn plain(value: &impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}
