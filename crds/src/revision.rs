//! One policy as it once compiled, kept so that it can outlive an edit that breaks it.

use kube::CustomResource;
use kuberein_engine::json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

pub const REVISION_FORMAT: i64 = 1;

/// The content. The object's name is a digest of it.
#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kuberein.io",
    version = "v1alpha1",
    kind = "PolicyRevision",
    shortname = "krev",
    category = "kuberein",
    namespaced,
    doc = "One compiled policy, immutable and named by its digest. Only the operator writes it."
)]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "a PolicyRevision is immutable"}]))]
pub struct RevisionSpec {
    /// The version of this format.
    pub format: i64,
    /// The namespace of the Policy; absent for a ClusterPolicy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The name of the policy or library that it was first stored for.
    pub source: String,
    /// SHA-256 of `policy` in canonical JSON.
    pub digest: String,
    /// The policy's spec.
    #[schemars(schema_with = "crate::definitions::described::<Map<String, Value>>")]
    pub policy: Box<RawValue>,
}

impl RevisionSpec {
    pub fn new(
        namespace: Option<String>,
        source: &str,
        digest: &str,
        policy: Box<RawValue>,
    ) -> Self {
        Self {
            format: REVISION_FORMAT,
            namespace,
            source: source.to_owned(),
            digest: digest.to_owned(),
            policy,
        }
    }

    pub fn name(&self) -> String {
        revision_name(self.namespace.as_deref(), &self.digest)
    }
}

/// A revision's name. The hash covers the namespace too, so that no other scope can pass the
/// revision off as its own.
pub fn revision_name(namespace: Option<&str>, digest: &str) -> String {
    json::sha256_hex(&json::canonical(
        &json!({"format": REVISION_FORMAT, "namespace": namespace, "digest": digest}),
    ))
}
