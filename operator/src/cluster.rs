//! The operator's view of the cluster, and its writes. A write that would change nothing is
//! skipped.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::{Client, Resource};
use kuberein_artefact::Registries;
use kuberein_cluster::event::{EventDetails, EventRecorder};
use kuberein_cluster::{
    Revision, Revisions, Stored, WatchCache, api, delete, status_code, with_timeout, write,
};
use kuberein_crds::{API_VERSION, BundleSpec, PolicyBundle, PolicyRevision, RevisionSpec, Status};
use kuberein_engine::Scope;
use kuberein_engine::detect::ExternalDetectors;
use parking_lot::Mutex;
use serde_json::json;

use crate::accounts::Accounts;
use crate::fetch::Fetcher;
use crate::metrics::Metrics;

pub const MANAGER: &str = "kuberein-operator";
/// For one pass's Events and statuses. One at a time, the last of 1,000 policies would wait for
/// 2,000 round trips.
pub const WRITES_AT_ONCE: usize = 8;

/// The Policy or ClusterPolicy objects that one pass reconciles.
pub type PoliciesByName = BTreeMap<String, Arc<Stored>>;

pub struct Cluster {
    pub client: Client,
    /// The namespace of revisions and the platform bundle.
    pub operator_namespace: String,
    pub metrics: Metrics,
    pub cluster_policies: WatchCache,
    pub policies: WatchCache,
    pub mandates: WatchCache,
    pub bundles: WatchCache,
    pub revisions: Revisions,
    pub accounts: Accounts,
    pub detectors: ExternalDetectors,
    pub fetcher: Arc<Fetcher>,
    /// The uids of revisions that have been verified.
    pub intact: Mutex<HashSet<String>>,
    /// The uids of revisions that this process has written. Any other may come from a backup.
    pub written: Mutex<HashSet<String>>,
    reporter: EventRecorder,
}

impl Cluster {
    pub fn new(
        client: Client,
        operator_namespace: String,
        detectors: ExternalDetectors,
        registries: Registries,
        metrics: Metrics,
    ) -> Self {
        Self {
            revisions: Revisions::new(&client, &operator_namespace),
            detectors,
            fetcher: Arc::new(Fetcher::new(registries)),
            accounts: Accounts::default(),
            intact: Mutex::default(),
            written: Mutex::default(),
            reporter: EventRecorder::new(client.clone(), "kuberein.io/operator", "Compile"),
            client,
            operator_namespace,
            metrics,
            cluster_policies: WatchCache::default(),
            policies: WatchCache::default(),
            mandates: WatchCache::default(),
            bundles: WatchCache::default(),
        }
    }

    pub async fn synced(&self) {
        for cache in [
            &self.cluster_policies,
            &self.policies,
            &self.mandates,
            &self.bundles,
            &self.revisions.cache,
        ] {
            cache.synced().await;
        }
        self.accounts.tried().await;
    }

    pub fn bundle(&self, scope: &Scope) -> Option<Arc<Stored>> {
        self.bundles
            .get(scope.namespace().unwrap_or(&self.operator_namespace), &scope.bundle_name())
    }

    /// The platform's bundle, or a namespace's.
    pub fn bundles_of(&self, namespace: Option<&str>) -> BTreeMap<Scope, Arc<Stored>> {
        let Some(here) = namespace else {
            return self
                .bundle(&Scope::Platform)
                .map(|it| (Scope::Platform, it))
                .into_iter()
                .collect();
        };
        let bundles = self.bundles.in_namespace(here).into_iter();
        bundles.filter_map(|it| Some((Scope::of_bundle(here, it.name())?, it))).collect()
    }

    /// Stores a revision and the libraries that it imports.
    pub async fn store_revision(&self, revision: &Revision) -> kube::Result<()> {
        for spec in revision.specs_to_store().collect::<Vec<_>>() {
            self.store_one(spec).await?;
        }
        Ok(())
    }

    async fn store_one(&self, spec: RevisionSpec) -> kube::Result<()> {
        let (name, cache) = (spec.name(), &self.revisions.cache);
        match cache.get(&self.operator_namespace, &name) {
            Some(stored) if self.is_intact(&stored) => return Ok(()),
            Some(forged) => self.delete::<PolicyRevision>(cache, &forged).await?,
            None => {}
        }
        let written = cache.put(
            write(&self.client, &self.operator_namespace, &PolicyRevision::new(&name, spec))
                .await?,
        );
        self.written.lock().insert(written.uid().to_owned());
        // Fail if the stored copy differs, because each pass would otherwise delete it and write it
        // again.
        let changed = "the API server changed a revision as it stored it; apply the output of `kuberein crds`";
        self.is_intact(&written).then_some(()).ok_or_else(|| kube::Error::Service(changed.into()))
    }

    /// Revisions are immutable, so each object is checked once, not once for every importer.
    pub fn is_intact(&self, revision: &Stored) -> bool {
        if !self.intact.lock().contains(revision.uid()) && Revision::is_intact(revision) {
            self.intact.lock().insert(revision.uid().to_owned());
        }
        self.intact.lock().contains(revision.uid())
    }

    /// Fails if somebody else has changed the bundle since it was read.
    pub async fn store_bundle(&self, scope: &Scope, spec: BundleSpec) -> kube::Result<Arc<Stored>> {
        let stored = self.bundle(scope);
        let before: Option<BundleSpec> = stored.as_ref().and_then(|stored| stored.spec_as());
        let mut object = PolicyBundle::new(
            &scope.bundle_name(),
            spec.succeeding(&before.clone().unwrap_or_default()),
        );
        match stored {
            Some(stored) if before.as_ref() == Some(&object.spec) => return Ok(stored),
            Some(stored) => object.metadata = stored.metadata.clone(),
            None => {}
        }
        Ok(self.bundles.put(
            write(&self.client, scope.namespace().unwrap_or(&self.operator_namespace), &object)
                .await?,
        ))
    }

    pub async fn delete<K: Resource<DynamicType = ()>>(
        &self,
        cache: &WatchCache,
        object: &Stored,
    ) -> kube::Result<()> {
        delete::<K>(&self.client, object).await?;
        cache.remove(object);
        Ok(())
    }

    pub async fn store_status<K: Resource<DynamicType = ()>>(
        &self,
        cache: &WatchCache,
        object: &Stored,
        status: &Status,
    ) -> kube::Result<()> {
        if object.status().as_ref() == Some(status) {
            return Ok(());
        }
        let metadata = json!({"name": object.name(), "uid": object.uid()});
        let patch = Patch::Apply(
            json!({"apiVersion": API_VERSION, "kind": K::kind(&()), "metadata": metadata, "status": status}),
        );
        let params = PatchParams::apply(MANAGER).force();
        let api = api::<K>(&self.client, object.metadata.namespace.as_deref());
        match with_timeout(api.patch_status(object.name(), &params, &patch)).await {
            Err(error) if status_code(&error) == Some(404) => cache.remove(object),
            written => {
                cache.put(written?);
            }
        }
        Ok(())
    }

    /// Writes an Event. A failure is only logged, because it must not hold up a policy.
    pub async fn announce(&self, notice: EventDetails) {
        let (kind, namespace, name) =
            (&notice.regarding.kind, &notice.regarding.namespace, &notice.regarding.name);
        tracing::info!(
            kind,
            namespace,
            name,
            reason = notice.reason,
            "{}",
            kuberein_engine::text::printable(&notice.note)
        );
        let now = Timestamp::now();
        if let Err(error) = self.reporter.create(&notice, now, 1, now).await
            && !kuberein_cluster::event::is_namespace_closed(&error)
        {
            tracing::warn!(%error, "can't write an Event");
        }
    }
}

/// The API server's reason, if it would refuse the same write again: a quota, admission or size.
pub fn rejection(error: &kube::Error) -> Option<&str> {
    let kube::Error::Api(status) = error else { return None };
    // The API server answers 500 for etcd's size limit, and for an admission webhook that fails.
    matches!(status.code, 400 | 403 | 413 | 422 | 500).then_some(&status.message)
}
