//! The arithmetic of a budget.

use jiff::Timestamp;
use kuberein_engine::json::sha256_hex;
use kuberein_engine::{Budget, Caps, Mandate, Proposal, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The largest integer that JSON carries exactly. Callers supply the estimates, so sums are capped
/// here.
const MAX_AMOUNT: i64 = (1 << 53) - 1;
const APPROVED_REMEMBERED: usize = 16;

/// How much of one Mandate's budget is gone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spent {
    /// Actions let through.
    pub steps: i64,
    /// The sum of their estimates.
    pub tokens: i64,
    /// The sum of their estimates.
    pub money_cents: i64,
    /// When the first was.
    #[schemars(with = "Option<String>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<Timestamp>,
    /// The last few approved proposals that were charged, so that a retry is not charged again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approved: Vec<String>,
}

/// What one action costs one Mandate.
#[derive(Clone)]
pub struct Charge {
    pub mandate: String,
    pub mandate_uid: String,
    caps: Caps,
    /// Steps, tokens and cents.
    amounts: [i64; 3],
    now: Timestamp,
    /// Identifies the action, so that a retry is recognised.
    key: String,
    kind: ChargeKind,
}

#[derive(Clone, Copy, PartialEq)]
enum ChargeKind {
    Action,
    ApprovedAction,
    Retry,
    Refund,
}

pub struct Receipt {
    /// The budget just before this charge. If that had run out, nothing was charged.
    pub before: Budget,
    pub is_charged: bool,
}

impl Spent {
    /// Adds what was spent under another copy of the same Mandate.
    pub fn absorb(&mut self, other: &Self) {
        self.add([other.steps, other.tokens, other.money_cents], 1);
        self.first_seen = self.first_seen.into_iter().chain(other.first_seen).min();
    }

    fn add(&mut self, amounts: [i64; 3], sign: i64) {
        let sums = [&mut self.steps, &mut self.tokens, &mut self.money_cents];
        for (sum, amount) in sums.into_iter().zip(amounts) {
            // A sum that has saturated is no longer accurate, so a refund must not reduce it.
            if *sum < MAX_AMOUNT {
                *sum = sum.saturating_add(sign * amount.max(0)).clamp(0, MAX_AMOUNT);
            }
        }
    }
}

impl Charge {
    /// The charge to the Mandate that covers the action. `None` if there is none, or it has no
    /// budget.
    pub(crate) fn of(
        mandates: &[Mandate],
        proposal: &Proposal,
        retry_key: impl FnOnce() -> Option<String>,
        now: Timestamp,
    ) -> Option<Self> {
        let mandate = Mandate::covering(mandates, proposal, now)?;
        let (caps, cost) = (mandate.caps?, &proposal.context.cost_estimate);
        let key = retry_key().unwrap_or_else(|| sha256_hex(&proposal.id));
        Some(Self {
            mandate: mandate.id.clone(),
            mandate_uid: mandate.uid.clone(),
            caps,
            amounts: [1, cost.tokens, cost.money_cents]
                .map(|amount| amount.min(MAX_AMOUNT as u64) as i64),
            now,
            key: key.chars().take(16).collect(),
            kind: ChargeKind::Action,
        })
    }

    /// Whether the budget caps what only an estimate can measure.
    pub(crate) fn needs_estimates(&self) -> bool {
        self.caps.needs_estimates()
    }

    pub(crate) fn approved(self, is_retry: bool) -> Self {
        Self { kind: if is_retry { ChargeKind::Retry } else { ChargeKind::ApprovedAction }, ..self }
    }

    pub(super) fn refund(self) -> Self {
        Self { kind: ChargeKind::Refund, ..self }
    }

    /// The budget to decide with. A possible retry sees it without its own first charge; if it is
    /// not a retry, `apply` checks the real budget.
    pub(super) fn expected(&self, spent: &Spent) -> Budget {
        let mut spent = spent.clone();
        if spent.approved.contains(&self.key) {
            spent.add(self.amounts, -1);
        }
        self.budget(&spent)
    }

    /// Adds this charge to `spent`, unless the budget has run out.
    pub fn apply(&self, spent: &mut Spent) -> Receipt {
        if self.kind == ChargeKind::Retry && spent.approved.contains(&self.key) {
            return Receipt { before: self.expected(spent), is_charged: false };
        }
        let before = self.budget(spent);
        let is_charged = self.kind != ChargeKind::Refund && before.exhausted(self.now).is_none();
        if self.kind == ChargeKind::Refund {
            spent.add(self.amounts, -1);
            spent.approved.retain(|key| *key != self.key);
            // A budget's time starts with the first action that goes ahead.
            if spent.steps == 0 {
                spent.first_seen = None;
            }
        } else if is_charged {
            spent.add(self.amounts, 1);
            spent.first_seen.get_or_insert(self.now);
            if self.kind != ChargeKind::Action {
                spent.approved.insert(0, self.key.clone());
                spent.approved.truncate(APPROVED_REMEMBERED);
            }
        }
        Receipt { before, is_charged }
    }

    fn budget(&self, spent: &Spent) -> Budget {
        Budget {
            budget: self.caps,
            steps_used: spent.steps.unsigned_abs(),
            tokens_used: spent.tokens.unsigned_abs(),
            money_used_cents: spent.money_cents.unsigned_abs(),
            first_seen: spent.first_seen.map(Time),
            ..Budget::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn charge(tokens: i64) -> Charge {
        Charge {
            mandate: String::new(),
            mandate_uid: String::new(),
            caps: Caps { steps: 2, ..Caps::default() },
            amounts: [1, tokens, 0],
            now: Timestamp::UNIX_EPOCH,
            key: "p".to_owned(),
            kind: ChargeKind::Action,
        }
    }

    #[test]
    fn only_a_true_retry_is_free() {
        let mut spent = Spent::default();
        let charges = [charge(1).approved(false), charge(1).approved(true), charge(1), charge(1)];
        assert_eq!(charges.map(|it| it.apply(&mut spent).is_charged), [true, false, true, false]);
        assert_eq!((spent.steps, charge(1).expected(&spent).steps_used), (2, 1));
    }

    #[test]
    fn a_huge_estimate_and_its_refund_do_not_wipe_what_was_spent() {
        let mut spent = Spent::default();
        for charge in [charge(7), charge(MAX_AMOUNT), charge(MAX_AMOUNT).refund()] {
            charge.apply(&mut spent);
        }
        assert_eq!((spent.steps, spent.tokens), (1, MAX_AMOUNT));
    }
}
