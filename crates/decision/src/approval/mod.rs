//! Approvals: opening requests, and letting exactly the approved action through.
//!
//! [`Approvals`] has the logic and an [`ApprovalStore`] keeps the [`Ticket`]s. An approval is first
//! found and reserved, and is spent only when nothing else stands in the request's way.

mod approvals;
mod digest;
mod lifecycle;
mod model;
mod progress;
mod requirement;
mod seek;
mod shown;
mod store;

pub use approvals::Approvals;
pub(crate) use approvals::Reservation;
pub use lifecycle::{Step, Ticket, after};
pub use model::{
    ApprovalRequest, ApprovalStatus, Choice, DisplayedAction, Phase, RequiredDecision, Ruling,
};
pub use progress::Progress;
pub(crate) use seek::{ApprovalOutcome, ApprovalQuery};
pub use store::ApprovalStore;
