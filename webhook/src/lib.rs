//! The HTTPS server that agents ask, and the Kubernetes-backed stores behind the decision pipeline.
//!
//! Start at [`serve`]. A [`Service`] joins the pipeline to files or to a cluster, and `http` has its routes. `policies`
//! keeps the rules current, `auth` finds out who is calling, and `stores` keeps approvals and counts.

mod auth;
mod cluster;
mod events;
mod http;
mod limits;
mod metrics;
mod policies;
mod run;
mod secrets;
mod service;
mod stops;
mod stores;
mod usage_maintenance;

pub use cluster::ClusterOptions;
pub use run::{Ops, Serving, serve};
pub use service::{Options, SPARE_THREADS, Service};
pub use stores::approvals::{Format, Notifier};
