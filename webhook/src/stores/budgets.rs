//! Charging Mandates, by conditional writes to their Usages.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use kuberein_cluster::{Stored, WatchCache, write};
use kuberein_crds::{Usage, UsageSpec};
use kuberein_decision::Error;
use kuberein_decision::usage::{BudgetStore, Charge, Receipt, Spent};

use super::batches::{Batches, may_retry};

/// A Usage that the cluster created this long after its own `created` came from a backup. It
/// exceeds any write time plus clock skew.
const RESTORED_AFTER: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone)]
pub struct StoredBudgets {
    client: Client,
    usages: Arc<WatchCache>,
    batches: Arc<Batches<Key, Charge, Receipt>>,
}

type Key = (String, String);

#[async_trait]
impl BudgetStore for StoredBudgets {
    fn spent(&self, namespace: &str, charge: &Charge) -> Spent {
        self.usage(namespace, &charge.mandate, &charge.mandate_uid).spec.spent
    }

    async fn charge(&self, namespace: &str, charge: Charge) -> Result<Receipt, Error> {
        let (key, this) =
            ((namespace.to_owned(), name(&charge.mandate, &charge.mandate_uid)), self.clone());
        let receipt =
            self.batches.submit(key, charge, move |key, batch| this.clone().receipts(key, batch));
        receipt.await.ok_or_else(|| {
            Error::unavailable("the charge to the Mandate's budget could not be stored")
        })
    }
}

impl StoredBudgets {
    pub fn new(client: Client, usages: Arc<WatchCache>) -> Self {
        Self { client, usages, batches: Arc::new(Batches::new()) }
    }

    /// Whether a Usage came from a backup. It then counts for the Mandate of its name, whose uid is new.
    pub fn is_restored(stored: &Stored, spec: &UsageSpec) -> bool {
        let made =
            stored.metadata.creation_timestamp.as_ref().zip(spec.created.or(spec.spent.first_seen));
        !stored.is_written_by_kuberein()
            || made.is_some_and(|(stored, made)| stored.0.duration_since(made) > RESTORED_AFTER)
    }

    /// Stores a Mandate's Usage with those from a backup added to it. Returns the uids that it has absorbed.
    pub async fn absorb(&self, mandate: &Stored) -> kube::Result<Vec<String>> {
        let (namespace, name) = (mandate.namespace(), name(mandate.name(), mandate.uid()));
        let usage = self.usage(namespace, mandate.name(), mandate.uid());
        if self.usages.get(namespace, &name).and_then(|it| it.spec_as()).as_ref()
            != Some(&usage.spec)
        {
            self.usages.put(write(&self.client, namespace, &usage).await?);
        }
        Ok(usage.spec.absorbed)
    }

    /// A Mandate's Usage as far as this replica knows, with those from a backup added to it.
    fn usage(&self, namespace: &str, mandate: &str, uid: &str) -> Usage {
        let fresh = UsageSpec {
            mandate: mandate.to_owned(),
            mandate_uid: uid.to_owned(),
            created: Some(Timestamp::now()),
            ..UsageSpec::default()
        };
        let (own_name, mut restored) = (name(mandate, uid), Vec::new());
        let mut usage = Usage::new(&own_name, fresh);
        for stored in self.usages.with_prefix(namespace, &name(mandate, "")) {
            let Some(spec) = stored.spec_as::<UsageSpec>() else { continue };
            if stored.name() == own_name {
                (usage.metadata, usage.spec) = (stored.metadata.clone(), spec);
            } else if spec.mandate == mandate && Self::is_restored(&stored, &spec) {
                restored.push(spec);
            }
        }
        // A Usage that has absorbed another comes first, so that the other is not counted twice.
        restored.sort_by_key(|it| std::cmp::Reverse(it.absorbed.len()));
        for UsageSpec { mandate_uid, spent, absorbed, .. } in restored {
            if !usage.spec.absorbed.contains(&mandate_uid) {
                usage.spec.spent.absorb(&spent);
                usage.spec.absorbed.extend(absorbed.into_iter().chain([mandate_uid]));
            }
        }
        usage
    }

    async fn receipts(self, key: Key, batch: Vec<Charge>) -> Vec<Option<Receipt>> {
        let stored = self.store(&key, &batch).await;
        let stored = stored
            .inspect_err(|error| tracing::warn!(%error, namespace = key.0, "can't store a charge"));
        stored.into_iter().flatten().map(Some).collect()
    }

    async fn store(&self, (namespace, name): &Key, batch: &[Charge]) -> kube::Result<Vec<Receipt>> {
        let Some(first) = batch.first() else { return Ok(Vec::new()) };
        let began = Instant::now();
        loop {
            let mut usage = self.usage(namespace, &first.mandate, &first.mandate_uid);
            let before = usage.spec.spent.clone();
            let receipts = batch.iter().map(|charge| charge.apply(&mut usage.spec.spent)).collect();
            if usage.spec.spent == before {
                return Ok(receipts);
            }
            match write(&self.client, namespace, &usage).await {
                Ok(written) => {
                    self.usages.put(written);
                    return Ok(receipts);
                }
                Err(error) if may_retry(&error, began) => {
                    self.usages.refresh::<Usage>(&self.client, namespace, name).await?;
                }
                Err(error) => return Err(error),
            }
        }
    }
}

/// A Usage's name. It includes the uid, so that replicas which disagree on whether a Mandate was
/// replaced can't reset each other's count.
fn name(mandate: &str, uid: &str) -> String {
    let stem: String = mandate.chars().take(200).collect();
    format!("{}-{}", stem.trim_end_matches(['.', '-']), uid.get(..8).unwrap_or_default())
}
