//! A policy with `rollout` keeps its stable revision in the layer, and its new one is tried beside it.

use std::sync::Arc;

use kuberein_crds::Pointer;
use kuberein_engine::{Code, Finding, Place, Rollout, Stack, has_errors};

use super::layer::link;
use super::{ActiveRevision, Before, CompiledPolicy, LayerPlan, PolicyOutcome};

#[derive(Clone, Debug)]
pub struct Trial {
    pub active: ActiveRevision,
    pub rollout: Rollout,
}

/// The candidates as the stable arm sees them, and those that are to be tried.
pub fn split(
    candidates: &[Arc<CompiledPolicy>],
    before: &Before,
) -> (Vec<Arc<CompiledPolicy>>, Vec<Arc<CompiledPolicy>>) {
    let (mut stable, mut tried) = (Vec::new(), Vec::new());
    for candidate in candidates {
        if candidate.rollout.is_none() {
            stable.push(Arc::clone(candidate));
            continue;
        }
        match before.source(&candidate.pointer.name).map(|(_, active)| active) {
            None => tried.push(Arc::clone(candidate)),
            Some(active) if active.pointer.revision == candidate.pointer.revision => {
                stable.push(Arc::clone(candidate))
            }
            Some(ActiveRevision { revision: None, .. }) => {
                stable.push(refused(candidate, "the stable revision is lost", "remove `rollout`"));
            }
            Some(ActiveRevision { pointer, revision: Some(revision) }) => {
                let pointer = Pointer { uid: candidate.pointer.uid.clone(), ..pointer.clone() };
                let moves = revision.scope() != candidate.revision.scope();
                stable.push(Arc::new(CompiledPolicy {
                    pointer,
                    revision: Arc::clone(revision),
                    findings: Vec::new(),
                    rollout: None,
                }));
                if moves {
                    let mut stays = Arc::unwrap_or_clone(refused(
                        candidate,
                        "a rollout can't move a policy to another layer",
                        "change `service_account` in a step of its own",
                    ));
                    stays.revision = Arc::clone(revision);
                    tried.push(Arc::new(stays));
                } else {
                    tried.push(Arc::clone(candidate));
                }
            }
        }
    }
    (stable, tried)
}

fn refused(candidate: &CompiledPolicy, message: &str, fix: &str) -> Arc<CompiledPolicy> {
    let mut candidate = candidate.clone();
    candidate.findings.push(Finding::new(
        Code::InvalidRollout,
        Place::default().key("rollout"),
        message,
        fix,
    ));
    Arc::new(candidate)
}

/// Gives the plan its one trial. A candidate with errors holds up nothing but itself.
pub fn add(
    plan: &mut LayerPlan,
    tried: &[Arc<CompiledPolicy>],
    last: Option<&Trial>,
    above: &Stack,
) {
    let mut tried: Vec<_> = tried.iter().filter(|it| it.revision.scope() == plan.scope).collect();
    tried.sort_by_key(|it| {
        (last.is_none_or(|last| last.active.pointer.name != it.pointer.name), &it.pointer.name)
    });
    let first = tried.first().map(|it| it.pointer.name.clone()).unwrap_or_default();
    for candidate in tried {
        let candidate = if candidate.pointer.name == first {
            Arc::clone(candidate)
        } else {
            let message = format!(
                "{} is being rolled out in this layer already",
                plan.scope.source_label(&first)
            );
            refused(candidate, &message, "promote or revert that one first")
        };
        let active = candidate.active();
        let (hash, of_linking) = linked(plan, &active, above);
        let outcome = PolicyOutcome::new(&candidate, of_linking, &plan.in_force);
        if let Some(rollout) = candidate.rollout.filter(|_| !outcome.is_broken) {
            plan.trial = Some((Trial { active, rollout }, hash));
        }
        plan.outcomes.retain(|outcome| outcome.candidate.pointer.name != candidate.pointer.name);
        plan.outcomes.push(outcome);
    }
    plan.outcomes
        .sort_by(|one, other| one.candidate.pointer.name.cmp(&other.candidate.pointer.name));

    // An edit that breaks the candidate leaves the last good trial running.
    let is_unsettled = |last: &&Trial| {
        let name = &last.active.pointer.name;
        plan.outcomes.iter().any(|it| it.is_broken && it.candidate.pointer.name == *name)
    };
    if let Some(last) = last
        .filter(|last| plan.trial.is_none() && last.active.revision.is_some())
        .filter(is_unsettled)
    {
        let (hash, findings) = linked(plan, &last.active, above);
        plan.trial = (!has_errors(&findings)).then(|| (last.clone(), hash));
    }
}

/// The hash with `active` in place of its stable revision, and the findings that are its own doing.
fn linked(plan: &LayerPlan, active: &ActiveRevision, above: &Stack) -> (String, Vec<Finding>) {
    let (scope, in_force) = (&plan.scope, &plan.in_force);
    let is_other = |other: &&ActiveRevision| {
        other.pointer.name != active.pointer.name && other.source().is_some()
    };
    let sources: Vec<ActiveRevision> =
        in_force.sources.iter().filter(is_other).chain([active]).cloned().collect();
    let tried = link(scope, &sources, &in_force.previous, above);
    let before = link(scope, &in_force.sources, &[], above);
    let is_new_error = |finding: &Finding| {
        finding.is_error() && !before.findings().any(|old| old.finding == *finding)
    };
    let own =
        tried.findings().filter(|it| it.source + 1 == sources.len() || is_new_error(&it.finding));
    (tried.stack.hash().to_owned(), own.map(|it| it.finding.clone()).collect())
}
