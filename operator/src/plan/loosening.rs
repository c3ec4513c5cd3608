//! Holding back the changes that loosen a layer while one of its policies is broken.
//!
//! A rule that has left one policy may be meant to arrive in the broken one. So an earlier state of
//! the layer stays in force beside the current one for as long as it stops anything more.

use std::collections::BTreeSet;

use kuberein_engine::Scope;
use kuberein_engine::{Difference, Direction, Source, Stack};

use super::link::link;
use super::{ActiveRevision, InForce};

/// Every action is evaluated against each previous state, so their number is bounded.
const MAX_PREVIOUS: usize = 4;

/// A change that would let more through, and has not taken effect.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Waiting {
    /// Such as "DB-001: removed".
    pub change: String,
    /// The policies whose edit or deletion it comes from.
    pub policies: BTreeSet<String>,
}

/// The states that were in force until now, and that `sources` loosens. Oldest first.
pub fn states_to_keep(
    scope: &Scope,
    before: &InForce,
    sources: &[ActiveRevision],
    parents: &Stack,
) -> Vec<Vec<ActiveRevision>> {
    let mut kept: Vec<Vec<ActiveRevision>> = Vec::new();
    for state in before.previous.iter().chain([&before.sources]) {
        let is_known = |other: &[ActiveRevision]| revisions(other) == revisions(state);
        if state.is_empty() || is_known(sources) || kept.iter().any(|other| is_known(other)) {
            continue;
        }
        // A state also stays if the layer would be empty, which refuses callers, or if it has a
        // lost revision and can't be compared.
        let must_stay = sources.is_empty() || state.iter().any(|active| active.revision.is_none());
        if must_stay || !loosenings(scope, state, sources, parents).is_empty() {
            kept.push(state.clone());
        }
    }
    // The oldest is the last in which every policy was valid, so it always stays.
    while kept.len() > MAX_PREVIOUS {
        kept.remove(1);
    }
    kept
}

pub fn waiting(scope: &Scope, in_force: &InForce, parents: &Stack) -> BTreeSet<Waiting> {
    let mut waiting = BTreeSet::new();
    for state in &in_force.previous {
        let (old, new) = (revisions(state), revisions(&in_force.sources));
        let changed: Vec<&ActiveRevision> = (state.iter().chain(&in_force.sources))
            .filter(|active| !old.contains(&active.key()) || !new.contains(&active.key()))
            .collect();
        for Difference { rule_id, what, .. } in loosenings(scope, state, &in_force.sources, parents)
        {
            let is_cause = |active: &&&ActiveRevision| {
                active.source().is_some_and(|it| mentions(it, &rule_id))
            };
            let policies = changed.iter().filter(is_cause).map(|it| it.pointer.name.clone());
            waiting.insert(Waiting {
                policies: policies.collect(),
                change: format!("{rule_id}: {what}"),
            });
        }
    }
    waiting
}

fn loosenings(
    scope: &Scope,
    from: &[ActiveRevision],
    to: &[ActiveRevision],
    parents: &Stack,
) -> Vec<Difference> {
    let [from, to] = [from, to].map(|state| link(scope, state, &[], parents).stack);
    // A plan must not depend on the clock, so a rule that has expired still counts.
    let mut differences = from.differences(&to, jiff::Timestamp::MIN);
    differences.retain(|difference| difference.direction > Direction::Tightened);
    differences
}

fn revisions(state: &[ActiveRevision]) -> BTreeSet<(&str, &str)> {
    state.iter().map(ActiveRevision::key).collect()
}

/// `subject` is a rule's id, or `default_verdict`.
fn mentions(source: &Source, subject: &str) -> bool {
    source.rules.iter().any(|(_, rule)| rule.rule_id == subject)
        || source.amendments.iter().any(|(_, amendment)| amendment.rule_id == subject)
        || subject == "default_verdict" && source.default_verdict != Default::default()
}
