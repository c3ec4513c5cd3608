//! Whom a layer governs.

use std::fmt;

use crate::vocabulary::LayerKind;

/// The callers of a whole cluster, of one namespace, or of one ServiceAccount.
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
