//! Changing Approvals: each change is stored once, then recorded and announced.

use std::sync::Arc;
use std::time::Duration;

use kuberein_record::Recorder;
use serde_json::json;

use super::lifecycle::{ApprovalEvent, StoredApproval};
use super::model::{ApprovalStatus, Phase};
use super::store::ApprovalStore;
use crate::caller::Account;
use crate::error::Error;
use crate::locks::{KeyedLockGuard, KeyedLocks};

const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Approvals {
    pub(super) store: Arc<dyn ApprovalStore>,
    /// The group that decides for a rule that names no approvers.
    pub(super) fallback: Option<String>,
    recorder: Arc<Recorder>,
    /// A lock for each user name, so that a caller has only one call to the store under way.
    turns: KeyedLocks,
}

/// The approvals that one request will use up if it goes ahead.
#[derive(Default)]
pub struct Reservation {
    /// The approvals to use, each with the status that it will get.
    pub(super) uses: Vec<(StoredApproval, ApprovalStatus)>,
    /// The approvals already marked as used, each with its earlier status in case it is given back.
    spent: Vec<(StoredApproval, ApprovalStatus)>,
    /// The caller's lock. It is held until the approvals are used, so that the caller's other
    /// requests can't count on them too.
    pub(super) turn: Option<KeyedLockGuard>,
}

impl Reservation {
    pub fn is_empty(&self) -> bool {
        self.uses.is_empty()
    }

    /// Drops the reserved approvals but keeps the lock, for a request that is about to be decided
    /// again.
    pub fn clear(&mut self) {
        self.uses.clear();
    }

    pub(super) fn has(&self, approval: &StoredApproval) -> bool {
        self.uses.iter().any(|(reserved, _)| reserved.uid == approval.uid)
    }
}

impl Approvals {
    pub fn new(
        store: Arc<dyn ApprovalStore>,
        fallback: Option<String>,
        recorder: Arc<Recorder>,
    ) -> Self {
        Self { store, fallback, recorder, turns: KeyedLocks::default() }
    }

    pub async fn turn(&self, account: &Account) -> Result<KeyedLockGuard, Error> {
        let turn = tokio::time::timeout(LOCK_TIMEOUT, self.turns.take(&account.user_name));
        turn.await.map_err(|_| {
            Error::TooMany("this caller is asking about too many approvals at once".to_owned())
        })
    }

    /// Gives an Approval a new status. Of several replicas that try it, one succeeds; the rest get
    /// `None`.
    pub async fn advance(
        &self,
        approval: &StoredApproval,
        status: ApprovalStatus,
    ) -> Result<Option<StoredApproval>, Error> {
        let updated = self.store.update(approval, status).await?;
        Ok(updated
            .inspect(|approval| self.announce(ApprovalEvent::to(approval.status.phase), approval)))
    }

    pub(super) async fn open(
        &self,
        approval: StoredApproval,
    ) -> Result<Option<StoredApproval>, Error> {
        Ok(self
            .store
            .create(approval)
            .await?
            .inspect(|it| self.announce(ApprovalEvent::Requested, it)))
    }

    /// Uses up all that is reserved, or none of it. False if another replica has changed one first.
    pub(crate) async fn spend(&self, reservation: &mut Reservation) -> Result<bool, Error> {
        for (approval, status) in std::mem::take(&mut reservation.uses) {
            match self.store.update(&approval, status).await {
                Ok(Some(used)) => reservation.spent.push((used, approval.status)),
                failed => {
                    self.release(reservation).await;
                    return failed.map(|_| false);
                }
            }
        }
        Ok(true)
    }

    /// Announces what has been spent, once the verdict is in the record.
    pub(crate) fn confirm(&self, reservation: &mut Reservation) {
        for (used, before) in std::mem::take(reservation).spent {
            if before.phase != Phase::Used {
                self.announce(ApprovalEvent::Used, &used);
            }
        }
    }

    pub(crate) async fn release(&self, reservation: &mut Reservation) {
        let spent = std::mem::take(&mut reservation.spent);
        for (used, before) in spent {
            // An approval that can't be given back stays used, so its use is announced.
            if !matches!(self.store.update(&used, before).await, Ok(Some(_))) {
                self.announce(ApprovalEvent::Used, &used);
            }
        }
    }

    fn announce(&self, step: ApprovalEvent, approval: &StoredApproval) {
        let StoredApproval { namespace, name, request, decisions, status, .. } = approval;
        let entry = json!({
            "approval_id": name,
            "step": step.as_str(),
            "caller": {"namespace": namespace, "service_account": request.service_account},
            "digest": request.digest,
            "decisions": decisions,
            "until": status.until,
        });
        self.recorder.note("approval", entry);
        self.store.announce(step, approval);
    }
}
