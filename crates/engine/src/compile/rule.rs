//! Reading a rule.

use serde_json::Value;

use super::reader::{Lint, Object};
use super::{applies_to, cel, check, counting, when};
use crate::detect::ExternalDetectors;
use crate::finding::Code;
use crate::model::rule::{Approval, Control, Rule};
use crate::model::template::Template;
use crate::text::{quoted, suggestion};
use crate::vocabulary::Decision;

const FRAMEWORKS: &[&str] = &[
    "eu_ai_act",
    "nist_ai_rmf",
    "nist_csf",
    "iso_27001",
    "iso_42001",
    "dora",
    "soc2",
    "pci_dss",
    "hipaa",
    "gdpr",
    "owasp_agentic",
    "owasp_mcp",
    "owasp_llm",
];
const MAX_APPROVER_COUNT: u32 = 10;

pub fn read(
    rule_id: Option<String>,
    mut entry: Object,
    detectors: Option<&ExternalDetectors>,
    lint: &mut Lint,
) -> Option<Rule> {
    let name = entry.required("name", lint);
    let message = entry.required("message", lint);
    entry.require("verdict", lint);
    let verdict = verdict(&mut entry, Code::AllowRule, lint);
    let severity = entry.optional("severity", lint).unwrap_or_default();
    let mode = entry.optional("mode", lint).unwrap_or_default();
    let applies_to = applies_to::read(&mut entry, lint).unwrap_or_default();
    let states_on_error = entry.has("on_error");
    let on_error = entry.optional("on_error", lint);
    let r#match = cel::read(&mut entry, states_on_error, lint);
    let when = entry.take("when");
    let template = Template::read(&mut entry, when.as_ref(), states_on_error, lint);
    let when = when.and_then(|when| template.as_ref().map_or(Some(when), Template::filled));
    let when =
        when.and_then(|when| when::read(when, entry.place.key("when"), states_on_error, lint));
    if verdict == Some(Decision::Redact) && !entry.has("check") {
        entry.report(
            "verdict",
            "REDACT masks a check's findings, and this rule has no `check`",
            "add a `check`",
            lint,
        );
    }
    let check = check::check(&mut entry, verdict, on_error, detectors, lint);
    let approval = approval(&mut entry, lint);
    let fix = entry.optional("fix", lint);
    let compliance = compliance(&mut entry, lint);
    let references = entry.list("references", lint).unwrap_or_default();
    let overridable = entry.optional("overridable", lint).unwrap_or_default();
    let disabled = entry.optional("disabled", lint).unwrap_or_default();
    let reason = reason(&mut entry, disabled, lint);
    let disabled_by = entry.optional("disabled_by", lint);
    let limit = counting::limit(&mut entry, lint);
    let after = counting::after(&mut entry, states_on_error, lint);
    let until = entry.optional("until", lint);
    if disabled && until.is_some() {
        let message = "`until` could mean the end of this rule, or of its being disabled";
        let fix = "move `disabled`, `reason` and `until` to a second entry with the same `rule_id`";
        entry.report("until", message, fix, lint);
    }
    if verdict == Some(Decision::RequireApproval) && !Approval::names_approvers(approval.as_ref()) {
        let (message, fix) = (
            "this rule asks for approval but names nobody to give it",
            "add `approval: {approvers: [GROUP]}`",
        );
        lint.report(Code::ApprovalWithoutApprovers, &entry.place.key("verdict"), message, fix);
    }
    entry.take("override");
    entry.close(lint);
    Some(Rule {
        rule_id: rule_id?,
        name: name?,
        message: message?,
        verdict: verdict?,
        severity,
        mode,
        applies_to,
        when: when.map(Into::into),
        approval,
        fix,
        compliance,
        disabled,
        reason,
        on_error,
        limit: limit.map(Into::into),
        after: after.map(Into::into),
        until,
        reverts: None,
        disabled_by,
        overridable,
        references,
        r#match,
        check,
        template: template.map(Into::into),
        amendments: Vec::new(),
        library: None,
    })
}

/// `if_allow` is the code under which `ALLOW` is refused.
pub fn verdict(object: &mut Object, if_allow: Code, lint: &mut Lint) -> Option<Decision> {
    const CHOICES: &[&str] = &["BLOCK", "REQUIRE_APPROVAL", "REDACT"];
    let word: String = object.optional("verdict", lint)?;
    let place = object.place.key("verdict");
    match Decision::from_word(&word) {
        Some(Decision::Allow) => lint.report(
            if_allow,
            &place,
            "a rule can only restrict, so its verdict can't be ALLOW",
            "narrow the rule that is in the way, or switch it off with `disabled: true` and a `reason`",
        ),
        Some(verdict) => return Some(verdict),
        None => lint.report(object.code, &place, format!("{} is not a verdict", quoted(&word)), suggestion(&word, CHOICES)),
    }
    None
}

pub fn reason(entry: &mut Object, disabled: bool, lint: &mut Lint) -> Option<String> {
    let reason: Option<String> = entry.optional("reason", lint);
    if disabled && reason.as_ref().is_none_or(|reason| reason.trim().is_empty()) {
        let (message, fix) = (
            "a rule can't be switched off without saying why",
            "add `reason`, and `disabled_by` to say who decided",
        );
        lint.report(Code::DisabledWithoutReason, &entry.place.key("disabled"), message, fix);
    }
    reason
}

pub fn approval(parent: &mut Object, lint: &mut Lint) -> Option<Approval> {
    let mut object = parent.child("approval", lint)?;
    let approval = Approval {
        approvers: object.list("approvers", lint).unwrap_or_default(),
        count: object.optional("count", lint),
        timeout: object.optional("timeout", lint),
        window_max: object.optional("window_max", lint),
        escalate_to: object.list("escalate_to", lint),
        escalate_after: object.optional("escalate_after", lint),
    };
    if approval.count.is_some_and(|count| !(1..=MAX_APPROVER_COUNT).contains(&count)) {
        object.report(
            "count",
            format!("`count` must be from 1 to {MAX_APPROVER_COUNT}"),
            "correct it",
            lint,
        );
    }
    object.close(lint);
    Some(approval)
}

fn compliance(entry: &mut Object, lint: &mut Lint) -> Vec<Control> {
    let items: Vec<Value> = entry.list("compliance", lint).unwrap_or_default();
    let read = |(index, item)| {
        let mut object =
            Object::open(item, entry.place.key("compliance").index(index), entry.code, lint)?;
        let framework: Option<String> = object.required("framework", lint);
        let control = object.required("control", lint);
        if let Some(unknown) =
            framework.as_deref().filter(|framework| !FRAMEWORKS.contains(framework))
        {
            let message = format!("{} is not a known framework", quoted(unknown));
            lint.report(
                Code::UnknownFramework,
                &object.place.key("framework"),
                message,
                suggestion(unknown, FRAMEWORKS),
            );
        }
        object.close(lint);
        Some(Control { framework: framework?, control: control? })
    };
    items.into_iter().enumerate().filter_map(read).collect()
}
