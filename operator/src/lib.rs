//! Turns policies into revisions, bundles, status and Events.
//!
//! `plan` and `status` are pure. The rest reads the cluster for them and writes what they say.

mod accounts;
mod activation;
mod admission_path;
mod announce;
pub mod artefact;
mod candidates;
mod certificates;
mod cluster;
mod collect;
mod fetch;
mod lease;
mod metrics;
mod objects;
mod plan;
mod queue;
mod reconcile;
mod record_key;
mod report;
mod restore;
mod signers;
mod status;
mod store;
mod worker;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use futures::FutureExt;
use k8s_openapi::api::rbac::v1::ClusterRole;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Api, Client, Resource};
use kuberein_crds::timely;
use kuberein_crds::{
    Change, ClusterPolicy, Mandate, Mirror, Policy, PolicyBundle, Scope, Staleness,
};
use kuberein_engine::detect::ExternalDetectors;
use prometheus_client::registry::Registry;
use serde::Deserialize;

pub use certificates::{Certificates, Issuing};
use cluster::Cluster;
use lease::Election;
use queue::{Priority, Queue};
pub use worker::SPARE_THREADS;
use worker::Workers;

pub struct Options {
    /// The namespace for revisions and the platform bundle.
    pub home: String,
    pub detectors: ExternalDetectors,
    pub registries: artefact::Registries,
    /// Write only while holding the Lease, so that several can run.
    pub elects_leader: bool,
    pub certificates: Option<Certificates>,
    /// The ClusterRole whose deletion takes the Lease, Secrets and ConfigMaps with it.
    pub owner: Option<String>,
}

pub struct Operator {
    workers: Arc<Workers>,
    election: Option<Election>,
    certificates: Option<Certificates>,
    owner: Option<String>,
    ready: AtomicBool,
}

impl Operator {
    pub fn new(client: Client, options: Options, registry: &mut Registry) -> Self {
        let Options { home, detectors, registries, elects_leader, certificates, owner } = options;
        let election = elects_leader.then(|| Election::new(client.clone(), &home));
        let cluster =
            Cluster::new(client, home, detectors, registries, metrics::Metrics::new(registry));
        let watches = [
            ("ClusterPolicy", &cluster.cluster_policies),
            ("Policy", &cluster.policies),
            ("Mandate", &cluster.mandates),
            ("PolicyBundle", &cluster.bundles),
            ("PolicyRevision", &cluster.revisions.mirror),
        ];
        Staleness::export(watches.map(|(kind, mirror)| (kind, mirror.staleness())), registry);
        Self {
            workers: Arc::new(Workers::new(cluster)),
            election,
            certificates,
            owner,
            ready: AtomicBool::new(false),
        }
    }

    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Relaxed)
    }

    /// Returns only if it must not go on: it has lost the lead, or a worker has panicked.
    pub async fn run(&self) -> anyhow::Result<()> {
        tokio::select! {
            () = self.follow() => Ok(()),
            failure = self.work() => failure,
        }
    }

    /// Lets another take the lead at once. Call it only after `run` has been dropped.
    pub async fn resign(&self) {
        if let Some(election) = &self.election {
            election.resign().await;
        }
    }

    async fn follow(&self) {
        let Workers { cluster, platform, tenants, .. } = self.workers.as_ref();
        let Cluster { client, home, .. } = cluster;
        let wake = |queue: &Queue, namespace: &str, change: &Change<'_>| {
            queue.push(
                namespace,
                if change.of_spec { Priority::Enforcement } else { Priority::Status },
            );
        };
        let wake_tenant = |change: Change<'_>| wake(tenants, change.object.namespace(), &change);
        let fetches = async {
            loop {
                match cluster.fetcher.next_news().await {
                    Some(namespace) => tenants.push(&namespace, Priority::Enforcement),
                    None => platform.push("", Priority::Enforcement),
                }
            }
        };
        tokio::join!(
            fetches,
            cluster
                .cluster_policies
                .follow::<ClusterPolicy>(client, None, |change| wake(platform, "", &change)),
            cluster.policies.follow::<Policy>(client, None, wake_tenant),
            cluster.mandates.follow::<Mandate>(client, None, wake_tenant),
            cluster.accounts.follow(client, |namespace| {
                let is_in_use = |mirror: &Mirror| !mirror.in_namespace(namespace).is_empty();
                if is_in_use(&cluster.policies) || is_in_use(&cluster.mandates) {
                    tenants.push(namespace, Priority::Status);
                }
            }),
            cluster.bundles.follow::<PolicyBundle>(client, None, |change| {
                if let Some(scope) = restore::copied_scope(cluster, change.object) {
                    self.workers.wake(&scope);
                } else if change.object.namespace() == home
                    && change.object.name() == Scope::Platform.bundle_name()
                {
                    wake(platform, "", &change);
                } else {
                    wake_tenant(change);
                }
            }),
            cluster.revisions.follow(|change| {
                #[derive(Deserialize)]
                struct Owned {
                    namespace: Option<String>,
                    policy: Policy,
                }
                #[derive(Deserialize)]
                struct Policy {
                    library: Option<bool>,
                }
                match change.object.spec_as() {
                    Some(Owned { namespace: Some(namespace), .. }) => {
                        wake(tenants, &namespace, &change)
                    }
                    // It may be that only a tenant still has it in memory, to write again.
                    Some(Owned { policy: Policy { library: Some(true) }, .. }) => {
                        wake(platform, "", &change);
                        self.workers.wake_all_tenants();
                    }
                    _ => wake(platform, "", &change),
                }
            }),
        );
    }

    async fn work(&self) -> anyhow::Result<()> {
        let cluster = &self.workers.cluster;
        cluster.synced().await;
        let owners = self.owners().await.context("can't read the --owner ClusterRole")?;
        self.ready.store(true, Ordering::Relaxed);
        let mut tasks = tokio::task::JoinSet::new();
        if let Some(election) = self.election.clone() {
            let renewed = election.win(&owners).await;
            tasks.spawn(async move { Err(election.hold(renewed).await) });
        }
        cluster.metrics.leading.set(1);
        tracing::info!("operator is at work");

        // Tasks of their own, so that nothing a tenant writes can hold up the platform's changes.
        tasks.spawn(Arc::clone(&self.workers).serve_platform().map(Ok));
        tasks.spawn(Arc::clone(&self.workers).serve_tenants().map(|result| Ok(result?)));
        tasks.spawn(Arc::clone(&self.workers).follow_the_clock().map(Ok));
        let workers = Arc::clone(&self.workers);
        tasks.spawn(async move { collect::unused_revisions(&workers.cluster).map(Ok).await });
        let (workers, secret_owners) = (Arc::clone(&self.workers), owners.clone());
        tasks.spawn(async move {
            let (cluster, owners) = (&workers.cluster, &secret_owners);
            tokio::join!(record_key::keep(cluster, owners), admission_path::keep(cluster, owners));
            Ok(())
        });
        if let Some(certificates) = self.certificates.clone() {
            let workers = Arc::clone(&self.workers);
            tasks.spawn(async move { certificates.keep(&workers.cluster, &owners).map(Ok).await });
        }
        tasks.join_next().await.context("there are no workers")??
    }

    async fn owners(&self) -> kube::Result<Vec<OwnerReference>> {
        let Some(name) = &self.owner else { return Ok(Vec::new()) };
        let role =
            timely(Api::<ClusterRole>::all(self.workers.cluster.client.clone()).get(name)).await?;
        Ok(role.owner_ref(&()).into_iter().collect())
    }
}
