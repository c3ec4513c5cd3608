//! The largest spec that a policy may have in a cluster.

use kuberein_engine::{Code, Finding, Place};
use serde_json::Value;

/// etcd takes 1.5 MiB for a whole object. The rest is left for its metadata and status.
const MAX_SPEC_BYTES: usize = 1280 << 10;

/// An error if the spec, as the API server stores it, is over the limit.
pub fn check_size(spec: &Value) -> Option<Finding> {
    let text = spec.to_string();
    // The API server writes each of these as an escape of six bytes.
    let escaped = text.matches(['<', '>', '&', '\u{2028}', '\u{2029}']);
    let bytes = text.len() + escaped.map(|it| 6 - it.len()).sum::<usize>();
    (bytes > MAX_SPEC_BYTES).then(|| {
        Finding::new(
            Code::PolicyTooLarge,
            Place::default(),
            format!(
                "the spec is {bytes} bytes as JSON, and the limit is {MAX_SPEC_BYTES} (1.25 MiB)"
            ),
            "split it into several policies",
        )
    })
}
