//! One pass over the platform or a namespace: read, plan, then write revisions, bundles and status.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kuberein_cluster::{Revision, Stored};
use kuberein_crds::{BundleSpec, CandidateSpec, Pointer};
use kuberein_engine::Scope;
use kuberein_engine::has_errors;

use crate::announce::{announce, announce_candidate};
use crate::cluster::{Cluster, PoliciesByName};
use crate::compiled::CompiledPolicies;
use crate::plan::{
    self, ActiveRevision, Candidate, CompiledPolicy, InForce, LayerPlan, ParentLayers, PriorState,
    Restored,
};
use crate::report::StatusWriter;
use crate::restore::Copies;
use crate::store::PlanWriter;

/// What is remembered between passes. None of it is needed after a restart.
pub struct Reconciler {
    /// `None` for the platform.
    namespace: Option<String>,
    compiled_policies: CompiledPolicies,
    /// The bundles as last written, to restore a bundle or a revision that is deleted by hand.
    written: PriorState,
    copies: Copies,
    status_writer: StatusWriter,
    pub failures: u32,
}

impl Reconciler {
    pub fn new(namespace: Option<String>) -> Self {
        Self {
            namespace,
            compiled_policies: CompiledPolicies::default(),
            written: PriorState::default(),
            copies: Copies::default(),
            status_writer: StatusWriter::default(),
            failures: 0,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.compiled_policies.is_empty() && self.failures == 0
    }

    /// Runs one pass. `enforced` is called with each layer as soon as the bundles are written.
    pub async fn run(
        &mut self,
        cluster: &Cluster,
        parents: &ParentLayers,
        enforced: impl Fn(&ParentLayers),
    ) -> kube::Result<()> {
        let namespace = self.namespace.as_deref();
        let policies = namespace.map_or_else(
            || cluster.cluster_policies.all(),
            |here| cluster.policies.in_namespace(here),
        );
        let visible = parents.visible.for_namespace(namespace);
        let bundles = cluster.bundles_of(namespace);
        let restored = self.copies.restored(cluster, namespace);
        let specs = bundles.values().filter_map(|bundle| bundle.spec_as());
        let specs: Vec<BundleSpec> = specs.chain(restored.values().cloned()).collect();
        let (compiled_policies, visible) =
            self.compiled_policies.compile(policies.clone(), &specs, visible, cluster).await;
        let policies: PoliciesByName =
            policies.into_iter().map(|policy| (policy.name().to_owned(), policy)).collect();
        let mut loader = self.bundle_loader(cluster, &compiled_policies);
        let stored = self.stored(&mut loader, &bundles).await;
        let mut before = stored.clone();
        for (scope, copy) in restored {
            let broken = copy.broken.clone();
            let (in_force, candidate) = loader.load(&scope, copy).await;
            before.restore(&scope, Restored { in_force, candidate, broken }, &compiled_policies);
        }
        let parents = ParentLayers { visible: Arc::new(visible), ..parents.clone() };

        // What the API server refuses to store is left out of the next plan, so that the rest goes on.
        let mut writer = PlanWriter::new(cluster, compiled_policies, before, &stored);
        let plans = loop {
            let plans = tokio::task::block_in_place(|| {
                plan::plan(namespace, &writer.compiled_policies, &writer.before, &parents)
            });
            if writer.store(&plans).await? {
                break plans;
            }
        };
        self.remember(&plans);
        for plan in &plans {
            enforced(&plan.linked);
            let bundle = cluster.bundle(&plan.scope).or_else(|| bundles.get(&plan.scope).cloned());
            announce_candidate(cluster, plan, stored.candidates.get(&plan.scope), &policies).await;
            let before = stored.layers.get(&plan.scope).cloned().unwrap_or_default();
            announce(cluster, plan, &before, &policies, bundle.as_deref()).await;
        }
        let libraries = writer.store_libraries(&plans).await?;
        let signers = self.compiled_policies.signers.record(cluster).await;
        let copies = self.copies.update(cluster, &plans).await;
        let namespace = self.namespace.as_deref();
        let reported =
            self.status_writer.report(cluster, namespace, &plans, &libraries, &policies).await;
        writer.finish().and(signers).and(copies).and(reported)
    }

    fn remember(&mut self, plans: &[LayerPlan]) {
        let layers = plans.iter().filter(|plan| !plan.in_force.is_empty());
        self.written.layers = layers.map(|it| (it.scope.clone(), it.in_force.clone())).collect();
        let candidate = |plan: &LayerPlan| Some((plan.scope.clone(), plan.candidate.clone()?.0));
        self.written.candidates = plans.iter().filter_map(candidate).collect();
    }

    fn bundle_loader<'a>(
        &self,
        cluster: &'a Cluster,
        compiled_policies: &[Arc<CompiledPolicy>],
    ) -> BundleLoader<'a> {
        let candidates = self.written.candidates.values().map(|candidate| &candidate.active);
        let remembered = self.written.layers.values().flat_map(InForce::all).chain(candidates);
        let valid = compiled_policies.iter().filter(|compiled| !has_errors(&compiled.findings));
        let known = (remembered.filter_map(|active| active.revision.as_ref()))
            .chain(valid.map(|compiled| &compiled.revision))
            .map(|revision| (revision.name.clone(), Arc::clone(revision)));
        BundleLoader { cluster, known: known.collect() }
    }

    /// The bundles as the cluster has them, where their pointers can be trusted.
    async fn stored(
        &self,
        loader: &mut BundleLoader<'_>,
        bundles: &BTreeMap<Scope, Arc<Stored>>,
    ) -> PriorState {
        let mut before = self.written.clone();
        for (scope, bundle) in bundles {
            let (in_force, candidate) =
                loader.load(scope, bundle.spec_as().unwrap_or_default()).await;
            before.layers.insert(scope.clone(), in_force);
            before.candidates.remove(scope);
            if let Some(candidate) = candidate {
                before.candidates.insert(scope.clone(), candidate);
            }
        }
        before
    }
}

/// Follows a bundle's pointers, compiling each revision once.
struct BundleLoader<'a> {
    cluster: &'a Cluster,
    known: HashMap<String, Arc<Revision>>,
}

impl BundleLoader<'_> {
    async fn load(&mut self, scope: &Scope, bundle: BundleSpec) -> (InForce, Option<Candidate>) {
        let sources = self.load_revisions(scope, bundle.sources).await;
        let mut in_force = InForce { sources, previous: Vec::new() };
        for state in bundle.previous {
            in_force.previous.push(self.load_revisions(scope, state).await);
        }
        let Some(CandidateSpec { source, rollout }) = bundle.candidate else {
            return (in_force, None);
        };
        let active = self.load_revisions(scope, vec![source]).await.pop();
        (in_force, active.map(|active| Candidate { active, rollout }))
    }

    /// Loads each pointer's revision. A pointer to another scope's revision is left out.
    async fn load_revisions(
        &mut self,
        scope: &Scope,
        pointers: Vec<Pointer>,
    ) -> Vec<ActiveRevision> {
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
