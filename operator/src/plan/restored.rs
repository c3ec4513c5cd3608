//! Merging a layer from a backup into the prior state, whichever of its objects have been restored
//! so far.

use std::collections::HashSet;
use std::sync::Arc;

use kuberein_engine::Code;
use kuberein_engine::Scope;

use super::{
    ActiveRevision, Candidate, CompiledPolicy, InForce, LayerPlan, PolicyOutcome, PriorState,
};

/// One layer of a backup.
#[derive(Clone)]
pub struct Restored {
    pub in_force: InForce,
    pub candidate: Option<Candidate>,
    pub broken: Vec<String>,
}

impl LayerPlan {
    /// Whether the policies alone are not enough to rebuild this layer, so that its bundle needs a
    /// backup copy.
    pub fn depends_on_prior_state(&self) -> bool {
        self.outcomes.iter().any(
            |PolicyOutcome { compiled, findings, stale_overrides, is_broken }| {
                let is_trust_problem =
                    |code| matches!(code, Code::ArtefactUntrusted | Code::ArtefactUnverified);
                *is_broken
                    || compiled.rollout.is_some()
                    || !stale_overrides.is_empty()
                    || findings.iter().any(|finding| is_trust_problem(finding.code))
            },
        )
    }
}

impl PriorState {
    /// Takes the backup's state for each policy that has not been edited since the restore. This
    /// cluster's own state for such a policy may only reflect the order in which objects arrived.
    pub fn restore(
        &mut self,
        scope: &Scope,
        backup: Restored,
        compiled_policies: &[Arc<CompiledPolicy>],
    ) {
        let Restored { in_force: InForce { mut sources, previous }, candidate, broken } = backup;
        let edited: HashSet<&String> = (compiled_policies.iter().map(|it| &it.pointer))
            .filter(|pointer| pointer.generation > 1)
            .map(|pointer| &pointer.name)
            .collect();
        let unedited: HashSet<String> = (sources.iter().map(|active| active.pointer.name.clone()))
            .chain(broken)
            .filter(|name| !edited.contains(name))
            .collect();
        let is_unedited = |active: &ActiveRevision| unedited.contains(&active.pointer.name);

        for layer in self.layers.values_mut() {
            layer.sources.retain(|active| !is_unedited(active));
        }
        sources.retain(|active| self.source(&active.pointer.name).is_none());
        let layer = self.layers.entry(scope.clone()).or_default();
        // If no other policy is in force, a previous state of only unedited policies came from a
        // half-done restore.
        if layer.sources.is_empty() {
            layer.previous.retain(|state| !state.iter().all(is_unedited));
        }
        layer.sources.splice(..0, sources);
        layer.previous.splice(..0, previous);
        let candidate =
            candidate.filter(|candidate| !edited.contains(&candidate.active.pointer.name));
        if let Some(candidate) = candidate {
            self.candidates.insert(scope.clone(), candidate);
        }
    }
}
