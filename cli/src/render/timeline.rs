//! One entry of the record on one line.

use kuberein_decision::approval::{ApproverDecision, ApproverVerdict};
use kuberein_engine::text::{clip, listed, printable};
use kuberein_engine::{Builtin, Decision, Mode};
use kuberein_record::entry::{HitEntry, VerdictEntry};

use super::decision;
use crate::records::{ApprovalStep, caller_name};
use crate::terminal::{BOLD, DIM, paint};

pub fn timeline_line(verdict: &VerdictEntry<'_>) -> String {
    let action = &verdict.proposal.action;
    let padding = Decision::RequireApproval.as_str().len() - verdict.decision.as_str().len();
    let mut line = format!(
        "{}  {}{:padding$}  {}  {}{} {} on {}",
        paint(DIM, format_args!("{:.0}", verdict.time)),
        decision(verdict.decision),
        "",
        printable(&caller_name(&verdict.caller)),
        if verdict.of_result { "result of " } else { "" },
        action.kind,
        printable(&clip(&action.name, 80)),
        printable(&clip(&action.target, 120)),
    );
    if !verdict.summary.is_empty() {
        line += &format!(": {}", paint(BOLD, printable(&listed(&verdict.summary))));
    }
    let notes = notes(verdict);
    if !notes.is_empty() {
        line += &format!("  [{}]", printable(&notes.join("; ")));
    }
    line
}

/// `None` for a step that a verdict's own line tells of.
pub fn step_line(
    ApprovalStep { time, caller, approval_id, step, decisions }: &ApprovalStep,
) -> Option<String> {
    let decider = |it: &ApproverDecision| {
        let window = it.window.as_ref().map(|it| format!(" for {it}")).unwrap_or_default();
        let reason = it.reason.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        format!(
            "{} by {}{window}{reason}",
            if it.verdict == ApproverVerdict::Approve { "yes" } else { "no" },
            it.by
        )
    };
    let mut deciders: Vec<_> = decisions.values().map(decider).collect();
    deciders.dedup();
    let deciders =
        if deciders.is_empty() { String::new() } else { format!(": {}", listed(deciders)) };
    let width = Decision::RequireApproval.as_str().len();
    (!matches!(&**step, "Requested" | "Used")).then(|| {
        let rest = format!(
            "{:width$}  {}  Approval {approval_id}{deciders}",
            step.to_lowercase(),
            caller_name(caller)
        );
        format!("{}  {}", paint(DIM, format_args!("{time:.0}")), printable(&rest))
    })
}

fn notes(verdict: &VerdictEntry<'_>) -> Vec<String> {
    let if_mandated = verdict.if_mandated.as_ref().map(|it| {
        let by = rules(&it.hits).map(|rules| format!(" by {rules}")).unwrap_or_default();
        format!("with a Mandate, {}{by}", it.decision)
    });
    let approval = match (&verdict.via_approval, &verdict.approval_id) {
        (Some(id), _) => Some(format!("approved in {id}")),
        (None, id) => id.as_ref().map(|id| format!("Approval {id}")),
    };
    let flags = [
        (verdict.effective_decision != verdict.decision, "not enforced"),
        (verdict.dry_run, "dry run"),
        (verdict.retry, "retry"),
    ];
    let flags = flags.into_iter().filter(|(holds, _)| *holds).map(|(_, word)| word.to_owned());
    [rules(&verdict.hits), if_mandated, approval].into_iter().flatten().chain(flags).collect()
}

/// The default is worth naming only where it restricts.
fn rules(hits: &[HitEntry<'_>]) -> Option<String> {
    let named = hits
        .iter()
        .filter(|it| it.rule_id != Builtin::Default.id() || it.verdict != Decision::Allow)
        .map(|it| match (it.mode, it.layer) {
            (Mode::Shadow, Some(_)) => format!("{} (shadow {})", it.rule_id, it.verdict),
            _ => it.rule_id.to_string(),
        });
    Some(listed(named)).filter(|it| !it.is_empty())
}
