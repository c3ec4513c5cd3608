//! From what a caller claims to the facts that rules are run on.

mod action;
pub mod blast_radius;
pub mod claim;
pub mod envelope;
pub mod offline;
mod result;
mod view;

pub use action::{DecisionContext, Facts, Reading};
pub use result::{ActionResult, Unreadable};
pub(crate) use view::{BODY_UNSEEN, View};
