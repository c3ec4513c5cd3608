//! Everything that requests read, swapped in whole.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kuberein_cluster::Resolved;
use kuberein_decision::policy::{Candidate, LoadedLayer};
use kuberein_decision::{Account, CallerContext};
use kuberein_engine::{Caller, Environment, Mandate};

#[derive(Clone)]
pub struct Snapshot {
    /// `Err` says why there is no platform bundle to go by, and the replica is then unready.
    pub platform: Result<Resolved, String>,
    pub namespaces: HashMap<String, Arc<NamespacePolicies>>,
    /// Each layer once, for metrics.
    pub layers: Vec<Arc<LoadedLayer>>,
    pub candidates: Vec<Arc<Candidate>>,
}

/// One namespace, with its layers linked under the platform's.
pub struct NamespacePolicies {
    pub namespace: NamespaceState,
    pub tenant: Resolved,
    /// By ServiceAccount.
    pub applications: HashMap<String, Resolved>,
}

/// What a namespace has besides rules.
#[derive(Clone)]
pub struct NamespaceState {
    pub environment: Environment,
    pub labels: Arc<BTreeMap<String, String>>,
    /// By ServiceAccount.
    pub mandates: HashMap<String, Arc<[Mandate]>>,
    /// The namespace is terminating, or gone.
    pub is_deleted: bool,
}

impl Default for Snapshot {
    fn default() -> Self {
        Self {
            platform: Err("the policies have not been read from the cluster yet".to_owned()),
            namespaces: HashMap::new(),
            layers: Vec::new(),
            candidates: Vec::new(),
        }
    }
}

impl Snapshot {
    /// A platform layer that is refused leaves the replica ready, so that callers can be told why.
    pub fn readiness(&self) -> Result<(), String> {
        self.platform.as_ref().map(drop).map_err(String::clone)
    }

    /// What governs callers in this scope: its own layer, or else the nearest above.
    pub fn governing(&self, namespace: Option<&str>, account: Option<&str>) -> Resolved {
        let platform = self.platform.as_ref().map_err(String::clone)?;
        let Some(policies) = namespace.and_then(|namespace| self.namespaces.get(namespace)) else {
            return platform.clone();
        };
        account
            .and_then(|account| policies.applications.get(account))
            .unwrap_or(&policies.tenant)
            .clone()
    }

    /// The digest that callers get under each layer, by namespace and bundle name.
    pub fn digests(&self) -> BTreeMap<String, String> {
        let digest = |LoadedLayer { scope, .. }: &LoadedLayer| {
            let policy = self.governing(scope.namespace(), scope.service_account()).ok()?;
            Some((scope.key(), policy.digest.clone()))
        };
        self.layers.iter().map(Arc::as_ref).filter_map(digest).collect()
    }

    /// `prod` for a namespace that is not known, and for none.
    pub fn environment(&self, namespace: &str) -> Environment {
        self.namespaces.get(namespace).map(|it| it.namespace.environment).unwrap_or_default()
    }

    pub fn context(
        &self,
        Account { namespace, name, .. }: &Account,
    ) -> Result<CallerContext, String> {
        let state = self.namespaces.get(namespace).map(|it| &it.namespace);
        // A deleted namespace loses its policies and Mandates in no set order, and its agents may
        // outlive them.
        if state.is_some_and(|it| it.is_deleted) {
            return Err(format!(
                "the namespace {namespace} is being deleted, and its rules with it"
            ));
        }
        let caller = Caller {
            namespace: namespace.clone(),
            service_account: name.clone(),
            namespace_labels: state.map(|it| Arc::clone(&it.labels)).unwrap_or_default(),
        };
        let (policy, comparisons) =
            self.governing(Some(namespace), Some(name))?.for_caller(&caller);
        Ok(CallerContext {
            caller,
            environment: Some(state.map(|it| it.environment).unwrap_or_default()),
            policy,
            comparisons,
            mandates: state.and_then(|it| it.mandates.get(name)).cloned().unwrap_or_default(),
            stops: Vec::new(),
            degraded: Vec::new(),
        })
    }
}
