//! Why an action may not go ahead, in one line that a model can act on.

use std::cmp::Reverse;

use kuberein_engine::detect::MARK;
use kuberein_engine::text::{clip, listed, printable};
use kuberein_engine::{Decision, Mode, Subject};

use crate::approval::Progress;
use crate::decided::Decided;

/// How many hits, and how many findings, are named.
const MAX_TOLD: usize = 5;
/// Of a refused batch, how many actions' reasons are given.
const MAX_REFUSALS: usize = 3;

/// The refusal for an action that got no verdict from the rules.
pub fn cannot_judge(why: &str) -> String {
    format!("Kuberein stopped this action, because it could not judge it: {why}.")
}

/// `None` if all the actions may go ahead.
pub fn refusal(decided: &[Decided<'_>]) -> Option<String> {
    reasons(decided.iter().filter(|it| !it.may_go_ahead()))
}

/// What to show the person who is attending. `None` if no action needs their yes.
pub fn prompt(decided: &[Decided<'_>]) -> Option<String> {
    reasons(decided.iter().filter(|it| it.is_prompted))
}

/// What to tell the model of an action or a result that has been masked.
pub fn masking_notice(decided: &Decided<'_>) -> Option<String> {
    let verdict = &decided.evaluation.verdict;
    let what = match (&verdict.masked_params, &verdict.masked_result) {
        (Some(_), _) => "this call's arguments",
        (_, Some(_)) => "this result",
        _ => return None,
    };
    let masking =
        verdict.hits.iter().filter(|it| (it.verdict, it.mode) == (Decision::Redact, Mode::Enforce));
    let rules = masking
        .take(MAX_TOLD)
        .map(|it| format!(" {}: {}", it.rule_id, clip(it.message.trim(), 1000)));
    let notice =
        format!("Kuberein put {MARK} in place of part of {what}.{}", rules.collect::<String>());
    Some(printable(&notice).into_owned())
}

fn reasons<'a>(decided: impl Iterator<Item = &'a Decided<'a>>) -> Option<String> {
    let mut reasons: Vec<_> = decided.take(MAX_REFUSALS).map(reason).collect();
    reasons.dedup();
    (!reasons.is_empty()).then(|| printable(&reasons.join(" ")).into_owned())
}

fn reason(decided: &Decided<'_>) -> String {
    if let Some(why) = decided.prepared.unreadable() {
        return cannot_judge(why);
    }
    let verdict = &decided.evaluation.verdict;
    let mut sentences = vec![opening(decided).to_owned()];
    let mut hits: Vec<_> = verdict
        .hits
        .iter()
        .filter(|hit| hit.mode == Mode::Enforce && hit.verdict != Decision::Allow)
        .collect();
    hits.sort_by_key(|hit| (Reverse(hit.verdict), hit.origin.map(|origin| origin.layer)));
    for hit in hits.iter().take(MAX_TOLD) {
        let fix: String =
            hit.fix.iter().map(|fix| format!(" Fix: {}", clip(fix.trim(), 1000))).collect();
        sentences.push(format!("{}: {}{fix}", hit.rule_id, clip(hit.message.trim(), 1000)));
    }
    if decided.is_unmaskable() {
        let places = verdict
            .findings
            .iter()
            .take(MAX_TOLD)
            .map(|it| format!("{} at {}", it.category, it.place));
        sentences.push(format!("Remove it and try again: {}.", listed(places)));
    }
    sentences.extend(match &decided.approval {
        Some(Progress { approval_id: Some(id), status: "pending", approvers, message: None, .. }) => Some(format!(
            "Approval {id} in the namespace {} is waiting for {}. Once it is approved, try exactly the same action again.",
            decided.context().caller.namespace,
            listed(approvers)
        )),
        other => other.as_ref().filter(|_| verdict.decision == Decision::RequireApproval).and_then(|it| it.message.clone()),
    });
    sentences.join(" ")
}

fn opening(decided: &Decided<'_>) -> &'static str {
    match decided.decision() {
        _ if decided.facts.subject() == Subject::Result => {
            "Kuberein withheld the result of this call, which has been made."
        }
        _ if decided.is_unmaskable() => {
            "Kuberein stopped this action, because it holds data that must not be sent."
        }
        _ if decided.is_prompted => "Kuberein asks for your approval.",
        Decision::RequireApproval if decided.prepared.shared.account.is_none() => {
            "Kuberein stopped this action, because it needs a person's approval. Ask the user to do it."
        }
        Decision::RequireApproval => "Kuberein is holding this action for a person's approval.",
        _ => "Kuberein blocked this action.",
    }
}
