//! What the operator and the webhook share in reading and writing a cluster.
//!
//! Start at [`WatchCache`], which keeps the [`Stored`] objects of one kind current. [`Revisions`]
//! opens stored policies, and [`event`] writes Events.

mod api;
pub mod event;
mod last_applied;
mod libraries;
mod revision;
mod revisions;
pub mod secrets;
mod staleness;
mod stored;
mod watch_cache;

pub use api::{api, delete, delete_if_unchanged, status_code, with_timeout, write};
pub use libraries::VisibleLibraries;
pub use revision::{Revision, verified};
pub use revisions::Revisions;
pub use staleness::Staleness;
pub use stored::Stored;
pub use watch_cache::{Change, WatchCache};
