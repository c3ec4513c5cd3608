//! Approvals: opening requests, and letting exactly the approved action through.
//!
//! [`Approvals`] has the logic and an [`ApprovalStore`] keeps the [`StoredApproval`]s. An approval is first
//! found and reserved, and is spent only when nothing else stands in the request's way.

mod approvals;
mod approver;
mod digest;
mod find_or_open;
mod lifecycle;
mod model;
mod progress;
mod requirement;
mod shown;
mod store;

pub use approvals::Approvals;
pub(crate) use approvals::Reservation;
pub use approver::{Approver, CannotDecide};
pub(crate) use find_or_open::{ApprovalOutcome, ApprovalQuery};
pub use lifecycle::{ApprovalEvent, StoredApproval};
pub use model::{
    ApprovalRequest, ApprovalStatus, ApproverDecision, ApproverVerdict, DisplayedAction, Phase,
    RequiredDecision,
};
pub use progress::Progress;
pub use store::ApprovalStore;
