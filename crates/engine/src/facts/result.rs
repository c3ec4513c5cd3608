//! What an action returned.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ActionResult {
    /// All of it that detectors can read.
    pub value: Value,
    pub unreadable: Option<Unreadable>,
}

/// What is missing from a result's `value`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unreadable {
    /// Some parts that are not text, such as an image.
    Parts,
    /// All of it, and why.
    Whole(String),
}
