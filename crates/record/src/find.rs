//! Picking the record's lines out of logs, however they have been wrapped.

use std::io::{self, BufRead, Read};

use kuberein_engine::json;
use memchr::memmem;
use serde_json::Value;

use crate::chain::{FORMAT_PREFIX, Line};

/// Room for the longest line that a 1 MiB proposal can make, after it is escaped twice.
const MAX_LINE_BYTES: u64 = 32 << 20;
const MAX_WRAPPINGS: usize = 4;
const MAX_DEPTH: usize = 32;

/// Calls `found` with each line's number in the input, and with `None` for a line of the record that can't be read.
/// Returns the number of the first line that begins as the record's do, and is cut off before it names its format.
pub fn each_line(
    mut input: impl BufRead,
    mut found: impl FnMut(u64, Option<Line<'_>>),
) -> io::Result<Option<u64>> {
    let (marker, mut text, mut joined) =
        (memmem::Finder::new(FORMAT_PREFIX), Vec::new(), Vec::new());
    let mut first_cut = None;
    for number in 1.. {
        text.clear();
        let length = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut text)?;
        if length == 0 {
            break;
        }
        if (length + joined.len()) as u64 >= MAX_LINE_BYTES {
            return Err(io::Error::other(format!(
                "line {number} is longer than {} MiB",
                MAX_LINE_BYTES >> 20
            )));
        }
        // A container runtime's own files split a long line: `TIME stdout P part`, and last `TIME stdout F part`.
        let whole = match text.splitn(4, |byte| *byte == b' ').collect::<Vec<_>>().as_slice() {
            // Those words can also be in an action, and then the entry has begun before them.
            [time, ..] if time.contains(&b'{') => &text,
            [_, b"stdout", b"P", part] => {
                joined.extend_from_slice(part.strip_suffix(b"\n").unwrap_or(part));
                continue;
            }
            [_, b"stdout", b"F", part] if !joined.is_empty() => {
                &[&std::mem::take(&mut joined), *part].concat()
            }
            _ => &text,
        };
        // A line with a backslash is searched too, because escapes could hide the marker.
        let is_marked = marker.find(whole).is_some();
        if !is_marked && memmem::find(whole, br#"","entry":{""#).is_some() {
            first_cut.get_or_insert(number);
        }
        if is_marked || whole.contains(&b'\\') {
            let is_found = unwrap(whole, MAX_WRAPPINGS, &mut |line| found(number, line));
            if is_marked && !is_found {
                found(number, None);
            }
        }
    }
    Ok(first_cut)
}

type Found<'f> = &'f mut dyn FnMut(Option<Line<'_>>);

/// Whether a line was found: after a prefix, or as a string or an object anywhere in other JSON.
fn unwrap(text: &[u8], depth: usize, found: Found<'_>) -> bool {
    let Some(json) =
        memchr::memchr(b'{', text).and_then(|start| text.get(start..)).filter(|_| depth > 0)
    else {
        return false;
    };
    if let Ok(line) = serde_json::from_slice(json) {
        found(Some(line));
        return true;
    }
    json::parse(json, MAX_DEPTH).is_ok_and(|value| search(&value, depth - 1, found))
}

fn search(value: &Value, depth: usize, found: Found<'_>) -> bool {
    match value {
        Value::String(text) => {
            text.contains("kuberein-record") && unwrap(text.as_bytes(), depth, found)
        }
        Value::Object(map)
            if map.contains_key("entry")
                && (map.contains_key("format") || map.contains_key("chain")) =>
        {
            found(serde_json::from_str(&value.to_string()).ok());
            true
        }
        // A log store may keep a line both parsed and raw, so stop at the first copy.
        Value::Object(map) => map.values().any(|value| search(value, depth, found)),
        Value::Array(items) => {
            let mut is_found = false;
            for item in items {
                is_found |= search(item, depth, found);
            }
            is_found
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_action_cannot_pass_for_a_runtimes_prefix() {
        let line = r#"{"chain":"c","entry":{"target":"a stdout P b"},"format":"kuberein-record/1","seq":3,"hash":"h"}"#;
        let mut found = Vec::new();
        super::each_line(line.as_bytes(), |_, line| found.push(line.map(|it| it.seq))).unwrap();
        assert_eq!(found, [Some(3)]);
    }
}
