//! The two loops that reconcile: one for the platform, one for all the namespaces.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kuberein_cluster::Stored;
use kuberein_crds::Status;
use kuberein_engine::Scope;
use tokio::sync::watch;
use tokio::task::{JoinError, JoinSet};

use crate::cluster::Cluster;
use crate::plan::ParentLayers;
use crate::queue::{Priority, Queue};
use crate::reconcile::Reconciler;
use crate::{restore, status};

const TENANTS_AT_ONCE: usize = 4;
/// Threads for blocking work: one for each tenant pass, one for the platform's, and one for DNS and
/// files.
pub const SPARE_THREADS: usize = TENANTS_AT_ONCE + 2;
/// Lets replicas load a platform change before every tenant's status is sent to the API server.
const HEAD_START: Duration = Duration::from_millis(500);
const CLOCK_CHECK: Duration = Duration::from_secs(5);

pub struct Workers {
    pub cluster: Cluster,
    /// The platform's queue, whose only key is the empty string.
    pub platform: Arc<Queue>,
    pub tenants: Arc<Queue>,
    /// The platform layer, once its bundle is written.
    platform_layer: watch::Sender<Option<ParentLayers>>,
}

impl Workers {
    pub fn new(cluster: Cluster) -> Self {
        Self {
            cluster,
            platform: Arc::default(),
            tenants: Arc::default(),
            platform_layer: watch::Sender::new(None),
        }
    }

    pub async fn serve_platform(self: Arc<Self>) {
        let mut reconciler = Reconciler::new(None);
        self.platform.push("", Priority::Enforcement);
        loop {
            let key = self.platform.pop().await;
            let result = reconciler
                .run(&self.cluster, &ParentLayers::top(), |platform| self.publish(platform))
                .await;
            self.finish_pass(result, &mut reconciler, &self.platform, key);
        }
    }

    /// Runs at most one pass at a time for each namespace, so that a slow one takes only one of the
    /// slots.
    pub async fn serve_tenants(self: Arc<Self>) -> Result<(), JoinError> {
        let mut parked: HashMap<String, Reconciler> = HashMap::new();
        // The namespaces with a pass under way, and whether each has changed again since it began.
        let mut busy: HashMap<String, bool> = HashMap::new();
        let mut passes = JoinSet::new();
        loop {
            tokio::select! {
                namespace = self.tenants.pop(), if passes.len() < TENANTS_AT_ONCE => {
                    if let Some(has_changed) = busy.get_mut(&namespace) {
                        *has_changed = true;
                        continue;
                    }
                    busy.insert(namespace.clone(), false);
                    let reconciler = parked.remove(&namespace).unwrap_or_else(|| Reconciler::new(Some(namespace.clone())));
                    passes.spawn(Arc::clone(&self).pass(namespace, reconciler));
                }
                Some(done) = passes.join_next() => {
                    let (namespace, reconciler) = done?;
                    if busy.remove(&namespace) == Some(true) {
                        self.tenants.push(&namespace, Priority::Enforcement);
                    }
                    if !reconciler.is_idle() {
                        parked.insert(namespace, reconciler);
                    }
                }
            }
        }
    }

    async fn pass(
        self: Arc<Self>,
        namespace: String,
        mut reconciler: Reconciler,
    ) -> (String, Reconciler) {
        let parents = self
            .platform_layer
            .subscribe()
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|parents| parents.clone());
        if let Some(parents) = parents {
            let result = reconciler.run(&self.cluster, &parents, |_| {}).await;
            self.finish_pass(result, &mut reconciler, &self.tenants, namespace.clone());
        }
        (namespace, reconciler)
    }

    /// Never returns. Mandates, rules and restored copies expire, which no watch tells of.
    pub async fn watch_expiry(self: Arc<Self>) {
        loop {
            tokio::time::sleep(CLOCK_CHECK).await;
            for scope in restore::expired(&self.cluster) {
                self.wake(&scope);
            }
            let is_due = |it: &Arc<Stored>| {
                it.status().and_then(|it| it.next_expiry).is_some_and(|it| it.0 < Timestamp::now())
            };
            if self.cluster.cluster_policies.all().iter().any(is_due) {
                self.platform.push("", Priority::Status);
            }
            for policy in self.cluster.policies.all().into_iter().filter(is_due) {
                self.tenants.push(policy.namespace(), Priority::Status);
            }
            for mandate in self.cluster.mandates.all() {
                let reason = |status: Status| Some(status.condition("Ready")?.reason.clone());
                let due = status::of_mandate(&mandate, Timestamp::now());
                if mandate.status().and_then(reason) != reason(due) {
                    self.tenants.push(mandate.namespace(), Priority::Status);
                }
            }
        }
    }

    fn publish(self: &Arc<Self>, platform: &ParentLayers) {
        let before = self.platform_layer.send_replace(Some(platform.clone()));
        if before.is_some_and(|before| !before.same_as(platform)) {
            let workers = Arc::clone(self);
            tokio::spawn(async move {
                tokio::time::sleep(HEAD_START).await;
                workers.wake_all_tenants();
            });
        }
    }

    pub fn wake(&self, scope: &Scope) {
        match scope.namespace() {
            Some(namespace) => self.tenants.push(namespace, Priority::Enforcement),
            None => self.platform.push("", Priority::Enforcement),
        }
    }

    pub fn wake_all_tenants(&self) {
        for policy in self.cluster.policies.all() {
            self.tenants.push(policy.namespace(), Priority::Status);
        }
    }

    fn finish_pass(
        &self,
        result: kube::Result<()>,
        reconciler: &mut Reconciler,
        queue: &Arc<Queue>,
        key: String,
    ) {
        self.cluster.metrics.reconciles.inc();
        let Err(error) = result else {
            reconciler.failures = 0;
            return;
        };
        self.cluster.metrics.failures.inc();
        reconciler.failures += 1;
        let wait = Duration::from_millis(100 << reconciler.failures.min(6));
        tracing::warn!(%error, namespace = key, "can't reconcile; trying again in {wait:?}");
        let queue = Arc::clone(queue);
        tokio::spawn(async move {
            tokio::time::sleep(wait).await;
            queue.push(&key, Priority::Enforcement);
        });
    }
}
