//! `limit` and `after`: the keys of a rule that depend on earlier actions.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::counts::{Amount, By};
use crate::model::applies_to::AppliesTo;
use crate::predicate::{FieldPath, Predicate, When};
use crate::time::Duration;

/// The rule fires only if this action would take the matching actions that were let through past max.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Limit {
    /// How many actions, or how large a sum, the window may hold. Required.
    #[schemars(with = "f64")]
    pub max: Amount,
    /// The length of the sliding window, such as 1h. Required.
    pub per: Duration,
    /// The field to add up, such as action.params_redacted.amount. Absent counts actions.
    #[schemars(with = "String")]
    pub sum: Option<FieldPath>,
    /// Whose actions count together. The default is service_account.
    pub by: By,
}

/// The rule fires only if the caller was allowed to do such an action within this time.
#[derive(Debug, Serialize, JsonSchema)]
pub struct After {
    /// How long the earlier action counts, such as 8h. Required.
    pub within: Duration,
    /// Which earlier actions count.
    pub applies_to: AppliesTo,
    /// The condition that an earlier action met.
    #[schemars(with = "When")]
    pub when: Option<Arc<Predicate>>,
    /// Whose actions count. The default is service_account.
    pub by: By,
}
