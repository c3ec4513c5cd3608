//! One write at a time for each object, with whatever arrives during one gathered for the next.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kuberein_cluster::status_code;
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// How long a batch is retried while its write conflicts with other replicas'.
const CONFLICT_TIMEOUT: Duration = Duration::from_secs(5);

/// The changes that wait for the next write, by object. There is an entry while a writer task runs.
pub struct Batches<K, C, R>(Arc<Mutex<HashMap<K, Batch<C, R>>>>);

type Batch<C, R> = Vec<(C, oneshot::Sender<R>)>;

impl<K: Clone + Eq + Hash + Send + 'static, C: Send + 'static, R: Send + 'static> Batches<K, C, R> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// `store` is given each batch, and returns a receipt for each change that it has stored.
    pub async fn submit<F: Future<Output = Vec<Option<R>>> + Send>(
        &self,
        key: K,
        change: C,
        store: impl Fn(K, Vec<C>) -> F + Send + 'static,
    ) -> Option<R> {
        let (sender, receipt) = oneshot::channel();
        match self.0.lock().entry(key) {
            Entry::Occupied(mut batch) => batch.get_mut().push((change, sender)),
            Entry::Vacant(idle) => {
                let (this, key) = (Self(Arc::clone(&self.0)), idle.key().clone());
                idle.insert(vec![(change, sender)]);
                tokio::spawn(async move {
                    while let Some(batch) = this.next(&key) {
                        let (changes, senders): (_, Vec<_>) = batch.into_iter().unzip();
                        let receipts = store(key.clone(), changes).await;
                        for (sender, receipt) in senders.into_iter().zip(receipts) {
                            let _ = receipt.map(|it| sender.send(it));
                        }
                    }
                });
            }
        }
        receipt.await.ok()
    }

    fn next(&self, key: &K) -> Option<Batch<C, R>> {
        let mut waiting = self.0.lock();
        let batch = std::mem::take(waiting.get_mut(key)?);
        if batch.is_empty() {
            waiting.remove(key);
            return None;
        }
        Some(batch)
    }
}

/// Only conflicts are retried. After any other failure the write may have been stored, and a retry would count twice.
pub fn may_retry(error: &kube::Error, began: Instant) -> bool {
    matches!(status_code(error), Some(404 | 409)) && began.elapsed() < CONFLICT_TIMEOUT
}
