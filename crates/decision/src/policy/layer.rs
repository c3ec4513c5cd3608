//! One layer in this process, with the counts of what its rules have done.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use kuberein_engine::{Layer, Rollout, Scope};
use serde_json::{Value, json};

/// Names an object of the cluster, for Events.
#[derive(Clone, Debug, Default)]
pub struct ObjectRef {
    pub kind: &'static str,
    pub namespace: Option<String>,
    pub name: String,
    pub uid: String,
}

/// A layer and its rules' counters. They are dropped together, so that no metric outlives its rule.
#[derive(Debug)]
pub struct LoadedLayer {
    pub scope: Scope,
    pub layer: Arc<Layer>,
    /// The object behind each of the layer's sources. Empty without a cluster.
    pub(super) policies: Vec<Arc<ObjectRef>>,
    /// In the order of the layer's rules.
    pub counts: Vec<Arc<RuleCounts>>,
}

#[derive(Debug, Default)]
pub struct RuleCounts {
    pub hits: AtomicU64,
    pub skips: AtomicU64,
}

/// A revision that is being rolled out.
#[derive(Debug)]
pub struct Candidate {
    /// The layer as it would be with this revision.
    pub layer: Arc<LoadedLayer>,
    pub policy: Arc<ObjectRef>,
    pub revision: String,
    pub rollout: Rollout,
    /// If the policy has no stable revision, what callers outside the canary are told of that.
    pub unenforced: Option<String>,
    /// Verdicts in which the candidate was looser, the same and stricter.
    pub outcomes: Arc<[AtomicU64; 3]>,
}

impl LoadedLayer {
    /// Rules that were in `replaces` too keep their counts.
    pub fn new(
        scope: Scope,
        layer: Arc<Layer>,
        policies: Vec<Arc<ObjectRef>>,
        replaces: Option<&Self>,
    ) -> Self {
        let counts = layer.rules().map(|rule| {
            replaces.and_then(|old| old.counts_of(&rule.rule_id)).cloned().unwrap_or_default()
        });
        Self { counts: counts.collect(), scope, layer, policies }
    }

    /// The layer's policies, digests and disabled rules, as the decision record shows them.
    pub(super) fn description(&self) -> Value {
        let disabled = |(rule_id, reason, by): (&str, Option<&str>, Option<&str>)| {
            let (reason, by) = (reason.unwrap_or_default(), by.unwrap_or_default());
            json!({"rule_id": rule_id, "reason": reason, "by": by})
        };
        // `policies` ends with those of the layer's earlier states, which are left out.
        let current = self.policies.iter().take(self.layer.digests().len());
        json!({
            "policies": current.map(|policy| &policy.name).collect::<Vec<_>>(),
            "digests": self.layer.digests(),
            "disabled": self.layer.disabled().map(disabled).collect::<Vec<_>>(),
        })
    }

    pub(super) fn counts_of(&self, rule_id: &str) -> Option<&Arc<RuleCounts>> {
        self.counts.get(self.layer.position(rule_id)?)
    }
}
