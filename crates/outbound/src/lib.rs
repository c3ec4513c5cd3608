//! HTTP calls to what an administrator has configured.
//!
//! An [`Endpoint`] takes posts of JSON. [`HttpDetectors`] puts the pipeline's detectors behind some.

mod client;
mod detectors;
mod endpoint;

pub use client::{cause, client_for, is_https_or_loopback, is_loopback, read_credential};
pub use detectors::HttpDetectors;
pub use endpoint::{Endpoint, PostError};
