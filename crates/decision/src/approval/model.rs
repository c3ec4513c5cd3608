//! The parts of an Approval, as they are stored.

use jiff::Timestamp;
use kuberein_engine::json::sha256_hex;
use kuberein_engine::{Duration, Environment, Kind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalRequest {
    /// The ServiceAccount that asks.
    pub service_account: String,
    /// Its uid.
    pub service_account_uid: String,
    /// SHA-256 of the user name of the person attending, who may not approve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub human_hash: Option<String>,
    /// Of the caller, the environment and the whole action.
    pub digest: String,
    /// For a Kubernetes update, of the object as it was. A yes holds only while the object matches this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_digest: Option<String>,
    /// Identifies the guard that was in force. Decisions count only while it still is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guard: Option<String>,
    /// The strictest environment that it was decided in.
    pub environment: Environment,
    /// The action, with credentials masked and invisible characters escaped.
    pub action: DisplayedAction,
    /// The agent's own words on why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<String>,
    /// The agent's own words on what.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// From 0 to 100.
    pub blast_radius: i32,
    /// The rules that ask, each with its message.
    pub rules: Vec<String>,
    /// Each needs a decision.
    pub asks: Vec<RequiredDecision>,
    /// How many more times a yes lets an MCP call be sent, with the input that its server asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub further_rounds: Option<i32>,
    /// When it lapses undecided.
    #[schemars(with = "String")]
    pub expires_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DisplayedAction {
    /// The kind of action.
    pub kind: Kind,
    /// The tool, command or operation.
    pub name: String,
    /// What it acts on.
    pub target: String,
    /// The HTTP method.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// The arguments, as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<String>,
    /// For a Kubernetes update, the object as it was when the agent asked, as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
}

/// The demand of one or more rules for one of their approvers.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RequiredDecision {
    /// The layer: platform, tenant or application, with -2, -3 and so on for each further entry.
    pub name: String,
    /// Entries with the same group must be approved by different people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The users and groups who may decide.
    pub approvers: Vec<String>,
    /// Those who may too, once it has escalated.
    pub escalate_to: Vec<String>,
    /// When it escalates.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub escalate_at: Option<Timestamp>,
    /// The longest window that it allows.
    pub window_max_seconds: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ApproverDecision {
    /// approve or deny.
    pub verdict: ApproverVerdict,
    /// Your own user name, as `kubectl auth whoami` gives it.
    pub by: String,
    /// Why. The agent sees it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1000))]
    pub reason: Option<String>,
    /// How long the action may be repeated, such as 10m. Absent means once.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("pattern" = "^[0-9]{1,9}(ms|s|m|h|d)$"))]
    pub window: Option<Duration>,
    /// Only the console sets this: the groups, of those that may decide, in which it signed the person in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ApproverVerdict {
    Approve,
    Deny,
}

/// What the webhook made of the decisions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalStatus {
    /// Pending, then Approved, Denied or Expired. Approved becomes Used or Expired.
    pub phase: Phase,
    /// When this phase began.
    #[schemars(with = "String")]
    pub since: Timestamp,
    /// When it ends. For Used, the last moment for a retry.
    #[schemars(with = "String")]
    pub until: Timestamp,
    /// The asks that have escalated.
    #[serde(default)]
    pub escalated: Vec<String>,
    /// A hash that identifies the call that used it, if that may be retried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_by: Option<String>,
    /// A hash of each later round that has passed, for an MCP call whose server asked for input.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rounds: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    #[default]
    Pending,
    Approved,
    Denied,
    Expired,
    Used,
}

impl ApprovalRequest {
    pub fn is_requester(&self, user: &str) -> bool {
        self.human_hash.as_ref().is_some_and(|hash| hash.eq_ignore_ascii_case(&sha256_hex(user)))
    }

    /// The longest window that an approver can grant.
    pub fn window_max(&self) -> std::time::Duration {
        RequiredDecision::shortest_window(&self.asks)
    }

    /// The entries that one person can't answer together with this one, and itself.
    pub fn group_of<'a>(
        &'a self,
        ask: &'a RequiredDecision,
    ) -> impl Iterator<Item = &'a RequiredDecision> {
        self.asks
            .iter()
            .filter(|it| it.name == ask.name || it.group.is_some() && it.group == ask.group)
    }
}

impl RequiredDecision {
    pub(super) fn shortest_window(asks: &[Self]) -> std::time::Duration {
        let seconds = asks.iter().map(|ask| ask.window_max_seconds.unsigned_abs()).min();
        std::time::Duration::from_secs(seconds.unwrap_or(0))
    }

    pub fn layer(&self) -> &str {
        self.name.split('-').next().unwrap_or_default()
    }

    /// The users and groups who may decide it now.
    pub fn deciders<'a>(
        &'a self,
        status: &ApprovalStatus,
    ) -> impl Iterator<Item = &'a String> + use<'a> {
        let has_escalated = status.escalated.contains(&self.name);
        self.approvers.iter().chain(self.escalate_to.iter().filter(move |_| has_escalated))
    }
}

impl Phase {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Denied => "denied",
            Self::Expired => "expired",
            Self::Used => "used",
        }
    }
}
