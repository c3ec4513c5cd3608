//! A rule's `limit` and `after`, for an action that meets its other conditions.

use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use serde_json::Value;

use super::evaluator::RuleEvaluator;
use crate::action::field::Slot;
use crate::counts::{Amount, By, CountKey, CountKind, CountStatus, CountUse, Counts, Role};
use crate::facts::View;
use crate::link::RuleRef;
use crate::predicate::{FieldPath, Trace};
use crate::time::{Duration, later};
use crate::vocabulary::Mode;

/// One of a rule's tests on earlier actions.
pub struct CountTest {
    pub used: CountUse,
    status: CountStatus,
}

/// The rule fires only if all of these hold.
pub fn tests(
    origin @ RuleRef { rule, .. }: RuleRef<'_>,
    evaluator: &RuleEvaluator<'_>,
) -> Vec<CountTest> {
    let of_limit = rule.limit.as_ref().map(|limit| {
        let amount = limit.sum.as_ref().map_or(Some(Amount::ONE), |path| {
            // A further reading may lack a parameter that the first one has.
            let first = evaluator.first.as_ref().filter(|_| evaluator.covers_first(rule));
            amount(path, &evaluator.view).or_else(|| amount(path, first?))
        });
        let mut used = count_use(
            origin,
            CountKind::Limit,
            limit.by,
            &limit.per,
            Role::Limit { max: limit.max, amount },
        );
        used.key.sum = limit.sum.as_ref().map(|path| path.text.clone());
        used
    });
    let of_after = rule
        .after
        .as_ref()
        .map(|it| count_use(origin, CountKind::After, it.by, &it.within, Role::After));
    let (facts, nothing) = (evaluator.view.facts, Counts::default());
    let test = |used: CountUse| {
        let counts = facts.earlier.as_ref().map_or(&nothing, |it| it.of(used.by));
        let repeat_key = facts.earlier.as_ref().and_then(|it| it.repeat_key.as_deref());
        let mut status = counts.status(&used, repeat_key, facts.now());
        if facts.earlier.as_ref().is_some_and(|it| it.includes_batch) {
            status.until.take_if(|until| *until == later(facts.now(), used.window.length));
        }
        CountTest { used: CountUse { held: status.holds, ..used }, status }
    };
    of_limit.into_iter().chain(of_after).map(test).collect()
}

/// For an action that the rule's `after` describes.
pub fn trigger(origin: RuleRef<'_>) -> Option<CountUse> {
    let after = origin.rule.after.as_ref()?;
    Some(count_use(origin, CountKind::After, after.by, &after.within, Role::Trigger))
}

/// The first whole second at which the same action would no longer make the rule fire.
pub fn retry_at(tests: &[CountTest]) -> Option<Timestamp> {
    let last = tests.iter().filter_map(|it| it.status.until).min()?;
    let up = TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Ceil);
    later(last, std::time::Duration::from_nanos(1)).round(up).ok()
}

/// What to add to the rule's message.
pub fn note(tests: &[CountTest]) -> String {
    let mut note = String::new();
    for CountUse { key, window, role, .. } in tests.iter().map(|it| &it.used) {
        let Role::Limit { max, amount } = role else { continue };
        note += &format!(" The limit is {max} in {window}.");
        match (amount, &key.sum) {
            (None, Some(sum)) => note += &format!(" {sum} must be a number, 0 or more."),
            (Some(amount), _) if amount > max => note += " This action alone is beyond it.",
            _ => {}
        }
    }
    match retry_at(tests) {
        Some(time) if note.is_empty() => {
            format!(" An earlier action makes this hold until {time}.")
        }
        Some(time) => format!("{note} There will be room at {time}."),
        None => note,
    }
}

impl CountTest {
    pub fn trace(&self) -> Trace {
        let (CountUse { key, window, role, .. }, total) = (&self.used, self.status.total);
        let (condition, found) = match role {
            Role::Limit { max, amount } => {
                let of = key.sum.as_ref().map(|it| format!(" of {it}")).unwrap_or_default();
                let amount = amount.map_or("no usable number".to_owned(), |it| it.to_string());
                (
                    format!("past the limit{of}, {max} in {window}"),
                    format!("{total} so far, and {amount} now"),
                )
            }
            _ => (format!("after such an action within {window}"), total.to_string()),
        };
        Trace { condition, held: Some(self.used.held), found: Some(found), parts: Vec::new() }
    }
}

fn count_use(
    RuleRef { rule, layer, .. }: RuleRef<'_>,
    kind: CountKind,
    by: By,
    window: &Duration,
    role: Role,
) -> CountUse {
    let key = CountKey { layer, rule_id: rule.rule_id.clone(), kind, sum: None };
    CountUse {
        key,
        by,
        window: window.clone(),
        kept_for: window.clone(),
        role,
        is_enforced: rule.mode == Mode::Enforce,
        held: false,
    }
}

/// The sum of all the values that the path leads to. `None` unless each is a number, 0 or more.
fn amount(path: &FieldPath, view: &View<'_>) -> Option<Amount> {
    let facts = view.facts;
    // A query or a form can hold a number only as text.
    let may_be_text = facts.is_from_adapter && path.is_in_query_or_form();
    let has_estimate = !facts.is_from_adapter && facts.proposal.context.cost_estimate.known;
    let mut sum = Amount::ZERO;
    let mut fails = |value: Slot<'_>| {
        let amount = match value {
            Slot::Json(Value::Number(number)) => Amount::of(number),
            Slot::Count(estimate) if has_estimate => Some(Amount::ONE.times(estimate)),
            Slot::Text(text) if may_be_text => Amount::parse(text),
            _ => None,
        };
        amount.map(|it| sum = sum.plus(it)).is_none()
    };
    let has_failed =
        path.slot(&view.slots).reaches(&path.keys, &mut |it| it.has_element(&mut fails));
    (!has_failed).then_some(sum)
}
