//! An action as its approvers see it: whole, with credentials masked and nothing invisible.

use std::borrow::Cow;
use std::collections::HashSet;

use kuberein_engine::detect::{MARK, Masking, texts};
use kuberein_engine::text::{clip, is_invisible, printable};
use kuberein_engine::{Decision, Facts, Mode, Verdict};
use serde_json::{Value, json};

use super::model::DisplayedAction;

pub const MAX_SHOWN_BYTES: usize = 512 << 10;
const EARLIER_MARK: &str = "[REDACTED, earlier value]";
const MAX_RULES_SHOWN: usize = 32;
const MAX_PROSE_CHARS: usize = 4000;

/// `None` if the action is too long to show whole. What it `replaces` is added if there is room.
pub fn action(
    facts: &Facts<'_>,
    params: Option<&Value>,
    replaces: Option<&Value>,
) -> Option<DisplayedAction> {
    let action = &facts.proposal().action;
    let (target, masked) = facts.masked_for_approvers(params.unwrap_or(&Value::Null));
    let action = DisplayedAction {
        kind: action.kind,
        name: shown(&action.name),
        target: escaped(&target),
        method: action.method.as_deref().map(shown),
        params: params.map(|_| visible(&masked.to_string())),
        before: None,
    };
    let parts =
        [&action.name, &action.target].into_iter().chain(&action.method).chain(&action.params);
    let room = MAX_SHOWN_BYTES.checked_sub(parts.map(String::len).sum())?;
    let before = replaces.zip(params).map(|(old, new)| {
        visible(&before(facts.masked_for_approvers(old).1, old, new).to_string())
    });
    Some(DisplayedAction { before: before.filter(|it| it.len() <= room), ..action })
}

/// In the masked old object, a credential that the new one lacks gets a mark of its own, so that a diff shows its change.
fn before(mut masked: Value, old: &Value, new: &Value) -> Value {
    fn mark(masked: &mut Value, old: &Value, kept: &HashSet<Cow<'_, str>>) {
        match (masked, old) {
            (Value::String(masked), Value::String(old))
                if masked != old && !kept.contains(old.as_str()) =>
            {
                *masked = masked.replace(MARK, EARLIER_MARK);
            }
            (Value::Array(masked), Value::Array(old)) => {
                masked.iter_mut().zip(old).for_each(|(masked, old)| mark(masked, old, kept));
            }
            (Value::Object(masked), old) => {
                for (key, masked) in masked {
                    mark(masked, old.get(key).unwrap_or(&Value::Null), kept);
                }
            }
            _ => {}
        }
    }
    mark(&mut masked, old, &texts(Some(new)).into_iter().map(|it| it.text).collect());
    masked
}

/// These are rounded by 1 or more as they are read, so one approval would cover their neighbours too.
pub fn has_rounded_number(value: &Value) -> bool {
    match value {
        Value::Number(it) => {
            it.is_f64() && it.as_f64().is_some_and(|it| it.abs() >= 2_f64.powi(53))
        }
        Value::Array(items) => items.iter().any(has_rounded_number),
        Value::Object(map) => map.values().any(has_rounded_number),
        _ => false,
    }
}

/// Masks and shortens the agent's intent or summary. No decision depends on these, so they may be
/// cut.
pub fn prose(text: &str) -> String {
    clip(&shown(&Masking::Whole.text(text)), MAX_PROSE_CHARS).into_owned()
}

/// The rules that ask, each with its message.
pub fn rules(verdict: &Verdict<'_>) -> Vec<String> {
    let mut asking: Vec<_> = (verdict.hits.iter())
        .filter(|hit| (hit.mode, hit.verdict) == (Mode::Enforce, Decision::RequireApproval))
        .collect();
    asking.sort_by_key(|hit| hit.origin.map(|origin| origin.layer));
    (asking.iter().take(MAX_RULES_SHOWN))
        .map(|hit| format!("{}: {}", hit.rule_id, clip(&printable(hit.message.trim()), 500)))
        .collect()
}

fn shown(text: &str) -> String {
    escaped(&Masking::OwnCharacters.text(text))
}

/// As inside a JSON string, so that a newline and a written `\n` look different.
fn escaped(text: &str) -> String {
    let quoted = json!(text).to_string();
    visible(quoted.get(1..quoted.len() - 1).unwrap_or_default())
}

/// JSON with the same meaning, in which every character can be seen.
fn visible(json: &str) -> String {
    let mut visible = String::with_capacity(json.len());
    for c in json.chars() {
        if is_invisible(c) {
            visible.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            visible.push(c);
        }
    }
    visible
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_credential_that_changes_is_masked_and_still_differs() {
        let object =
            |password| serde_json::json!({"password": password, "api_password": "unchanged1"});
        let (old, new) = (object("hunter2hunter2"), object("hunter3hunter3"));
        let before =
            super::before(super::Masking::OwnCharacters.params(&old).into_owned(), &old, &new);
        assert_eq!(
            before.to_string(),
            r#"{"api_password":"[REDACTED]","password":"[REDACTED, earlier value]"}"#
        );
    }

    #[test]
    fn nothing_can_hide_in_what_is_shown() {
        let text = "é\n\\n\u{1b}[2J\u{202e}\u{a0}\u{e0041}";
        assert_eq!(super::shown(text), r"é\n\\n\u001b[2J\u202e\u00a0\udb40\udc41");
    }
}
