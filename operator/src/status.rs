//! A plan as the status of each object. `Ready` is derived here and nowhere else.

use jiff::Timestamp;
use kuberein_cluster::Stored;
use kuberein_crds::{Condition, ReportedFinding, RolloutStatus, Status};
use kuberein_engine::text::{counted, listed};
use kuberein_engine::{Code, Finding, Level, Source, Stage};

use crate::plan::{ActiveRevision, Candidate, CompiledPolicy, LayerPlan, PolicyOutcome};

pub const MAX_FINDINGS: usize = 100;
const MAX_WAITING_NAMED: usize = 20;

/// The state of an object's newest generation, with a reason and a message.
enum State {
    Ready(&'static str, String),
    /// The generation is not in force yet, but needs no edit to become ready.
    Waiting(&'static str, String),
    Stalled(&'static str, String),
}

/// A condition's status, reason and message.
type ConditionValue = (bool, &'static str, String);

pub fn of_policy(
    policy: &Stored,
    outcome: &PolicyOutcome,
    plan: &LayerPlan,
    now: Timestamp,
) -> Status {
    let pointer = &outcome.compiled.pointer;
    let active = plan.active(&pointer.name);
    let is_in_force = active.is_some_and(|active| active.pointer == *pointer);
    let candidate = plan
        .candidate
        .as_ref()
        .filter(|(candidate, _)| candidate.active.pointer.name == pointer.name);
    let waiting = plan.waiting_changes(Some(&pointer.name));
    let state = match (first_error(&outcome.findings), &plan.linked.refusal) {
        (Some((_, message)), _) if is_fetching(&outcome.findings) => {
            State::Waiting("Fetching", message)
        }
        (None, None)
            if let Some(rollout) = outcome.compiled.rollout.filter(|_| candidate.is_some()) =>
        {
            let rest = if active.is_some() {
                "the stable one decides"
            } else {
                "none of this policy's rules is enforced"
            };
            let message = format!(
                "This generation is {rollout}. Otherwise {rest}, until `rollout` is removed."
            );
            State::Ready(if rollout.stage == Stage::Shadow { "Shadow" } else { "Canary" }, message)
        }
        (Some((reason, message)), _) if is_in_force => {
            let effect = "This generation was accepted before, and stays in force as it was.";
            State::Stalled(reason, format!("{message}. {effect}"))
        }
        (Some((reason, message)), _) => State::Stalled(reason, message),
        (None, _) if !is_in_force && candidate.is_none() || !waiting.is_empty() => {
            let mut broken = plan.bundle().broken;
            broken.retain(|name| *name != pointer.name);
            let names = if broken.is_empty() {
                "another policy".to_owned()
            } else {
                broken_sources(plan, &broken)
            };
            let message = if waiting.is_empty() {
                format!("This change is valid, and waits for the errors in {names} to be fixed.")
            } else {
                format!(
                    "What this generation stops is stopped. What could let more through waits for the errors in {names} to be fixed: {}.",
                    named_changes(&waiting)
                )
            };
            State::Waiting("SiblingBroken", message)
        }
        (None, Some(refusal)) => {
            State::Waiting("CallersRefused", format!("Callers get 503, because {refusal}."))
        }
        (None, None) => {
            State::Ready("Active", format!("{} in force.", counted(rule_count(active), "rule")))
        }
    };
    let serving = match active {
        Some(_) if is_in_force && !waiting.is_empty() => (
            true,
            "LastGood",
            format!(
                "Generation {} is in force in {}, beside its last good state.",
                pointer.generation, plan.scope
            ),
        ),
        Some(ActiveRevision { pointer, revision: Some(_) }) => (
            true,
            if is_in_force {
                "Current"
            } else if candidate.is_some() {
                "Stable"
            } else {
                "LastGood"
            },
            format!("Generation {} is in force in {}.", pointer.generation, plan.scope),
        ),
        Some(_) => (false, "RevisionLost", "The last good revision is gone.".to_owned()),
        None => (false, "NeverActivated", "No generation has been in force.".to_owned()),
    };
    let status = Status {
        policy_hash: plan.linked.hash(),
        revision: active.map(|active| active.pointer.revision.clone()),
        bundle: Some(plan.scope.bundle_name()),
        digest: (!outcome.is_broken).then(|| outcome.compiled.revision.spec.digest.clone()),
        rules: Some(rule_count(active) as i64),
        rollout: candidate.map(rollout_status),
        findings: with_stale_overrides(outcome),
        ..with_conditions(policy, state, Some(serving), now)
    };
    // Of a broken policy, it is the last good generation whose rules end.
    let in_force = active.and_then(ActiveRevision::source).filter(|_| outcome.is_broken);
    with_expiry(status, in_force.unwrap_or(&outcome.compiled.revision.source), now)
}

pub fn of_library(
    policy: &Stored,
    CompiledPolicy { revision, findings, .. }: &CompiledPolicy,
    now: Timestamp,
) -> Status {
    let rules = revision.source.rules.len();
    let error = first_error(findings);
    let valid_revision = Some(revision).filter(|_| error.is_none());
    let state = match error {
        Some((_, message)) if is_fetching(findings) => State::Waiting("Fetching", message),
        Some((reason, message)) => State::Stalled(reason, message),
        None => State::Ready(
            "Library",
            format!(
                "{} can be imported; a library enforces nothing itself.",
                counted(rules, "rule")
            ),
        ),
    };
    Status {
        revision: valid_revision.map(|revision| revision.name.clone()),
        digest: valid_revision.map(|revision| revision.spec.digest.clone()),
        rules: valid_revision.map(|_| rules as i64),
        findings: reported(findings),
        ..with_conditions(policy, state, None, now)
    }
}

pub fn of_bundle(bundle: &Stored, plan: &LayerPlan, now: Timestamp) -> Status {
    let rules = rule_count(&plan.in_force.sources);
    let broken = plan.bundle().broken;
    let state = match &plan.linked.refusal {
        _ if !broken.is_empty() => State::Stalled(
            "SourceBroken",
            format!("There are errors in {}.", broken_sources(plan, &broken)),
        ),
        Some(refusal) => {
            State::Waiting("CallersRefused", format!("Callers get 503, because {refusal}."))
        }
        None => State::Ready("Active", format!("{} in force.", counted(rules, "rule"))),
    };
    let serving = match &plan.linked.refusal {
        Some(refusal) => (false, "CallersRefused", format!("Callers get 503, because {refusal}.")),
        None if broken.is_empty() => {
            (true, "Current", "Every policy's newest generation is in force.".to_owned())
        }
        None => {
            let waiting = match plan.waiting_changes(None).as_slice() {
                [] => String::new(),
                changes => {
                    format!(" What could let more through waits: {}.", named_changes(changes))
                }
            };
            (
                true,
                "LastGood",
                format!("A broken policy has its last good generation in force.{waiting}"),
            )
        }
    };
    Status {
        policy_hash: plan.linked.hash(),
        digest: plan.linked.refusal.is_none().then(|| plan.linked.stack.digest()),
        rules: Some(rules as i64),
        rollout: plan.candidate.as_ref().map(rollout_status),
        ..with_conditions(bundle, state, Some(serving), now)
    }
}

pub fn of_mandate(mandate: &Stored, now: Timestamp) -> Status {
    let (spec, findings) = mandate.as_mandate();
    let caps = spec.as_ref().and_then(|spec| spec.budget).unwrap_or_default();
    let estimates = if caps.needs_estimates() {
        " Its money and token caps count the caller's own estimates, so they can't bind through a gateway, a hook, the proxy or admission. Use a rule with `limit` there."
    } else {
        ""
    };
    // A Mandate stays Ready outside its validity period, because a GitOps tool would otherwise wait
    // on it in vain.
    let state = match (first_error(&findings), spec.map(|spec| spec.valid)) {
        (Some((reason, message)), _) => {
            State::Stalled(reason, format!("{message}. Until then it covers no action."))
        }
        (None, Some(valid)) if now > valid.until.0 => {
            State::Ready("Expired", format!("It ended at {}, and covers no action.", valid.until))
        }
        (None, Some(valid)) if let Some(from) = valid.from.filter(|from| now < from.0) => {
            State::Ready("NotYetValid", format!("It covers no action until {from}."))
        }
        (None, _) => State::Ready(
            "Accepted",
            format!("It covers the allowed actions while it is valid.{estimates}"),
        ),
    };
    Status { findings: reported(&findings), ..with_conditions(mandate, state, None, now) }
}

fn with_expiry(mut status: Status, source: &Source, now: Timestamp) -> Status {
    let room = MAX_FINDINGS.saturating_sub(status.findings.len());
    status.findings.extend(source.expired(now).take(room).map(|it| ReportedFinding::from(&it)));
    Status { next_expiry: source.next_expiry(now), ..status }
}

fn with_conditions(
    object: &Stored,
    state: State,
    serving: Option<ConditionValue>,
    now: Timestamp,
) -> Status {
    let (ready, stalled) = match state {
        State::Ready(reason, message) => ((true, reason, message), None),
        State::Waiting(reason, message) => ((false, reason, message), None),
        State::Stalled(reason, message) => {
            ((false, reason, message.clone()), Some((true, reason, message)))
        }
    };
    let before = object.status().unwrap_or_default();
    let condition = |(name, value): (&str, Option<ConditionValue>)| {
        let (holds, reason, message) = value?;
        let status = if holds { "True" } else { "False" }.to_owned();
        let unchanged = before.condition(name).filter(|before| before.status == status);
        Some(Condition {
            r#type: name.to_owned(),
            status,
            reason: reason.to_owned(),
            message,
            observed_generation: object.generation(),
            last_transition_time: unchanged
                .map_or_else(|| format!("{now:.0}"), |before| before.last_transition_time.clone()),
        })
    };
    let conditions = [("Ready", Some(ready)), ("Serving", serving), ("Stalled", stalled)];
    Status {
        observed_generation: object.generation(),
        conditions: conditions.into_iter().filter_map(condition).collect(),
        ..Status::default()
    }
}

fn rollout_status((Candidate { active, rollout }, hash): &(Candidate, String)) -> RolloutStatus {
    RolloutStatus {
        rollout: *rollout,
        revision: active.pointer.revision.clone(),
        policy_hash: hash.clone(),
    }
}

/// Whether the only errors are unfinished fetches. These are not `Stalled`, so that a GitOps tool
/// waits instead of failing.
fn is_fetching(findings: &[Finding]) -> bool {
    findings
        .iter()
        .filter(|finding| finding.is_error())
        .all(|error| error.code == Code::ImportUnfetched)
}

fn first_error(findings: &[Finding]) -> Option<(&'static str, String)> {
    let mut errors = findings.iter().filter(|finding| finding.is_error());
    let first = errors.next()?;
    let more = match errors.count() {
        0 => String::new(),
        more => format!(" (and {} in status.findings)", counted(more, "more error")),
    };
    Some((first.code.reason(), ReportedFinding::from(first).located() + &more))
}

fn reported(findings: &[Finding]) -> Vec<ReportedFinding> {
    let mut findings: Vec<&Finding> = findings.iter().collect();
    findings.sort_by_key(|finding| finding.code.level());
    findings.into_iter().take(MAX_FINDINGS).map(Into::into).collect()
}

fn with_stale_overrides(
    PolicyOutcome { findings, stale_overrides, .. }: &PolicyOutcome,
) -> Vec<ReportedFinding> {
    let stale = stale_overrides.iter().map(|finding| {
        let reported = ReportedFinding::from(finding);
        ReportedFinding {
            severity: Level::Warning.as_str().to_owned(),
            message: format!(
                "{}. Its target has changed, so the override has no effect.",
                reported.message
            ),
            ..reported
        }
    });
    reported(findings).into_iter().chain(stale).take(MAX_FINDINGS).collect()
}

fn named_changes(changes: &[&str]) -> String {
    let named = changes.iter().take(MAX_WAITING_NAMED).copied().collect::<Vec<_>>().join("; ");
    match changes.len().saturating_sub(MAX_WAITING_NAMED) {
        0 => named,
        more => format!("{named}; and {more} more"),
    }
}

fn broken_sources(plan: &LayerPlan, names: &[String]) -> String {
    listed(names.iter().take(10).map(|name| plan.scope.source_label(name)))
}

fn rule_count<'a>(active: impl IntoIterator<Item = &'a ActiveRevision>) -> usize {
    active
        .into_iter()
        .filter_map(|active| active.revision.as_ref())
        .map(|revision| revision.source.rules.len())
        .sum()
}
