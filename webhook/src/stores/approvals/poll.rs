//! Waiting until a request is decided.

use jiff::Timestamp;
use kuberein_decision::approval::{Approvals, Phase, Progress};
use kuberein_decision::{Account, Error};

use super::store::ClusterApprovalStore;

impl ClusterApprovalStore {
    /// Answers once the request is no longer pending, or at the `deadline`. `None` if the caller
    /// has no such request.
    pub async fn poll(
        &self,
        approvals: &Approvals,
        caller: &Account,
        name: &str,
        deadline: impl Future<Output = ()>,
    ) -> Result<Option<Progress>, Error> {
        let mut changes = self.changes.subscribe();
        let current = || self.cache.get(&caller.namespace, name);
        let is_name = name.len() <= 253
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
        // The cache may not show an Approval that another replica created a moment ago.
        if is_name && current().is_none() {
            let _turn = approvals.turn(caller).await?;
            self.fetch(&caller.namespace, name).await?;
        }
        let mut deadline = std::pin::pin!(deadline);
        loop {
            let approval = current().and_then(|stored| stored.as_approval());
            let Some(mut approval) =
                approval.filter(|it| it.request.service_account_uid == caller.uid)
            else {
                return Ok(None);
            };
            let guard = self.guard.fingerprint().await;
            approval.status = approval.status_at(guard.as_deref(), Timestamp::now());
            let progress = Some(Progress::of(&approval, guard.as_deref()));
            if approval.status.phase != Phase::Pending {
                return Ok(progress);
            }
            let version = Some(approval.version);
            while current().is_some_and(|it| it.metadata.resource_version == version) {
                tokio::select! {
                    () = &mut deadline => return Ok(progress),
                    _ = changes.changed() => {}
                }
            }
        }
    }
}
