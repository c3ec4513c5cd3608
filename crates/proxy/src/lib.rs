//! Standing between an MCP client and its server.
//!
//! A [`Proxy`] admits what the client sends (`requests`) and checks what comes back (`responses`).
//! [`stdio`] and [`http`] only move the bytes.

pub mod http;
mod pending;
mod pins;
mod proxy;
mod requests;
mod responses;
pub mod stdio;
mod tool_list;

pub use pins::{PinFile, Pins};
pub use proxy::Proxy;
