//! Adding lines to the record, and getting them to its sink.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use jiff::Timestamp;
use kuberein_signing::PrivateKey;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::chain::Chain;
use crate::entry::VerdictEntry;
use crate::sink::{Sink, SinkThread};

const CHECKPOINT_EVERY: Duration = Duration::from_secs(2);
/// A write that takes longer has stalled.
const PATIENCE: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_millis(200);
const MAX_UNWRITTEN_BYTES: usize = 32 << 20;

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
    chain: Mutex<Chain>,
    appended: Notify,
    lines_written: AtomicU64,
    is_stalled: AtomicBool,
    /// Either of those two has changed.
    progressed: Notify,
}

impl Recorder {
    pub fn new(
        RecordOptions { sink, with_params, key }: RecordOptions,
        mode: kuberein_engine::Mode,
    ) -> Self {
        let recorder = Self {
            sink: SinkThread::start(sink),
            with_params,
            key: ArcSwapOption::from_pointee(key),
            chain: Mutex::new(Chain::new(uuid::Uuid::new_v4().simple().to_string())),
            appended: Notify::new(),
            lines_written: AtomicU64::new(0),
            is_stalled: AtomicBool::new(false),
            progressed: Notify::new(),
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
        let mut chain = self.chain.lock();
        if chain.unwritten.len() > MAX_UNWRITTEN_BYTES || chain.has_ended {
            return Err(Stalled);
        }
        let (mut start, mut lines) = (0, 0);
        for end in memchr::memchr_iter(b'\n', &text) {
            lines = chain.append(text.get(start..end).unwrap_or_default());
            start = end + 1;
        }
        Ok(self.written(lines))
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
        self.chain.lock().append(entry.to_string().as_bytes());
        self.appended.notify_one();
    }

    async fn written(&self, lines: u64) -> Result<(), Stalled> {
        self.appended.notify_one();
        loop {
            let progressed = self.progressed.notified();
            if self.lines_written.load(Ordering::Acquire) >= lines {
                return Ok(());
            }
            self.readiness()?;
            progressed.await;
        }
    }

    /// Never returns.
    pub async fn run(&self) {
        let checkpoints = async {
            loop {
                tokio::time::sleep(CHECKPOINT_EVERY).await;
                if let Some(key) = self.key.load_full() {
                    self.chain.lock().checkpoint(Some(&key), false);
                    self.appended.notify_one();
                }
            }
        };
        let writes = async {
            loop {
                self.appended.notified().await;
                // Lets the other requests that are ready join this write.
                tokio::task::yield_now().await;
                let (bytes, lines) = self.chain.lock().take();
                self.write(bytes).await;
                self.lines_written.store(lines, Ordering::Release);
                self.is_stalled.store(false, Ordering::Release);
                self.progressed.notify_waiters();
            }
        };
        tokio::join!(checkpoints, writes);
    }

    /// Goes on from where it stopped until all is written, so that the chain stays whole.
    async fn write(&self, mut bytes: Vec<u8>) {
        let stall = || {
            self.is_stalled.store(true, Ordering::Release);
            self.progressed.notify_waiters();
        };
        if !bytes.is_empty() {
            self.sink.write_now(&mut bytes);
        }
        while !bytes.is_empty() {
            let mut writing = self.sink.write(bytes);
            let done = loop {
                match tokio::time::timeout(PATIENCE, &mut writing).await {
                    Ok(done) => break done,
                    Err(_) => stall(),
                }
            };
            let Ok((rest, result)) = done else { return std::future::pending().await };
            bytes = rest;
            if let Err(error) = result {
                if self.readiness().is_ok() {
                    tracing::error!(%error, "can't write the record");
                }
                stall();
                tokio::time::sleep(RETRY_AFTER).await;
            }
        }
    }

    /// Ends the chain. `run` must still be going.
    pub async fn finish(&self) {
        let lines = self.chain.lock().checkpoint(self.key.load().as_deref(), true);
        // If it has stalled, `verify` will report a chain with no end.
        let _ = self.written(lines).await;
    }
}
