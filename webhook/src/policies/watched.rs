//! The objects that a replica watches, and which of them have changed.

use std::collections::BTreeSet;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Namespace;
use kube::Client;
use kuberein_cluster::{Change, Reports, Revisions, Stored, WatchCache, api, with_timeout};
use kuberein_crds::{ClusterPolicy, Counter, History, Mandate, Policy, PolicyBundle, Usage};
use kuberein_engine::Scope;
use parking_lot::Mutex;
use tokio::sync::Notify;

pub struct Watched {
    client: Client,
    pub operator_namespace: String,
    pub bundles: WatchCache,
    pub revisions: Revisions,
    pub mandates: WatchCache,
    pub namespaces: WatchCache,
    pub usages: Arc<WatchCache>,
    pub counters: Arc<WatchCache>,
    pub histories: Arc<WatchCache>,
    policies: WatchCache,
    cluster_policies: WatchCache,
    pub(super) reports: Reports,
    pub(super) dirty: Mutex<Dirty>,
    pub(super) changed: Notify,
}

#[derive(Default)]
pub struct Dirty {
    pub platform: bool,
    pub revisions: bool,
    pub namespaces: BTreeSet<String>,
}

impl Watched {
    pub fn new(client: Client, operator_namespace: String) -> Self {
        Self {
            revisions: Revisions::new(&client, &operator_namespace),
            client,
            operator_namespace,
            bundles: WatchCache::default(),
            mandates: WatchCache::default(),
            namespaces: WatchCache::default(),
            usages: Arc::default(),
            counters: Arc::default(),
            histories: Arc::default(),
            policies: WatchCache::without_specs(),
            cluster_policies: WatchCache::without_specs(),
            reports: Reports::default(),
            dirty: Mutex::default(),
            changed: Notify::new(),
        }
    }

    /// Every cache, with the kind that it holds.
    pub fn caches(&self) -> [(&'static str, &WatchCache); 9] {
        [
            ("PolicyBundle", &self.bundles),
            ("PolicyRevision", &self.revisions.cache),
            ("Mandate", &self.mandates),
            ("Namespace", &self.namespaces),
            ("Usage", &self.usages),
            ("Counter", &self.counters),
            ("History", &self.histories),
            ("Policy", &self.policies),
            ("ClusterPolicy", &self.cluster_policies),
        ]
    }

    /// A namespace's bundle. If it `must_exist` and is not cached, the API server is asked, because
    /// the watch may be behind.
    pub(super) async fn bundle(&self, scope: &Scope, must_exist: bool) -> Option<Arc<Stored>> {
        let (namespace, name) = (scope.namespace()?, scope.bundle_name());
        match self.bundles.get(namespace, &name) {
            None if must_exist => {
                let bundles = api::<PolicyBundle>(&self.client, Some(namespace));
                with_timeout(bundles.get(&name)).await.ok().map(Arc::new)
            }
            known => known,
        }
    }

    /// Never returns.
    pub async fn follow(&self) {
        let client = &self.client;
        let bundle_changed = |Change { object, spec_changed }: Change<'_>| {
            let is_platform = object.namespace() == self.operator_namespace
                && object.name() == Scope::Platform.bundle_name();
            if spec_changed {
                self.mark(if is_platform { "" } else { object.namespace() });
            }
        };
        let policy_changed = |cache: &WatchCache, object: &Stored| {
            let (namespace, name) = (object.namespace(), object.name());
            if self.reports.update(namespace, name, cache.get(namespace, name).as_deref()) {
                self.mark(namespace);
            }
        };
        let Self { policies, cluster_policies, .. } = self;
        tokio::join!(
            self.bundles.follow::<PolicyBundle>(client, None, bundle_changed),
            self.revisions.follow(|_| {
                self.dirty.lock().revisions = true;
                self.changed.notify_one();
            }),
            self.mandates.follow::<Mandate>(client, None, |it| self.mark(it.object.namespace())),
            self.namespaces.follow::<Namespace>(client, None, |it| self.mark(it.object.name())),
            self.usages.follow::<Usage>(client, None, |_| {}),
            self.counters.follow::<Counter>(client, None, |_| {}),
            self.histories.follow::<History>(client, None, |_| {}),
            policies.follow::<Policy>(client, None, |it| policy_changed(policies, it.object)),
            cluster_policies.follow::<ClusterPolicy>(client, None, |it| policy_changed(
                cluster_policies,
                it.object
            )),
        );
    }

    /// Marks a namespace as changed. The empty string means the platform.
    fn mark(&self, namespace: &str) {
        if namespace.is_empty() {
            self.dirty.lock().platform = true;
        } else {
            self.dirty.lock().namespaces.insert(namespace.to_owned());
        }
        self.changed.notify_one();
    }
}
