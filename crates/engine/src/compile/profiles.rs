//! Reading `profiles` and `profile`.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::reader::{Lint, Object};
use crate::finding::Code;
use crate::model::source::{Profile, Source};
use crate::text::{quoted, suggestion};

/// `knows_all_rules` is false if an import failed, and any id may be one of its rules.
pub fn read(spec: &mut Object, source: &mut Source, knows_all_rules: bool, lint: &mut Lint) {
    let readable = source.rules.iter().map(|(_, rule)| &rule.rule_id);
    let ids: HashSet<&String> =
        readable.chain(source.unreadable.iter().map(|(_, id)| id)).collect();
    let written: Map<String, Value> = spec.optional("profiles", lint).unwrap_or_default();
    for (name, profile) in written.into_iter().filter(|(_, profile)| !profile.is_null()) {
        let Some(mut object) = Object::open(
            profile,
            spec.place.key("profiles").key(&name),
            Code::InvalidProfile,
            lint,
        ) else {
            continue;
        };
        if object.is_empty_list("rules") {
            object.report(
                "rules",
                "`rules` is empty, so this profile would enforce nothing",
                "list some ids, or leave the key out to mean all",
                lint,
            );
        }
        let profile =
            Profile { rules: object.list("rules", lint), mode: object.optional("mode", lint) };
        for (index, id) in profile
            .rules
            .iter()
            .flatten()
            .enumerate()
            .filter(|(_, id)| knows_all_rules && !ids.contains(id))
        {
            let message = format!("{} is not one of this policy's rules", quoted(id));
            lint.report(
                Code::InvalidProfile,
                &object.place.key("rules").index(index),
                message,
                "correct the id, or remove it",
            );
        }
        object.close(lint);
        source.profiles.insert(name, profile);
    }

    source.profile = spec.optional("profile", lint);
    if let Some(unknown) = source.profile.take_if(|name| !source.profiles.contains_key(name)) {
        let names: Vec<&str> = source.profiles.keys().map(String::as_str).collect();
        let fix = if names.is_empty() {
            "to pick a library's profile, put `profile` in its import".to_owned()
        } else {
            suggestion(&unknown, &names)
        };
        lint.report(
            Code::InvalidProfile,
            &spec.place.key("profile"),
            format!("this policy has no profile {}", quoted(&unknown)),
            fix,
        );
    }
}
