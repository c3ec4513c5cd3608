//! What looks like a password, and is in truth what the action runs or touches.
//!
//! `PASSWORD= mkfs.ext4` runs `mkfs.ext4`, which an approver must see. To tell, each such value is
//! replaced with a word of its own, and the readers say where those words end up.

use std::collections::HashSet;

use kuberein_readers::Lists;
use serde_json::Value;

use super::mask::MaskStart;
use super::placeholders::looks_random;
use super::secrets::named_texts;
use super::{Found, Masking, Masks, Text, credentials};

/// A plain word to every reader, in any case.
const STAND_IN: &str = "standinforsecret";
/// Showing one word can show the next to be a program, as it does after `sudo`.
const MAX_ROUNDS: usize = 4;
/// The length of a secret key of AWS, which may have a `/` in it.
const LONG_KEY: usize = 40;

/// Masks each credential's own characters, but for the values that `read` finds to be used.
pub fn masked_unless_used(value: &Value, read: impl Fn(&Value) -> Lists) -> Value {
    let texts = named_texts(value);
    let found = Masking::OwnCharacters.find(&texts);
    let (doubtful, certain): (Vec<_>, Vec<_>) =
        found.iter().partition(|it| is_doubtful(it, &texts));
    let unused = unused(Masks::default().with(doubtful), value, read);
    unused.with(certain).apply(value)
}

/// Only its place says that it is a secret, and it could as well be a name or a path.
fn is_doubtful(found: &Found, texts: &[Text<'_>]) -> bool {
    let value = texts.get(found.text).and_then(|it| it.text.get(found.bytes.clone()));
    let is_generated = |value: &str| {
        let is_long_key = value.len() >= LONG_KEY
            && value.bytes().all(|it| it.is_ascii_alphanumeric() || b"+/=".contains(&it));
        looks_random(value) && (is_long_key || !value.contains(['.', '/']))
    };
    [credentials::NAMED, credentials::ARGUMENT].contains(&&*found.category)
        && !value.is_some_and(is_generated)
}

fn unused(mut masks: Masks, value: &Value, read: impl Fn(&Value) -> Lists) -> Masks {
    for _ in 0..MAX_ROUNDS {
        if masks.is_empty() {
            break;
        }
        let lists = read(&masks.apply_marks(value, stand_in));
        let used: HashSet<_> = acted_on(&lists).flat_map(stand_ins).collect();
        if used.is_empty() {
            return masks;
        }
        masks.remove(&used);
    }
    // Only an attempt to hide something goes this deep.
    Masks::default()
}

fn acted_on(lists: &Lists) -> impl Iterator<Item = &str> {
    let programs = lists.commands.iter().flat_map(|it| it.folder.iter().chain([&it.program]));
    let tables = lists.statements.iter().flat_map(|it| it.tables.iter().chain(&it.schemas));
    let objects =
        lists.resources.iter().flat_map(|it| it.namespace.iter().chain([&it.resource, &it.name]));
    let files = lists.files.iter().map(|it| &it.path);
    let names = programs.chain(tables).chain(objects).chain(files).map(|it| &**it);
    names.chain(lists.urls.iter().map(|it| it.host.as_str()))
}

fn stand_in((text, byte): MaskStart) -> String {
    format!("{STAND_IN}{text}x{byte}x")
}

fn stand_ins(text: &str) -> impl Iterator<Item = MaskStart> {
    text.split(STAND_IN).skip(1).filter_map(|after| {
        let mut numbers = after.split('x').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    })
}
