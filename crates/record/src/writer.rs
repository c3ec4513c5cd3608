//! Adding lines to the record, and getting them to its sink.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use jiff::Timestamp;
use kuberein_signing::PrivateKey;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};

use crate::chain::Chain;
use crate::entry::VerdictEntry;
use crate::sink::{Sink, SinkThread};

const CHECKPOINT_EVERY: Duration = Duration::from_secs(2);
/// A write that takes longer has stalled.
const PATIENCE: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_millis(200);
const MAX_UNWRITTEN_BYTES: usize = 32 << 20;
const MAX_GATHERING_ROUNDS: usize = 4;
const KEPT_BUFFER_BYTES: usize = 128 << 10;

#[derive(Debug, thiserror::Error)]
#[error("the record can't be written, so no verdict is given")]
pub struct Stalled;

pub struct RecordOptions {
    pub sink: Box<dyn Sink>,
    pub with_params: bool,
    /// In a cluster, `None` stands for the operator's.
    pub key: Option<PrivateKey>,
}

pub struct Recorder {
    sink: SinkThread,
    with_params: bool,
    key: ArcSwapOption<PrivateKey>,
    queue: Mutex<Queue>,
    appended: Notify,
    is_stalled: AtomicBool,
}

/// The lines for the next write, and the requests that wait for it.
struct Queue {
    chain: Chain,
    waiting: Vec<Waiter>,
}

/// Dropping it tells its request that the record has stalled.
type Waiter = oneshot::Sender<()>;

impl Recorder {
    pub fn new(
        RecordOptions { sink, with_params, key }: RecordOptions,
        mode: kuberein_engine::Mode,
    ) -> Self {
        let chain = Chain::new(uuid::Uuid::new_v4().simple().to_string());
        let recorder = Self {
            sink: SinkThread::start(sink),
            with_params,
            key: ArcSwapOption::from_pointee(key),
            queue: Mutex::new(Queue { chain, waiting: Vec::new() }),
            appended: Notify::new(),
            is_stalled: AtomicBool::new(false),
        };
        let (host, version) =
            (std::env::var("HOSTNAME").unwrap_or_default(), env!("CARGO_PKG_VERSION"));
        recorder.note(
            "start",
            json!({"host": host, "mode": mode, "record_params": with_params, "version": version}),
        );
        recorder
    }

    pub fn has_key(&self) -> bool {
        self.key.load().is_some()
    }

    pub fn sign_with(&self, key: PrivateKey) {
        self.key.store(Some(Arc::new(key)));
    }

    /// Asked before anything is used up for a verdict that could not be recorded.
    pub fn readiness(&self) -> Result<(), Stalled> {
        if self.is_stalled.load(Ordering::Acquire) { Err(Stalled) } else { Ok(()) }
    }

    pub fn with_params(&self) -> bool {
        self.with_params
    }

    /// Adds the entries at once. The future is done when their lines are with the operating system.
    pub fn append<'a>(
        &self,
        entries: impl Iterator<Item = VerdictEntry<'a>>,
    ) -> Result<impl Future<Output = Result<(), Stalled>> + Send, Stalled> {
        // Outside the lock, and one to a line: JSON text has no raw newline in it.
        let mut text = Vec::with_capacity(2048);
        for entry in entries {
            kuberein_engine::json::write(&mut text, &entry).map_err(|_| Stalled)?;
            text.push(b'\n');
        }
        let mut queue = self.queue.lock();
        if queue.chain.unwritten.len() > MAX_UNWRITTEN_BYTES || queue.chain.has_ended {
            return Err(Stalled);
        }
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &text) {
            queue.chain.append(text.get(start..end).unwrap_or_default());
            start = end + 1;
        }
        Ok(self.written(&mut queue))
    }

    /// A line that nobody waits for. It goes out before any later verdict.
    pub fn note(&self, kind: &str, mut entry: Value) {
        if let Value::Object(fields) = &mut entry {
            fields.retain(|_, value| !value.is_null());
            fields.extend([
                ("time".to_owned(), json!(Timestamp::now())),
                ("type".to_owned(), kind.into()),
            ]);
        }
        self.queue.lock().chain.append(entry.to_string().as_bytes());
        self.appended.notify_one();
    }

    /// Waits for all that is in the queue now.
    fn written(&self, queue: &mut Queue) -> impl Future<Output = Result<(), Stalled>> + use<> {
        // Whoever was first has woken the writer already.
        if queue.waiting.is_empty() {
            self.appended.notify_one();
        }
        let (waiter, written) = oneshot::channel();
        if self.readiness().is_ok() {
            queue.waiting.push(waiter);
        }
        async { written.await.map_err(|_| Stalled) }
    }

    /// Never returns.
    pub async fn run(&self) {
        let checkpoints = async {
            loop {
                tokio::time::sleep(CHECKPOINT_EVERY).await;
                if let Some(key) = self.key.load_full() {
                    self.queue.lock().chain.checkpoint(Some(&key), false);
                    self.appended.notify_one();
                }
            }
        };
        let writes = async {
            // These change places with the queue's, so that no write allocates.
            let (mut bytes, mut waiting) = (Vec::new(), Vec::new());
            loop {
                self.appended.notified().await;
                self.gather().await;
                self.queue.lock().swap(&mut bytes, &mut waiting);
                bytes = self.write(bytes, &mut waiting).await;
                bytes.shrink_to(KEPT_BUFFER_BYTES);
                self.is_stalled.store(false, Ordering::Release);
                for waiter in waiting.drain(..) {
                    let _ = waiter.send(());
                }
            }
        };
        tokio::join!(checkpoints, writes);
    }

    /// Lets other requests join the next write while they keep coming, since a write costs as much as a decision.
    async fn gather(&self) {
        let mut joined = 1;
        for _ in 0..MAX_GATHERING_ROUNDS {
            tokio::task::yield_now().await;
            let waiting = self.queue.lock().waiting.len();
            if waiting <= std::mem::replace(&mut joined, waiting) {
                break;
            }
        }
    }

    /// Goes on from where it stopped until all is written, so that the chain stays whole. Returns the emptied buffer.
    async fn write(&self, mut bytes: Vec<u8>, waiting: &mut Vec<Waiter>) -> Vec<u8> {
        if !bytes.is_empty() {
            self.sink.write_now(&mut bytes);
        }
        while !bytes.is_empty() {
            let mut writing = self.sink.write(bytes);
            let done = loop {
                match tokio::time::timeout(PATIENCE, &mut writing).await {
                    Ok(done) => break done,
                    Err(_) => self.stall(waiting),
                }
            };
            let Ok((rest, result)) = done else {
                self.stall(waiting);
                return std::future::pending().await;
            };
            bytes = rest;
            if let Err(error) = result {
                if self.readiness().is_ok() {
                    tracing::error!(%error, "can't write the record");
                }
                self.stall(waiting);
                tokio::time::sleep(RETRY_AFTER).await;
            }
        }
        bytes
    }

    /// Refuses the requests that wait for this write, and those that wait for the next.
    fn stall(&self, waiting: &mut Vec<Waiter>) {
        // Set first, so that nobody joins the queue after it is cleared.
        self.is_stalled.store(true, Ordering::Release);
        waiting.clear();
        self.queue.lock().waiting.clear();
    }

    /// Ends the chain. `run` must still be going.
    pub async fn finish(&self) {
        let written = {
            let mut queue = self.queue.lock();
            queue.chain.checkpoint(self.key.load().as_deref(), true);
            self.written(&mut queue)
        };
        // If it has stalled, `verify` will report a chain with no end.
        let _ = written.await;
    }
}

impl Queue {
    fn swap(&mut self, bytes: &mut Vec<u8>, waiting: &mut Vec<Waiter>) {
        std::mem::swap(&mut self.chain.unwritten, bytes);
        std::mem::swap(&mut self.waiting, waiting);
    }
}
