//! Layers linked from the platform's down, ready to decide with.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kuberein_engine::counts::{By, CountKey};
use kuberein_engine::{Caller, RuleRef, Scope, Stack};
use kuberein_record::Recorder;
use serde_json::json;

use super::layer::{Candidate, LoadedLayer, ObjectRef, RuleCounts};

#[derive(Clone, Debug, Default)]
pub struct EffectivePolicy {
    pub stack: Stack,
    pub layers: Vec<Arc<LoadedLayer>>,
    /// The `bundle_digest` in callers' verdicts.
    pub digest: String,
    /// A rule reads the caller's history, or would if a candidate decided.
    pub reads_history: bool,
    /// Messages about the parts of these layers that are not in force as last written.
    pub degraded: Vec<String>,
    /// Each layer's candidate, if it has one.
    candidates: Vec<Option<Arc<Candidate>>>,
    /// The linked policy for each non-empty set of layers whose candidate decides, indexed by bit
    /// mask minus one.
    with_candidates: [OnceLock<Arc<Self>>; 7],
}

/// A caller's rules with one layer swapped: its candidate for its stable rules, or the reverse.
#[derive(Clone, Debug)]
pub struct ComparisonPolicy {
    pub candidate: Arc<Candidate>,
    /// The caller is in the canary, so `policy` has the stable rules.
    pub candidate_decides: bool,
    pub policy: Arc<EffectivePolicy>,
}

impl ComparisonPolicy {
    pub(crate) fn unenforced(&self) -> Option<&str> {
        self.candidate.unenforced.as_deref().filter(|_| !self.candidate_decides)
    }
}

impl EffectivePolicy {
    /// Adds one more layer below these. `degraded` says which parts of it are not in force.
    pub fn with(
        &self,
        layer: Arc<LoadedLayer>,
        degraded: &[String],
        candidate: Option<Arc<Candidate>>,
    ) -> Self {
        // The findings are dropped, because they were reported when the layer was activated.
        let (stack, _) = self.stack.with(&layer.layer);
        let candidates: Vec<_> = self.candidates.iter().cloned().chain([candidate]).collect();
        let would_read = |it: &Arc<Candidate>| self.stack.with(&it.layer.layer).0.reads_history();
        Self {
            digest: stack.digest(),
            reads_history: stack.reads_history() || candidates.iter().flatten().any(would_read),
            stack,
            layers: self.layers.iter().cloned().chain([layer]).collect(),
            degraded: [&self.degraded, degraded].concat(),
            candidates,
            with_candidates: Default::default(),
        }
    }

    /// The same rules, with more `degraded` messages.
    pub fn degraded_by(&self, more: &[String]) -> Self {
        Self {
            degraded: [&self.degraded, more].concat(),
            with_candidates: Default::default(),
            ..self.clone()
        }
    }

    /// False if some part of these layers is not in force as it was last written.
    pub fn is_as_written(&self) -> bool {
        self.degraded.is_empty()
    }

    pub fn hash(&self) -> &str {
        self.stack.hash()
    }

    pub fn layer(&self, scope: &Scope) -> Option<&Arc<LoadedLayer>> {
        self.layers.iter().find(|layer| layer.scope == *scope)
    }

    /// The longest window in which a rule needs this count, or would if a candidate decided.
    pub fn window_of(&self, key: &CountKey, by: By) -> Option<Duration> {
        let of_candidates =
            self.candidates.iter().flatten().filter_map(|it| it.layer.layer.window_of(key, by));
        of_candidates.chain(self.stack.window_of(key, by)).map(|it| it.length).max()
    }

    pub fn counts_of(&self, origin: RuleRef<'_>) -> Option<&Arc<RuleCounts>> {
        self.layer_of(origin)?.counts_of(&origin.rule.rule_id)
    }

    /// The Policy or ClusterPolicy that has the rule.
    pub fn policy_of(&self, origin: RuleRef<'_>) -> Option<&Arc<ObjectRef>> {
        self.layer_of(origin)?.policies.get(origin.source)
    }

    fn layer_of(&self, origin: RuleRef<'_>) -> Option<&Arc<LoadedLayer>> {
        self.layers.iter().find(|layer| layer.layer.kind() == origin.layer)
    }

    pub fn record_loads(&self, recorder: &Recorder) {
        self.layers.iter().for_each(|layer| self.record_load(&layer.scope, recorder));
    }

    /// Records a change to the layer of `scope`, under which callers now get these rules.
    pub fn record_load(&self, scope: &Scope, recorder: &Recorder) {
        let candidate = self.candidates.iter().flatten().find(|it| it.layer.scope == *scope);
        let entry = json!({
            "layer": scope.key(),
            "sources": self.layer(scope).map(|layer| layer.description()),
            "candidate": candidate.map(|it| json!({"rollout": it.rollout, "sources": it.layer.description()})),
            "policy_hash": self.hash(),
            "bundle_digest": self.digest,
        });
        recorder.note("policy", entry);
    }

    /// The rules that decide for this caller, and a comparison for each candidate above it.
    pub fn for_caller(self: Arc<Self>, caller: &Caller) -> (Arc<Self>, Vec<ComparisonPolicy>) {
        let candidates = || {
            let numbered = self.candidates.iter().enumerate();
            numbered.filter_map(|(at, candidate)| Some((1 << at, candidate.as_ref()?)))
        };
        let deciding =
            candidates().filter(|(_, it)| it.rollout.decides_for(&it.policy.name, caller));
        let chosen: usize = deciding.map(|(bit, _)| bit).sum();
        let comparison = |(bit, candidate): (usize, &Arc<Candidate>)| ComparisonPolicy {
            candidate: Arc::clone(candidate),
            candidate_decides: chosen & bit != 0,
            policy: self.choosing(chosen ^ bit),
        };
        let comparisons = candidates().map(comparison).collect();
        (if chosen == 0 { self } else { self.choosing(chosen) }, comparisons)
    }

    /// The policy with the candidate of each layer whose bit is set in `chosen`. It is linked on
    /// first use.
    fn choosing(self: &Arc<Self>, chosen: usize) -> Arc<Self> {
        let Some(cell) = chosen.checked_sub(1).and_then(|at| self.with_candidates.get(at)) else {
            return Arc::clone(self);
        };
        let link = || {
            let mut linked = Self::default();
            for (at, (stable, candidate)) in self.layers.iter().zip(&self.candidates).enumerate() {
                let candidate = candidate.as_ref().filter(|_| chosen & (1 << at) != 0);
                linked =
                    linked.with(Arc::clone(candidate.map_or(stable, |it| &it.layer)), &[], None);
            }
            linked.degraded.clone_from(&self.degraded);
            linked.reads_history |= self.reads_history;
            Arc::new(linked)
        };
        Arc::clone(cell.get_or_init(link))
    }
}
