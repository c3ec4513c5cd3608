//! Waiting until a request is decided.

use jiff::Timestamp;
use kuberein_decision::approval::{Approvals, Phase, Progress};
use kuberein_decision::{Account, Error};

use super::store::{StoredApprovals, ticket};

impl StoredApprovals {
    /// Answers once the request is no longer pending, or when `enough` is done. `None` if the caller
    /// has no such request.
    pub async fn poll(
        &self,
        approvals: &Approvals,
        caller: &Account,
        name: &str,
        enough: impl Future<Output = ()>,
    ) -> Result<Option<Progress>, Error> {
        let mut changes = self.changes.subscribe();
        let current = || self.cache.get(&caller.namespace, name);
        let is_name = name.len() <= 253
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
        // Another replica may have opened it a moment ago.
        if is_name && current().is_none() {
            let _turn = approvals.turn(caller).await?;
            self.fetch(&caller.namespace, name).await?;
        }
        let mut enough = std::pin::pin!(enough);
        loop {
            let ticket = current().and_then(|stored| ticket(&stored));
            let Some(mut ticket) = ticket.filter(|it| it.request.service_account_uid == caller.uid)
            else {
                return Ok(None);
            };
            let guard = self.guard.stamp().await;
            ticket.status = ticket.due(guard.as_deref(), Timestamp::now());
            let progress = Some(Progress::of(&ticket, guard.as_deref()));
            if ticket.status.phase != Phase::Pending {
                return Ok(progress);
            }
            let version = Some(ticket.version);
            while current().is_some_and(|it| it.metadata.resource_version == version) {
                tokio::select! {
                    () = &mut enough => return Ok(progress),
                    _ = changes.changed() => {}
                }
            }
        }
    }
}
