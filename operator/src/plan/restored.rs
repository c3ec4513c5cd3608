//! Going on from a layer as a backup had it, whichever of its objects have arrived so far.

use std::collections::HashSet;
use std::sync::Arc;

use kuberein_engine::Code;
use kuberein_engine::Scope;

use super::{ActiveRevision, Before, CompiledPolicy, InForce, LayerPlan, PolicyOutcome, Trial};

/// One layer of a backup.
#[derive(Clone)]
pub struct Restored {
    pub in_force: InForce,
    pub trial: Option<Trial>,
    pub broken: Vec<String>,
}

impl LayerPlan {
    /// Whether a cluster that had only the policies would enforce something else.
    pub fn depends_on_the_past(&self) -> bool {
        self.outcomes.iter().any(
            |PolicyOutcome { candidate, findings, stale_overrides, is_broken }| {
                let is_doubted =
                    |code| matches!(code, Code::ArtefactUntrusted | Code::ArtefactUnverified);
                *is_broken
                    || candidate.rollout.is_some()
                    || !stale_overrides.is_empty()
                    || findings.iter().any(|finding| is_doubted(finding.code))
            },
        )
    }
}

impl Before {
    /// The backup has the last word on each policy that has not been edited here, because what this
    /// cluster has made of such a policy may come only from the order in which the objects arrived.
    pub fn restore(&mut self, scope: &Scope, backup: Restored, candidates: &[Arc<CompiledPolicy>]) {
        let Restored { in_force: InForce { mut sources, previous }, trial, broken } = backup;
        let edited: HashSet<&String> = (candidates.iter().map(|it| &it.pointer))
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
        // Unless something else has happened in the layer, such a state was only a half-done restore.
        if layer.sources.is_empty() {
            layer.previous.retain(|state| !state.iter().all(is_unedited));
        }
        layer.sources.splice(..0, sources);
        layer.previous.splice(..0, previous);
        let trial = trial.filter(|trial| !edited.contains(&trial.active.pointer.name));
        self.trials.extend(trial.map(|trial| (scope.clone(), trial)));
    }
}
