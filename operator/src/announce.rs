//! The Events that tell of a change in what is enforced.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ObjectReference;
use kuberein_cluster::Stored;
use kuberein_cluster::event::EventDetails;
use kuberein_crds::Pointer;
use kuberein_engine::Source;

use crate::activation;
use crate::cluster::{Cluster, PoliciesByName, WRITES_AT_ONCE};
use crate::plan::{ActiveRevision, Candidate, InForce, LayerPlan};

/// One Event for each policy whose revision changed: on the policy or, if that left, on the bundle.
pub async fn announce(
    cluster: &Cluster,
    plan: &LayerPlan,
    before: &InForce,
    policies: &PoliciesByName,
    bundle: Option<&Stored>,
) {
    let nothing = Arc::new(Source::default());
    let source = |active: Option<&ActiveRevision>| {
        Arc::clone(
            active
                .and_then(|active| active.revision.as_ref())
                .map_or(&nothing, |revision| &revision.source),
        )
    };
    let has_stopped_waiting = !before.previous.is_empty() && plan.in_force.previous.is_empty();
    let before: BTreeMap<&str, &ActiveRevision> =
        before.sources.iter().map(|active| (active.pointer.name.as_str(), active)).collect();
    let hash =
        || plan.linked.hash().map(|hash| format!("; policy hash {hash}")).unwrap_or_default();
    let but = |name| {
        let waits = !plan.waiting_changes(Some(name)).is_empty();
        if waits { ", but for what it loosens, which waits for a broken policy" } else { "" }
    };

    let mut activations = Vec::new();
    for active in &plan.in_force.sources {
        let old = before.get(active.pointer.name.as_str()).copied();
        if old.is_none_or(|old| old.pointer.revision != active.pointer.revision) {
            let policy = policies
                .get(&active.pointer.name)
                .map(|policy| policy.reference(plan.scope.source_kind()));
            let heading = {
                let Pointer { name, generation, .. } = &active.pointer;
                format!("Generation {generation} is in force{}{}.", but(name), hash())
            };
            activations
                .push((policy, activation::notes(&heading, &source(old), &source(Some(active)))));
        }
    }
    for (name, old) in before.iter().filter(|(name, _)| plan.active(name).is_none()) {
        let heading =
            format!("{} left this layer{}{}.", plan.scope.source_label(name), but(name), hash());
        activations.push((
            bundle.map(|bundle| bundle.reference("PolicyBundle")),
            activation::notes(&heading, &source(Some(old)), &nothing),
        ));
    }
    if has_stopped_waiting {
        let note = format!("No change waits any more{}.", hash());
        activations.push((bundle.map(|bundle| bundle.reference("PolicyBundle")), vec![note]));
    }
    futures::stream::iter(activations)
        .for_each_concurrent(WRITES_AT_ONCE, |(regarding, notes)| {
            announce_activation(cluster, regarding, notes)
        })
        .await;
}

/// The notes continue one another, so they are written in order.
async fn announce_activation(
    cluster: &Cluster,
    regarding: Option<ObjectReference>,
    notes: Vec<String>,
) {
    cluster.metrics.activations.inc();
    let Some(regarding) = regarding else { return };
    for note in notes {
        let regarding = regarding.clone();
        cluster
            .announce(EventDetails { regarding, is_warning: false, reason: "Activated", note })
            .await;
    }
}

pub async fn announce_candidate(
    cluster: &Cluster,
    plan: &LayerPlan,
    before: Option<&Candidate>,
    policies: &PoliciesByName,
) {
    let Some((Candidate { active: ActiveRevision { pointer, .. }, rollout }, hash)) =
        &plan.candidate
    else {
        return;
    };
    let is_changed = before.is_none_or(|old| {
        (&old.active.pointer.revision, &old.rollout) != (&pointer.revision, rollout)
    });
    if let Some(policy) = policies.get(&pointer.name).filter(|_| is_changed) {
        let note = format!("Generation {} is {rollout}; policy hash {hash}.", pointer.generation);
        let regarding = policy.reference(plan.scope.source_kind());
        cluster
            .announce(EventDetails { regarding, is_warning: false, reason: "RollingOut", note })
            .await;
    }
}
