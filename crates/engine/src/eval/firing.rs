//! Whether one rule fires for one reading of an action.

use super::conditions::Conditions;
use super::evaluator::{Counted, RuleEvaluator};
use crate::cel::Match;
use crate::detect::Check;
use crate::model::rule::Rule;
use crate::predicate::{Condition, Truth, both};
use crate::vocabulary::Decision;

/// One thing that a rule tests.
pub enum Part<'a> {
    Check(&'a Check),
    Match(&'a Match),
    When(Condition<'a>),
}

impl RuleEvaluator<'_> {
    /// All of `check`, `match` and `when` must hold. A failure matters only if none is false.
    pub fn fires(&self, rule: &Rule, default: Decision, counted: Option<&Counted<'_>>) -> Truth {
        self.fires_with(rule, default, counted, |_, run| run())
    }

    /// As `fires`, with `each` standing between the rule and each of its parts.
    pub fn fires_with(
        &self,
        rule: &Rule,
        default: Decision,
        counted: Option<&Counted<'_>>,
        each: impl Fn(Part<'_>, &dyn Fn() -> Truth) -> Truth,
    ) -> Truth {
        let mut truth = Ok(true);
        self.unreadable.take();
        if let Some((check, counted)) = rule.check.as_deref().zip(counted) {
            let has_found =
                || counted.as_ref().map(|found| !found.is_empty()).map_err(String::clone);
            truth = each(Part::Check(check), &has_found);
        }
        if let Some(cel) = rule.r#match.as_deref().filter(|_| truth != Ok(false)) {
            truth = both(truth, each(Part::Match(cel), &|| self.matches(rule, cel)));
        }
        if let Some(when) = rule.when.as_deref().filter(|_| truth != Ok(false)) {
            let conditions = Conditions::new(self, rule, default);
            let test = |condition: Condition<'_>, negated| {
                each(Part::When(condition), &|| conditions.holds(condition, negated))
            };
            truth = both(truth, when.holds_by(&test, false));
        }
        truth
    }

    pub fn matches(&self, rule: &Rule, cel: &Match) -> Truth {
        super::cel::holds(cel, &self.view, self.first.as_ref().filter(|_| self.covers_first(rule)))
    }
}
