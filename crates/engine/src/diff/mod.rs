//! Which way a change goes, judged from its text alone.

mod approvals;
mod counting;
mod direction;
mod labels;
mod mandates;
mod rules;

pub use direction::{Difference, Direction};
