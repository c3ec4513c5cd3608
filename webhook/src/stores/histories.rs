//! Each caller's verdicts over the last day: counted here, and added to a shared object every few seconds.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use jiff::Timestamp;
use kube::Client;
use kuberein_cluster::{Stored, WatchCache, status_code, write};
use kuberein_crds::HistorySpec;
use kuberein_decision::usage::{HistoryStore, Periods};
use kuberein_engine::{Caller, History};
use parking_lot::Mutex;

const WRITES_AT_ONCE: usize = 8;

/// A namespace and a ServiceAccount.
type Key = (String, String);

pub struct StoredHistories {
    client: Client,
    stored: Arc<WatchCache>,
    counts: Mutex<HashMap<Key, Counts>>,
    /// Serialises flushes, so that no count is added twice.
    flushing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Counts {
    unstored: Periods,
    /// The shared object's periods, and the resourceVersion that they were read from.
    decoded: (Option<String>, Periods),
}

impl HistoryStore for StoredHistories {
    fn read(&self, caller: &Caller, now: Timestamp) -> History {
        let stored = self.stored.get(&caller.namespace, &caller.service_account);
        let version = stored.as_ref().and_then(|stored| stored.metadata.resource_version.clone());
        let mut counts = self.counts.lock();
        let Counts { unstored, decoded } = counts.entry(key(caller)).or_default();
        if decoded.0 != version {
            *decoded = (version, periods(stored.as_deref()));
        }
        unstored.total(decoded.1.total(History::default(), now), now)
    }

    fn count(&self, caller: &Caller, was_blocked: bool, now: Timestamp) {
        self.counts.lock().entry(key(caller)).or_default().unstored.count(was_blocked, now);
    }
}

impl StoredHistories {
    pub fn new(client: Client, stored: Arc<WatchCache>) -> Self {
        Self { client, stored, counts: Mutex::default(), flushing: Default::default() }
    }

    /// Whether a stored history has nothing left in it that counts.
    pub fn is_expired(stored: &Stored, now: Timestamp) -> bool {
        periods(Some(stored)).total(History::default(), now).calls_24h == 0
    }

    /// Adds this replica's counts to the shared History objects. Counts that can't be stored are
    /// kept for the next flush.
    pub async fn flush(&self) {
        let _alone = self.flushing.lock().await;
        let due: Vec<(Key, Periods)> = {
            let mut counts = self.counts.lock();
            counts.retain(|_, counts| !counts.unstored.0.is_empty());
            counts.iter().map(|(key, counts)| (key.clone(), counts.unstored.clone())).collect()
        };
        let flush = |(key, unstored): (Key, Periods)| async move {
            let now = Timestamp::now();
            let stored = match self.store(&key, &unstored, now).await {
                Err(error) if status_code(&error) == Some(409) => {
                    self.store(&key, &unstored, now).await
                }
                stored => stored,
            };
            let done: &[_] = if stored.is_ok() { &unstored.0 } else { &[] };
            self.counts.lock().entry(key).or_default().unstored.add(done, -1, now);
            if let Err(error) = stored {
                tracing::warn!(%error, "can't store a history");
            }
        };
        futures::stream::iter(due).for_each_concurrent(WRITES_AT_ONCE, flush).await;
    }

    async fn store(
        &self,
        (namespace, account): &Key,
        more: &Periods,
        now: Timestamp,
    ) -> kube::Result<()> {
        let stored =
            self.stored.refresh::<kuberein_crds::History>(&self.client, namespace, account).await?;
        let mut periods = periods(stored.as_deref());
        periods.add(&more.0, 1, now);
        let mut history = kuberein_crds::History::new(account, HistorySpec { periods: periods.0 });
        if let Some(stored) = stored {
            history.metadata = stored.metadata.clone();
        }
        self.stored.put(write(&self.client, namespace, &history).await?);
        Ok(())
    }
}

fn key(caller: &Caller) -> Key {
    (caller.namespace.clone(), caller.service_account.clone())
}

fn periods(stored: Option<&Stored>) -> Periods {
    Periods(stored.and_then(Stored::spec_as::<HistorySpec>).unwrap_or_default().periods)
}
