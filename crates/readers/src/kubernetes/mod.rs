//! The Kubernetes objects that an action acts on, whichever way it takes to them.

mod admission;
mod api_path;
mod changes;
mod helm;
mod kinds;
mod kubectl;
mod manifest;
mod tool;

pub use admission::{CHANGED_PATHS, read_admission};
pub use api_path::read_last_url;
pub use changes::{RESTART, changed_paths, has_changed_part};
pub use helm::read_helm;
pub use kinds::{CONNECTIONS, known_groups, known_plural, known_plurals, plural_name};
pub use kubectl::read_kubectl;
pub use manifest::read_manifests;
pub use tool::read_tool;
