//! Adapters turn what an agent really does into proposals, and word the answer in its protocol.
//!
//! They do no I/O. Start at `translate` in [`admission`] or [`gateway`]. A coding agent's [`hook`]
//! and an [`mcp`] message both become a [`tool_call::ToolCall`] first.

pub mod admission;
pub mod gateway;
mod headers;
pub mod hook;
pub mod mcp;
pub mod tool_call;
mod translation;
mod web;

pub use headers::{HUMAN_HEADER, METHOD_OVERRIDE_HEADERS, TOKEN_HEADER};
pub use translation::Translation;
