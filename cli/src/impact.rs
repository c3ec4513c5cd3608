//! What a change of policy does: to the rules, and to past traffic.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use kuberein_engine::Scope;
use kuberein_engine::detect::Masking;
use kuberein_engine::replay::{Effect, Recorded, Replay};
use kuberein_engine::text::{clip, printable};
use kuberein_engine::{Caller, Decision, Difference, Direction, Proposal};
use serde::Serialize;

use crate::caller_changes::{mandate_changes, namespace_changes, on_file};
use crate::files::{PolicyFiles, scope_of};

const MAX_EXAMPLES: usize = 3;

#[derive(Default, Serialize)]
pub struct Impact {
    pub rules: Vec<RuleChange>,
    pub replayed: u64,
    pub decisions: Vec<DecisionGroup>,
    /// A decision that could not be replayed might have become looser.
    pub may_loosen: bool,
}

#[derive(Serialize)]
pub struct RuleChange {
    /// The highest layer whose callers it affects.
    pub scope: String,
    #[serde(flatten)]
    pub difference: Difference,
    /// The rule fired for some of the traffic before the change.
    pub is_exercised: bool,
}

#[derive(Serialize)]
pub struct DecisionGroup {
    pub rule_id: String,
    #[serde(flatten)]
    pub change: DecisionChange,
    pub count: u64,
    pub examples: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum DecisionChange {
    Known { from: Decision, to: Decision },
    Unknown { unknown: String },
}

pub struct ImpactCounter<'a> {
    sides: [&'a PolicyFiles; 2],
    /// Keyed by the lowest layer that the old and the new files have for a caller.
    replays: HashMap<[&'a Scope; 2], Replay<'a>>,
    groups: BTreeMap<(String, DecisionChange), (u64, Vec<String>)>,
    replayed: u64,
    may_loosen: bool,
}

impl<'a> ImpactCounter<'a> {
    pub fn new(from: &'a PolicyFiles, to: &'a PolicyFiles) -> Self {
        Self {
            sides: [from, to],
            replays: HashMap::new(),
            groups: BTreeMap::new(),
            replayed: 0,
            may_loosen: false,
        }
    }

    pub fn add_record(&mut self, recorded: &Recorded) {
        let callers = on_file(self.sides, &recorded.caller);
        self.add(&recorded.caller, &recorded.proposal, |replay| match &callers {
            Some(callers) => replay.of_record_with(recorded, callers),
            None => replay.of_record(recorded),
        });
    }

    pub fn add(
        &mut self,
        caller: &Caller,
        proposal: &Proposal,
        compare: impl FnOnce(&Replay<'a>) -> Effect,
    ) {
        self.replayed += 1;
        let scope = scope_of(caller);
        let [Some((old_scope, old)), Some((new_scope, new))] =
            self.sides.map(|side| side.stack(&scope))
        else {
            return;
        };
        let key = match compare(
            self.replays.entry([old_scope, new_scope]).or_insert_with(|| Replay::new(old, new)),
        ) {
            Effect::Same => return,
            Effect::Changed { rule_id, from, to } => (rule_id, DecisionChange::Known { from, to }),
            Effect::Unknown { rule_id, lacking, may_loosen } => {
                self.may_loosen |= may_loosen;
                (rule_id, DecisionChange::Unknown { unknown: lacking })
            }
        };
        let (count, examples) = self.groups.entry(key).or_default();
        *count += 1;
        if let Some(example) = (examples.len() < MAX_EXAMPLES)
            .then(|| example(caller, proposal))
            .filter(|it| !examples.contains(it))
        {
            examples.push(example);
        }
    }

    pub fn finish(self) -> Impact {
        let is_exercised = |id: &str| self.replays.values().any(|it| it.has_exercised(id));
        let change = |(scope, difference): (String, Difference)| RuleChange {
            scope,
            is_exercised: is_exercised(&difference.rule_id),
            difference,
        };
        let rules = [rule_changes, mandate_changes, namespace_changes, rollout_changes]
            .into_iter()
            .flat_map(|changes| changes(self.sides))
            .map(change)
            .collect();
        let group = |((rule_id, change), (count, examples))| DecisionGroup {
            rule_id,
            change,
            count,
            examples,
        };
        Impact {
            rules,
            replayed: self.replayed,
            may_loosen: self.may_loosen,
            decisions: self.groups.into_iter().map(group).collect(),
        }
    }
}

fn rule_changes(sides: [&PolicyFiles; 2]) -> Vec<(String, Difference)> {
    let scopes: BTreeSet<&Scope> = sides.iter().flat_map(|side| side.layers.keys()).collect();
    let (mut changes, mut reported) = (Vec::new(), HashSet::new());
    for scope in scopes {
        let [Some((_, old)), Some((_, new))] = sides.map(|side| side.stack(scope)) else {
            continue;
        };
        let above = [Scope::Platform, Scope::new(scope.namespace(), None)];
        for difference in old.differences(new, jiff::Timestamp::now()) {
            if !above.iter().any(|above| reported.contains(&(above.clone(), difference.clone()))) {
                reported.insert((scope.clone(), difference.clone()));
                changes.push((scope.key(), difference));
            }
        }
    }
    changes
}

/// Finds rollouts that take rules out of force even though no rule differs.
fn rollout_changes([from, to]: [&PolicyFiles; 2]) -> Vec<(String, Difference)> {
    let mut changes = Vec::new();
    for candidate in to.sources.iter().filter(|it| it.source.rollout.is_some()) {
        let has_stable = from
            .sources
            .iter()
            .any(|it| (&it.scope, &it.name) == (&candidate.scope, &candidate.name));
        let ids: HashSet<_> =
            candidate.source.rules.iter().map(|(_, rule)| &rule.rule_id).collect();
        if !has_stable
            && from
                .stack(&candidate.scope)
                .is_some_and(|(_, old)| old.rules().any(|it| ids.contains(&it.rule.rule_id)))
        {
            let what = "it takes rules over in a rollout, with no stable revision to enforce them meanwhile";
            let subject = printable(&candidate.scope.source_label(&candidate.name)).into_owned();
            changes.push((
                candidate.scope.key(),
                Difference::other(candidate.scope.layer(), subject, Direction::Loosened, what),
            ));
        }
    }
    changes
}

fn example(caller: &Caller, Proposal { action, .. }: &Proposal) -> String {
    let by = if caller.namespace.is_empty() {
        String::new()
    } else {
        format!(" by {}/{}", caller.namespace, caller.service_account)
    };
    let target = Masking::Whole.text(&action.target);
    printable(&format!("{} {} on {}{by}", action.kind, clip(&action.name, 80), clip(&target, 120)))
        .into_owned()
}

impl Impact {
    /// Whether anything changes in this direction. Uncertain changes count, so that a CI gate never
    /// passes on a guess.
    pub fn goes(&self, direction: Direction) -> bool {
        let in_rules = self.rules.iter().any(|it| match it.difference.direction {
            Direction::Unclear => !it.is_exercised,
            found => found == direction || found == Direction::Doubtful,
        });
        in_rules
            || self.decisions.iter().any(|group| match &group.change {
                DecisionChange::Known { from, to } => Direction::of(from, to) == direction,
                DecisionChange::Unknown { .. } => {
                    self.may_loosen || direction == Direction::Tightened
                }
            })
    }
}
