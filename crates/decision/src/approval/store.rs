//! Where Approvals are kept.

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::model::ApprovalStatus;
use super::ticket::{Step, Ticket};
use crate::error::Error;

#[async_trait]
pub trait ApprovalStore: Send + Sync {
    /// Identifies the guard that checks who decides. `None` if there is none, and then no yes counts.
    async fn guard(&self) -> Option<String>;

    /// The requests with this digest, as far as is known without asking anyone.
    fn find(&self, namespace: &str, digest: &str) -> Vec<Ticket>;

    /// The uids of the accounts that have been denied something in the namespace.
    fn denied_accounts(&self, namespace: &str) -> BTreeSet<String>;

    /// The ticket as it is now. `None` if it is gone.
    async fn refresh(&self, ticket: &Ticket) -> Result<Option<Ticket>, Error>;

    /// `None` if its name is taken.
    async fn create(&self, ticket: Ticket) -> Result<Option<Ticket>, Error>;

    /// `None` if the ticket has changed since it was read.
    async fn update(
        &self,
        ticket: &Ticket,
        status: ApprovalStatus,
    ) -> Result<Option<Ticket>, Error>;

    /// Tells people of a step that this process has stored.
    fn announce(&self, step: Step, ticket: &Ticket);
}
