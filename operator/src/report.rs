//! Writing each object's status, and an Event when it has a new error.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use jiff::Timestamp;
use kube::Resource;
use kuberein_cluster::event::EventDetails;
use kuberein_cluster::{Stored, WatchCache};
use kuberein_crds::{ClusterPolicy, Mandate, Policy, PolicyBundle, Status};
use kuberein_engine::Code;
use parking_lot::Mutex;
use serde_json::Value;

use crate::cluster::{Cluster, PoliciesByName, WRITES_AT_ONCE, rejection};
use crate::plan::{CompiledPolicy, LayerPlan};
use crate::{signers, status};

#[derive(Default)]
pub struct StatusWriter {
    /// The last Event's note for each object whose status can't be written, by uid, so that it is
    /// not repeated.
    unwritable: Mutex<HashMap<String, String>>,
}

impl StatusWriter {
    /// Tries every status, so that one which can't be written holds up no other.
    pub async fn report(
        &self,
        cluster: &Cluster,
        namespace: Option<&str>,
        plans: &[LayerPlan],
        libraries: &[Arc<CompiledPolicy>],
        policies: &PoliciesByName,
    ) -> kube::Result<()> {
        let (now, mut result) = (Timestamp::now(), Ok(()));
        for library in libraries {
            let Some(policy) = policies.get(&library.pointer.name) else { continue };
            let status = status::of_library(policy, library, now);
            result = result.and(self.report_policy(cluster, policy, &status).await);
        }
        for plan in plans {
            let writes = plan.outcomes.iter().map(|outcome| async move {
                let Some(policy) = policies.get(&outcome.compiled.pointer.name) else {
                    return Ok(());
                };
                let mut status = status::of_policy(policy, outcome, plan, now);
                let account = outcome.compiled.revision.source.service_account.as_deref();
                check_account(cluster, policy, account, &mut status);
                self.report_policy(cluster, policy, &status).await
            });
            result = result.and(write_all(writes.collect()).await);
            if let Some(bundle) = cluster.bundle(&plan.scope).filter(|bundle| {
                bundle.spec_as().is_some_and(|spec| plan.bundle().succeeding(&spec) == spec)
            }) {
                let status = status::of_bundle(&bundle, plan, now);
                result = result.and(
                    cluster.store_status::<PolicyBundle>(&cluster.bundles, &bundle, &status).await,
                );
            }
        }
        let mandates = namespace.map(|it| cluster.mandates.in_namespace(it)).unwrap_or_default();
        let writes = mandates.into_iter().map(|mandate| async move {
            let mut status = status::of_mandate(&mandate, now);
            let spec = mandate.spec_value().unwrap_or_default();
            let account = spec.get("service_account").and_then(Value::as_str);
            check_account(cluster, &mandate, account, &mut status);
            self.write::<Mandate>(cluster, &cluster.mandates, &mandate, &status).await
        });
        result.and(write_all(writes.collect()).await)
    }

    async fn report_policy(
        &self,
        cluster: &Cluster,
        policy: &Stored,
        status: &Status,
    ) -> kube::Result<()> {
        match policy.metadata.namespace {
            None => {
                self.write::<ClusterPolicy>(cluster, &cluster.cluster_policies, policy, status)
                    .await
            }
            Some(_) => self.write::<Policy>(cluster, &cluster.policies, policy, status).await,
        }
    }

    async fn write<K: Resource<DynamicType = ()>>(
        &self,
        cluster: &Cluster,
        cache: &WatchCache,
        object: &Stored,
        status: &Status,
    ) -> kube::Result<()> {
        let written = cluster.store_status::<K>(cache, object, status).await;
        let before = object.status().unwrap_or_default();
        if written.is_ok() {
            signers::announce(cluster, object.reference(&K::kind(&())), &before, status).await;
        }
        let stalled =
            status.condition("Stalled").filter(|it| before.condition("Stalled") != Some(it));
        let error = stalled.map(|it| format!("{}: {}", it.reason, it.message));
        let note = match written.as_ref().map_err(rejection) {
            Ok(()) => {
                self.unwritable.lock().remove(object.uid());
                error
            }
            // The status can't be written, so only an Event can tell the object's owner.
            Err(Some(cause)) => {
                let error = error.map(|error| format!("{error}. ")).unwrap_or_default();
                let note = format!("{error}Its status can't be written: {cause}");
                let said = self.unwritable.lock().insert(object.uid().to_owned(), note.clone());
                Some(note).filter(|note| said.as_ref() != Some(note))
            }
            Err(None) => None,
        };
        if let Some(note) = note {
            let not_stored = Code::NotStored.reason();
            let is_lint = stalled.is_some_and(|it| it.reason != not_stored);
            let reason = if is_lint { "LintFailed" } else { not_stored };
            let regarding = object.reference(&K::kind(&()));
            cluster.announce(EventDetails { regarding, is_warning: true, reason, note }).await;
        }
        written
    }
}

/// Makes every write, and returns the first error.
async fn write_all(writes: Vec<impl Future<Output = kube::Result<()>>>) -> kube::Result<()> {
    let results = futures::stream::iter(writes).buffer_unordered(WRITES_AT_ONCE);
    results.collect::<Vec<_>>().await.into_iter().collect()
}

/// Warns if the object names a ServiceAccount that does not exist.
fn check_account(cluster: &Cluster, object: &Stored, account: Option<&str>, status: &mut Status) {
    if let Some((namespace, account)) = object.metadata.namespace.as_deref().zip(account) {
        status.findings.extend(cluster.accounts.check(namespace, account).as_ref().map(Into::into));
        status.findings.truncate(status::MAX_FINDINGS);
    }
}
