//! Joining sources in a layer, and layers in a stack.
//!
//! Linking always yields something that can be evaluated, beside its findings: an override that
//! is wrong has no effect, and two layers' rules with one id both run. Whoever links decides
//! whether errors keep the result from being used.

mod amend;
mod hash;
mod index;
mod layer;
mod linked_layer;
mod origin;
mod prefilter;
mod stack;
mod work;

pub use layer::Layer;
pub(crate) use layer::LinkedRule;
pub(crate) use linked_layer::LinkedLayer;
pub use linked_layer::RuleRef;
pub use origin::SourceFinding;
pub use stack::{Linked, Stack};
pub use work::WorkLimit;
