//! Adding lines to the record, and getting them to its sink.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use jiff::Timestamp;
use kuberein_signing::PrivateKey;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};

use crate::chain::Chain;

const CHECKPOINT_EVERY: Duration = Duration::from_secs(2);
/// A write that takes longer has stalled.
const PATIENCE: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_millis(200);
const MAX_UNWRITTEN_BYTES: usize = 32 << 20;

#[derive(Debug, thiserror::Error)]
#[error("the record can't be written, so no verdict is given")]
pub struct Stalled;

pub struct RecordOptions {
    pub sink: Box<dyn Write + Send>,
    pub with_params: bool,
    /// In a cluster, `None` stands for the operator's.
    pub key: Option<PrivateKey>,
}

pub struct Recorder {
    sink: Arc<Mutex<Box<dyn Write + Send>>>,
    with_params: bool,
    key: ArcSwapOption<PrivateKey>,
    chain: Mutex<Chain>,
    appended: Notify,
    progress: watch::Sender<Progress>,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    lines_written: u64,
    is_stalled: bool,
}

impl Recorder {
    pub fn new(
        RecordOptions { sink, with_params, key }: RecordOptions,
        mode: kuberein_engine::Mode,
    ) -> Self {
        let recorder = Self {
            sink: Arc::new(Mutex::new(sink)),
            with_params,
            key: ArcSwapOption::from_pointee(key),
            chain: Mutex::new(Chain::new(uuid::Uuid::new_v4().simple().to_string())),
            appended: Notify::new(),
            progress: watch::Sender::default(),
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
        if self.progress.borrow().is_stalled { Err(Stalled) } else { Ok(()) }
    }

    pub fn with_params(&self) -> bool {
        self.with_params
    }

    /// Returns once the lines are with the operating system. Each entry is a JSON object with sorted keys.
    pub async fn append(&self, entries: &[Vec<u8>]) -> Result<(), Stalled> {
        let lines = {
            let mut chain = self.chain.lock();
            if chain.unwritten.len() > MAX_UNWRITTEN_BYTES || chain.has_ended {
                return Err(Stalled);
            }
            entries.iter().fold(0, |_, entry| chain.append(entry))
        };
        self.written(lines).await.then_some(()).ok_or(Stalled)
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

    async fn written(&self, lines: u64) -> bool {
        self.appended.notify_one();
        let mut progress = self.progress.subscribe();
        let settled = progress.wait_for(|it| it.lines_written >= lines || it.is_stalled).await;
        settled.is_ok_and(|it| it.lines_written >= lines)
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
                self.progress.send_replace(Progress { lines_written: lines, is_stalled: false });
            }
        };
        tokio::join!(checkpoints, writes);
    }

    /// Goes on from where it stopped until all is written, so that the chain stays whole.
    async fn write(&self, mut bytes: Vec<u8>) {
        let stall = || self.progress.send_modify(|progress| progress.is_stalled = true);
        while !bytes.is_empty() {
            let sink = Arc::clone(&self.sink);
            let mut writing = tokio::task::spawn_blocking(move || {
                let result = drain(&mut **sink.lock(), &mut bytes);
                (bytes, result)
            });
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
        self.written(lines).await;
    }
}

/// Leaves in `bytes` what was not written.
fn drain(sink: &mut dyn Write, bytes: &mut Vec<u8>) -> io::Result<()> {
    while !bytes.is_empty() {
        match sink.write(bytes)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => drop(bytes.drain(..written)),
        }
    }
    Ok(())
}
