//! Whether a change to `limit` or `after` makes a rule fire for more actions, or for fewer.

use std::cmp::Ordering;

use crate::counts::By;
use crate::json::canonical;
use crate::model::counting::{After, Limit};
use crate::model::rule::Rule;

/// `Greater` means more, and `None` that it could be either. A record can't show which, as it lacks the counts.
pub type FiringChange = (Option<Ordering>, String);

pub fn changes(old: &Rule, new: &Rule) -> Vec<FiringChange> {
    let mut changes = of_key("limit", old.limit.as_deref(), new.limit.as_deref(), of_limit);
    changes.extend(of_key("after", old.after.as_deref(), new.after.as_deref(), of_after));
    changes.retain(|(firing, _)| *firing != Some(Ordering::Equal));
    changes
}

fn of_key<T>(
    key: &str,
    old: Option<&T>,
    new: Option<&T>,
    compare: fn(&T, &T) -> Vec<FiringChange>,
) -> Vec<FiringChange> {
    match (old, new) {
        (Some(old), Some(new)) => compare(old, new),
        (None, Some(_)) => vec![(Some(Ordering::Less), format!("{key} added"))],
        (Some(_), None) => vec![(Some(Ordering::Greater), format!("{key} removed"))],
        (None, None) => Vec::new(),
    }
}

fn of_limit(old: &Limit, new: &Limit) -> Vec<FiringChange> {
    vec![
        (Some(old.max.cmp(&new.max)), format!("limit.max {} to {}", old.max, new.max)),
        (
            Some(new.per.length.cmp(&old.per.length)),
            format!("limit.per {} to {}", old.per, new.per),
        ),
        (
            if_same(canonical(&old.sum) == canonical(&new.sum)),
            "limit.sum, which starts the count afresh".to_owned(),
        ),
        of_by("limit", old.by, new.by),
    ]
}

fn of_after(old: &After, new: &After) -> Vec<FiringChange> {
    let widens =
        |from: &After, to: &After| from.applies_to.widened_by(&to.applies_to).next().is_some();
    let (is_wider, is_narrower) = (widens(old, new), widens(new, old));
    vec![
        (
            Some(new.within.length.cmp(&old.within.length)),
            format!("after.within {} to {}", old.within, new.within),
        ),
        (
            Some(is_wider.cmp(&is_narrower)).filter(|_| !(is_wider && is_narrower)),
            "after.applies_to".to_owned(),
        ),
        (if_same(canonical(&old.when) == canonical(&new.when)), "after.when".to_owned()),
        of_by("after", old.by, new.by),
    ]
}

fn of_by(key: &str, old: By, new: By) -> FiringChange {
    (
        Some(new.cmp(&old)).filter(|it| it.is_le()),
        format!("{key}.by {old} to {new}, which starts the count afresh"),
    )
}

fn if_same(is_same: bool) -> Option<Ordering> {
    is_same.then_some(Ordering::Equal)
}
