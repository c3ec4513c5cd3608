//! The rules in force for a caller: layers that are loaded and linked, and candidates beside them.

mod effective;
mod layer;

pub use effective::{ComparisonPolicy, EffectivePolicy};
pub use layer::{Candidate, LoadedLayer, ObjectRef, RuleCounts};
