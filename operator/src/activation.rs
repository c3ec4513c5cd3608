//! What an activation changed, in words for an Event.

use std::collections::BTreeMap;

use kuberein_cluster::event::MAX_NOTE_BYTES;
use kuberein_engine::json::canonical;
use kuberein_engine::text::{clip, listed, printable};
use kuberein_engine::{Change, Rule, Source};

/// Enough for about fifty disabled rules with their reasons.
const MAX_NOTES: usize = 8;
/// Rule ids named for each kind of change.
const MAX_IDS: usize = 20;

/// One or more notes, each opening with `heading`. What was switched off comes first.
pub fn notes(heading: &str, before: &Source, after: &Source) -> Vec<String> {
    let mut notes = vec![heading.to_owned()];
    let sentences = sentences(before, after);
    for (written, sentence) in sentences.iter().enumerate() {
        let is_last = notes.len() == MAX_NOTES;
        match notes.last_mut() {
            // The margin leaves room to say what was left out.
            Some(note) if note.len() + sentence.len() + 32 <= MAX_NOTE_BYTES => {
                note.push_str(&format!(" {sentence}"))
            }
            Some(note) if is_last => {
                note.push_str(&format!(" And {} more changes.", sentences.len() - written));
                break;
            }
            _ => notes.push(format!("{heading} {sentence}")),
        }
    }
    notes
}

fn sentences(before: &Source, after: &Source) -> Vec<String> {
    let (was_off, is_off) = (disabled(before), disabled(after));
    let newly_off = is_off.iter().filter(|(id, why)| was_off.get(*id) != Some(why));
    let mut sentences: Vec<String> = newly_off
        .map(|(id, (reason, by))| {
            let by = by.map_or_else(
                || "(no disabled_by given)".to_owned(),
                |by| format!("by {}", clip(&printable(by), 64)),
            );
            format!("Disabled {id} {by}: \"{}\".", clip(&printable(reason), 200))
        })
        .collect();

    let (old, new) = (rules(before), rules(after));
    let (old_overrides, new_overrides) = (overrides(before), overrides(after));
    let mut say = |verb: &str, ids: Vec<&&str>| match ids.len() {
        0 => {}
        1..=MAX_IDS => sentences.push(format!("{verb} {}.", listed(ids))),
        count => sentences.push(format!(
            "{verb} {} and {} more.",
            listed(ids.iter().take(MAX_IDS)),
            count - MAX_IDS
        )),
    };
    let is_gone = |id: &str| old.contains_key(id) && !new.contains_key(id);
    say("Removed", old.keys().filter(|id| is_gone(id)).collect());
    say("Added", new.keys().filter(|id| !old.contains_key(*id)).collect());
    say(
        "Changed",
        new.keys()
            .filter(|id| old.get(*id).zip(new.get(*id)).is_some_and(|(old, new)| !old.same_as(new)))
            .collect(),
    );
    say(
        "Overrode",
        new_overrides
            .keys()
            .filter(|id| old_overrides.get(*id) != new_overrides.get(*id))
            .collect(),
    );
    say(
        "No longer overrides",
        old_overrides.keys().filter(|id| !new_overrides.contains_key(*id)).collect(),
    );
    say(
        "No longer disables",
        was_off.keys().filter(|id| !is_off.contains_key(*id) && !is_gone(id)).collect(),
    );
    if before.default_verdict != after.default_verdict {
        sentences.push(format!(
            "Changed default_verdict from {} to {}.",
            before.default_verdict, after.default_verdict
        ));
    }
    sentences
}

fn rules(source: &Source) -> BTreeMap<&str, &Rule> {
    source.rules.iter().map(|(_, rule)| (rule.rule_id.as_str(), rule.as_ref())).collect()
}

fn overrides(source: &Source) -> BTreeMap<&str, String> {
    let overrides = source
        .amendments
        .iter()
        .filter(|(_, amendment)| matches!(amendment.change, Change::Override { .. }));
    overrides.map(|(_, amendment)| (amendment.rule_id.as_str(), canonical(amendment))).collect()
}

/// The reason and the `disabled_by` of each disabled rule, by id.
fn disabled(source: &Source) -> BTreeMap<&str, (&str, Option<&str>)> {
    let shipped = source.rules.iter().filter(|(_, rule)| rule.disabled);
    let shipped = shipped.map(|(_, rule)| {
        (
            rule.rule_id.as_str(),
            (rule.reason.as_deref().unwrap_or_default(), rule.disabled_by.as_deref()),
        )
    });
    let amended = source.amendments.iter().filter_map(|(_, amendment)| match &amendment.change {
        Change::Disable { reason, by } => {
            Some((amendment.rule_id.as_str(), (reason.as_str(), by.as_deref())))
        }
        Change::Override { .. } => None,
    });
    shipped.chain(amended).collect()
}
