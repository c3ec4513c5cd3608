//! Verdicts as Kubernetes Events: counted in memory, and written at a bounded rate off the request path.

mod ledger;
mod observation;

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use kube::Client;
use kuberein_cluster::event::{EventRecorder, is_namespace_closed};
use kuberein_decision::policy::ObjectRef;
use kuberein_decision::{Account, Decided, Observer};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;
use tokio::sync::{Notify, mpsc};

use ledger::{Ledger, Write};
pub use observation::Reason;
use observation::{Entry, Observation};

const WRITE_INTERVAL: Duration = Duration::from_millis(52);
const MAX_QUEUED: usize = 1 << 15;
const MAX_FLUSH: Duration = Duration::from_secs(5);

pub struct Events {
    sender: mpsc::Sender<Observation>,
    receiver: Mutex<mpsc::Receiver<Observation>>,
    /// Wakes the writer when it has nothing to do.
    observed: Notify,
    ledger: Mutex<Ledger>,
    /// Held for one write and the pause after it.
    turn: tokio::sync::Mutex<()>,
    reporter: EventRecorder,
    written: Counter,
    dropped: Counter,
}

impl Observer for Events {
    fn observe(&self, caller: Option<&Arc<Account>>, decided: &Decided<'_>, _: Duration) {
        let Some(caller) = caller else { return };
        if self.sender.try_send(Observation::new(caller, decided)).is_err() {
            self.dropped.inc();
        }
        self.observed.notify_one();
    }
}

impl Events {
    pub fn new(client: Client, registry: &mut Registry) -> Self {
        let (sender, receiver) = mpsc::channel(MAX_QUEUED);
        let (written, dropped) = (Counter::default(), Counter::default());
        registry.register("event_writes", "Events created or recounted", written.clone());
        registry.register(
            "events_dropped",
            "Verdicts and hits that no Event counts",
            dropped.clone(),
        );
        Self {
            sender,
            receiver: Mutex::new(receiver),
            observed: Notify::new(),
            ledger: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
            reporter: EventRecorder::new(client, kuberein_cluster::event::WEBHOOK, "Decide"),
            written,
            dropped,
        }
    }

    /// An Event that is not a verdict's, under the same limit on writes.
    pub fn tell(&self, regarding: &Arc<ObjectRef>, reason: Reason, note: String) {
        let entry = Entry { regarding, reason, notes: [note.clone(), note.clone(), note] };
        let is_counted = self.ledger.lock().count(&entry, Instant::now(), Timestamp::now());
        self.dropped.inc_by((!is_counted).into());
    }

    /// Never returns.
    pub async fn run(&self) {
        let counting = async {
            loop {
                self.observed.notified().await;
                self.count();
                // In batches: a wake-up for each verdict would cost more than the verdict.
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let writing = async {
            loop {
                if !self.write_next(Some(Instant::now())).await {
                    tokio::time::sleep(2 * WRITE_INTERVAL).await;
                }
            }
        };
        tokio::join!(counting, writing);
    }

    /// Writes what is waiting, due or not, for a few seconds at most.
    pub async fn flush(&self) {
        self.count();
        let all = async { while self.write_next(None).await {} };
        if tokio::time::timeout(MAX_FLUSH, all).await.is_err() {
            tracing::warn!("stopping with Events unwritten");
        }
    }

    fn count(&self) {
        let (mut receiver, mut ledger) = (self.receiver.lock(), self.ledger.lock());
        let (now, time) = (Instant::now(), Timestamp::now());
        for observation in std::iter::from_fn(|| receiver.try_recv().ok()).take(MAX_QUEUED) {
            self.dropped.inc_by(observation.untold);
            for entry in observation.entries() {
                self.dropped.inc_by((!ledger.count(&entry, now, time)).into());
            }
        }
        ledger.forget_idle(now);
    }

    /// Whether there was anything to write.
    async fn write_next(&self, due_by: Option<Instant>) -> bool {
        let _turn = self.turn.lock().await;
        let Some(write) = self.ledger.lock().next_write(due_by) else { return false };
        let result = self.write(&write).await;
        self.written.inc_by(result.is_ok().into());
        let namespace = write.notice.regarding.namespace.clone();
        let lost = match result {
            Err(error) if namespace.is_some() && is_namespace_closed(&error) => {
                self.ledger.lock().forget_namespace(namespace.as_deref())
            }
            result => {
                let name =
                    result.inspect_err(|error| tracing::warn!(%error, "can't write an Event"));
                self.ledger.lock().settle(write, name.ok(), Instant::now())
            }
        };
        self.dropped.inc_by(lost);
        tokio::time::sleep(WRITE_INTERVAL).await;
        true
    }

    /// Returns the Event's name.
    async fn write(
        &self,
        Write { notice, name, count, first, last, .. }: &Write,
    ) -> kube::Result<String> {
        if let Some(name) = name {
            match self.reporter.recount(notice, name, *count, *last).await {
                // Events expire.
                Err(kube::Error::Api(status)) if status.code == 404 => {
                    tokio::time::sleep(WRITE_INTERVAL).await
                }
                result => return result.map(|()| name.clone()),
            }
        }
        self.reporter.create(notice, *first, *count, *last).await
    }
}
