//! A verdict with its working shown.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use crate::counts::Role;
use crate::detect::{Masking, Masks};
use crate::eval::conditions::Conditions;
use crate::eval::counting::{self, CountTest};
use crate::eval::evaluate::{evaluate, gate};
use crate::eval::evaluator::RuleEvaluator;
use crate::eval::pass::Skipped;
use crate::eval::verdict::{Hit, Verdict};
use crate::facts::Facts;
use crate::facts::blast_radius::{self, Factor};
use crate::link::{RuleRef, Stack};
use crate::predicate::{Condition, Trace};
use crate::vocabulary::{Decision, LayerKind, Mode};

#[derive(Debug, Serialize)]
pub struct Explanation<'a> {
    #[serde(flatten)]
    pub verdict: Verdict<'a>,
    pub blast_radius_points: Vec<Factor>,
    /// The lists under `derived` that are not empty, with credentials masked.
    pub read: Value,
    /// The rules whose `applies_to` holds. None, if the action was stopped before the rules.
    pub rules: Vec<RuleTrace<'a>>,
    pub rules_skipped: Vec<SkippedRule<'a>>,
    pub rules_out_of_scope: Vec<OutOfScope<'a>>,
    /// The rules whose `after` describes this action.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub sets_off: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct RuleTrace<'a> {
    pub rule_id: &'a str,
    pub name: &'a str,
    pub layer: LayerKind,
    pub verdict: Decision,
    pub mode: Mode,
    pub outcome: RuleOutcome,
    /// Its `match`, `when`, `check`, `limit` and `after`, all of which must hold.
    pub conditions: Vec<Trace>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleOutcome {
    Fired,
    Silent,
    Skipped,
}

#[derive(Debug, Serialize)]
pub struct SkippedRule<'a> {
    pub rule_id: &'a str,
    pub reason: String,
}

#[derive(Debug, Serialize)]
pub struct OutOfScope<'a> {
    pub rule_id: &'a str,
    /// `disabled`, `until`, `check.scope`, or the first axis of `applies_to` that does not hold.
    pub because: &'static str,
}

pub fn explain<'a>(stack: &'a Stack, facts: &Facts<'_>) -> Explanation<'a> {
    let evaluation = evaluate(stack, facts);
    let nothing = Masks::default();
    let evaluator = RuleEvaluator::new(facts, facts, &nothing);
    let (mut rules, mut rules_out_of_scope) = (Vec::new(), Vec::new());
    if gate(facts).is_none() {
        for origin @ RuleRef { rule, .. } in stack.rules().map(|it| it.at(facts.now())) {
            match rule
                .disabled
                .then_some("disabled")
                .or(rule.is_over(facts.now()).then_some("until"))
                .or((!rule.judges(facts.subject())).then_some("check.scope"))
                .or_else(|| rule.applies_to.first_miss(&facts.proposal))
            {
                Some(because) => {
                    rules_out_of_scope.push(OutOfScope { rule_id: &rule.rule_id, because })
                }
                None => {
                    let mut traced = trace(origin, stack.default_verdict(origin.layer), &evaluator);
                    // Once another rule has softened a default of BLOCK, this one is judged as if there were none.
                    let is_hit =
                        |it: &Hit<'_>| it.origin.is_some_and(|it| std::ptr::eq(it.rule, rule));
                    if traced.outcome == RuleOutcome::Silent
                        && evaluation.verdict.hits.iter().any(is_hit)
                    {
                        traced = trace(origin, Decision::Allow, &evaluator);
                    }
                    rules.push(traced);
                }
            }
        }
    }
    let unclipped = |Skipped { origin, reason }: Skipped<'a>| SkippedRule {
        rule_id: &origin.rule.rule_id,
        reason,
    };
    let read = serde_json::to_value(evaluator.view.lists()).unwrap_or_default();
    let triggers = evaluation.uses.into_iter().filter(|it| it.role == Role::Trigger);
    Explanation {
        sets_off: triggers.map(|it| it.key.rule_id).collect(),
        verdict: evaluation.verdict,
        read: Masking::Whole.params(&read).into_owned(),
        blast_radius_points: blast_radius::factors(&facts.proposal).collect(),
        rules,
        rules_skipped: evaluation.skipped.into_iter().map(unclipped).collect(),
        rules_out_of_scope,
    }
}

fn trace<'a>(
    origin @ RuleRef { rule, layer, .. }: RuleRef<'a>,
    default: Decision,
    evaluator: &RuleEvaluator<'_>,
) -> RuleTrace<'a> {
    let counted = rule.check.as_ref().map(|check| evaluator.count(check));
    let part = |condition, held, found| Trace { condition, held, found, parts: Vec::new() };
    let cel = rule.r#match.iter().map(|cel| {
        part(format!("match {}", cel.as_str().trim()), evaluator.matches(rule, cel).ok(), None)
    });
    let conditions = Conditions::new(evaluator, rule, default);
    let test = |it: Condition<'_>, negated| conditions.holds(it, negated);
    let trace = |it: Condition<'_>, negated| conditions.trace(it, negated);
    let when = rule.when.iter().map(|when| when.trace(&test, &trace, false));
    let check = rule.check.iter().zip(&counted).map(|(check, counted)| {
        let count = counted.as_ref().ok().map(Vec::len);
        part(
            format!("check {}", check.detector.name()),
            count.map(|count| count > 0),
            count.map(|count| count.to_string()),
        )
    });
    let tests = counting::tests(origin, evaluator);
    RuleTrace {
        rule_id: &rule.rule_id,
        name: &rule.name,
        layer,
        verdict: rule.verdict,
        mode: rule.mode,
        outcome: match evaluator.fires(rule, default, counted.as_ref()) {
            Ok(true) if tests.iter().all(|it| it.used.held) => RuleOutcome::Fired,
            Ok(_) => RuleOutcome::Silent,
            Err(_) => RuleOutcome::Skipped,
        },
        conditions: cel
            .chain(when)
            .chain(check)
            .chain(tests.iter().map(CountTest::trace))
            .collect(),
    }
}
