//! One layer in force, as pointers to revisions.

use std::collections::HashSet;
use std::fmt;

use kube::CustomResource;
use kuberein_engine::{LayerKind, Rollout};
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
    pub candidate: Option<OnTrial>,
    /// Revisions that were in force or on trial, newest first, kept to go back to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retired: Vec<Pointer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OnTrial {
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

    /// This, with whatever `before` had and it has not, retired.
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

    /// Somebody wrote rules for this layer and none has ever compiled, so there is nothing safe to serve.
    pub fn is_refused(&self) -> bool {
        self.sources.is_empty() && self.previous.is_empty() && !self.broken.is_empty()
    }
}

/// Whom a layer governs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Platform,
    Tenant { namespace: String },
    Application { namespace: String, service_account: String },
}

impl Scope {
    pub fn new(namespace: Option<&str>, service_account: Option<&str>) -> Self {
        match (namespace.map(str::to_owned), service_account.map(str::to_owned)) {
            (None, _) => Self::Platform,
            (Some(namespace), None) => Self::Tenant { namespace },
            (Some(namespace), Some(service_account)) => {
                Self::Application { namespace, service_account }
            }
        }
    }

    /// The scope of a bundle in a tenant's hands. Its name can never make it the platform's.
    pub fn of_bundle(namespace: &str, name: &str) -> Option<Self> {
        let service_account = name.strip_prefix("app.");
        (name == "tenant" || service_account.is_some())
            .then(|| Self::new(Some(namespace), service_account))
    }

    pub fn bundle_name(&self) -> String {
        match self {
            Self::Platform => "platform".to_owned(),
            Self::Tenant { .. } => "tenant".to_owned(),
            Self::Application { service_account, .. } => format!("app.{service_account}"),
        }
    }

    /// `platform`, or the bundle's namespace and name.
    pub fn key(&self) -> String {
        self.namespace().map_or_else(
            || self.bundle_name(),
            |namespace| format!("{namespace}/{}", self.bundle_name()),
        )
    }

    pub fn namespace(&self) -> Option<&str> {
        match self {
            Self::Platform => None,
            Self::Tenant { namespace } | Self::Application { namespace, .. } => Some(namespace),
        }
    }

    pub fn service_account(&self) -> Option<&str> {
        match self {
            Self::Application { service_account, .. } => Some(service_account),
            _ => None,
        }
    }

    pub fn layer(&self) -> LayerKind {
        match self {
            Self::Platform => LayerKind::Platform,
            Self::Tenant { .. } => LayerKind::Tenant,
            Self::Application { .. } => LayerKind::Application,
        }
    }

    pub fn source_kind(&self) -> &'static str {
        if *self == Self::Platform { "ClusterPolicy" } else { "Policy" }
    }

    /// How messages call one of this scope's policies.
    pub fn source_label(&self, name: &str) -> String {
        match self.namespace() {
            None => format!("ClusterPolicy {name}"),
            Some(namespace) => format!("Policy {namespace}/{name}"),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Platform => f.write_str("the platform layer"),
            Self::Tenant { namespace } => write!(f, "the tenant layer of {namespace}"),
            Self::Application { namespace, service_account } => {
                write!(f, "the application layer of {namespace}/{service_account}")
            }
        }
    }
}
