//! What looks like a password, and is in truth part of what the action does.
//!
//! `PASSWORD= mkfs.ext4` runs `mkfs.ext4`, which an approver must see. So such a value is masked
//! only if the readers find that the action does the same without it.

use std::collections::BTreeSet;

use kuberein_readers::{Command, List, Lists};
use serde_json::{Value, json};

use super::placeholders::looks_random;
use super::secrets::named_texts;
use super::{Found, Masking, Masks, credentials};

/// A plain word to every reader, which the usual mark is not.
const STAND_IN: &str = "masked";
/// Enough to pick out a few used values among hundreds. Those that are then left stay in sight.
const MAX_READINGS: usize = 48;
/// A large action gets fewer readings, so that it can't hold a thread for long.
const MAX_READ_BYTES: usize = 1 << 20;
/// The length of a secret key of AWS, which may have a `/` in it.
const LONG_KEY: usize = 40;

/// Masks each credential's own characters, but for the values that `read` finds to be used.
pub fn masked_unless_used(value: &Value, read: impl Fn(&Value) -> Lists) -> Value {
    let texts = named_texts(value);
    let found = Masking::OwnCharacters.find(&texts);
    let text_of = |found: &Found| {
        texts.get(found.text).and_then(|it| it.text.get(found.bytes.clone())).unwrap_or_default()
    };
    let (mut doubtful, certain): (Vec<_>, Vec<_>) = found.iter().partition(|it| {
        let is_token = looks_random(text_of(it)) && !text_of(it).contains(['.', '/']);
        [credentials::NAMED, credentials::ARGUMENT].contains(&&*it.category) && !is_token
    });
    if doubtful.is_empty() {
        return Masks::default().with(certain).apply(value);
    }

    // Only the program knows whether `--password` takes a value. To `dropdb`, the next word is a database.
    let lists = read(value);
    let operands: BTreeSet<_> = lists.commands.iter().flat_map(own_operands).collect();
    let could_be_operand = |text: &str| {
        // The shell may add to it, as in `Orders$N`.
        let start = text.split('$').next().filter(|it| !it.is_empty()).unwrap_or(text);
        operands.range(start..).next().is_some_and(|it| it.starts_with(start))
            || lists.failure(List::Commands).is_some()
    };
    doubtful.retain(|it| {
        it.category == credentials::NAMED
            || is_long_key(text_of(it))
            || !could_be_operand(text_of(it))
    });

    let original = effects(&lists);
    let hides_nothing = |masks: &Masks| effects(&read(&masks.replace(value, STAND_IN))) == original;
    let bytes: usize = texts.iter().map(|it| it.text.len() + 1).sum();
    let readings = (MAX_READ_BYTES / bytes.max(1)).clamp(1, MAX_READINGS);
    harmless(&doubtful, readings, hides_nothing).with(certain).apply(value)
}

fn own_operands(Command { operands, passed_on, .. }: &Command) -> impl Iterator<Item = &str> {
    operands.iter().rev().skip(*passed_on).map(|it| &**it)
}

fn is_long_key(text: &str) -> bool {
    text.len() >= LONG_KEY
        && looks_random(text)
        && !text.starts_with('/')
        && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"+/=".contains(&it))
}

/// The masks of those findings that together hide nothing, found by halving.
fn harmless(findings: &[&Found], readings: usize, hides_nothing: impl Fn(&Masks) -> bool) -> Masks {
    let (mut accepted, mut pending) = (Masks::default(), vec![findings]);
    for _ in 0..readings {
        let Some(some) = pending.pop() else { break };
        let more = accepted.clone().with(some.iter().copied());
        if hides_nothing(&more) {
            accepted = more;
        } else if some.len() > 1 {
            pending.extend(some.chunks(some.len().div_ceil(2)));
        }
    }
    accepted
}

/// The lists, without the arguments and addresses in which a real password stands.
fn effects(lists: &Lists) -> Value {
    let programs: Vec<_> = lists.commands.iter().map(|it| (&it.folder, &it.program)).collect();
    let hosts: Vec<_> = lists.urls.iter().map(|it| &it.host).collect();
    json!([lists.is_whole(), programs, hosts, lists.statements, lists.files, lists.resources])
}
