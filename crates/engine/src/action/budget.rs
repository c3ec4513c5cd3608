//! What a caller may spend, and how much of it is left.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::field::{Percent, fields};
use crate::time::Time;

/// Caps and the use made of them so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    /// Accepted in input, and not used.
    #[serde(skip_serializing)]
    pub token_jti: IgnoredAny,
    pub budget: Caps,
    pub steps_used: u64,
    pub tokens_used: u64,
    pub money_used_cents: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<Time>,
}

/// A cap of 0 is no cap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Caps {
    /// Actions let through.
    pub steps: u64,
    /// The sum of their cost_estimate.tokens.
    pub tokens: u64,
    /// The sum of their cost_estimate.money_cents.
    pub money_cents: u64,
    /// Counted from the first action.
    pub seconds: u64,
}

#[derive(Debug, Default)]
pub struct BudgetStatus {
    steps_remaining: Option<u64>,
    tokens_remaining: Option<u64>,
    seconds_remaining: Option<u64>,
    money_remaining_cents: Option<u64>,
    steps_pct_used: Option<Percent>,
    tokens_pct_used: Option<Percent>,
    money_pct_used: Option<Percent>,
    seconds_pct_used: Option<Percent>,
    money_overrun: Option<bool>,
}

fields!(BudgetStatus {
    steps_remaining,
    tokens_remaining,
    seconds_remaining,
    money_remaining_cents,
    steps_pct_used,
    tokens_pct_used,
    money_pct_used,
    seconds_pct_used,
    money_overrun
});

/// One capped thing. Time is counted in milliseconds, so `unit` says how many make one.
#[derive(Clone, Copy)]
struct Meter {
    used: u128,
    cap: u128,
    unit: u128,
}

impl Meter {
    fn new(used: u128, cap: u64, unit: u128) -> Option<Self> {
        (cap > 0).then(|| Self { used, cap: u128::from(cap) * unit, unit })
    }

    fn remaining(self) -> u64 {
        (self.cap.saturating_sub(self.used) / self.unit) as u64
    }

    fn percent(self) -> Percent {
        Percent::capped(self.used * 100 / self.cap)
    }
}

impl Budget {
    fn axes(&self, now: Timestamp) -> [Option<Meter>; 4] {
        let elapsed = self.first_seen.map_or(0, |first| now.duration_since(first.0).as_millis());
        [
            Meter::new(self.steps_used.into(), self.budget.steps, 1),
            Meter::new(self.tokens_used.into(), self.budget.tokens, 1),
            Meter::new(self.money_used_cents.into(), self.budget.money_cents, 1),
            Meter::new(elapsed.try_into().unwrap_or(0), self.budget.seconds, 1000),
        ]
    }

    /// The first thing that has run out.
    pub fn exhausted(&self, now: Timestamp) -> Option<&'static str> {
        let [steps, tokens, money, time] = self.axes(now);
        [("steps", steps), ("tokens", tokens), ("money", money)]
            .into_iter()
            .find_map(|(name, axis)| axis.filter(|axis| axis.used >= axis.cap).map(|_| name))
            .or_else(|| time.filter(|time| time.used > time.cap).map(|_| "time"))
    }

    pub(crate) fn status(&self, now: Timestamp, cost_cents: u64) -> BudgetStatus {
        let [steps, tokens, money, time] = self.axes(now);
        BudgetStatus {
            steps_remaining: steps.map(Meter::remaining),
            tokens_remaining: tokens.map(Meter::remaining),
            seconds_remaining: time.map(Meter::remaining),
            money_remaining_cents: money.map(Meter::remaining),
            steps_pct_used: steps.map(Meter::percent),
            tokens_pct_used: tokens.map(Meter::percent),
            money_pct_used: money.map(Meter::percent),
            seconds_pct_used: time.map(Meter::percent),
            money_overrun: money.map(|money| cost_cents > money.remaining()),
        }
    }
}

impl Caps {
    /// Whether it caps what only a caller's estimate can measure.
    pub fn needs_estimates(&self) -> bool {
        self.tokens > 0 || self.money_cents > 0
    }
}
