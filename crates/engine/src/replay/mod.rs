//! Deciding past traffic under two stacks, to see what a change would do.

mod caller_change;
mod partial;
mod recorded;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

pub use caller_change::CallerOnFile;
pub use recorded::Recorded;

use crate::eval::evaluate::{Evaluation, evaluate_both};
use crate::facts::Facts;
use crate::link::{RuleRef, Stack};
use crate::vocabulary::{Decision, LayerKind, Mode, Subject};

pub struct Replay<'a> {
    stacks: [&'a Stack; 2],
    /// For each rule that differs, whether it still fires for the same actions.
    changed: HashMap<String, Vec<(LayerKind, bool)>>,
    /// Those of them that have fired on the old side.
    exercised: RefCell<HashSet<String>>,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Same,
    /// `rule_id` is a rule that brings the change about, or `default_verdict`.
    Changed {
        rule_id: String,
        from: Decision,
        to: Decision,
    },
    /// The record lacks something that the rule reads.
    Unknown {
        rule_id: String,
        lacking: String,
        may_loosen: bool,
    },
}

/// An action in its own environment, and in a second one if it is decided there too.
pub type FactsPair<'a> = (Facts<'a>, Option<Facts<'a>>);

const DEFAULT: &str = "default_verdict";

impl<'a> Replay<'a> {
    pub fn new(from: &'a Stack, to: &'a Stack) -> Self {
        let mut changed: HashMap<String, Vec<_>> = HashMap::new();
        for difference in from.differences(to, jiff::Timestamp::MIN) {
            changed
                .entry(difference.rule_id)
                .or_default()
                .push((difference.layer, difference.keeps_conditions));
        }
        Self { stacks: [from, to], changed, exercised: RefCell::default() }
    }

    /// For an action that is known in full. Each side has facts of its own, as Mandates can differ too.
    pub fn of_facts(&self, [old, new]: [&FactsPair<'_>; 2]) -> Effect {
        let [from, to] = self.stacks;
        let [old, new] = [(from, old), (to, new)]
            .map(|(stack, (own, other))| evaluate_both(stack, own, other.as_ref()).0);
        self.effect(&old, &new)
    }

    pub fn of_record(&self, recorded: &Recorded) -> Effect {
        if self.changed.is_empty() || recorded.was_gated() {
            return Effect::Same;
        }
        if recorded.subject == Subject::Result {
            return self.of_result(recorded);
        }
        let is_changed = |origin: RuleRef<'_>| self.change_of(origin).is_some();
        let layers = || self.stacks.iter().flat_map(|stack| stack.layers());
        let is_untouched = recorded.scope_is_certain()
            && !self.changed.contains_key(DEFAULT)
            && !layers()
                .flat_map(|layer| {
                    layer.in_scope(&recorded.proposal, Subject::Action, recorded.time.0)
                })
                .any(is_changed);
        if is_untouched {
            return Effect::Same;
        }
        let facts = recorded.facts();
        if self.can_decide(recorded) {
            self.of_facts([&facts, &facts])
        } else {
            partial::effect(self, recorded, [&facts, &facts], false)
        }
    }

    /// No result is ever recorded, so what a changed rule would make of one can't be told.
    fn of_result(&self, recorded: &Recorded) -> Effect {
        let layers = self.stacks.iter().flat_map(|stack| stack.layers());
        let mut rules =
            layers.flat_map(|it| it.in_scope(&recorded.proposal, Subject::Result, recorded.time.0));
        rules.find(|it| self.change_of(*it).is_some()).map_or(Effect::Same, |it| Effect::Unknown {
            rule_id: it.rule.rule_id.clone(),
            lacking: "the result".to_owned(),
            may_loosen: recorded.decision != Decision::Allow,
        })
    }

    /// Whether the record has all that the rules of both sides could read.
    fn can_decide(&self, recorded: &Recorded) -> bool {
        let layers = || self.stacks.iter().flat_map(|it| it.layers());
        let counts = |it: RuleRef<'_>| it.rule.depends_on_earlier_actions();
        let may_need_earlier = layers().filter(|it| it.depends_on_earlier_actions()).any(|layer| {
            !recorded.scope_is_certain()
                || layer.in_scope(&recorded.proposal, Subject::Action, recorded.time.0).any(counts)
        });
        recorded.is_whole()
            && !may_need_earlier
            && !layers().any(|it| it.has_external_checks())
            && (recorded.has_history() || !self.stacks.iter().any(|stack| stack.reads_history()))
    }

    /// Whether the traffic so far has had anything to say about a changed rule.
    pub fn has_exercised(&self, rule_id: &str) -> bool {
        self.exercised.borrow().contains(rule_id)
    }

    fn note_fired(&self, hits: &[(&str, Decision)]) {
        let is_news = |id: &&str| self.changed.contains_key(*id) && !self.has_exercised(id);
        let news: Vec<_> =
            hits.iter().map(|(id, _)| *id).filter(is_news).map(str::to_owned).collect();
        self.exercised.borrow_mut().extend(news);
    }

    fn effect(&self, old: &Evaluation<'_>, new: &Evaluation<'_>) -> Effect {
        let [old_hits, new_hits] = [old, new].map(|evaluation| {
            let hits = evaluation.verdict.hits.iter();
            let deciding = hits.filter(|hit| {
                hit.mode == Mode::Enforce
                    && hit.rule_id != crate::model::builtin::Builtin::Default.id()
            });
            deciding.map(|hit| (hit.rule_id, hit.verdict)).collect::<Vec<_>>()
        });
        self.note_fired(&old_hits);
        changed((old.verdict.decision, &old_hits), (new.verdict.decision, &new_hits))
    }

    /// Whether it keeps its conditions, if the rule differs at all.
    fn change_of(&self, origin: RuleRef<'_>) -> Option<bool> {
        let layers = self.changed.get(&origin.rule.rule_id)?;
        layers.iter().find(|(layer, _)| *layer == origin.layer).map(|(_, keeps)| *keeps)
    }
}

type Outcome<'a> = (Decision, &'a [(&'a str, Decision)]);

/// Blames the strictest hit that only one side has.
fn changed((from, old): Outcome<'_>, (to, new): Outcome<'_>) -> Effect {
    if from == to {
        return Effect::Same;
    }
    let one_sided = old
        .iter()
        .filter(|hit| !new.contains(hit))
        .chain(new.iter().filter(|hit| !old.contains(hit)));
    let rule_id = one_sided.max_by_key(|(_, verdict)| verdict).map_or(DEFAULT, |(id, _)| id);
    Effect::Changed { rule_id: rule_id.to_owned(), from, to }
}
