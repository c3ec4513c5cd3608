//! Running the operator: its watches, its workers, and its probes.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use futures::FutureExt;
use k8s_openapi::api::rbac::v1::ClusterRole;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Api, Client, Resource};
use kuberein_cluster::with_timeout;
use kuberein_cluster::{Change, Staleness, WatchCache};
use kuberein_crds::{ClusterPolicy, Mandate, Policy, PolicyBundle};
use kuberein_engine::Scope;
use kuberein_engine::detect::ExternalDetectors;
use kuberein_server::{metrics_router, probes_router, serve_probes, terminated};
use prometheus_client::registry::Registry;
use serde::Deserialize;

use crate::certificates::Certificates;
use crate::cluster::Cluster;
use crate::lease::Election;
use crate::queue::{Priority, Queue};
use crate::worker::Workers;
use crate::{admission_path, collect, metrics, record_key, restore, session_key, viewers};

pub struct Options {
    /// The namespace for revisions and the platform bundle.
    pub operator_namespace: String,
    pub detectors: ExternalDetectors,
    pub registries: kuberein_artefact::Registries,
    /// Write only while holding the Lease, so that several can run.
    pub elects_leader: bool,
    pub certificates: Option<Certificates>,
    /// The ClusterRole whose deletion takes the Lease, Secrets and ConfigMaps with it.
    pub owner: Option<String>,
}

/// Works until SIGTERM. It fails if it loses the lead, or a worker panics.
pub async fn run(
    client: Client,
    options: Options,
    mut registry: Registry,
    ops_listen: Option<SocketAddr>,
) -> anyhow::Result<()> {
    let stop = terminated()?;
    let operator = Arc::new(Operator::new(client, options, &mut registry));
    let probed = Arc::clone(&operator);
    let probes = probes_router(move || probed.readiness()).merge(metrics_router(registry));
    tokio::select! {
        () = operator.follow() => return Ok(()),
        failure = operator.work() => return failure,
        result = serve_probes(ops_listen, probes) => return Ok(result?),
        () = stop => {}
    }
    // The work has stopped, so another operator may take the lead at once.
    if let Some(election) = &operator.election {
        election.resign().await;
    }
    Ok(())
}

struct Operator {
    workers: Arc<Workers>,
    election: Option<Election>,
    certificates: Option<Certificates>,
    owner: Option<String>,
    ready: AtomicBool,
}

impl Operator {
    fn new(client: Client, options: Options, registry: &mut Registry) -> Self {
        let Options {
            operator_namespace,
            detectors,
            registries,
            elects_leader,
            certificates,
            owner,
        } = options;
        let election = elects_leader.then(|| Election::new(client.clone(), &operator_namespace));
        let cluster = Cluster::new(
            client,
            operator_namespace,
            detectors,
            registries,
            metrics::Metrics::new(registry),
        );
        let watches = [
            ("ClusterPolicy", &cluster.cluster_policies),
            ("Policy", &cluster.policies),
            ("Mandate", &cluster.mandates),
            ("PolicyBundle", &cluster.bundles),
            ("PolicyRevision", &cluster.revisions.cache),
        ];
        Staleness::export(watches.map(|(kind, cache)| (kind, cache.staleness())), registry);
        Self {
            workers: Arc::new(Workers::new(cluster)),
            election,
            certificates,
            owner,
            ready: AtomicBool::new(false),
        }
    }

    fn readiness(&self) -> Result<(), String> {
        let is_ready = self.ready.load(Ordering::Relaxed);
        is_ready.then_some(()).ok_or_else(|| "the cluster has not been read yet".to_owned())
    }

    async fn follow(&self) {
        let Workers { cluster, platform, tenants, .. } = self.workers.as_ref();
        let Cluster { client, operator_namespace, .. } = cluster;
        let wake = |queue: &Queue, namespace: &str, change: &Change<'_>| {
            queue.push(
                namespace,
                if change.spec_changed { Priority::Enforcement } else { Priority::Status },
            );
        };
        let wake_tenant = |change: Change<'_>| wake(tenants, change.object.namespace(), &change);
        let fetches = async {
            loop {
                match cluster.fetcher.next_update().await {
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
                let is_in_use = |cache: &WatchCache| !cache.in_namespace(namespace).is_empty();
                if is_in_use(&cluster.policies) || is_in_use(&cluster.mandates) {
                    tenants.push(namespace, Priority::Status);
                }
            }),
            cluster.bundles.follow::<PolicyBundle>(client, None, |change| {
                if let Some(scope) = restore::copied_scope(cluster, change.object) {
                    self.workers.wake(&scope);
                } else if change.object.namespace() == operator_namespace
                    && change.object.name() == Scope::Platform.bundle_name()
                {
                    wake(platform, "", &change);
                } else {
                    wake_tenant(change);
                }
            }),
            cluster.revisions.follow(|change| {
                #[derive(Deserialize)]
                struct WithOwner {
                    namespace: Option<String>,
                    policy: Policy,
                }
                #[derive(Deserialize)]
                struct Policy {
                    library: Option<bool>,
                }
                match change.object.spec_as() {
                    Some(WithOwner { namespace: Some(namespace), .. }) => {
                        wake(tenants, &namespace, &change)
                    }
                    // Tenants are woken too, because only a tenant may still have a deleted library
                    // in memory to write again.
                    Some(WithOwner { policy: Policy { library: Some(true) }, .. }) => {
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

        // These are separate tasks, so that nothing a tenant writes can hold up the platform's
        // changes.
        tasks.spawn(Arc::clone(&self.workers).serve_platform().map(Ok));
        tasks.spawn(Arc::clone(&self.workers).serve_tenants().map(|result| Ok(result?)));
        tasks.spawn(Arc::clone(&self.workers).watch_expiry().map(Ok));
        let workers = Arc::clone(&self.workers);
        tasks.spawn(async move { collect::unused_revisions(&workers.cluster).map(Ok).await });
        let (workers, secret_owners) = (Arc::clone(&self.workers), owners.clone());
        tasks.spawn(async move {
            let (cluster, owners) = (&workers.cluster, &secret_owners);
            tokio::join!(
                record_key::maintain(cluster, owners),
                admission_path::maintain(cluster, owners),
                session_key::maintain(cluster, owners),
                viewers::maintain(cluster)
            );
            Ok(())
        });
        if let Some(certificates) = self.certificates.clone() {
            let workers = Arc::clone(&self.workers);
            tasks.spawn(
                async move { certificates.maintain(&workers.cluster, &owners).map(Ok).await },
            );
        }
        tasks.join_next().await.context("there are no workers")??
    }

    async fn owners(&self) -> kube::Result<Vec<OwnerReference>> {
        let Some(name) = &self.owner else { return Ok(Vec::new()) };
        let role =
            with_timeout(Api::<ClusterRole>::all(self.workers.cluster.client.clone()).get(name))
                .await?;
        Ok(role.owner_ref(&()).into_iter().collect())
    }
}
