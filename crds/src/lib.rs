//! Kuberein's resources, and the little that its two processes share in reading and writing them.

pub mod approval;
mod bundle;
mod definitions;
pub mod event;
pub mod keys;
mod last_applied;
mod mirror;
mod policy;
mod revision;
mod revisions;
mod shelf;
mod size;
mod staleness;
mod status;
mod stored;
mod usage;

pub use bundle::{BundleSpec, OnTrial, Pointer, PolicyBundle};
pub use definitions::{definitions, definitions_yaml};
pub use kuberein_engine::Scope;
pub use mirror::{Change, Mirror};
pub use policy::{ClusterPolicy, Mandate, Policy};
pub use revision::{PolicyRevision, Revision, RevisionSpec, revision_name, verified};
pub use revisions::Revisions;
pub use shelf::Shelf;
pub use size::check_size;
pub use staleness::Staleness;
pub use status::{Condition, ReportedFinding, RolloutStatus, Status};
pub use stored::{Stored, api, delete, status_code, timely, write};
pub use usage::{History, HistorySpec, Usage, UsageSpec};

pub const GROUP: &str = "kuberein.io";
pub const API_VERSION: &str = "kuberein.io/v1alpha1";
