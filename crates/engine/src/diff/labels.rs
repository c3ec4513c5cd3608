//! What a change to a Namespace's labels does to the rules that govern its callers.

use super::direction::Direction;
use super::rules::{firing_less, firing_more};
use crate::action::field::Slot;
use crate::link::Stack;
use crate::model::namespace::{Labels, environment_of};
use crate::model::rule::Rule;
use crate::predicate::{Leaf, NumberTest, Predicate, Test};
use crate::vocabulary::{Decision, Environment};

/// How the set of actions that a rule fires for changes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Firing {
    More,
    Less,
    Unknown,
}

impl Stack {
    /// The id of each enforced rule that the change affects, and in which direction.
    pub fn relabelled(&self, from: &Labels, to: &Labels) -> Vec<(&str, Direction)> {
        let mut affected = Vec::new();
        for layer in self.layers() {
            let blocks_by_default = layer.default_verdict() == Decision::Block;
            for rule in layer.all().flat_map(|it| it.rule.variants()).filter(|it| it.is_enforced())
            {
                let direction = |firing| match firing {
                    Firing::More => firing_more(rule, blocks_by_default),
                    Firing::Less => firing_less(rule),
                    Firing::Unknown => Direction::Doubtful,
                };
                let loosest = changes(rule, from, to).into_iter().map(direction).max();
                affected.extend(loosest.map(|direction| (rule.rule_id.as_str(), direction)));
            }
        }
        affected.dedup();
        affected
    }
}

fn changes(rule: &Rule, from: &Labels, to: &Labels) -> Vec<Firing> {
    let [old, new] = [from, to].map(environment_of);
    match [old, new].map(|environment| rule.applies_to.has_environment(environment)) {
        [false, false] => return Vec::new(),
        [false, true] => return vec![Firing::More],
        [true, false] => return vec![Firing::Less],
        [true, true] => {}
    }
    let mut changes = Vec::new();
    if let Some(when) = rule.when.as_ref().filter(|_| old != new) {
        in_condition(when, old, new, &mut changes);
    }
    if let Some(trigger) = rule.trigger() {
        changes.extend(self::changes(&trigger, from, to));
    }
    let reads = |name| rule.r#match.as_ref().is_some_and(|cel| cel.variables.contains(name));
    if from != to && reads("caller.namespace_labels")
        || old != new && (reads("context.environment") || reads("derived.blast_radius"))
    {
        changes.push(Firing::Unknown);
    }
    changes
}

fn in_condition(when: &Predicate, old: Environment, new: Environment, changes: &mut Vec<Firing>) {
    match when {
        Predicate::Any(branches) | Predicate::All(branches) => {
            for branch in branches {
                in_condition(branch, old, new, changes);
            }
        }
        // `not` turns the change round, and so does swapping the two environments.
        Predicate::Not(inner) => in_condition(inner, new, old, changes),
        Predicate::Some(some) => {
            for branch in &some.conditions {
                in_condition(branch, old, new, changes);
            }
        }
        Predicate::During(_) => {}
        Predicate::Leaf(leaf) => changes.extend(in_leaf(leaf, old, new)),
    }
}

fn in_leaf(Leaf { path, test, .. }: &Leaf, old: Environment, new: Environment) -> Option<Firing> {
    let holds_more = match (path.text.as_str(), test) {
        (own, Test::OtherField(test))
            if [own, &test.other.text]
                .iter()
                .any(|it| ["context.environment", "derived.blast_radius"].contains(it)) =>
        {
            return Some(Firing::Unknown);
        }
        ("context.environment", _) => {
            let [was, is] = [old, new].map(|it| test.passes(Slot::Text(it.as_str()), false));
            (was != is).then_some(is)?
        }
        // A stricter environment adds points.
        ("derived.blast_radius", Test::Compare(NumberTest::Gt(_) | NumberTest::Gte(_))) => {
            new > old
        }
        ("derived.blast_radius", Test::Compare(_)) => new < old,
        ("derived.blast_radius", _) => return Some(Firing::Unknown),
        _ => return None,
    };
    Some(if holds_more { Firing::More } else { Firing::Less })
}
