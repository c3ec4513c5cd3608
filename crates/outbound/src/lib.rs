//! HTTP calls to what an administrator has configured.
//!
//! An [`Endpoint`] takes posts of JSON. [`HttpDetectors`] puts the pipeline's detectors behind some.

mod detectors;
mod endpoint;

pub use detectors::HttpDetectors;
pub use endpoint::{Endpoint, PostError};
