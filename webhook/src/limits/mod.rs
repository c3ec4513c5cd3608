//! The memory that requests may hold: for each ServiceAccount, each namespace and the whole process.
//!
//! A request holds room twice: for its body while that arrives, and for what the body is parsed into
//! until it has been decided. Each is taken from the narrowest scope first, so that a caller waits
//! behind itself before it can hold up anyone else.

mod estimate;
mod pools;
mod share;

pub use estimate::{form_bytes, json_bytes};
pub use pools::{Allowance, Pools};
pub use share::Share;
