//! What a cluster enforces, read once for people to see. The command line and the console both show it.
//!
//! [`layers::read`] has the state of each layer, and [`rules::read`] the rules in force for one caller.

mod agents;
mod callers;
pub mod layers;
mod linking;
mod replicas;
mod rule_words;
pub mod rules;
pub mod stops;
pub mod usage;
pub mod verdicts;

pub use agents::list_agents;
pub use callers::is_name;
pub use replicas::ask_replicas;
