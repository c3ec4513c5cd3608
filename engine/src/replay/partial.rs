//! Comparing two stacks on a record with parts missing. A rule that needs one of those neither fires nor doesn't.

use serde_json::Value;

use super::{Comparison, DEFAULT, Effect, Recorded, changed};
use crate::applies_to::AppliesTo;
use crate::detect::{Detector, MARK, Masks, texts};
use crate::facts::Facts;
use crate::judge::Judge;
use crate::link::{RuleRef, Stack, Tier};
use crate::pass::decide;
use crate::predicate::{Leaf, Truth, settle};
use crate::rule::Rule;
use crate::vocabulary::{Decision, Mode, OnError};

const PARAMS: &str = "action.params_redacted";

/// What one stack makes of the record.
#[derive(Default)]
struct Side<'a> {
    /// The least and the most that it could decide.
    low: Decision,
    high: Decision,
    fired: Vec<(&'a str, Decision)>,
    /// Each rule that may have fired, with whether it is one that changed, and the field that would tell.
    unknown: Vec<(bool, &'a str, String)>,
    /// A rule that changed fires, or may.
    is_touched: bool,
}

pub fn effect<'a>(
    comparison: &Comparison<'a>,
    recorded: &Recorded,
    all_facts: impl Iterator<Item = &'a Facts<'a>>,
) -> Effect {
    let (mut old, mut new, nothing) = (Side::default(), Side::default(), Masks::default());
    let vouched = comparison.stacks.map(|stack| recorded.vouches_for(stack));
    for facts in all_facts {
        let further = facts.further_readings().iter();
        let further = further.map(|reading| Judge::of_reading(reading, facts, &nothing));
        for judge in [Judge::new(facts, facts, &nothing)].into_iter().chain(further) {
            let trial = Trial { comparison, recorded, judge, vouched };
            let [from, to] = comparison.stacks;
            trial.run(from, vouched[0], &mut old);
            trial.run(to, vouched[1], &mut new);
        }
    }
    comparison.note_fired(&old.fired);
    let moves_default = comparison.changed.contains_key(DEFAULT);
    if !(old.is_touched || new.is_touched || moves_default) {
        return Effect::Same;
    }
    if old.low == old.high && new.low == new.high {
        return changed((old.low, &old.fired), (new.low, &new.fired));
    }
    let blocks_by_default = comparison
        .stacks
        .iter()
        .flat_map(|it| it.tiers())
        .any(|it| it.default_verdict() == Decision::Block);
    let may_loosen = new.low < old.high && (old.is_touched || moves_default || blocks_by_default);
    let (_, rule_id, lacking) =
        old.unknown.into_iter().chain(new.unknown).max().unwrap_or_default();
    Effect::Unknown { rule_id: rule_id.to_owned(), lacking, may_loosen }
}

struct Trial<'a> {
    comparison: &'a Comparison<'a>,
    recorded: &'a Recorded,
    judge: Judge<'a>,
    /// For each stack, whether the record was made under it.
    vouched: [bool; 2],
}

impl Trial<'_> {
    fn run<'s>(&self, stack: &'s Stack, is_vouched: bool, side: &mut Side<'s>) {
        for tier in stack.tiers() {
            let (mut fired, mut possible) = (Vec::new(), Vec::new());
            let default = self.judge.default_verdict(tier.default_verdict());
            for origin @ RuleRef { rule, .. } in
                self.candidates(tier).filter(|it| it.rule.mode == Mode::Enforce)
            {
                let change = self.comparison.change_of(origin);
                let is_on_record =
                    is_vouched || self.vouched.contains(&true) && change != Some(false);
                let outcome = if is_on_record {
                    Ok(self.recorded.fired(origin).then_some(rule.verdict))
                } else {
                    self.outcome(rule, default)
                };
                side.is_touched |= change.is_some() && outcome != Ok(None);
                match outcome {
                    Ok(verdict) => {
                        fired.extend(verdict);
                        side.fired.extend(verdict.map(|verdict| (rule.rule_id.as_str(), verdict)));
                    }
                    Err(lacking) => {
                        possible.push(rule.verdict);
                        side.unknown.push((change.is_some(), &rule.rule_id, lacking));
                    }
                }
            }
            let with = |more: Option<Decision>| decide(fired.iter().copied().chain(more), default);
            let decisions = || possible.iter().copied().map(Some).chain([None]).map(with);
            side.low = side.low.max(decisions().min().unwrap_or_default());
            side.high = side.high.max(decisions().max().unwrap_or_default());
        }
    }

    fn candidates<'s>(&self, tier: &'s Tier) -> impl Iterator<Item = RuleRef<'s>> + use<'s> {
        let candidates: Vec<_> = if self.recorded.scope_is_certain() {
            tier.in_scope(self.judge.view.facts.proposal()).collect()
        } else {
            tier.enabled().collect()
        };
        candidates.into_iter()
    }

    /// The verdict of its hit, if it fires; or the field without which that can't be told.
    fn outcome(&self, rule: &Rule, default: Decision) -> Result<Option<Decision>, String> {
        // A failure that the server would have met too is not a gap in the record.
        let failed = std::cell::Cell::new(false);
        let real = |truth: Truth| truth.map_err(|_| failed.set(true)).map_err(|()| String::new());
        let leaf = |leaf: &Leaf, negated| {
            self.gap_in(leaf)
                .map_or_else(|| real(self.judge.leaf(rule, default, leaf, negated)), Err)
        };
        let parts = [
            Some(self.is_in_scope(&rule.applies_to)),
            rule.when.as_ref().map(|when| when.holds_by(&leaf, false)),
            rule.r#match.as_ref().map(|cel| {
                self.gap_in_match(cel.as_str()).map_or_else(|| real(self.judge.matches(cel)), Err)
            }),
            rule.check.as_ref().map(|check| match &check.detector {
                Detector::External(name) => Err(format!("the findings of {name}")),
                Detector::Builtin(_) if self.recorded.lacks(PARAMS) => Err(PARAMS.to_owned()),
                Detector::Builtin(_) => {
                    real(self.judge.count(check).map(|found| !found.is_empty()))
                }
            }),
        ];
        match settle(parts.into_iter().flatten(), false) {
            Ok(fires) => Ok(fires.then_some(rule.verdict)),
            Err(_) if failed.get() && self.recorded.is_whole() => {
                Ok((rule.on_error == Some(OnError::Block)).then_some(Decision::Block))
            }
            Err(lacking) if lacking.is_empty() => Err("a result: the rule fails on it".to_owned()),
            Err(lacking) => Err(lacking),
        }
    }

    fn is_in_scope(&self, applies_to: &AppliesTo) -> Truth {
        if self.recorded.scope_is_certain() {
            return Ok(true);
        }
        let (mut known, mut gap) = (applies_to.clone(), None);
        for (path, axis) in [
            ("action.name", &mut known.name_globs),
            ("action.target", &mut known.target_globs),
            ("context.adapter", &mut known.adapters),
        ] {
            gap = axis.take_if(|_| self.recorded.lacks(path)).map(|_| path.to_owned()).or(gap);
        }
        if known.first_miss(self.judge.view.facts.proposal()).is_some() {
            Ok(false)
        } else {
            gap.map_or(Ok(true), Err)
        }
    }

    fn gap_in(&self, leaf: &Leaf) -> Option<String> {
        let path = &leaf.path;
        let is_masked =
            |value: &Value| texts(Some(value)).iter().any(|text| text.text.contains(MARK));
        // A credential in one parameter says nothing about the others.
        let is_intact = path.field.path == PARAMS
            && self.judge.view.facts.params().zip(path.keys.first()).is_some_and(
                |(params, key)| {
                    let has_masked_key = || {
                        params
                            .as_object()
                            .is_some_and(|map| map.keys().any(|key| key.contains(MARK)))
                    };
                    params.get(key).map_or_else(|| !has_masked_key(), |value| !is_masked(value))
                },
            );
        (self.recorded.lacks(&path.field.path) && !is_intact).then(|| path.text.clone())
    }

    /// By its words, which can only err towards not knowing.
    fn gap_in_match(&self, cel: &str) -> Option<String> {
        let history = (!self.recorded.has_history()).then_some("derived.history");
        let is_read = |path: &&str| {
            cel.contains(if *path == PARAMS {
                "content"
            } else {
                path.rsplit('.').next().unwrap_or(path)
            })
        };
        self.recorded.incomplete().chain(history).find(is_read).map(str::to_owned)
    }
}
