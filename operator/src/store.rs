//! Writing a plan's revisions and bundles, and noting what the API server refuses.

use std::sync::Arc;

use kuberein_crds::PolicyBundle;
use kuberein_engine::Scope;
use kuberein_engine::has_errors;

use crate::cluster::{Cluster, rejection};
use crate::plan::{ActiveRevision, CompiledPolicy, LayerPlan, PriorState};

/// Writes plans, and holds the planner's inputs, which it amends each time the API server rejects a
/// write.
pub struct PlanWriter<'a> {
    cluster: &'a Cluster,
    pub compiled_policies: Vec<Arc<CompiledPolicy>>,
    pub before: PriorState,
    /// `before`, without what a restored backup adds.
    stored: &'a PriorState,
    refused: Option<kube::Error>,
}

impl<'a> PlanWriter<'a> {
    pub fn new(
        cluster: &'a Cluster,
        compiled_policies: Vec<Arc<CompiledPolicy>>,
        before: PriorState,
        stored: &'a PriorState,
    ) -> Self {
        Self { cluster, compiled_policies, before, stored, refused: None }
    }

    /// False if something was refused, and the layers must be planned again.
    pub async fn store(&mut self, plans: &[LayerPlan]) -> kube::Result<bool> {
        // A policy that moves enters its new layer before it leaves the old, so its rules never lapse.
        let mut plans: Vec<&LayerPlan> =
            plans.iter().filter(|plan| !self.before.frozen.contains(&plan.scope)).collect();
        plans.sort_by_key(|plan| {
            let mut before =
                self.before.layers.get(&plan.scope).into_iter().flat_map(|it| &it.sources);
            before.any(|active| plan.active(&active.pointer.name).is_none())
        });
        for plan in plans {
            if !self.store_revisions(plan).await? {
                return Ok(false);
            }
            if let Some(cause) = self.rejection(store_bundle(self.cluster, plan).await)? {
                self.freeze(&plan.scope, &cause);
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn store_revisions(&mut self, plan: &LayerPlan) -> kube::Result<bool> {
        let candidate = plan.candidate.iter().map(|(candidate, _)| &candidate.active);
        let mut is_stored = true;
        for ActiveRevision { pointer, revision } in
            plan.in_force.all().chain(candidate).collect::<Vec<_>>()
        {
            let Some(revision) = revision else { continue };
            if let Some(cause) = self.rejection(self.cluster.store_revision(revision).await)? {
                // An old revision that can't be put back must not hold up new ones.
                is_stored &= !self.mark(|it| it.pointer == *pointer, "its PolicyRevision", &cause);
            }
        }
        Ok(is_stored)
    }

    /// Keeps a layer as it was, and says so on each policy that this leaves out.
    fn freeze(&mut self, scope: &Scope, cause: &str) {
        let (layer, candidate) =
            (self.stored.layers.get(scope).cloned(), self.stored.candidates.get(scope).cloned());
        let is_left_out = |it: &CompiledPolicy| {
            let is_same = |active: &ActiveRevision| active.pointer.revision == it.pointer.revision;
            it.revision.scope() == *scope
                && !it.revision.source.is_library
                && !layer.iter().flat_map(|layer| &layer.sources).any(is_same)
                && !candidate
                    .iter()
                    .any(|old| is_same(&old.active) && Some(old.rollout) == it.rollout)
        };
        self.mark(is_left_out, "its PolicyBundle", cause);
        self.before.layers.insert(scope.clone(), layer.unwrap_or_default());
        self.before.candidates.remove(scope);
        if let Some(candidate) = candidate {
            self.before.candidates.insert(scope.clone(), candidate);
        }
        self.before.frozen.insert(scope.clone());
    }

    /// Marks the matching policies as not stored, and returns whether any was not marked before.
    fn mark(
        &mut self,
        is_refused: impl Fn(&CompiledPolicy) -> bool,
        what: &str,
        cause: &str,
    ) -> bool {
        let refused =
            self.compiled_policies.iter_mut().filter(|it| is_refused(it) && !it.is_not_stored());
        let mut is_marked = false;
        for compiled in refused {
            *compiled = Arc::new(compiled.not_stored(what, cause));
            is_marked = true;
        }
        is_marked
    }

    /// Stores the libraries that are in no layer, and returns them.
    pub async fn store_libraries(
        &mut self,
        plans: &[LayerPlan],
    ) -> kube::Result<Vec<Arc<CompiledPolicy>>> {
        let is_in_a_layer = |library: &CompiledPolicy| {
            let mut outcomes = plans.iter().flat_map(|plan| &plan.outcomes);
            outcomes.any(|outcome| outcome.compiled.pointer.name == library.pointer.name)
        };
        let mut libraries = self.compiled_policies.clone();
        libraries.retain(|it| it.revision.source.is_library && !is_in_a_layer(it));
        for library in &mut libraries {
            if !has_errors(&library.findings)
                && let Some(cause) =
                    self.rejection(self.cluster.store_revision(&library.revision).await)?
            {
                *library = Arc::new(library.not_stored("its PolicyRevision", &cause));
            }
        }
        Ok(libraries)
    }

    /// An error if anything was refused, so that it is tried again.
    pub fn finish(self) -> kube::Result<()> {
        self.refused.map_or(Ok(()), Err)
    }

    /// The API server's reason, if it refused the write. Any other failure ends the pass.
    fn rejection(&mut self, written: kube::Result<()>) -> kube::Result<Option<String>> {
        let Err(error) = written else { return Ok(None) };
        let Some(cause) = rejection(&error).map(str::to_owned) else { return Err(error) };
        self.refused = Some(error);
        Ok(Some(cause))
    }
}

async fn store_bundle(cluster: &Cluster, plan: &LayerPlan) -> kube::Result<()> {
    if plan.needs_bundle() {
        return cluster.store_bundle(&plan.scope, plan.bundle()).await.map(drop);
    }
    match cluster.bundle(&plan.scope) {
        Some(bundle) => cluster.delete::<PolicyBundle>(&cluster.bundles, &bundle).await,
        None => Ok(()),
    }
}
