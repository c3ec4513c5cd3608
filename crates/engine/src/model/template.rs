//! A rule's parameters, and the `when` that they are put into.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Parameter {
    /// The value, unless an override replaces it. Required.
    #[serde(rename = "default")]
    pub value: Value,
    /// The JSON Schema that every value must meet. Required.
    pub schema: Value,
}

/// A `when` with `{$param: NAME}` in it, and the values in force.
#[derive(Clone, Debug, Serialize)]
pub struct Template {
    pub(crate) when: Value,
    pub(crate) parameters: BTreeMap<String, Parameter>,
    pub(crate) states_on_error: bool,
}
