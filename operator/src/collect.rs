//! Garbage collection of unused revisions. The same loop updates the gauge of broken sources.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use kuberein_cluster::{Stored, WatchCache};
use kuberein_crds::{BundleSpec, PolicyRevision, revision_name};
use serde::Deserialize;

use crate::cluster::Cluster;

const INTERVAL: Duration = Duration::from_secs(5);

/// Deletes revisions that are unused on two sweeps in a row, because a revision is written before
/// the bundle that points to it. If one is still deleted too early, the reconciler writes it again.
pub async fn unused_revisions(cluster: &Cluster) {
    let mut unused_before = HashSet::new();
    loop {
        tokio::time::sleep(INTERVAL).await;
        let sources = [&cluster.cluster_policies, &cluster.policies, &cluster.mandates]
            .into_iter()
            .flat_map(WatchCache::all);
        let broken = sources.filter(|source| {
            source.status().is_some_and(|status| status.condition("Stalled").is_some())
        });
        cluster.metrics.broken.set(broken.count() as i64);
        let unused = tokio::task::block_in_place(|| unused(cluster));
        for revision in unused.iter().filter(|revision| unused_before.contains(revision.uid())) {
            match cluster.delete::<PolicyRevision>(&cluster.revisions.cache, revision).await {
                Ok(()) => {
                    cluster.metrics.collected.inc();
                }
                Err(error) => {
                    tracing::warn!(%error, name = revision.name(), "can't delete a revision")
                }
            }
        }
        unused_before = unused.iter().map(|revision| revision.uid().to_owned()).collect();
    }
}

fn unused(cluster: &Cluster) -> Vec<Arc<Stored>> {
    let used = used(cluster);
    let mut written = cluster.written.lock();
    let mut revisions = cluster.revisions.cache.all();
    let all: HashSet<&str> = revisions.iter().map(|revision| revision.uid()).collect();
    written.retain(|uid| all.contains(uid.as_str()));
    drop(written);
    cluster.intact.lock().retain(|uid| all.contains(uid.as_str()));

    // In a restore, a revision can arrive long before whatever needs it.
    let may_be_restored = |it: &Stored| {
        !cluster.written.lock().contains(it.uid())
            && it.may_be_part_of_restore()
            && cluster.is_intact(it)
    };
    revisions.retain(|revision| !used.contains(revision.name()) && !may_be_restored(revision));
    revisions
}

/// The names of the revisions in use: those that bundles point to, libraries, and all that they
/// import.
fn used(cluster: &Cluster) -> HashSet<String> {
    #[derive(Deserialize)]
    struct Importer {
        namespace: Option<String>,
        policy: Policy,
    }
    #[derive(Deserialize)]
    struct Policy {
        imports: Option<Vec<Import>>,
    }
    #[derive(Deserialize)]
    struct Import {
        digest: String,
    }

    let bundles =
        cluster.bundles.all().into_iter().filter_map(|bundle| bundle.spec_as::<BundleSpec>());
    let policies = [cluster.cluster_policies.all(), cluster.policies.all()].concat();
    let mut waiting: Vec<String> = bundles
        .flat_map(|bundle| bundle.pointers().map(|it| it.revision.clone()).collect::<Vec<_>>())
        .collect();
    waiting.extend(policies.iter().filter_map(|policy| policy.status()?.revision));
    let mut used = HashSet::new();
    while let Some(name) = waiting.pop() {
        let stored = cluster
            .revisions
            .cache
            .get(&cluster.operator_namespace, &name)
            .filter(|_| !used.contains(&name));
        used.insert(name);
        if let Some(Importer { namespace, policy }) = stored.and_then(|stored| stored.spec_as()) {
            for Import { digest } in policy.imports.unwrap_or_default() {
                waiting.extend([
                    revision_name(None, &digest),
                    revision_name(namespace.as_deref(), &digest),
                ]);
            }
        }
    }
    used
}
