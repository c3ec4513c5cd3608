//! Kubernetes' AdmissionReview.

use k8s_openapi::api::authentication::v1::UserInfo;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// A review holds the old object and the new, and the API server takes 3 MiB of each.
pub const MAX_REVIEW_BYTES: usize = 7 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Review<T> {
    pub uid: String,
    pub operation: String,
    pub resource: Resource,
    #[serde(default)]
    pub sub_resource: String,
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub dry_run: bool,
    pub user_info: UserInfo,
    pub object: Option<T>,
    pub old_object: Option<T>,
    #[serde(default)]
    pub options: Value,
}

#[derive(Deserialize)]
pub struct Resource {
    #[serde(default)]
    pub group: String,
    pub resource: String,
}

impl<T: DeserializeOwned> Review<T> {
    pub fn parse(body: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Envelope<T> {
            request: Review<T>,
        }

        serde_json::from_slice(body).ok().map(|Envelope { request }| request)
    }
}

impl<T> Review<T> {
    /// Empty for a cluster-scoped object. The API server says that a Namespace is in itself.
    pub fn namespace(&self) -> &str {
        if self.is_about("", "namespaces") { "" } else { &self.namespace }
    }

    pub fn is_about(&self, group: &str, resource: &str) -> bool {
        self.resource.group == group && self.resource.resource == resource
    }

    pub fn answer(&self, refusal: Option<String>, warnings: Vec<String>) -> Value {
        let allowed = refusal.is_none();
        let status = refusal.map(|it| json!({"code": 403, "reason": "Forbidden", "message": it}));
        json!({
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "response": {"uid": self.uid, "allowed": allowed, "status": status, "warnings": warnings},
        })
    }
}
