//! What one rule needs of one count, for one action.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::amount::Amount;
use crate::time::Duration;
use crate::vocabulary::{LayerKind, words};

words! {
    /// Whose actions count together.
    #[derive(Default)]
    By { #[default] ServiceAccount = "service_account", Namespace = "namespace" }
}

words! {
    CountKind { Limit = "limit", After = "after" }
}

/// Names a count. It leaves out all that an edit may change without starting afresh.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct CountKey {
    /// The layer of its rule.
    #[schemars(with = "String")]
    pub layer: LayerKind,
    /// Its rule.
    pub rule_id: String,
    /// The key of the rule that it serves: limit or after.
    #[schemars(with = "String")]
    pub kind: CountKind,
    /// The field that it adds up. Absent if it counts actions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sum: Option<String>,
}

#[derive(Clone, Debug)]
pub struct CountUse {
    pub key: CountKey,
    pub by: By,
    pub window: Duration,
    /// How long the count is kept. It is longer than `window` if a rollout's other side needs that.
    pub kept_for: Duration,
    pub role: Role,
    /// False for a shadow rule, which must never hold an action up.
    pub is_enforced: bool,
    /// Whether the test held with the counts that the evaluator was given.
    pub held: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Tests whether the action would pass `max`, and adds it. `amount` is `None` if it can't be told.
    Limit { max: Amount, amount: Option<Amount> },
    /// Tests whether there has been an action that `after` describes.
    After,
    /// Adds this action as one of those.
    Trigger,
}

impl CountUse {
    /// What it adds to its count, if anything.
    pub fn addition(&self) -> Option<Amount> {
        match self.role {
            Role::Limit { amount, .. } => amount.filter(|it| *it > Amount::ZERO),
            Role::After => None,
            Role::Trigger => Some(Amount::ONE),
        }
    }
}
