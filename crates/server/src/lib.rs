//! What the long-running commands share in serving HTTP.
//!
//! A [`Listener`] answers with some [`Routes`], over TLS if it has a [`Certificate`]. An error is a [`Problem`].

mod listener;
mod peer;
mod probes;
mod problem;
mod tls;
mod unstoppable;

pub use listener::{Listener, Routes, terminated};
pub use peer::{Peer, Unverified};
pub use probes::{metrics_router, probes_router, serve_probes};
pub use problem::Problem;
pub use tls::Certificate;
