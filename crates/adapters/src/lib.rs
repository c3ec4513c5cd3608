//! Adapters turn what an agent really does into proposals, and word the answer in its protocol.
//!
//! They do no I/O. Start at `translate` in [`admission`], [`gateway`] or [`claude_code`].

pub mod admission;
pub mod claude_code;
pub mod gateway;
mod translation;
mod web;

pub use translation::Translation;
