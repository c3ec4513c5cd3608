//! The memory that requests may hold: for each ServiceAccount, each namespace and the whole process.
//!
//! A `Pool` is an amount of memory, and a request's [`Share`] is what it has taken from the pools.
//! It takes memory twice: for its body while that arrives, and for what the body is parsed into
//! until it has been decided. It takes from its account's pool before its namespace's and the
//! process's, so that a caller waits behind itself before it can hold up anyone else.

mod estimate;
mod pools;
mod share;

pub use estimate::{form_bytes, json_bytes, text_bytes, tool_call_bytes};
pub use pools::{Allowance, Pools};
pub use share::Share;
