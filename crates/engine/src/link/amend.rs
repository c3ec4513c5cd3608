//! Applying an override, which may only soften or narrow.

use std::sync::Arc;

use jiff::Timestamp;

use super::origin::{Origin, SourceFinding};
use crate::detect::CheckScope;
use crate::finding::{Code, Finding};
use crate::model::rule::{Amendment, AppliedAmendment, Change, Override, Reversion, Rule};
use crate::model::template::Template;
use crate::vocabulary::{Decision, LayerKind};

const ADD_A_RULE: &str = "to be stricter, add a rule of your own";

#[derive(Clone, Copy)]
pub enum Author {
    SameLayer(LayerKind),
    LowerLayer(LayerKind),
}

/// The changed rule, or nothing if the change is refused. `shipped` is the rule as its own layer has it.
pub(super) fn amend(
    rule: &Rule,
    shipped: &Rule,
    amendment: &Amendment,
    author: Author,
    origin: Origin,
    findings: &mut Vec<SourceFinding>,
) -> Option<Rule> {
    let end = rule.reverts.as_ref().map_or(Timestamp::MAX, |it| it.after.0);
    let mut amended = apply(rule, shipped.at(end), &amendment.change, author, origin, findings)?;
    let (Author::SameLayer(layer) | Author::LowerLayer(layer)) = author;
    let applied = AppliedAmendment { layer, source: origin.source, amendment: amendment.clone() };
    amended.amendments.push(applied.into());
    let reverts = match (&rule.reverts, amendment.until) {
        (Some(earlier), Some(until)) if earlier.after == until => Some(earlier.clone()),
        // This change outlasts an earlier one, and so applies to what follows that too.
        (Some(Reversion { after, to }), until) if until.is_none_or(|until| *after < until) => {
            let amended = amend(to, shipped, amendment, author, origin, &mut Vec::new());
            Some(Reversion { after: *after, to: amended.map_or_else(|| Arc::clone(to), Arc::new) })
        }
        (_, until) => until.map(|after| Reversion { after, to: Arc::new(rule.clone()) }),
    };
    Some(Rule { reverts, ..amended })
}

fn apply(
    rule: &Rule,
    shipped: &Rule,
    change: &Change,
    author: Author,
    origin: Origin,
    findings: &mut Vec<SourceFinding>,
) -> Option<Rule> {
    let id = &rule.rule_id;
    let (enables, softened) = match change {
        Change::Disable { reason, by } => {
            return Some(Rule {
                disabled: true,
                reason: Some(reason.clone()),
                disabled_by: by.clone(),
                ..rule.clone()
            });
        }
        Change::Override { enables, keys } => (*enables, keys),
    };
    if enables && rule.disabled && !shipped.disabled {
        let message = format!("{id} was not shipped disabled: a higher layer switched it off");
        findings.push(origin.blame(Code::OverrideHardening, id, &["enabled"], message, ADD_A_RULE));
        return None;
    }
    if softened.verdict == Some(Decision::Redact) && rule.check.is_none() {
        let message = format!("REDACT masks a check's findings, and {id} has no `check`");
        findings.push(origin.blame(
            Code::InvalidOverride,
            id,
            &["override", "verdict"],
            message,
            "use REQUIRE_APPROVAL",
        ));
        return None;
    }
    let checks_only_results = rule.check.as_ref().is_some_and(|it| it.scope == CheckScope::Result);
    if softened.verdict == Some(Decision::RequireApproval) && checks_only_results {
        let message = format!("nobody is asked to approve a result, and {id} checks only results");
        let place = ["override", "verdict"];
        findings.push(origin.blame(Code::InvalidOverride, id, &place, message, "use REDACT"));
        return None;
    }
    let refusals = hardenings(rule, softened, author);
    if !refusals.is_empty() {
        let blame = |(key, message, fix)| {
            origin.blame(Code::OverrideHardening, id, &["override", key], message, fix)
        };
        findings.extend(refusals.into_iter().map(blame));
        return None;
    }
    let Override { verdict, mode, applies_to, approval, severity, parameters, .. } =
        softened.as_ref().clone();
    let mut amended = rule.clone();
    if !parameters.is_empty() {
        let blame = |found: Finding| {
            origin.blame(
                Code::InvalidOverride,
                id,
                &["override", "parameters"],
                found.message,
                &found.fix,
            )
        };
        let replaced = Template::replace(rule.template.as_deref(), &parameters);
        let (template, when) =
            replaced.map_err(|errors| findings.extend(errors.into_iter().map(blame))).ok()?;
        (amended.template, amended.when) = (Some(template.into()), Some(when.into()));
    }
    if enables {
        (amended.disabled, amended.reason, amended.disabled_by) = (false, None, None);
    }
    amended.verdict = verdict.unwrap_or(amended.verdict);
    amended.mode = mode.unwrap_or(amended.mode);
    amended.applies_to = applies_to.unwrap_or(amended.applies_to);
    amended.approval = approval.or(amended.approval);
    amended.severity = severity.unwrap_or(amended.severity);
    if amended.lacks_approvers() && !rule.lacks_approvers() {
        let message = format!("{id} now asks for approval but names nobody to give it");
        let fix = "add `approval: {approvers: [GROUP]}` in the rule's own layer";
        findings.push(origin.blame(
            Code::ApprovalWithoutApprovers,
            id,
            &["override"],
            message,
            fix,
        ));
    }
    Some(amended)
}

/// The key, message and fix for each way in which the override goes too far.
fn hardenings(
    rule: &Rule,
    softened: &Override,
    author: Author,
) -> Vec<(&'static str, String, &'static str)> {
    let id = &rule.rule_id;
    let mut found = Vec::new();
    if let Some(verdict) = softened.verdict.filter(|verdict| *verdict > rule.verdict) {
        found.push((
            "verdict",
            format!("an override can't harden {id} from {} to {verdict}", rule.verdict),
            ADD_A_RULE,
        ));
    }
    if let Some(mode) = softened.mode.filter(|mode| *mode > rule.mode) {
        found.push((
            "mode",
            format!("an override can't harden {id} from {} to {mode}", rule.mode),
            ADD_A_RULE,
        ));
    }
    for axis in softened.applies_to.iter().flat_map(|narrower| rule.applies_to.widened_by(narrower))
    {
        let fix = "`applies_to` is replaced whole: repeat each of the rule's lists, with the same or fewer matches";
        found.push(("applies_to", format!("this widens or drops the `{axis}` of {id}"), fix));
    }
    for (key, is_set) in
        [("approval", softened.approval.is_some()), ("severity", softened.severity.is_some())]
    {
        if is_set && matches!(author, Author::LowerLayer(_)) {
            found.push((
                key,
                format!("only the layer that defines {id} may set its `{key}`"),
                "remove the key",
            ));
        }
    }
    found
}
