//! What is particular to judging a result.

use serde_json::Value;

use super::evaluator::RuleEvaluator;
use super::pass::Run;
use super::verdict::Verdict;
use crate::detect::Masks;
use crate::facts::{Facts, Unreadable};
use crate::link::Stack;
use crate::model::builtin::Builtin;
use crate::model::rule::Rule;
use crate::vocabulary::{Decision, Mode, OnError, Subject};

/// Whether some rule would look at what this action returns.
pub fn checks_result(stack: &Stack, facts: &Facts<'_>) -> bool {
    !rules_on_result(stack, facts).is_empty()
}

/// The rules that fire if their detectors find something in the result.
fn rules_on_result<'a>(stack: &'a Stack, facts: &Facts<'_>) -> Vec<&'a Rule> {
    let (mut rules, nothing) = (Vec::new(), Masks::default());
    for layer in stack.layers().iter().filter(|it| it.checks_results()) {
        for (position, reading) in facts.all_readings().enumerate() {
            let evaluator = match position {
                0 => RuleEvaluator::new(facts, facts, &nothing),
                _ => RuleEvaluator::of_reading(reading, facts, &nothing),
            };
            let may_fire = |rule: &&Rule| evaluator.fires(rule, Decision::Allow, None) != Ok(false);
            let in_scope = layer.in_scope(reading.proposal(), Subject::Result, facts.now());
            rules.extend(in_scope.map(|it| it.rule).filter(may_fire));
        }
    }
    rules
}

/// No condition reads the result, so masking it changes no other rule's outcome.
pub(super) fn mask<'a, 'f>(
    own: &mut Run<'a, 'f>,
    other: Option<&mut Run<'a, 'f>>,
) -> Option<Value> {
    let (result, mut masks) = (own.1.scanned()?, Masks::default());
    for (pass, _) in [own].into_iter().chain(other) {
        masks = masks.union(&pass.masks);
        if pass.decision() == Decision::RequireApproval {
            pass.block_for(Decision::RequireApproval);
        }
    }
    (masks != Masks::default()).then(|| masks.apply(result))
}

/// What a rule applies to and no detector could read is held back, unless its `on_error` says otherwise.
pub(super) fn withhold_unreadable<'f>(
    stack: &Stack,
    environments: impl Iterator<Item = &'f Facts<'f>>,
    verdict: &mut Verdict<'_>,
) {
    for facts in environments {
        let Some(unreadable) = facts.result.as_ref().and_then(|it| it.unreadable.as_ref()) else {
            return;
        };
        let rules = rules_on_result(stack, facts).into_iter();
        let insisting = rules.filter(|it| it.on_error.is_none_or(|it| it == OnError::Block));
        let Some(Rule { rule_id, mode, .. }) = insisting.max_by_key(|it| it.mode) else { continue };
        let (decision, message) = match unreadable {
            Unreadable::Parts => (
                Decision::Redact,
                format!("{rule_id} can't judge the parts of this result that are not text."),
            ),
            Unreadable::Whole(why) => {
                (Decision::Block, format!("{rule_id} can't judge this result: {why}."))
            }
        };
        verdict.would_decision = verdict.would_decision.max(decision);
        if *mode == Mode::Enforce {
            verdict.decision = verdict.decision.max(decision);
            verdict.hits.push(Builtin::Unreadable.hit(decision, message));
            return verdict.hits.sort_by_key(|hit| hit.rule_id);
        }
    }
}
