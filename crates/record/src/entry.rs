//! A verdict's entry, as it is written and as it is read back.
//!
//! Fields are declared in alphabetical order, so that a log store which sorts keys changes nothing.
//! What is absent or has its default is left out.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use kuberein_engine::{
    Budget, Builtin, Decision, Enforcement, Environment, History, Kind, LayerKind, Mode, Reach,
    Severity, Unseen,
};
use serde::{Deserialize, Serialize, Serializer};

pub type Text<'a> = Cow<'a, str>;

#[derive(Debug, Serialize, Deserialize)]
pub struct VerdictEntry<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<Text<'a>>,
    #[serde(default)]
    pub bundle_digest: Text<'a>,
    pub caller: CallerEntry<'a>,
    #[serde(default)]
    pub claimed: ClaimedEntry<'a>,
    pub decision: Decision,
    pub derived: DerivedEntry,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    #[serde(default)]
    pub effective_decision: Decision,
    pub hits: Vec<HitEntry<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_mandated: Option<IfMandatedEntry<'a>>,
    /// The verdict is about what the action returned, which is never recorded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub of_result: bool,
    /// As JSON text, which no log store will take apart or round.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<String>,
    pub policy_hash: Text<'a>,
    pub proposal: ProposalEntry<'a>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readings: Vec<ReadingEntry<'a>>,
    /// The fields that were left out, or had credentials masked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub redacted: Vec<Text<'a>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retry: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rollouts: Vec<RolloutEntry<'a>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Text<'a>>,
    /// What the action does, in fixed words such as `git push`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub summary: Vec<Text<'a>>,
    pub time: Timestamp,
    #[serde(rename = "type")]
    pub kind_of_entry: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via_approval: Option<Text<'a>>,
    #[serde(default)]
    pub would_decision: Decision,
}

impl<'a> VerdictEntry<'a> {
    /// The hits, and then those that a Mandate would have let the action reach.
    pub fn all_hits(&self) -> impl Iterator<Item = &HitEntry<'a>> {
        self.hits.iter().chain(self.if_mandated.iter().flat_map(|it| &it.hits))
    }

    pub fn lacked_mandate(&self) -> bool {
        self.has(Builtin::Unattended) || self.has(Builtin::OutsideMandate)
    }

    pub fn has(&self, builtin: Builtin) -> bool {
        self.hits.iter().any(|it| it.rule_id == builtin.id())
    }
}

/// What the rules would have said, in shadow mode, of an action that lacked a Mandate.
#[derive(Debug, Serialize, Deserialize)]
pub struct IfMandatedEntry<'a> {
    pub decision: Decision,
    pub hits: Vec<HitEntry<'a>>,
    pub would_decision: Decision,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CallerEntry<'a> {
    pub namespace: Text<'a>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub namespace_labels: Arc<BTreeMap<String, String>>,
    pub service_account: Text<'a>,
}

/// What the body said of the fields that the server owns.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClaimedEntry<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adapter_id: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<Environment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub human_hash: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mandate_id: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_jti: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ts: Option<Text<'a>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DerivedEntry {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub also_in: Option<SecondEnvironment>,
    pub blast_radius: u8,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "with_sorted_keys")]
    pub budget: Option<Budget>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_adapter: bool,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "with_sorted_keys")]
    pub history: Option<History>,
    pub mandate_present: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<Unseen>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SecondEnvironment {
    pub blast_radius: u8,
    pub environment: Environment,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HitEntry<'a> {
    /// Absent for a built-in hit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<LayerKind>,
    /// Only for an action that could not be judged or that met a Stop, since no policy has the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Text<'a>>,
    pub mode: Mode,
    pub rule_id: Text<'a>,
    pub severity: Severity,
    pub verdict: Decision,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ProposalEntry<'a> {
    pub action: ActionEntry<'a>,
    #[serde(default)]
    pub context: ContextEntry<'a>,
    #[serde(default)]
    pub id: Text<'a>,
    #[serde(default)]
    pub principal: PrincipalEntry<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema_version: Option<Text<'a>>,
    #[serde(default)]
    pub ts: Text<'a>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ActionEntry<'a> {
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Text<'a>>,
    pub name: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params_hash: Option<Text<'a>>,
    pub target: Text<'a>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ContextEntry<'a> {
    pub adapter: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adapter_id: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blast_radius_hints: Option<HintsEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_estimate: Option<CostEntry<'a>>,
    pub enforcement: Enforcement,
    pub environment: Environment,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<Text<'a>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HintsEntry {
    pub deletes: bool,
    pub scope: Reach,
    pub writes: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CostEntry<'a> {
    pub currency: Text<'a>,
    pub known: bool,
    pub money_cents: u64,
    pub tokens: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PrincipalEntry<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agent_chain: Vec<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_fingerprint: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub human_hash: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mandate_id: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_jti: Option<Text<'a>>,
}

/// A further reading of the action.
#[derive(Debug, Serialize, Deserialize)]
pub struct ReadingEntry<'a> {
    pub action: ActionEntry<'a>,
    pub adapter: Text<'a>,
    pub blast_radius: u8,
    /// Its parameters are not the first reading's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own_params: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<Unseen>,
}

/// What a layer's stable rules and its candidate each decided.
#[derive(Debug, Serialize, Deserialize)]
pub struct RolloutEntry<'a> {
    /// Which of the two was enforced: `stable` or `candidate`.
    pub arm: Text<'a>,
    pub candidate: Decision,
    pub layer: LayerKind,
    pub other_policy_hash: Text<'a>,
    pub stable: Decision,
}

/// For a type that is declared elsewhere, in another order.
fn with_sorted_keys<S: Serializer>(
    value: &impl Serialize,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serde_json::to_value(value).map_err(serde::ser::Error::custom)?.serialize(serializer)
}
