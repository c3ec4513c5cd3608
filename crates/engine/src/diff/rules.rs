//! How the rules of two stacks differ, from their text alone.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::approvals::{AskingRules, adds_approvers, eases_terms};
use super::counting;
use super::direction::{Difference, Direction};
use crate::json::canonical;
use crate::link::{LinkedRule, Stack};
use crate::model::rule::Rule;
use crate::model::template::Template;
use crate::predicate::Condition;
use crate::text::printable;
use crate::time::Time;
use crate::vocabulary::{Decision, LayerKind};

impl Stack {
    /// What would have differed only before `since` is neutral.
    pub fn differences(&self, to: &Self, since: Timestamp) -> Vec<Difference> {
        let mut differences = Vec::new();
        for kind in [LayerKind::Platform, LayerKind::Tenant, LayerKind::Application] {
            let layers =
                [self, to].map(|stack| stack.layers().iter().find(|layer| layer.kind() == kind));
            let [was, is] =
                layers.map(|layer| layer.map(|layer| layer.default_verdict()).unwrap_or_default());
            if was != is {
                let (rule_id, what) = ("default_verdict".to_owned(), format!("{was} to {is}"));
                differences.push(Difference {
                    layer: kind,
                    rule_id,
                    direction: Direction::of(was, is),
                    what,
                    keeps_conditions: true,
                });
            }
            let mut pairs: BTreeMap<&str, [Option<&LinkedRule>; 2]> = BTreeMap::new();
            let [old, new] = layers.map(|layer| layer.into_iter().flat_map(|layer| layer.all()));
            for linked in old {
                pairs.entry(&linked.rule.rule_id).or_default()[0] = Some(linked);
            }
            for linked in new {
                pairs.entry(&linked.rule.rule_id).or_default()[1] = Some(linked);
            }
            let before = layers[0].into_iter().flat_map(|layer| layer.all());
            let mut asking = AskingRules::new(before.flat_map(|it| it.rule.variants()));
            for (id, pair) in pairs {
                if !matches!(pair, [Some(old), Some(new)] if old.is_same(new)) {
                    let [old, new] = pair.map(|linked| linked.map(|linked| linked.rule.as_ref()));
                    let mut changes = changes_over_time(
                        old,
                        new,
                        (was, is) == (Decision::Block, Decision::Block),
                        since,
                    );
                    let mut variants = new.into_iter().flat_map(Rule::variants);
                    changes.extend(variants.find_map(|new| asking.takeover(old, new)));
                    differences.push(Difference {
                        layer: kind,
                        rule_id: id.to_owned(),
                        direction: changes
                            .iter()
                            .map(|(direction, _)| *direction)
                            .max()
                            .unwrap_or(Direction::Neutral),
                        what: crate::text::listed(changes.iter().map(|(_, what)| what)),
                        keeps_conditions: old.map(Rule::conditions) == new.map(Rule::conditions),
                    });
                }
            }
        }
        differences
    }
}

/// The direction when a rule fires for more actions. `blocks_by_default` must be true only if the
/// layer blocks by default both before and after the change.
pub(super) fn firing_more(rule: &Rule, blocks_by_default: bool) -> Direction {
    match rule.verdict {
        _ if !rule.is_enforced() => Direction::Neutral,
        // Actions that the default used to block can now be approved.
        Decision::RequireApproval if blocks_by_default => Direction::Loosened,
        _ => Direction::Tightened,
    }
}

pub(super) fn firing_less(rule: &Rule) -> Direction {
    if rule.is_enforced() { Direction::Loosened } else { Direction::Neutral }
}

struct DatedChange {
    change: (Direction, String),
    after: Option<Time>,
    until: Option<Time>,
}

/// Compares the two in each stretch of time in which neither changes by itself.
fn changes_over_time(
    old: Option<&Rule>,
    new: Option<&Rule>,
    blocks_by_default: bool,
    since: Timestamp,
) -> Vec<(Direction, String)> {
    let variants = old.into_iter().chain(new).flat_map(Rule::variants);
    let ends = variants.flat_map(|it| [it.until, it.reverts.as_ref().map(|it| it.after)]);
    let ends: BTreeSet<Time> = ends.flatten().collect();
    let (mut found, mut start): (Vec<DatedChange>, _) = (Vec::new(), None);
    for end in ends.into_iter().map(Some).chain([None]) {
        let now = end.map_or(Timestamp::MAX, |it| it.0);
        let [old, new] = [old, new].map(|it| it.map(|it| it.at(now)).filter(|it| !it.is_over(now)));
        for change in rule_changes(old, new, blocks_by_default) {
            match found.iter_mut().find(|it| it.change == change && it.until == start) {
                Some(known) => known.until = end,
                None => found.push(DatedChange { change, after: start, until: end }),
            }
        }
        start = end;
    }
    if found.is_empty() {
        return vec![(Direction::Neutral, "wording".to_owned())];
    }
    let dated = |DatedChange { change: (direction, what), after, until }| {
        let words = |(word, time): (_, Option<Time>)| {
            time.map(|it| format!(" {word} {it}")).unwrap_or_default()
        };
        let is_past = until.is_some_and(|it| it.0 < since);
        let direction = if is_past { Direction::Neutral } else { direction };
        (direction, what + &[("after", after), ("until", until)].map(words).concat())
    };
    found.into_iter().map(dated).collect()
}

fn rule_changes(
    old: Option<&Rule>,
    new: Option<&Rule>,
    blocks_by_default: bool,
) -> Vec<(Direction, String)> {
    let firing_more = |rule| firing_more(rule, blocks_by_default);
    let (old, new) = match (old, new) {
        (Some(old), Some(new)) => (old, new),
        (None, Some(new)) => return vec![(firing_more(new), "added".to_owned())],
        (old, _) => {
            return old.map(|old| (firing_less(old), "removed".to_owned())).into_iter().collect();
        }
    };
    let mut changes = Vec::new();
    let switched = if new.is_enforced() { firing_more(new) } else { firing_less(old) };
    if old.disabled != new.disabled {
        changes.push((switched, if new.disabled { "disabled" } else { "enabled" }.to_owned()));
    }
    if old.mode != new.mode {
        changes.push((switched, format!("{} to {}", old.mode, new.mode)));
    }
    let mut note = |differs: bool, direction, what: String| {
        let matters = old.is_enforced() && new.is_enforced();
        if differs {
            changes.push((if matters { direction } else { Direction::Neutral }, what));
        }
    };
    note(
        old.verdict != new.verdict,
        Direction::of(old.verdict, new.verdict),
        format!("{} to {}", old.verdict, new.verdict),
    );
    let narrows = new.applies_to.widened_by(&old.applies_to).next().is_some();
    let widens = old.applies_to.widened_by(&new.applies_to).next().is_some();
    let direction = match (narrows, widens) {
        (true, true) => Direction::Unclear,
        (true, false) => firing_less(old),
        (false, _) => firing_more(new),
    };
    note(narrows || widens, direction, "applies_to".to_owned());
    for (key, differs) in [
        ("when", canonical(&old.when) != canonical(&new.when)),
        ("match", canonical(&old.r#match) != canonical(&new.r#match)),
        ("check", canonical(&old.check) != canonical(&new.check)),
        ("on_error", old.on_error != new.on_error),
    ] {
        note(differs, Direction::Unclear, key.to_owned());
    }
    // Recorded traffic has few of the week's hours, so a replay can't show that this is safe.
    note(periods(old) != periods(new), Direction::Doubtful, "during".to_owned());
    let is_easier = new.verdict == Decision::RequireApproval
        && (adds_approvers(old, new) || eases_terms(old, new));
    let by_count = Direction::of(old.approver_count(), new.approver_count());
    let direction = match new.verdict {
        _ if is_easier => Direction::Loosened,
        Decision::RequireApproval => by_count,
        _ => Direction::Neutral,
    };
    note(canonical(&old.approval) != canonical(&new.approval), direction, "approval".to_owned());
    note(
        old.overridable != new.overridable,
        Direction::of(new.overridable, old.overridable),
        "overridable".to_owned(),
    );
    note(old.severity != new.severity, Direction::Neutral, "severity".to_owned());
    for (direction, what) in schema_changes(old, new) {
        note(true, direction, what);
    }
    for (firing, what) in counting::changes(old, new) {
        let direction = match firing {
            Some(Ordering::Less) => firing_less(old),
            Some(_) => firing_more(new),
            None => Direction::Doubtful,
        };
        note(true, direction, what);
    }
    changes
}

fn periods(rule: &Rule) -> Vec<String> {
    let conditions = rule.when.iter().flat_map(|when| when.conditions());
    conditions
        .filter_map(
            |it| if let Condition::During(during) = it { Some(during.describe()) } else { None },
        )
        .collect()
}

/// A parameter's schema bounds what an override may set it to.
fn schema_changes(old: &Rule, new: &Rule) -> Vec<(Direction, String)> {
    let (was, is) = (old.template.as_deref(), new.template.as_deref());
    // Giving a value a name changes nothing while no other layer may replace it.
    if was.is_none() && !new.overridable {
        return Vec::new();
    }
    let widened = Template::widened(was, is);
    let narrowed = Template::widened(is, was);
    let narrowed = narrowed.difference(&widened).map(|name| (Direction::Tightened, name));
    (widened.iter().map(|name| (Direction::Loosened, name)).chain(narrowed))
        .map(|(direction, name)| (direction, format!("the schema of {}", printable(name))))
        .collect()
}
