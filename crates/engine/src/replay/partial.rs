//! Comparing two stacks on a record with parts missing. A rule that needs one of those neither fires nor doesn't.

use serde_json::Value;

use super::{DEFAULT, Effect, FactsPair, Recorded, Replay, changed};
use crate::cel::Match;
use crate::detect::{Detector, MARK, Masks, texts};
use crate::eval::evaluate::gate;
use crate::eval::evaluator::RuleEvaluator;
use crate::eval::firing::Part;
use crate::eval::pass::decide;
use crate::link::{LinkedLayer, RuleRef, Stack};
use crate::model::applies_to::AppliesTo;
use crate::model::rule::Rule;
use crate::predicate::PARAMS;
use crate::predicate::{Condition, FieldPath, Truth, both};
use crate::vocabulary::{Decision, Environment, Mode};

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
    /// It is stopped before any rule runs.
    is_gated: bool,
}

/// With `changes_caller`, the two sides' facts differ in their Mandates or their namespace.
pub fn effect<'a>(
    replay: &Replay<'a>,
    recorded: &Recorded,
    [old_facts, new_facts]: [&'a FactsPair<'a>; 2],
    changes_caller: bool,
) -> Effect {
    let nothing = Masks::default();
    let made_under = replay.stacks.map(|stack| recorded.was_made_under(stack));
    let [old, new] = [old_facts, new_facts].map(|(own, _)| own.proposal().context.environment);
    let moved = changes_caller.then_some([recorded.proposal.context.environment, old, new]);
    let side = |stack, is_recorded_stack, (own, other): &'a FactsPair<'a>| {
        let all_facts = || [own].into_iter().chain(other);
        if let Some(hit) = all_facts().filter(|_| changes_caller).find_map(gate) {
            let (low, high, fired) = (hit.verdict, hit.verdict, vec![(hit.rule_id, hit.verdict)]);
            return Side { low, high, fired, is_gated: true, ..Side::default() };
        }
        let mut side = Side::default();
        for facts in all_facts() {
            let further = facts.further_readings().iter();
            let further =
                further.map(|reading| RuleEvaluator::of_reading(reading, facts, &nothing));
            for evaluator in [RuleEvaluator::new(facts, facts, &nothing)].into_iter().chain(further)
            {
                PartialEvaluator { replay, recorded, evaluator, made_under, moved }.run(
                    stack,
                    is_recorded_stack,
                    &mut side,
                );
            }
        }
        side
    };
    let [from, to] = replay.stacks;
    let (old, new) = (side(from, made_under[0], old_facts), side(to, made_under[1], new_facts));
    replay.note_fired(&old.fired);
    let moves_default = replay.changed.contains_key(DEFAULT);
    if !(old.is_touched || new.is_touched || moves_default || old.is_gated != new.is_gated) {
        return Effect::Same;
    }
    if old.low == old.high && new.low == new.high {
        return changed((old.low, &old.fired), (new.low, &new.fired));
    }
    let blocks_by_default = replay
        .stacks
        .iter()
        .flat_map(|it| it.layers())
        .any(|it| it.default_verdict() == Decision::Block);
    let may_loosen = new.low < old.high
        && (old.is_touched || old.is_gated || moves_default || blocks_by_default);
    let (_, rule_id, lacking) =
        old.unknown.into_iter().chain(new.unknown).max().unwrap_or_default();
    Effect::Unknown { rule_id: rule_id.to_owned(), lacking, may_loosen }
}

struct PartialEvaluator<'a> {
    replay: &'a Replay<'a>,
    recorded: &'a Recorded,
    evaluator: RuleEvaluator<'a>,
    /// For each stack, whether the record was made under it.
    made_under: [bool; 2],
    /// If the sides change the caller: its environment in the record, and on each side.
    moved: Option<[Environment; 3]>,
}

impl PartialEvaluator<'_> {
    fn run<'s>(&self, stack: &'s Stack, is_recorded_stack: bool, side: &mut Side<'s>) {
        for layer in stack.layers() {
            let (mut fired, mut possible) = (Vec::new(), Vec::new());
            let default = self.evaluator.default_verdict(layer.default_verdict());
            for origin @ RuleRef { rule, .. } in
                self.candidates(layer).filter(|it| it.rule.mode == Mode::Enforce)
            {
                let change = self.replay.change_of(origin);
                let is_affected = self.moved.is_some_and(|all| sees_caller(rule, &all));
                // In the recorded environment, the record still answers for a rule that reads it.
                let here = self.evaluator.view.facts.proposal().context.environment;
                let is_as_recorded =
                    self.moved.is_none_or(|[recorded, ..]| !sees_caller(rule, &[recorded, here]));
                let is_on_record = is_as_recorded
                    && (is_recorded_stack
                        || self.made_under.contains(&true) && change != Some(false));
                let outcome = if is_on_record {
                    Ok(self.recorded.fired(origin).then_some(rule.verdict))
                } else {
                    self.outcome(rule, default)
                };
                side.is_touched |= (change.is_some() || is_affected) && outcome != Ok(None);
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

    fn candidates<'s>(
        &self,
        layer: &'s LinkedLayer,
    ) -> impl Iterator<Item = RuleRef<'s>> + use<'s> {
        let candidates: Vec<_> = if self.recorded.scope_is_certain() {
            layer
                .in_scope(
                    self.evaluator.view.facts.proposal(),
                    self.recorded.subject,
                    self.recorded.time.0,
                )
                .collect()
        } else {
            layer
                .in_force(self.recorded.time.0)
                .filter(|it| it.rule.judges(self.recorded.subject))
                .collect()
        };
        candidates.into_iter()
    }

    /// The verdict of its hit, if it fires; or the field without which that can't be told.
    fn outcome(&self, rule: &Rule, default: Decision) -> Result<Option<Decision>, String> {
        // A failure that the server would have met too is not a gap in the record.
        let failed = std::cell::Cell::new(false);
        let unless_missing = |part: Part<'_>, run: &dyn Fn() -> Truth| match self.gap_in(&part) {
            Some(lacking) => Err(lacking),
            None => run().map_err(|_| failed.set(true)).map_err(|()| String::new()),
        };
        let counted = rule.check.as_ref().map(|check| self.evaluator.count(check));
        let fires = self.evaluator.fires_with(rule, default, counted.as_ref(), unless_missing);
        match both(self.is_in_scope(&rule.applies_to), fires) {
            // Under other rules, other actions would have been let through and counted.
            Ok(true) if rule.depends_on_earlier_actions() => {
                Err("the caller's earlier actions".to_owned())
            }
            Ok(fires) => Ok(fires.then_some(rule.verdict)),
            Err(_) if failed.get() && self.recorded.is_whole() => {
                let unreadable = self.evaluator.take_unreadable(rule).map(|_| Decision::Block);
                Ok(unreadable.or(rule.verdict_on_error()))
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
        if known.first_miss(self.evaluator.view.facts.proposal()).is_some() {
            Ok(false)
        } else {
            gap.map_or(Ok(true), Err)
        }
    }

    /// What the record lacks that this part reads.
    fn gap_in(&self, part: &Part<'_>) -> Option<String> {
        match part {
            Part::When(condition) => self.gap_in_condition(*condition),
            Part::Match(cel) => self.gap_in_match(cel),
            Part::Check(check) => match &check.detector {
                Detector::External(name) => Some(format!("the findings of {name}")),
                Detector::Builtin(_) => self.recorded.lacks(PARAMS).then(|| PARAMS.to_owned()),
            },
        }
    }

    fn gap_in_condition(&self, condition: Condition<'_>) -> Option<String> {
        const SOURCES: [&str; 5] =
            [PARAMS, "action.name", "action.target", "context.tags", "context.workspace"];
        let mut all = vec![condition];
        if let Condition::Some(some) = condition {
            all.extend(some.conditions.iter().flat_map(|it| it.conditions()));
        }
        let of_lists = SOURCES
            .into_iter()
            .find(|it| all.iter().any(|it| it.reads_a_list()) && self.recorded.lacks(it));
        let mut paths = all.iter().flat_map(|it| it.paths()).filter(|it| !it.is_relative);
        of_lists.map(str::to_owned).or_else(|| paths.find_map(|path| self.gap_in_path(path)))
    }

    fn gap_in_path(&self, path: &FieldPath) -> Option<String> {
        let is_masked =
            |value: &Value| texts(Some(value)).iter().any(|text| text.text.contains(MARK));
        // A credential in one parameter says nothing about the others.
        let is_intact = path.field.path == PARAMS
            && self.evaluator.view.facts.params().zip(path.keys.first()).is_some_and(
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

    fn gap_in_match(&self, cel: &Match) -> Option<String> {
        let history = (!self.recorded.has_history()).then_some("derived.history");
        let is_read = |path: &&str| {
            let prefix = if *path == PARAMS { "content." } else { path };
            cel.variables.iter().any(|it| it.starts_with(prefix))
        };
        self.recorded.incomplete().chain(history).find(is_read).map(str::to_owned)
    }
}

/// Whether other Mandates or labels, or a move among these environments, could change what it does.
fn sees_caller(rule: &Rule, environments: &[Environment]) -> bool {
    let is_moved = environments.iter().min() != environments.iter().max();
    let is_changed = |field: &str| match field {
        "context.environment" | "derived.blast_radius" => is_moved,
        "caller.namespace_labels" | "principal.mandate_id" => true,
        _ => field.starts_with("derived.budget.") || field.starts_with("derived.mandate."),
    };
    rule.fields_read().any(is_changed)
        || is_moved && !environments.iter().all(|it| rule.applies_to.has_environment(*it))
}
