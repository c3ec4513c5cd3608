//! What the requests of one process share.

use std::sync::Arc;

use arc_swap::ArcSwap;
use kube::Client;
use kuberein_decision::usage::{MemoryBudgets, MemoryCounts, MemoryHistories};
use kuberein_decision::{CallerContext, Pipeline, Services};
use kuberein_engine::Mode;
use kuberein_outbound::HttpDetectors;
use kuberein_record::{RecordOptions, Recorder};
use prometheus_client::registry::Registry;
use tokio::sync::watch;

use crate::cluster::{Cluster, ClusterOptions};
use crate::limits::Pools;
use crate::metrics::{InForce, Metrics, RuleCollector};

/// Well above what costly decisions, large bodies and linking take at once.
pub const SPARE_THREADS: usize = 128;

pub struct Options {
    pub mode: Mode,
    pub detectors: HttpDetectors,
    pub record: RecordOptions,
}

pub struct Service {
    pub(crate) pipeline: Pipeline,
    pub(crate) memory: Pools,
    pub(crate) metrics: Arc<Metrics>,
    backend: Backend,
    pub(crate) leaving: watch::Sender<bool>,
    recorder: Arc<Recorder>,
}

#[derive(Clone)]
enum Backend {
    /// One caller, believed.
    Files(Arc<ArcSwap<CallerContext>>),
    Cluster(Arc<Cluster>),
}

impl Service {
    pub fn of_files(
        context: CallerContext,
        options: Options,
        registry: &mut Registry,
    ) -> Arc<Self> {
        let recorder = Arc::new(Recorder::new(options.record, options.mode));
        context.policy.record_loads(&recorder);
        let files = Arc::new(ArcSwap::from_pointee(context));
        let services = Services {
            policies: files.clone(),
            detectors: Arc::new(options.detectors),
            approvals: None,
            budgets: Arc::new(MemoryBudgets::default()),
            counts: Arc::new(MemoryCounts::default()),
            histories: Arc::new(MemoryHistories::default()),
            recorder: Some(recorder.clone()),
            observers: Vec::new(),
        };
        Self::new(options.mode, services, recorder, Backend::Files(files), registry)
    }

    pub fn of_cluster(
        client: Client,
        cluster: ClusterOptions,
        Options { mode, detectors, record }: Options,
        registry: &mut Registry,
    ) -> Arc<Self> {
        let recorder = Arc::new(Recorder::new(record, mode));
        let cluster =
            Cluster::new(client, cluster, detectors.categories(), recorder.clone(), registry);
        let services = Services {
            policies: cluster.policies.clone(),
            detectors: Arc::new(detectors),
            approvals: Some(cluster.approvals.clone()),
            budgets: cluster.budgets.clone(),
            counts: cluster.counts.clone(),
            histories: cluster.histories.clone(),
            recorder: Some(recorder.clone()),
            observers: vec![cluster.events.clone()],
        };
        Self::new(mode, services, recorder, Backend::Cluster(Arc::new(cluster)), registry)
    }

    fn new(
        mode: Mode,
        mut services: Services,
        recorder: Arc<Recorder>,
        backend: Backend,
        registry: &mut Registry,
    ) -> Arc<Self> {
        let counted = backend.clone();
        registry.register_collector(Box::new(RuleCollector(Box::new(move || counted.in_force()))));
        let metrics = Arc::new(Metrics::new(registry));
        services.observers.push(metrics.clone());
        let (pipeline, leaving) = (Pipeline::new(mode, services), watch::Sender::new(false));
        Arc::new(Self {
            pipeline,
            memory: Pools::of_process(),
            metrics,
            backend,
            leaving,
            recorder,
        })
    }

    /// Takes up files that have changed.
    pub fn reload(&self, context: CallerContext) {
        if let Backend::Files(current) = &self.backend {
            context.replace(current, Some(&self.recorder));
        }
    }

    pub(crate) fn cluster(&self) -> Option<&Arc<Cluster>> {
        if let Backend::Cluster(cluster) = &self.backend { Some(cluster) } else { None }
    }

    /// Keeps the service current. Returns only if that work has panicked.
    pub(crate) async fn run(&self) -> Result<(), tokio::task::JoinError> {
        let recorder = Arc::clone(&self.recorder);
        let recording = tokio::spawn(async move { recorder.run().await });
        match self.cluster() {
            None => recording.await,
            Some(cluster) => tokio::select! {
                result = recording => result,
                result = cluster.run() => result,
            },
        }
    }

    /// It goes on answering, but is unready and keeps no connection open.
    pub(crate) fn leave(&self) {
        self.leaving.send_replace(true);
    }

    pub(crate) fn is_leaving(&self) -> bool {
        *self.leaving.borrow()
    }

    /// Writes out what is still held in memory.
    pub(crate) async fn finish(&self) {
        if let Some(cluster) = self.cluster() {
            cluster.finish().await;
        }
        self.recorder.finish().await;
    }

    /// Why no request can be answered, if none can.
    pub(crate) fn readiness(&self) -> Result<(), String> {
        self.recorder.readiness().map_err(|stalled| stalled.to_string())?;
        if self.is_leaving() {
            return Err("this replica is shutting down".to_owned());
        }
        self.cluster().map_or(Ok(()), |cluster| cluster.policies.readiness())
    }
}

impl Backend {
    fn in_force(&self) -> InForce {
        match self {
            Self::Files(context) => (context.load().policy.layers.clone(), Vec::new()),
            Self::Cluster(cluster) => {
                let snapshot = cluster.policies.snapshot.load();
                (snapshot.layers.clone(), snapshot.candidates.clone())
            }
        }
    }
}
