//! What the operator, the webhook and the console share in reading and writing a cluster.
//!
//! Start at [`WatchCache`], which keeps the [`Stored`] objects of one kind current. [`Revisions`]
//! opens stored policies, [`LayerState`] links a bundle's, and [`event`] writes Events.

mod api;
pub mod approvals;
pub mod event;
mod last_applied;
mod layer_reports;
mod layer_state;
mod libraries;
mod revision;
mod revisions;
pub mod secrets;
mod staleness;
mod stored;
mod watch_cache;

pub use api::{api, call, delete, delete_if_unchanged, reason, status_code, with_timeout, write};
pub use layer_reports::Reports;
pub use layer_state::{LayerState, Resolved};
pub use libraries::VisibleLibraries;
pub use revision::{Revision, verified};
pub use revisions::Revisions;
pub use staleness::Staleness;
pub use stored::Stored;
pub use watch_cache::{Change, WatchCache, watch_config};
