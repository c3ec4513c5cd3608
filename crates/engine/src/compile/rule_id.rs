//! Reading a `rule_id`.

use super::reader::{Lint, Object};
use crate::finding::Code;
use crate::model::builtin::Builtin;
use crate::text::quoted;

pub fn read(entry: &mut Object, lint: &mut Lint) -> Option<String> {
    const FIX: &str =
        "write 2 to 6 capitals, then groups of 2 to 8 capitals or digits: `DB-001`, `SEC-NET-02`";
    if !entry.has("rule_id") {
        lint.report(
            Code::MissingRuleId,
            &entry.place,
            "this entry has no `rule_id`",
            "add one, such as `rule_id: DB-001`",
        );
    }
    let id: String = entry.optional("rule_id", lint)?;
    lint.rule_id = Some(crate::text::clip(&id, 80).into_owned());
    if !is_rule_id(&id) {
        let fix = nearest_rule_id(&id).map_or_else(
            || FIX.to_owned(),
            |near| format!("did you mean `{near}`? Otherwise {FIX}"),
        );
        entry.report("rule_id", format!("{} is not a valid rule id", quoted(&id)), fix, lint);
    } else if Builtin::from_word(&id).is_some() {
        let message = format!("{id} is built in, and can't be defined or changed");
        lint.report_on_admit(entry.code, &entry.place.key("rule_id"), message, "choose another id");
    }
    Some(id)
}

/// A valid id that keeps as much of this one as it can.
fn nearest_rule_id(id: &str) -> Option<String> {
    let id = id.to_ascii_uppercase();
    let mut groups: Vec<&str> =
        id.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    if let [only] = groups.as_slice() {
        let letters = only.trim_end_matches(|c: char| c.is_ascii_digit());
        let (letters, number) = only.split_at_checked(letters.len())?;
        groups = vec![letters, number];
    }
    let padded = |group: &&str| match group.parse::<u8>() {
        _ if group.is_empty() => "001".to_owned(),
        Ok(number) if group.len() == 1 => format!("{number:03}"),
        _ => (*group).to_owned(),
    };
    let joined = groups.iter().map(padded).collect::<Vec<_>>().join("-");
    // Only the first group may not have digits, so `K8S` can stay as the second.
    let prefixed = format!("ORG-{joined}");
    [joined, prefixed].into_iter().find(|id| is_rule_id(id))
}

fn is_rule_id(id: &str) -> bool {
    let Some((head, groups)) = id.split_once('-') else { return false };
    let is_group = |group: &str| {
        (2..=8).contains(&group.len())
            && group.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit())
    };
    id.len() <= 128
        && (2..=6).contains(&head.len())
        && head.bytes().all(|b| b.is_ascii_uppercase())
        && groups.split('-').all(is_group)
}
