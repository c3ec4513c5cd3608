//! Whether a change makes an approval easier to get, or makes it last longer.

use std::collections::BTreeMap;
use std::time::Duration;

use super::direction::Direction;
use crate::model::rule::{Approval, Rule};
use crate::vocabulary::Decision;

/// Bounds the work of one comparison, which the operator runs on tenants' policies.
const MAX_PAIRS: usize = 2_000_000;

/// What the most severe asking rule sets for its layer.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Terms<'a> {
    escalate_to: &'a [String],
    escalate_after: Duration,
    window_max: Duration,
}

/// A layer's rules that ask, as they were before a change.
pub struct AskingRules<'a> {
    by_terms: BTreeMap<Terms<'a>, Vec<&'a Rule>>,
    pairs_left: usize,
}

impl<'a> Terms<'a> {
    fn of(rule: &'a Rule) -> Self {
        let approval = rule.approval.as_ref();
        Self {
            escalate_to: approval.and_then(|it| it.escalate_to.as_deref()).unwrap_or_default(),
            escalate_after: (approval.and_then(|it| it.escalate_after.as_ref()))
                .map_or(Duration::MAX, |it| it.length),
            window_max: (approval.and_then(|it| it.window_max.as_ref()))
                .map_or(Approval::DEFAULT_WINDOW_MAX, |it| it.length),
        }
    }

    fn is_easier_than(&self, other: &Self) -> bool {
        self.escalate_to.iter().any(|name| !other.escalate_to.contains(name))
            || self.window_max > other.window_max
            || self.escalate_after < other.escalate_after
    }
}

impl<'a> AskingRules<'a> {
    pub fn new(rules: impl Iterator<Item = &'a Rule>) -> Self {
        let mut by_terms: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for rule in rules.filter(|rule| asks(rule)) {
            by_terms.entry(Terms::of(rule)).or_default().push(rule);
        }
        Self { by_terms, pairs_left: MAX_PAIRS }
    }

    /// Whether easier terms may now stand in for stricter ones, because this rule has a new rank or scope.
    pub fn takeover(&mut self, old: Option<&Rule>, new: &Rule) -> Option<(Direction, String)> {
        let old = old.filter(|old| asks(old));
        let is_as_before = old.is_some_and(|old| {
            old.severity == new.severity && old.conditions() == new.conditions()
        });
        if !asks(new) || is_as_before {
            return None;
        }
        let doubt = |why: String| Some((Direction::Doubtful, why));
        let (own, id) = (Terms::of(new), &new.rule_id);
        let rank = |rule: &Rule| (rule.severity, rule.rule_id.clone());
        let (rank, old_rank) = (rank(new), old.map(rank));
        for (terms, rules) in &self.by_terms {
            let (is_easier, is_stricter) = (own.is_easier_than(terms), terms.is_easier_than(&own));
            let others = if is_easier || is_stricter { rules.as_slice() } else { &[] };
            self.pairs_left = self.pairs_left.saturating_sub(1 + others.len());
            if self.pairs_left == 0 {
                return doubt(
                    "too many rules that ask have changed to compare their terms".to_owned(),
                );
            }
            for Rule { rule_id, severity, applies_to, .. } in others.iter().copied() {
                let is_below = |(of, id): &(_, String)| (severity, rule_id) < (of, id);
                if rule_id == id || !applies_to.may_overlap(&new.applies_to) {
                    continue;
                }
                if is_easier && is_below(&rank) {
                    return doubt(format!("its escalation or window may stand in for {rule_id}'s"));
                }
                if is_stricter && !is_below(&rank) && old_rank.as_ref().is_some_and(is_below) {
                    return doubt(format!(
                        "{rule_id}'s escalation or window may stand in for its own"
                    ));
                }
            }
        }
        None
    }
}

fn asks(rule: &Rule) -> bool {
    rule.is_enforced() && rule.verdict == Decision::RequireApproval
}

/// Whether somebody new may approve without escalation. Naming nobody means the fallback group.
pub fn adds_approvers(old: &Rule, new: &Rule) -> bool {
    let [old, new] = [old, new]
        .map(|rule| rule.approval.as_ref().map(|it| it.approvers.as_slice()).unwrap_or_default());
    new.iter().any(|name| !old.contains(name)) || new.is_empty() && !old.is_empty()
}

/// Whether the rule escalates to somebody new or sooner, or lets an approval last longer.
pub fn eases_terms(old: &Rule, new: &Rule) -> bool {
    Terms::of(new).is_easier_than(&Terms::of(old))
}
