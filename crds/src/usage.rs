//! What the webhook counts, kept apart from what people write so that GitOps sees no churn.

use jiff::Timestamp;
use kube::CustomResource;
use kuberein_decision::usage::{Period, Spent};
use kuberein_engine::counts::Counts;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The counts.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kuberein.io",
    version = "v1alpha1",
    kind = "Usage",
    shortname = "kuse",
    category = "kuberein",
    namespaced,
    doc = "How much of one Mandate's budget has been spent. Only the webhook writes it."
)]
pub struct UsageSpec {
    /// The Mandate's name.
    pub mandate: String,
    /// Its uid: a Mandate that is deleted and made again starts afresh.
    pub mandate_uid: String,
    #[serde(flatten)]
    pub spent: Spent,
    /// When the webhook made this object. One that the cluster made much later came from a backup.
    #[schemars(with = "Option<String>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created: Option<Timestamp>,
    /// The mandate_uid of each Usage from a backup whose counts have been added to these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absorbed: Vec<String>,
}

/// The counts.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kuberein.io",
    version = "v1alpha1",
    kind = "History",
    plural = "histories",
    shortname = "khis",
    category = "kuberein",
    namespaced,
    doc = "The last day's verdicts for the ServiceAccount of this name, while a rule reads them. Only the webhook writes it."
)]
pub struct HistorySpec {
    /// Oldest first.
    pub periods: Vec<Period>,
}

/// The counts.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kuberein.io",
    version = "v1alpha1",
    kind = "Counter",
    shortname = "kcnt",
    category = "kuberein",
    namespaced,
    doc = "What one ServiceAccount, or one namespace, has been allowed to do under the rules with limit or after. Only the webhook writes it."
)]
pub struct CounterSpec {
    /// Absent for the counts of the whole namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account: Option<String>,
    /// The counts in words, as they were at the last write.
    pub summary: String,
    /// When that was.
    #[schemars(with = "String")]
    pub updated: Timestamp,
    #[serde(flatten)]
    pub counts: Counts,
}
