//! The HTTPS server that agents ask, and the Kubernetes-backed stores behind the decision pipeline.
//!
//! A [`Service`] joins the pipeline to files or to a cluster, and `http` has its routes. `policies`
//! keeps the rules current, `auth` finds out who is calling, and `stores` keeps approvals and counts.

mod auth;
mod cluster;
mod detectors;
mod events;
mod http;
mod limits;
mod metrics;
mod outbound;
mod policies;
mod problem;
mod secrets;
mod server;
mod service;
mod stores;
mod tls;
mod unstoppable;
mod upkeep;

pub use cluster::ClusterOptions;
pub use detectors::HttpDetectors;
pub use http::{Routes, layers_router, metrics_router, probes_router};
pub use server::{Listener, terminated};
pub use service::{Options, SPARE_THREADS, Service};
pub use stores::approvals::{Format, Notifier};
pub use tls::Certificate;
