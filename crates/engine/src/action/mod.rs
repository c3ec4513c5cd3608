//! What rules can read of an action: its proposal, its caller, and the fields derived from them.

pub mod budget;
pub mod caller;
pub mod derived;
pub mod field;
pub mod fields;
pub mod lists;
pub mod proposal;
