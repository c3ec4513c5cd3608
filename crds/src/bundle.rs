//! One layer in force, as pointers to revisions.

use std::collections::HashSet;

use kube::CustomResource;
use kuberein_engine::Rollout;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::status::Status;

/// The layer's last good state. It is in the spec because a restore may lose status.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kuberein.io",
    version = "v1alpha1",
    kind = "PolicyBundle",
    shortname = "kbun",
    category = "kuberein",
    namespaced,
    status = "Status",
    doc = "One layer as the webhook enforces it: platform, tenant or app.NAME. Only the operator writes it."
)]
pub struct BundleSpec {
    /// The revision in force for each policy. Of two with one rule id, the first has it.
    #[serde(default)]
    pub sources: Vec<Pointer>,
    /// The policies whose newest generation has errors.
    #[serde(default)]
    pub broken: Vec<String>,
    /// While a policy is broken, the earlier `sources` that have been loosened since. An action must pass each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub previous: Vec<Vec<Pointer>>,
    /// The one revision that is being rolled out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub candidate: Option<CandidateSpec>,
    /// Revisions that were in force or being rolled out, newest first, kept to go back to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retired: Vec<Pointer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CandidateSpec {
    /// It takes the place of the source with its name, if there is one.
    pub source: Pointer,
    pub rollout: Rollout,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pointer {
    /// The name of the Policy or ClusterPolicy.
    pub name: String,
    /// Its uid, for Events.
    pub uid: String,
    /// The generation of it that is in force.
    pub generation: i64,
    /// The name of that generation's PolicyRevision.
    pub revision: String,
}

const MAX_RETIRED_PER_POLICY: usize = 5;
const MAX_RETIRED: usize = 50;

impl BundleSpec {
    /// Every revision that it needs, those in use first.
    pub fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        let in_force = self.sources.iter().chain(self.previous.iter().flatten());
        self.candidate.iter().map(|it| &it.source).chain(in_force).chain(&self.retired)
    }

    /// Adds to `retired` the revisions that `before` had and this bundle does not.
    pub fn succeeding(mut self, before: &Self) -> Self {
        let mut seen: HashSet<_> =
            self.pointers().map(|it| (it.name.clone(), it.revision.clone())).collect();
        for old in
            before.pointers().filter(|it| seen.insert((it.name.clone(), it.revision.clone())))
        {
            let namesakes = self.retired.iter().filter(|it| it.name == old.name).count();
            if namesakes < MAX_RETIRED_PER_POLICY && self.retired.len() < MAX_RETIRED {
                self.retired.push(old.clone());
            }
        }
        self
    }

    /// Whether callers must be refused: the layer has policies, but none has ever compiled.
    pub fn is_refused(&self) -> bool {
        self.sources.is_empty() && self.previous.is_empty() && !self.broken.is_empty()
    }
}
