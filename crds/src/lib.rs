//! Kuberein's resource types, and the definitions that are generated from them.
//!
//! People write [`Policy`], [`ClusterPolicy`] and [`Mandate`]. Kuberein writes the others.

pub mod approval;
mod bundle;
mod definitions;
mod policy;
mod revision;
mod size;
mod status;
mod usage;

pub use bundle::{BundleSpec, CandidateSpec, Pointer, PolicyBundle};
pub use definitions::{definitions, definitions_yaml};
pub use policy::{ClusterPolicy, Mandate, Policy};
pub use revision::{PolicyRevision, REVISION_FORMAT, RevisionSpec, revision_name};
pub use size::check_size;
pub use status::{Condition, ReportedFinding, RolloutStatus, Status};
pub use usage::{History, HistorySpec, Usage, UsageSpec};

pub const GROUP: &str = "kuberein.io";
pub const API_VERSION: &str = "kuberein.io/v1alpha1";
