//! Turns policies into revisions, bundles, status and Events.
//!
//! Start at [`run`], and then `reconcile`, which is one pass over a namespace. `plan` and `status` are pure.
//! The rest reads the cluster for them and writes what they say.

mod accounts;
mod activation;
mod admission_path;
mod announce;
mod certificates;
mod cluster;
mod collect;
mod compiled;
mod fetch;
mod lease;
mod metrics;
mod objects;
mod plan;
mod queue;
mod reconcile;
mod record_key;
mod report;
mod restore;
mod run;
mod session_key;
mod signers;
mod status;
mod store;
mod viewers;
mod worker;

pub use certificates::{Certificates, Issuing};
pub use run::{Options, run};
pub use worker::SPARE_THREADS;
