//! Compiled policies and Mandates, as data.

pub mod applies_to;
pub mod builtin;
pub mod capabilities;
pub mod counting;
pub mod expiry;
pub mod library;
pub mod mandate;
pub mod namespace;
pub mod rollout;
pub mod rule;
pub mod scope;
pub mod source;
pub mod stop;
pub mod template;
