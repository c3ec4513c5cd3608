//! One spelling for each value, to hash and compare.

use serde::{Serialize, Serializer};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// RFC 8785 text.
pub fn canonical(value: &impl Serialize) -> String {
    // Only non-finite numbers and non-text keys fail, and neither can come out of JSON.
    serde_json_canonicalizer::to_string(value).unwrap_or_default()
}

pub fn sha256_hex(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// `sha256:...` of a value, leaving out keys that are null: `kubectl apply` drops those, and
/// server-side apply may not.
pub fn digest(value: &Value) -> String {
    format!("sha256:{}", sha256_hex(&canonical_without_nulls(value)))
}

/// The text that `digest` is of.
pub fn canonical_without_nulls(value: &Value) -> String {
    canonical(&WithoutNulls(value))
}

struct WithoutNulls<'a>(&'a Value);

impl Serialize for WithoutNulls<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(map) => {
                let entries = map.iter().filter(|(_, value)| !value.is_null());
                serializer.collect_map(entries.map(|(key, value)| (key, WithoutNulls(value))))
            }
            Value::Array(items) => serializer.collect_seq(items.iter().map(WithoutNulls)),
            scalar => scalar.serialize(serializer),
        }
    }
}
