//! What the operator reports on an object.

use kuberein_engine::Finding;
use kuberein_engine::text::{clip, printable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the operator made of this object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// The generation that this status is about; -1 until the operator has seen the object.
    pub observed_generation: i64,
    /// The policy_hash that callers in this scope get in their verdicts. Not on Mandates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_hash: Option<String>,
    /// The name of the PolicyRevision in force. Only on policies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The name of the PolicyBundle of its layer. Only on policies that are in one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
    /// On a policy with no errors, the digest by which it can be imported. On a bundle, callers' bundle_digest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// How many rules it has in force. Not on Mandates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<i64>,
    /// The revision that is being rolled out, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutStatus>,
    /// The next `until` of a rule, an override or a disable. One that has passed is a finding. Only on policies.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub next_expiry: Option<kuberein_engine::Time>,
    /// Ready: this generation is in force. Stalled: it has errors. Serving: which generation is in force.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// Lint errors, then warnings; the first 100.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<ReportedFinding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutStatus {
    #[serde(flatten)]
    pub rollout: kuberein_engine::Rollout,
    /// The name of the candidate's PolicyRevision.
    pub revision: String,
    /// The policy_hash in the verdicts that it decides.
    pub policy_hash: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// Ready, Stalled or Serving.
    pub r#type: String,
    /// True or False.
    pub status: String,
    /// One word for the cause. For a lint error, its code in CamelCase.
    pub reason: String,
    /// The cause in full.
    pub message: String,
    /// The generation that this condition is about.
    pub observed_generation: i64,
    /// When the status last changed.
    #[schemars(extend("format" = "date-time"))]
    pub last_transition_time: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReportedFinding {
    /// The lint code, such as invalid_regex.
    pub code: String,
    /// error or warning.
    pub severity: String,
    /// The rule that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_id: Option<String>,
    /// The place, what is wrong there, and a fix.
    pub message: String,
}

impl Status {
    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == name)
    }
}

impl From<&Finding> for ReportedFinding {
    fn from(finding: &Finding) -> Self {
        let place = kuberein_engine::Place::default().key("spec").then(&finding.place.0);
        Self {
            code: finding.code.as_str().to_owned(),
            severity: finding.code.level().as_str().to_owned(),
            rule_id: finding.rule_id.as_deref().map(|id| printable(id).into_owned()),
            message: clip(&format!("{place}: {}", printable(&finding.sentence())), 1000)
                .into_owned(),
        }
    }
}

impl ReportedFinding {
    /// The rule, the place and what is wrong there.
    pub fn located(&self) -> String {
        self.rule_id
            .as_ref()
            .map_or_else(|| self.message.clone(), |id| format!("{id} at {}", self.message))
    }
}

impl std::fmt::Display for ReportedFinding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}[{}]: {}", self.severity, self.code, self.located())
    }
}
