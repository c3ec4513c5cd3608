//! The counts for `limit` and `after`, kept by conditional writes to Counters.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use jiff::Timestamp;
use kube::Client;
use kuberein_cluster::{Stored, WatchCache, delete_if_unchanged, write};
use kuberein_crds::{Counter, CounterSpec, name_for};
use kuberein_decision::Error;
use kuberein_decision::usage::{CountReceipt, CountStore, CountUpdate};
use kuberein_engine::Scope;
use kuberein_engine::counts::Counts;
use kuberein_engine::text::{clip, listed};
use parking_lot::Mutex;

use super::batches::{Batches, may_retry};

#[derive(Clone)]
pub struct StoredCounts(Arc<Inner>);

struct Inner {
    client: Client,
    counters: Arc<WatchCache>,
    batches: Batches<Scope, CountUpdate, CountReceipt>,
    /// Each Counter that has been used lately, so that a version is decoded only once.
    decoded: Mutex<HashMap<Scope, Decoded>>,
}

type Decoded = (Arc<Stored>, Arc<Counts>);

#[async_trait]
impl CountStore for StoredCounts {
    fn cached(&self, scope: &Scope, update: &CountUpdate) -> Counts {
        self.read(scope)
            .ok()
            .flatten()
            .map(|(_, counts)| update.needed_of(&counts))
            .unwrap_or_default()
    }

    async fn update(&self, scope: &Scope, update: CountUpdate) -> Result<CountReceipt, Error> {
        let this = self.clone();
        let receipt = self
            .0
            .batches
            .submit(scope.clone(), update, move |scope, batch| this.clone().receipts(scope, batch));
        receipt.await.ok_or_else(|| {
            Error::unavailable(
                "the counts for a rule with `limit` or `after` could not be read or stored",
            )
        })
    }
}

impl StoredCounts {
    pub fn new(client: Client, counters: Arc<WatchCache>) -> Self {
        Self(Arc::new(Inner {
            client,
            counters,
            batches: Batches::new(),
            decoded: Mutex::default(),
        }))
    }

    pub fn forget_decoded(&self) {
        self.0.decoded.lock().clear();
    }

    /// Stores `counts` in place of those of `stored`, or deletes it if there are none. It fails if `stored` has changed.
    pub async fn replace(
        &self,
        scope: &Scope,
        stored: &Stored,
        counts: Counts,
    ) -> kube::Result<()> {
        if counts.last_actions().next().is_none() {
            return delete_if_unchanged::<Counter>(&self.0.client, stored).await;
        }
        self.write(scope, Some(stored), counts).await
    }

    async fn receipts(self, scope: Scope, batch: Vec<CountUpdate>) -> Vec<Option<CountReceipt>> {
        match self.store(&scope, &batch).await {
            Ok(receipts) => return receipts.into_iter().map(Some).collect(),
            Err(error) => {
                tracing::warn!(%error, namespace = scope.namespace(), "can't store a count")
            }
        }
        // A shadow rule's write must not fail a request that needs only to read.
        if batch.iter().all(CountUpdate::must_be_written) || self.refresh(&scope).await.is_err() {
            return Vec::new();
        }
        let Ok(current) = self.read(&scope) else { return Vec::new() };
        let counts = current.map(|(_, counts)| counts).unwrap_or_default();
        let read = |it: &CountUpdate| CountReceipt {
            is_stored: false,
            ..it.apply(&mut it.needed_of(&counts))
        };
        batch.iter().map(|it| (!it.must_be_written()).then(|| read(it))).collect()
    }

    async fn store(&self, scope: &Scope, batch: &[CountUpdate]) -> kube::Result<Vec<CountReceipt>> {
        let (began, mut is_fresh) = (Instant::now(), false);
        loop {
            let (stored, before) = self.read(scope)?.unzip();
            let before = before.unwrap_or_default();
            let mut counts = Counts::clone(&before);
            let receipts = batch.iter().map(|update| update.apply(&mut counts)).collect();
            // A write that succeeds shows that the cache was current. Without one, only a read can.
            if counts != *before {
                match self.write(scope, stored.as_deref(), counts).await {
                    Err(error) if may_retry(&error, began) => {}
                    written => return written.map(|()| receipts),
                }
            } else if is_fresh {
                return Ok(receipts);
            }
            self.refresh(scope).await?;
            is_fresh = true;
        }
    }

    /// One that can't be decoded is an error, since taking it for empty would lift its limits.
    fn read(&self, scope: &Scope) -> kube::Result<Option<Decoded>> {
        let Some(stored) = self.0.counters.get(namespace(scope), &name(scope)) else {
            return Ok(None);
        };
        let is_same = |(known, _): &&Decoded| {
            known.metadata.resource_version == stored.metadata.resource_version
        };
        if let Some(known) = self.0.decoded.lock().get(scope).filter(is_same) {
            return Ok(Some(known.clone()));
        }
        let text = stored.spec.as_ref().map_or("", |it| it.get());
        let spec: CounterSpec = serde_json::from_str(text).map_err(kube::Error::SerdeError)?;
        let decoded = (stored, Arc::new(spec.counts));
        self.0.decoded.lock().insert(scope.clone(), decoded.clone());
        Ok(Some(decoded))
    }

    async fn refresh(&self, scope: &Scope) -> kube::Result<()> {
        self.0
            .counters
            .refresh::<Counter>(&self.0.client, namespace(scope), &name(scope))
            .await
            .map(drop)
    }

    async fn write(
        &self,
        scope: &Scope,
        over: Option<&Stored>,
        counts: Counts,
    ) -> kube::Result<()> {
        let (service_account, updated) =
            (scope.service_account().map(str::to_owned), Timestamp::now());
        let summary = clip(&listed(counts.describe(updated)), 300).into_owned();
        let mut counter =
            Counter::new(&name(scope), CounterSpec { service_account, summary, updated, counts });
        if let Some(stored) = over {
            counter.metadata = stored.metadata.clone();
        }
        self.0.counters.put(write(&self.0.client, namespace(scope), &counter).await?);
        Ok(())
    }
}

fn namespace(scope: &Scope) -> &str {
    scope.namespace().unwrap_or_default()
}

/// It has no uid in it, so that an account which is made again keeps its counts.
fn name(scope: &Scope) -> String {
    name_for(scope.service_account())
}
