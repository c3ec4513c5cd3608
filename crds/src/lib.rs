//! Kuberein's resource types, and the definitions that are generated from them.
//!
//! People write [`Policy`], [`ClusterPolicy`], [`Mandate`] and [`Stop`]. Kuberein writes the others.

pub mod approval;
mod bundle;
mod definitions;
mod policy;
mod revision;
mod size;
mod status;
mod stop;
mod usage;

pub use bundle::{BundleSpec, CandidateSpec, Pointer, PolicyBundle};
pub use definitions::definitions_yaml;
pub use policy::{ClusterPolicy, Mandate, Policy};
pub use revision::{PolicyRevision, REVISION_FORMAT, RevisionSpec, revision_name};
pub use size::check_size;
pub use status::{Condition, ReportedFinding, RolloutStatus, Status};
pub use stop::{Stop, StopOrder};
pub use usage::{Counter, CounterSpec, History, HistorySpec, Usage, UsageSpec};

pub const GROUP: &str = "kuberein.io";
pub const API_VERSION: &str = "kuberein.io/v1alpha1";

/// The name of a Counter or a Stop for one ServiceAccount or, with `None`, for its whole namespace.
pub fn name_for(service_account: Option<&str>) -> String {
    match service_account {
        None => "namespace".to_owned(),
        Some(account) if account.len() <= 160 => format!("account.{account}"),
        Some(account) => format!("account-{}", kuberein_engine::json::sha256_hex(account)),
    }
}
