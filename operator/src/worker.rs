//! The two loops that reconcile: one for the platform, one for all the namespaces.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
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
/// One for each pass, the platform's too, and one for name lookups and files.
pub const SPARE_THREADS: usize = TENANTS_AT_ONCE + 2;
/// Lets replicas load a platform change before every tenant's status is sent to the API server.
const HEAD_START: Duration = Duration::from_millis(500);
const CLOCK_CHECK: Duration = Duration::from_secs(5);

pub struct Workers {
    pub cluster: Cluster,
    /// Its only key is the empty one.
    pub platform: Arc<Queue>,
    pub tenants: Arc<Queue>,
    /// The platform layer, once its bundle is written.
    above_tenants: watch::Sender<Option<ParentLayers>>,
}

impl Workers {
    pub fn new(cluster: Cluster) -> Self {
        Self {
            cluster,
            platform: Arc::default(),
            tenants: Arc::default(),
            above_tenants: watch::Sender::new(None),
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
            self.settle(result, &mut reconciler, &self.platform, key);
        }
    }

    /// A namespace has one pass under way at most, so a costly one takes one turn and leaves the others.
    pub async fn serve_tenants(self: Arc<Self>) -> Result<(), JoinError> {
        let mut resting: HashMap<String, Reconciler> = HashMap::new();
        // Whether each has changed again since its pass began.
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
                    let reconciler = resting.remove(&namespace).unwrap_or_else(|| Reconciler::new(Some(namespace.clone())));
                    passes.spawn(Arc::clone(&self).pass(namespace, reconciler));
                }
                Some(done) = passes.join_next() => {
                    let (namespace, reconciler) = done?;
                    if busy.remove(&namespace) == Some(true) {
                        self.tenants.push(&namespace, Priority::Enforcement);
                    }
                    resting.extend((!reconciler.is_idle()).then_some((namespace, reconciler)));
                }
            }
        }
    }

    async fn pass(
        self: Arc<Self>,
        namespace: String,
        mut reconciler: Reconciler,
    ) -> (String, Reconciler) {
        let above = self
            .above_tenants
            .subscribe()
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|above| above.clone());
        if let Some(above) = above {
            let result = reconciler.run(&self.cluster, &above, |_| {}).await;
            self.settle(result, &mut reconciler, &self.tenants, namespace.clone());
        }
        (namespace, reconciler)
    }

    /// Never returns. Mandates and restored copies expire, which no watch tells of.
    pub async fn follow_the_clock(self: Arc<Self>) {
        loop {
            tokio::time::sleep(CLOCK_CHECK).await;
            restore::expired(&self.cluster).iter().for_each(|scope| self.wake(scope));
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
        let before = self.above_tenants.send_replace(Some(platform.clone()));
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

    fn settle(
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
