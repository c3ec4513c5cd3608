//! What the webhook needs a cluster for: callers, their rules, the stores, and Events.

use std::sync::Arc;

use kube::Client;
use kuberein_cluster::{Staleness, status_code, with_timeout};
use kuberein_decision::approval::Approvals;
use kuberein_engine::detect::ExternalDetectors;
use kuberein_record::Recorder;
use prometheus_client::registry::Registry;
use serde_json::Value;
use tokio::task::{JoinError, JoinSet};

use crate::auth::Authenticator;
use crate::events::Events;
use crate::policies::{Linter, Policies, Watchdog, Watched};
use crate::secrets::Secrets;
use crate::stops::Stops;
use crate::stores::approvals::{ClusterApprovalStore, Notifier};
use crate::stores::{StoredBudgets, StoredCounts, StoredHistories};
use crate::usage_maintenance::UsageMaintenance;

pub struct ClusterOptions {
    /// The operator's namespace.
    pub operator_namespace: String,
    /// How long callers and rules that were verified are still served while the API server can't be asked.
    pub outage_grace: std::time::Duration,
    /// Whether admission refuses a policy with errors, or only warns.
    pub denies_invalid: bool,
    /// The group that decides for a rule that names no approvers.
    pub fallback_approvers: Option<String>,
    pub notifier: Option<Notifier>,
}

pub struct Cluster {
    pub authenticator: Authenticator,
    pub policies: Arc<Policies>,
    pub linter: Linter,
    pub secrets: Secrets,
    pub events: Arc<Events>,
    pub approvals: Arc<Approvals>,
    pub approval_store: Arc<ClusterApprovalStore>,
    pub budgets: Arc<StoredBudgets>,
    pub counts: Arc<StoredCounts>,
    pub histories: Arc<StoredHistories>,
    client: Client,
    recorder: Arc<Recorder>,
}

impl Cluster {
    pub fn new(
        client: Client,
        options: ClusterOptions,
        detectors: ExternalDetectors,
        recorder: Arc<Recorder>,
        registry: &mut Registry,
    ) -> Self {
        let ClusterOptions {
            operator_namespace,
            outage_grace,
            denies_invalid,
            fallback_approvers,
            notifier,
        } = options;
        let events = Arc::new(Events::new(client.clone(), registry));
        let approval_store = Arc::new(ClusterApprovalStore::new(
            client.clone(),
            operator_namespace.clone(),
            notifier,
            events.clone(),
        ));
        let watched = Watched::new(client.clone(), operator_namespace.clone());
        let stops = Stops::new(operator_namespace.clone());
        let caches = watched
            .caches()
            .into_iter()
            .chain(approval_store.caches())
            .chain([("Stop", &stops.cache)]);
        let watches: Vec<_> = caches.map(|(kind, it)| (kind, it.staleness().clone())).collect();
        Staleness::export(watches.iter().map(|(kind, it)| (*kind, it)), registry);
        let budgets = Arc::new(StoredBudgets::new(client.clone(), watched.usages.clone()));
        let counts = Arc::new(StoredCounts::new(client.clone(), watched.counters.clone()));
        let histories = Arc::new(StoredHistories::new(client.clone(), watched.histories.clone()));
        let policies = Policies::new(watched, stops, Watchdog::new(watches, outage_grace));
        Self {
            authenticator: Authenticator::new(client.clone(), outage_grace),
            linter: Linter::new(policies.clone(), detectors, denies_invalid),
            secrets: Secrets::new(client.clone(), &operator_namespace),
            approvals: Arc::new(Approvals::new(
                approval_store.clone(),
                fallback_approvers,
                recorder.clone(),
            )),
            policies,
            events,
            approval_store,
            budgets,
            counts,
            histories,
            client,
            recorder,
        }
    }

    /// The object at a path of the API server. `None` if there is none.
    pub async fn fetch(&self, path: &str) -> kube::Result<Option<Value>> {
        let request = axum::http::Request::get(path).body(Vec::new());
        match with_timeout(self.client.request(request.map_err(kube::Error::HttpError)?)).await {
            Err(error) if status_code(&error) == Some(404) => Ok(None),
            fetched => fetched.map(Some),
        }
    }

    pub async fn run(self: &Arc<Self>) -> Result<(), JoinError> {
        let mut tasks = JoinSet::new();
        let [watching, linking, writing, approving, counting, stopping] =
            [(); 6].map(|()| Arc::clone(self));
        tasks.spawn(async move {
            let Self { policies, recorder, secrets, .. } = watching.as_ref();
            tokio::join!(
                policies.watched.follow(),
                policies.watchdog.run(),
                secrets.follow(recorder)
            );
        });
        tasks.spawn(async move {
            for (_, cache) in linking.approval_store.caches() {
                cache.synced().await;
            }
            linking.policies.stops.cache.synced().await;
            linking.policies.keep_current(&linking.recorder).await;
        });
        tasks.spawn(async move {
            let Self { client, policies, recorder, events, .. } = stopping.as_ref();
            policies.stops.follow(client, recorder, events).await;
        });
        tasks.spawn(async move { writing.events.run().await });
        tasks.spawn(async move { approving.approval_store.run(&approving.approvals).await });
        tasks.spawn(async move {
            let Self { client, policies, budgets, counts, histories, .. } = counting.as_ref();
            UsageMaintenance { client, policies, budgets, counts, histories }.run().await;
        });
        tasks.join_next().await.unwrap_or(Ok(()))
    }

    /// Writes out what is still held in memory.
    pub async fn finish(&self) {
        tokio::join!(self.events.flush(), self.histories.flush());
    }
}
