//! The nulls that client-side `kubectl apply` drops from a spec, and leaves in its annotation.

use std::collections::BTreeMap;

use kuberein_engine::NonNullKey;
use serde_json::Value;

const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The keys that may not be null, and were in the manifest that was last applied.
pub fn null_keys(annotations: &BTreeMap<String, String>) -> Vec<&'static NonNullKey> {
    // Few manifests have a null, so few need parsing.
    let text = annotations.get(ANNOTATION).filter(|text| text.contains("null"));
    let manifest: Option<Value> = text.and_then(|text| serde_json::from_str(text).ok());
    manifest.as_ref().and_then(|it| it.get("spec")).map(NonNullKey::null_in).unwrap_or_default()
}
