//! One pass over the platform or a namespace: read, plan, then write revisions, bundles and status.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kuberein_cluster::{Revision, Stored};
use kuberein_crds::{BundleSpec, CandidateSpec, Pointer};
use kuberein_engine::Scope;
use kuberein_engine::has_errors;

use crate::announce::{announce, announce_trial};
use crate::candidates::CompiledPolicies;
use crate::cluster::Cluster;
use crate::plan::{
    self, ActiveRevision, Before, CompiledPolicy, InForce, LayerPlan, ParentLayers, Restored, Trial,
};
use crate::report::Reporter;
use crate::restore::Copies;
use crate::store::Writer;

/// What is remembered between passes. None of it is needed after a restart.
pub struct Reconciler {
    /// `None` for the platform.
    namespace: Option<String>,
    candidates: CompiledPolicies,
    /// As last written, to restore a bundle or a revision that is deleted by hand.
    written: Before,
    copies: Copies,
    reporter: Reporter,
    pub failures: u32,
}

/// Policies by name.
pub type Policies = BTreeMap<String, Arc<Stored>>;

impl Reconciler {
    pub fn new(namespace: Option<String>) -> Self {
        Self {
            namespace,
            candidates: CompiledPolicies::default(),
            written: Before::default(),
            copies: Copies::default(),
            reporter: Reporter::default(),
            failures: 0,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.candidates.is_empty() && self.failures == 0
    }

    /// `enforced` is told of each layer as soon as the bundles are written.
    pub async fn run(
        &mut self,
        cluster: &Cluster,
        above: &ParentLayers,
        enforced: impl Fn(&ParentLayers),
    ) -> kube::Result<()> {
        let namespace = self.namespace.as_deref();
        let policies = namespace.map_or_else(
            || cluster.cluster_policies.all(),
            |here| cluster.policies.in_namespace(here),
        );
        let visible = above.visible.for_namespace(namespace);
        let bundles = cluster.bundles_of(namespace);
        let restored = self.copies.restored(cluster, namespace);
        let specs = bundles.values().filter_map(|bundle| bundle.spec_as());
        let specs: Vec<BundleSpec> = specs.chain(restored.values().cloned()).collect();
        let (candidates, visible) =
            self.candidates.compile(policies.clone(), &specs, visible, cluster).await;
        let policies: Policies =
            policies.into_iter().map(|policy| (policy.name().to_owned(), policy)).collect();
        let mut opener = self.opener(cluster, &candidates);
        let stored = self.stored(&mut opener, &bundles).await;
        let mut before = stored.clone();
        for (scope, copy) in restored {
            let broken = copy.broken.clone();
            let (in_force, trial) = opener.open(&scope, copy).await;
            before.restore(&scope, Restored { in_force, trial, broken }, &candidates);
        }
        let above = ParentLayers { visible: Arc::new(visible), ..above.clone() };

        // What the API server refuses to store is left out of the next plan, so that the rest goes on.
        let mut writer = Writer::new(cluster, candidates, before, &stored);
        let plans = loop {
            let plans = tokio::task::block_in_place(|| {
                plan::plan(namespace, &writer.candidates, &writer.before, &above)
            });
            if writer.store(&plans).await? {
                break plans;
            }
        };
        self.remember(&plans);
        for plan in &plans {
            enforced(&plan.linked);
            let bundle = cluster.bundle(&plan.scope).or_else(|| bundles.get(&plan.scope).cloned());
            announce_trial(cluster, plan, stored.trials.get(&plan.scope), &policies).await;
            let before = stored.layers.get(&plan.scope).cloned().unwrap_or_default();
            announce(cluster, plan, &before, &policies, bundle.as_deref()).await;
        }
        let libraries = writer.store_libraries(&plans).await?;
        let signers = self.candidates.signers.record(cluster).await;
        let copies = self.copies.update(cluster, &plans).await;
        let namespace = self.namespace.as_deref();
        let reported =
            self.reporter.report(cluster, namespace, &plans, &libraries, &policies).await;
        writer.finish().and(signers).and(copies).and(reported)
    }

    fn remember(&mut self, plans: &[LayerPlan]) {
        let layers = plans.iter().filter(|plan| !plan.in_force.is_empty());
        self.written.layers = layers.map(|it| (it.scope.clone(), it.in_force.clone())).collect();
        let trial = |plan: &LayerPlan| Some((plan.scope.clone(), plan.trial.clone()?.0));
        self.written.trials = plans.iter().filter_map(trial).collect();
    }

    fn opener<'a>(&self, cluster: &'a Cluster, candidates: &[Arc<CompiledPolicy>]) -> Opener<'a> {
        let trials = self.written.trials.values().map(|trial| &trial.active);
        let remembered = self.written.layers.values().flat_map(InForce::all).chain(trials);
        let valid = candidates.iter().filter(|candidate| !has_errors(&candidate.findings));
        let known = (remembered.filter_map(|active| active.revision.as_ref()))
            .chain(valid.map(|candidate| &candidate.revision))
            .map(|revision| (revision.name.clone(), Arc::clone(revision)));
        Opener { cluster, known: known.collect() }
    }

    /// The bundles as the cluster has them, where their pointers can be trusted.
    async fn stored(
        &self,
        opener: &mut Opener<'_>,
        bundles: &BTreeMap<Scope, Arc<Stored>>,
    ) -> Before {
        let mut before = self.written.clone();
        for (scope, bundle) in bundles {
            let (in_force, trial) = opener.open(scope, bundle.spec_as().unwrap_or_default()).await;
            before.layers.insert(scope.clone(), in_force);
            before.trials.remove(scope);
            before.trials.extend(trial.map(|trial| (scope.clone(), trial)));
        }
        before
    }
}

/// Follows a bundle's pointers, compiling each revision once.
struct Opener<'a> {
    cluster: &'a Cluster,
    known: HashMap<String, Arc<Revision>>,
}

impl Opener<'_> {
    async fn open(&mut self, scope: &Scope, bundle: BundleSpec) -> (InForce, Option<Trial>) {
        let sources = self.state(scope, bundle.sources).await;
        let mut in_force = InForce { sources, previous: Vec::new() };
        for state in bundle.previous {
            in_force.previous.push(self.state(scope, state).await);
        }
        let Some(CandidateSpec { source, rollout }) = bundle.candidate else {
            return (in_force, None);
        };
        let active = self.state(scope, vec![source]).await.pop();
        (in_force, active.map(|active| Trial { active, rollout }))
    }

    /// A pointer to another scope's revision is left out.
    async fn state(&mut self, scope: &Scope, pointers: Vec<Pointer>) -> Vec<ActiveRevision> {
        let mut state = Vec::new();
        for pointer in pointers {
            if !self.known.contains_key(&pointer.revision)
                && let Ok(opened) = self.cluster.revisions.open(&pointer.revision).await
            {
                self.known.insert(pointer.revision.clone(), Arc::new(opened));
            }
            let revision = self.known.get(&pointer.revision).cloned();
            if revision.as_ref().is_none_or(|revision| revision.scope() == *scope) {
                state.push(ActiveRevision { pointer, revision });
            }
        }
        state
    }
}
