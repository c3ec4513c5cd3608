//! Where Approvals are kept.

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::lifecycle::{ApprovalEvent, StoredApproval};
use super::model::ApprovalStatus;
use crate::error::Error;

#[async_trait]
pub trait ApprovalStore: Send + Sync {
    /// Identifies the guard: the ValidatingAdmissionPolicy that checks who decides. `None` if there
    /// is none, and then no approval counts.
    async fn guard(&self) -> Option<String>;

    /// The Approvals with this digest, from the local cache.
    fn find(&self, namespace: &str, digest: &str) -> Vec<StoredApproval>;

    /// The uids of the accounts that have been denied something in the namespace.
    fn denied_accounts(&self, namespace: &str) -> BTreeSet<String>;

    /// Reads the Approval again, bypassing the cache. `None` if it is gone.
    async fn refresh(&self, approval: &StoredApproval) -> Result<Option<StoredApproval>, Error>;

    /// `None` if its name is taken.
    async fn create(&self, approval: StoredApproval) -> Result<Option<StoredApproval>, Error>;

    /// `None` if the Approval has changed since it was read.
    async fn update(
        &self,
        approval: &StoredApproval,
        status: ApprovalStatus,
    ) -> Result<Option<StoredApproval>, Error>;

    /// Tells people of a step that this process has stored.
    fn announce(&self, step: ApprovalEvent, approval: &StoredApproval);
}
