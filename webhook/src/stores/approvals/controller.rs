//! The background loop that applies decisions, escalates, expires and deletes Approvals.
//!
//! Every replica does this. The writes are conditional, so each step happens once.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kuberein_cluster::{Stored, delete};
use kuberein_crds::approval::Approval;
use kuberein_decision::approval::{ApprovalStatus, Approvals, Phase};
use kuberein_engine::later;

use super::store::ClusterApprovalStore;

const KEPT_FOR: Duration = Duration::from_secs(3600);
/// Limits for each namespace. Beyond them the oldest finished Approvals are deleted early, to leave
/// room for new requests.
const MAX_FINISHED: usize = 100;
const MAX_FINISHED_BYTES: usize = 8 << 20;
const INTERVAL: Duration = Duration::from_millis(500);

/// By uid: the resourceVersion and guard that it was last looked at under, and when to look again.
type Schedule = HashMap<String, (Option<String>, Option<String>, Option<Timestamp>)>;

impl ClusterApprovalStore {
    /// Never returns.
    pub async fn run(&self, approvals: &Approvals) {
        let changed = || self.changes.send_replace(());
        let notifying = async {
            if let Some(notifier) = &self.notifier {
                notifier.run().await;
            }
        };
        tokio::join!(
            self.cache.follow::<Approval>(&self.client, None, |_| changed()),
            self.guard.follow(changed),
            self.keep(approvals),
            notifying,
        );
    }

    async fn keep(&self, approvals: &Approvals) {
        for (_, cache) in self.caches() {
            cache.synced().await;
        }
        let (mut changes, mut schedule) = (self.changes.subscribe(), Schedule::new());
        loop {
            let all = self.cache.all();
            schedule = self.step(approvals, &all, schedule).await;
            for stored in finished(&all, Timestamp::now()) {
                match delete::<Approval>(&self.client, stored).await {
                    Ok(()) => self.cache.remove(stored),
                    Err(error) => tracing::warn!(%error, "can't delete an Approval"),
                }
            }
            // The pause keeps a stream of changes from causing a pass each.
            tokio::time::sleep(INTERVAL / 10).await;
            let _ = tokio::time::timeout(INTERVAL, changes.changed()).await;
        }
    }

    async fn step(
        &self,
        approvals: &Approvals,
        all: &[Arc<Stored>],
        mut before: Schedule,
    ) -> Schedule {
        let guard = if all.is_empty() { None } else { self.guard.fingerprint().await };
        let mut schedule = Schedule::new();
        for stored in all {
            let (now, version) = (Timestamp::now(), &stored.metadata.resource_version);
            let unchanged = before.remove(stored.uid()).filter(|(seen, under, next)| {
                (seen, under) == (version, &guard) && next.is_none_or(|next| now < next)
            });
            let next = match unchanged {
                Some((_, _, next)) => next,
                None => reconcile(approvals, stored, guard.as_deref(), now).await,
            };
            schedule.insert(stored.uid().to_owned(), (version.clone(), guard.clone(), next));
        }
        schedule
    }
}

/// Brings one Approval's status up to date, and returns when to check it again.
async fn reconcile(
    approvals: &Approvals,
    stored: &Stored,
    guard: Option<&str>,
    now: Timestamp,
) -> Option<Timestamp> {
    let approval = stored.as_approval()?;
    let due = approval.status_at(guard, now);
    if due == approval.status {
        return approval.next_change(now);
    }
    // The result is ignored: a success gives a new version to check, and a failure is retried.
    let _ = approvals.advance(&approval, due).await;
    Some(later(now, 4 * INTERVAL))
}

/// The Approvals to delete: finished ones that are old, or beyond their namespace's limits.
fn finished(all: &[Arc<Stored>], now: Timestamp) -> Vec<&Stored> {
    let mut by_namespace: BTreeMap<&str, Vec<(Timestamp, &Stored)>> = BTreeMap::new();
    for stored in all {
        let status = stored.status_as::<ApprovalStatus>().unwrap_or_default();
        if !matches!(status.phase, Phase::Pending | Phase::Approved) && status.until <= now {
            by_namespace.entry(stored.namespace()).or_default().push((status.until, stored));
        }
    }
    let mut to_delete = Vec::new();
    for mut finished in by_namespace.into_values() {
        finished.sort_by_key(|(ended, _)| std::cmp::Reverse(*ended));
        let mut bytes = 0;
        for (newer, (ended, stored)) in finished.into_iter().enumerate() {
            bytes += stored.spec.as_ref().map_or(0, |spec| spec.get().len());
            if newer >= MAX_FINISHED || bytes > MAX_FINISHED_BYTES || later(ended, KEPT_FOR) <= now
            {
                to_delete.push(stored);
            }
        }
    }
    to_delete
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_has_no_more_effect_is_collected_once_it_is_old_or_crowded_out() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let approval = |name: &str, phase: &str, until: i64| -> Arc<Stored> {
            let status = json!({"phase": phase, "since": at(0), "until": at(until)});
            serde_json::from_str(&json!({"metadata": {"name": name}, "status": status}).to_string())
                .unwrap()
        };
        let mut all = vec![
            approval("old", "Used", 1000),
            approval("recent", "Expired", 4000),
            approval("overdue", "Pending", 0),
            approval("holding", "Denied", 6000),
        ];
        let names = |all: &[Arc<Stored>]| {
            finished(all, at(5000)).iter().map(|it| it.name().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(names(&all), ["old"]);
        all.extend((0..MAX_FINISHED).map(|_| approval("new", "Used", 4500)));
        assert_eq!(names(&all), ["recent", "old"]);
    }
}
