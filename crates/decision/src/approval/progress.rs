//! Where a request stands, as its caller is told.

use jiff::Timestamp;
use kuberein_engine::Evaluation;
use schemars::JsonSchema;
use serde::Serialize;

use super::lifecycle::StoredApproval;
use super::model::Phase;
use super::requirement::Requirement;

const NO_GUARD: &str = "No approval is honoured, because the ValidatingAdmissionPolicy kuberein-guard is missing or not in force; the Helm chart installs it.";

/// Where a request stands, as its caller is told.
#[derive(Serialize, JsonSchema)]
pub struct Progress {
    /// The Approval's name. Null if no request was opened.
    pub approval_id: Option<String>,
    /// pending, approved, denied, expired or used; or not_opened.
    pub status: &'static str,
    /// The users and groups who may decide.
    pub approvers: Vec<String>,
    /// When this status ends.
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
    /// The path to GET, with `?wait=30s`, until the status is no longer pending.
    pub poll: Option<String>,
    /// Who decided and why, or what stands in the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Progress {
    pub fn of(approval: &StoredApproval, guard: Option<&str>) -> Self {
        let StoredApproval { name, status, .. } = approval;
        let message = match status.phase {
            Phase::Denied => Some(format!("Denied by {}.", approval.decided_by())),
            _ if guard.is_none() => Some(NO_GUARD.to_owned()),
            Phase::Approved | Phase::Used => {
                Some(format!("Approved by {}.", approval.decided_by()))
            }
            Phase::Pending | Phase::Expired => None,
        };
        Self {
            approval_id: Some(name.clone()),
            status: status.phase.as_str(),
            approvers: approval.approvers(),
            expires_at: Some(status.until),
            poll: Some(format!("/v1/approvals/{name}")),
            message,
        }
    }

    pub(crate) fn with_nobody_to_ask(evaluation: &Evaluation<'_>) -> Self {
        let requirement = Requirement::new(evaluation, None, Timestamp::now());
        Self::not_opened(&requirement, "With no cluster, no request is opened.")
    }

    pub(super) fn not_opened(requirement: &Requirement, message: &str) -> Self {
        Self {
            approval_id: None,
            status: "not_opened",
            approvers: requirement.approvers(),
            expires_at: None,
            poll: None,
            message: Some(message.to_owned()),
        }
    }
}
