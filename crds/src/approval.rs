//! One request for approval, its decisions and its use.

use std::collections::BTreeMap;

use kube::CustomResource;
use kuberein_decision::approval::{
    ApprovalRequest, ApprovalStatus, ApproverDecision, StoredApproval,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The webhook writes the request. Approvers add decisions, which the guard checks.
#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kuberein.io",
    version = "v1alpha1",
    kind = "Approval",
    shortname = "kapp",
    category = "kuberein",
    namespaced,
    status = "ApprovalStatus",
    doc = "A request for a person to let one exact action through. Decide it with `kuberein approve` or `kuberein deny`."
)]
pub struct ApprovalSpec {
    /// What is asked for. It never changes.
    pub request: ApprovalRequest,
    /// One for each of request.asks, by its name. Each can be written once.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub decisions: BTreeMap<String, ApproverDecision>,
}

impl From<Approval> for StoredApproval {
    fn from(Approval { metadata, spec, status }: Approval) -> Self {
        Self {
            namespace: metadata.namespace.unwrap_or_default(),
            name: metadata.name.unwrap_or_default(),
            uid: metadata.uid.unwrap_or_default(),
            version: metadata.resource_version.unwrap_or_default(),
            request: spec.request,
            decisions: spec.decisions,
            status: status.unwrap_or_default(),
        }
    }
}
