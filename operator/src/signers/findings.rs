//! What a policy is told about an artefact that no trusted key is known to have signed.

use k8s_openapi::api::core::v1::ObjectReference;
use kuberein_artefact::ArtefactError;
use kuberein_cluster::Stored;
use kuberein_cluster::event::EventDetails;
use kuberein_crds::{ReportedFinding, Status};
use kuberein_engine::{Code, Finding, Place};

use super::trace::Dependency;
use crate::cluster::Cluster;

const FIX: &str = "sign it with a key that the operator trusts, or remove the import";

/// Why a dependency is not trusted.
pub struct TrustProblem {
    /// The artefact's reference.
    pub oci: String,
    /// The artefact was once verified, with a key or under a prefix that has since been removed.
    pub is_signer_removed: bool,
    /// The error from asking the registry again. `None` until it has answered.
    pub fetch_error: Option<ArtefactError>,
}

impl TrustProblem {
    /// The error for a policy that does not have the library in force yet.
    pub fn error(&self, dependency: &Dependency) -> Finding {
        let place = place(dependency);
        match &self.fetch_error {
            None => Finding::new(
                Code::ImportUnfetched,
                place,
                "the artefact is being fetched",
                "wait a moment",
            ),
            Some(_) if self.is_signer_removed => {
                let message = format!("{}, so it can't be newly imported", self.untrusted());
                Finding::new(Code::ArtefactSignerRemoved, place, message, FIX)
            }
            Some(fetch_error) if dependency.is_direct() => {
                fetch_error.finding(dependency.via.index)
            }
            Some(fetch_error) => Finding {
                place,
                message: format!("this draws on {}: {fetch_error}", self.oci),
                ..fetch_error.finding(dependency.via.index)
            },
        }
    }

    /// The warning for a policy that already has the library in force. Its rules stay, because
    /// dropping them would let through what they stop.
    pub fn warning(&self, place: Place, policy: &Stored) -> Option<Finding> {
        let is_untrusted = match &self.fetch_error {
            Some(fetch_error) => self.is_signer_removed || fetch_error.is_trust_failure(),
            // A trusted key may have signed since, so keep to what was last said until the registry answers.
            None => policy.status().is_some_and(|status| status.findings.iter().any(is_untrusted)),
        };
        if is_untrusted {
            let message = format!("{}, but its rules stay in force here", self.untrusted());
            return Some(Finding::new(Code::ArtefactUntrusted, place, message, FIX));
        }
        let message = format!(
            "{} stays in force, but who signed it is not known: {}",
            self.oci,
            self.fetch_error.as_ref()?
        );
        let fix = "check the reference and the registry; it is tried again";
        Some(Finding::new(Code::ArtefactUnverified, place, message, fix))
    }

    fn untrusted(&self) -> String {
        format!("the signer or registry of {} is no longer trusted", self.oci)
    }
}

pub fn place(dependency: &Dependency) -> Place {
    let key = if dependency.is_direct() { "oci" } else { "digest" };
    Place::default().key("imports").index(dependency.via.index).key(key)
}

/// An Event for each artefact that a policy's status newly says is untrusted.
pub async fn announce(cluster: &Cluster, policy: ObjectReference, before: &Status, now: &Status) {
    for finding in
        now.findings.iter().filter(|it| is_untrusted(it) && !before.findings.contains(it))
    {
        let (regarding, note) = (policy.clone(), finding.message.clone());
        let reason = Code::ArtefactUntrusted.reason();
        cluster.announce(EventDetails { regarding, is_warning: true, reason, note }).await;
    }
}

fn is_untrusted(finding: &ReportedFinding) -> bool {
    finding.code == Code::ArtefactUntrusted.as_str()
}
