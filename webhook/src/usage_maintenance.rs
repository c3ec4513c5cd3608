//! Storing histories, taking in restored budgets, and deleting the counts that nothing needs any more.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::{Client, Resource};
use kuberein_cluster::{Stored, delete};
use kuberein_crds::{CounterSpec, History, Usage, UsageSpec};
use kuberein_engine::counts::{By, CountKey};
use kuberein_engine::{Scope, later};

use crate::policies::Policies;
use crate::stores::{StoredBudgets, StoredCounts, StoredHistories};

/// With the time that a write takes, this keeps every replica within 30 s of the others.
const INTERVAL: Duration = Duration::from_secs(10);
/// How long a replica can be behind without knowing it, less one `INTERVAL`.
const LAG: Duration = Duration::from_secs(20);

pub struct UsageMaintenance<'a> {
    pub client: &'a Client,
    pub policies: &'a Policies,
    pub budgets: &'a StoredBudgets,
    pub counts: &'a StoredCounts,
    pub histories: &'a StoredHistories,
}

impl UsageMaintenance<'_> {
    /// Never returns.
    pub async fn run(&self) {
        let watched = &self.policies.watched;
        let (mut unneeded_histories, mut unneeded_usages) = (HashSet::new(), HashSet::new());
        let mut unneeded_counts = BTreeSet::new();
        loop {
            tokio::time::sleep(INTERVAL).await;
            self.histories.flush().await;
            // Nothing is deleted while this replica's view may be stale, because a deleted count
            // can't be recovered.
            if self.policies.readiness().is_err() || self.policies.watchdog.check() != Ok(None) {
                continue;
            }
            let mut histories = watched.histories.all();
            histories.retain(|it| !self.needs_history(it));
            self.collect::<History>(histories, &mut unneeded_histories).await;
            let mut usages = Vec::new();
            for usage in watched.usages.all() {
                if !self.needs_usage(&usage).await {
                    usages.push(usage);
                }
            }
            self.collect::<Usage>(usages, &mut unneeded_usages).await;
            self.collect_counts(&mut unneeded_counts).await;
        }
    }

    /// Removes the counts that were also unneeded on the previous pass, which are in `before`.
    async fn collect_counts(&self, before: &mut BTreeSet<(Scope, CountKey)>) {
        self.counts.forget_decoded();
        let (snapshot, mut unneeded) = (self.policies.snapshot.load_full(), BTreeSet::new());
        for counter in self.policies.watched.counters.all() {
            let Some(CounterSpec { service_account, counts, .. }) = counter.spec_as() else {
                continue;
            };
            let scope = Scope::new(Some(counter.namespace()), service_account.as_deref());
            let Ok(policy) = snapshot.governing(scope.namespace(), scope.service_account()) else {
                continue;
            };
            let by = if service_account.is_some() { By::ServiceAccount } else { By::Namespace };
            let is_needed = |key: &CountKey, last: Option<Timestamp>| match policy
                .window_of(key, by)
            {
                Some(window) => last.is_some_and(|last| Timestamp::now() <= later(last, window)),
                // Another replica may have a rule that this one has yet to load.
                None if !policy.is_as_written() => true,
                None if last.is_some_and(|last| Timestamp::now() <= later(last, LAG)) => true,
                None => counter.may_be_part_of_restore() && is_restored(&counter, last),
            };
            let own = counts.last_actions().filter(|(key, last)| !is_needed(key, *last));
            let own: Vec<_> = own.map(|(key, _)| (scope.clone(), key.clone())).collect();
            let kept = counts.only(|key| !own.iter().any(|it| it.1 == *key && before.contains(it)));
            if (kept != counts || kept.last_actions().next().is_none())
                && let Err(error) = self.counts.replace(&scope, &counter, kept).await
            {
                tracing::debug!(%error, name = counter.name(), "can't remove a count; trying again later");
            }
            unneeded.extend(own);
        }
        *before = unneeded;
    }

    /// Deletes the objects that were also unneeded on the previous pass, whose uids are in
    /// `before`.
    async fn collect<K: Resource<DynamicType = ()>>(
        &self,
        unneeded: Vec<Arc<Stored>>,
        before: &mut HashSet<String>,
    ) {
        for object in unneeded.iter().filter(|it| before.contains(it.uid())) {
            if let Err(error) = delete::<K>(self.client, object).await {
                tracing::warn!(%error, name = object.name(), "can't delete a count");
            }
        }
        *before = unneeded.iter().map(|it| it.uid().to_owned()).collect();
    }

    fn needs_history(&self, history: &Stored) -> bool {
        let policy = self
            .policies
            .snapshot
            .load()
            .governing(Some(history.namespace()), Some(history.name()));
        let is_read = policy.ok().is_none_or(|policy| policy.reads_history);
        (is_read || !history.is_written_by_kuberein() && history.may_be_part_of_restore())
            && !StoredHistories::is_expired(history, Timestamp::now())
    }

    async fn needs_usage(&self, usage: &Stored) -> bool {
        let spec: UsageSpec = usage.spec_as().unwrap_or_default();
        match self.policies.watched.mandates.get(usage.namespace(), &spec.mandate) {
            Some(mandate) if mandate.uid() == spec.mandate_uid => true,
            _ if !StoredBudgets::is_restored(usage, &spec) => false,
            Some(mandate) => {
                let absorbed = self.budgets.absorb(&mandate).await;
                !absorbed.is_ok_and(|uids| uids.contains(&spec.mandate_uid))
            }
            None => usage.may_be_part_of_restore(),
        }
    }
}

/// A write to another of its counts makes a Counter Kuberein's, but leaves this one older than the object.
fn is_restored(counter: &Stored, last_action: Option<Timestamp>) -> bool {
    let created = counter.metadata.creation_timestamp.as_ref().map(|it| it.0);
    !counter.is_written_by_kuberein() || last_action.map(|it| later(it, LAG)) < created
}
