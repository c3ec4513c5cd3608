//! Who is asking.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

/// Who is asking. Empty where nobody knows.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(default)]
pub struct Caller {
    pub namespace: String,
    pub service_account: String,
    pub namespace_labels: Arc<BTreeMap<String, String>>,
}
