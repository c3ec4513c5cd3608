//! A policy with `rollout` keeps its stable revision in the layer, and its new one is tried beside it.

use std::sync::Arc;

use kuberein_crds::Pointer;
use kuberein_engine::{Code, Finding, Place, Rollout, Stack, has_errors};

use super::link::link;
use super::{ActiveRevision, CompiledPolicy, LayerPlan, PolicyOutcome, PriorState};

/// A revision that is being rolled out.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub active: ActiveRevision,
    pub rollout: Rollout,
}

/// Splits the policies into the stable revisions and those that ask to be rolled out.
pub fn split(
    compiled_policies: &[Arc<CompiledPolicy>],
    before: &PriorState,
) -> (Vec<Arc<CompiledPolicy>>, Vec<Arc<CompiledPolicy>>) {
    let (mut stable, mut rolling_out) = (Vec::new(), Vec::new());
    for compiled in compiled_policies {
        if compiled.rollout.is_none() {
            stable.push(Arc::clone(compiled));
            continue;
        }
        match before.source(&compiled.pointer.name).map(|(_, active)| active) {
            None => rolling_out.push(Arc::clone(compiled)),
            Some(active) if active.pointer.revision == compiled.pointer.revision => {
                stable.push(Arc::clone(compiled))
            }
            Some(ActiveRevision { revision: None, .. }) => {
                stable.push(with_rollout_error(
                    compiled,
                    "the stable revision is lost",
                    "remove `rollout`",
                ));
            }
            Some(ActiveRevision { pointer, revision: Some(revision) }) => {
                let pointer = Pointer { uid: compiled.pointer.uid.clone(), ..pointer.clone() };
                let moves = revision.scope() != compiled.revision.scope();
                stable.push(Arc::new(CompiledPolicy {
                    pointer,
                    revision: Arc::clone(revision),
                    findings: Vec::new(),
                    rollout: None,
                }));
                if moves {
                    let mut stays = Arc::unwrap_or_clone(with_rollout_error(
                        compiled,
                        "a rollout can't move a policy to another layer",
                        "change `service_account` in a step of its own",
                    ));
                    stays.revision = Arc::clone(revision);
                    rolling_out.push(Arc::new(stays));
                } else {
                    rolling_out.push(Arc::clone(compiled));
                }
            }
        }
    }
    (stable, rolling_out)
}

fn with_rollout_error(compiled: &CompiledPolicy, message: &str, fix: &str) -> Arc<CompiledPolicy> {
    let mut compiled = compiled.clone();
    compiled.findings.push(Finding::new(
        Code::InvalidRollout,
        Place::default().key("rollout"),
        message,
        fix,
    ));
    Arc::new(compiled)
}

/// Chooses the layer's one candidate. A candidate with errors holds up no other policy.
pub fn add(
    plan: &mut LayerPlan,
    rolling_out: &[Arc<CompiledPolicy>],
    last: Option<&Candidate>,
    parents: &Stack,
) {
    let mut rolling_out: Vec<_> =
        rolling_out.iter().filter(|it| it.revision.scope() == plan.scope).collect();
    rolling_out.sort_by_key(|it| {
        (last.is_none_or(|last| last.active.pointer.name != it.pointer.name), &it.pointer.name)
    });
    let first = rolling_out.first().map(|it| it.pointer.name.clone()).unwrap_or_default();
    for compiled in rolling_out {
        let compiled = if compiled.pointer.name == first {
            Arc::clone(compiled)
        } else {
            let message = format!(
                "{} is being rolled out in this layer already",
                plan.scope.source_label(&first)
            );
            with_rollout_error(compiled, &message, "promote or revert that one first")
        };
        let active = compiled.active();
        let (hash, link_findings) = link_candidate(plan, &active, parents);
        let outcome = PolicyOutcome::new(&compiled, link_findings, &plan.in_force);
        if let Some(rollout) = compiled.rollout.filter(|_| !outcome.is_broken) {
            plan.candidate = Some((Candidate { active, rollout }, hash));
        }
        plan.outcomes.retain(|outcome| outcome.compiled.pointer.name != compiled.pointer.name);
        plan.outcomes.push(outcome);
    }
    plan.outcomes.sort_by(|one, other| one.compiled.pointer.name.cmp(&other.compiled.pointer.name));

    // An edit that breaks the candidate leaves the last good candidate running.
    let has_broken_edit = |last: &&Candidate| {
        let name = &last.active.pointer.name;
        plan.outcomes.iter().any(|it| it.is_broken && it.compiled.pointer.name == *name)
    };
    if let Some(last) = last
        .filter(|last| plan.candidate.is_none() && last.active.revision.is_some())
        .filter(has_broken_edit)
    {
        let (hash, findings) = link_candidate(plan, &last.active, parents);
        plan.candidate = (!has_errors(&findings)).then(|| (last.clone(), hash));
    }
}

/// Links the layer with `active` in place of its stable revision. Returns the hash, and the
/// findings that the swap causes.
fn link_candidate(
    plan: &LayerPlan,
    active: &ActiveRevision,
    parents: &Stack,
) -> (String, Vec<Finding>) {
    let (scope, in_force) = (&plan.scope, &plan.in_force);
    let is_other = |other: &&ActiveRevision| {
        other.pointer.name != active.pointer.name && other.source().is_some()
    };
    let sources: Vec<ActiveRevision> =
        in_force.sources.iter().filter(is_other).chain([active]).cloned().collect();
    let with_candidate = link(scope, &sources, &in_force.previous, parents);
    let before = link(scope, &in_force.sources, &[], parents);
    let is_new_error = |finding: &Finding| {
        finding.is_error() && !before.findings().any(|old| old.finding == *finding)
    };
    let own = with_candidate
        .findings()
        .filter(|it| it.source + 1 == sources.len() || is_new_error(&it.finding));
    (with_candidate.stack.hash().to_owned(), own.map(|it| it.finding.clone()).collect())
}
