//! Approvals as objects of the cluster: storing them, moving them on, and telling people of them.

mod controller;
mod guard;
mod notify;
mod outbox;
mod poll;
mod store;

pub use notify::{Format, Notifier};
pub use store::ClusterApprovalStore;
