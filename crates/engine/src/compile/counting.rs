//! Reading `limit` and `after`.

use std::ops::RangeInclusive;

use serde_json::Number;

use super::reader::{Lint, Object};
use super::{applies_to, when};
use crate::counts::{Amount, By};
use crate::finding::{Code, Rejected};
use crate::model::counting::{After, Limit};
use crate::model::source::Source;
use crate::predicate::FieldPath;
use crate::text::quoted;
use crate::time::Duration;

const WINDOW_SECONDS: RangeInclusive<u64> = 1..=366 * 86_400;
const ESTIMATES: [&str; 2] = ["context.cost_estimate.tokens", "context.cost_estimate.money_cents"];

pub fn limit(entry: &mut Object, lint: &mut Lint) -> Option<Limit> {
    let mut object = entry.child("limit", lint)?;
    let counts_actions = !object.has("sum");
    let sum = sum(&mut object, lint);
    let written: Option<Number> = object.required("max", lint);
    let max = written.as_ref().and_then(Amount::of).filter(|it| it.is_whole() || !counts_actions);
    if written.is_some() && max.is_none() {
        let message = "`max` must be 0 or more, and a whole number unless there is a `sum`";
        object.report("max", message, "correct it", lint);
    }
    let (per, by) = (window(&mut object, "per", lint), object.optional("by", lint));
    object.close(lint);
    Some(Limit { max: max?, per: per?, sum, by: by.unwrap_or_default() })
}

pub fn after(entry: &mut Object, states_on_error: bool, lint: &mut Lint) -> Option<After> {
    let mut object = entry.child("after", lint)?;
    let has_scope =
        object.has("applies_to") && object.peek("applies_to") != Some(&serde_json::json!({}));
    if !has_scope && !object.has("when") {
        let message = "this `after` does not say which earlier action it means";
        lint.report(object.code, &object.place, message, "put `applies_to` or `when` under it");
    }
    let (within, by) = (window(&mut object, "within", lint), object.optional("by", lint));
    let applies_to = applies_to::read(&mut object, lint).unwrap_or_default();
    let when = object
        .take("when")
        .and_then(|it| when::read(it, object.place.key("when"), states_on_error, lint));
    object.close(lint);
    Some(After {
        within: within?,
        applies_to,
        when: when.map(Into::into),
        by: by.unwrap_or_default(),
    })
}

/// A policy for one account never sees the others' actions.
pub fn check_by_namespace(source: &Source, lint: &mut Lint) {
    for (entry, rule) in source.rules.iter().filter(|_| source.service_account.is_some()) {
        let mut by = rule.limit.iter().map(|it| it.by).chain(rule.after.iter().map(|it| it.by));
        if by.any(|it| it == By::Namespace) {
            lint.rule_id = Some(rule.rule_id.clone());
            let message = "`by: namespace` would count only this policy's `service_account`";
            lint.report(
                Code::InvalidRule,
                &entry.place(),
                message,
                "move the rule to a policy for the whole namespace",
            );
        }
    }
    lint.rule_id = None;
}

fn window(object: &mut Object, key: &'static str, lint: &mut Lint) -> Option<Duration> {
    let window: Duration = object.required(key, lint)?;
    if !WINDOW_SECONDS.contains(&window.length.as_secs()) {
        object.report(key, format!("`{key}` must be from 1s to 366d"), "correct it", lint);
    }
    Some(window)
}

fn sum(object: &mut Object, lint: &mut Lint) -> Option<FieldPath> {
    let text: String = object.optional("sum", lint)?;
    let Rejected { problem, fix } = match FieldPath::parse(&text) {
        Ok(path) if !path.keys.is_empty() || ESTIMATES.contains(&&*text) => return Some(path),
        Ok(_) => Rejected {
            problem: format!("{} can't be added up", quoted(&text)),
            fix: format!("name one parameter, or {}", ESTIMATES.join(" or ")),
        },
        Err(error) => error,
    };
    lint.report(Code::UnknownFieldPath, &object.place.key("sum"), problem, fix);
    None
}
