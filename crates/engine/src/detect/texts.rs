//! The parameters as a flat list of texts. A finding names its text by position in this list.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Map, Value};

/// A key, a string or a number.
#[derive(Debug, Default)]
pub struct Text<'a> {
    pub text: Cow<'a, str>,
    /// The nearest key above a value; empty for a key.
    pub key: &'a str,
    /// The object that has that key, with the nearest key above that object.
    pub parent: Option<(&'a str, &'a Map<String, Value>)>,
}

/// One step from the top of the parameters towards a text.
#[derive(Clone, Copy)]
pub enum PathStep<'a> {
    Index(usize),
    /// With the key's own position among the texts.
    Key(&'a str, usize),
}

/// Depth first, each key before its value.
pub fn texts(params: Option<&Value>) -> Vec<Text<'_>> {
    let mut texts = Vec::new();
    if let Some(params) = params {
        walk(params, |_, text, _| {
            texts.push(text);
            None
        });
    }
    texts
}

/// Shows `visit` each text with its position and its path. This is the only place that numbers them.
///
/// `visit` may return a replacement. If it ever does, a copy of `params` with those is returned.
pub fn walk<'a>(
    params: &'a Value,
    visit: impl FnMut(usize, Text<'a>, &[PathStep<'a>]) -> Option<String>,
) -> Option<Value> {
    Walker { visit, position: 0, path: Vec::new() }.value(params, Keys::default())
}

struct Walker<'a, F> {
    visit: F,
    position: usize,
    path: Vec<PathStep<'a>>,
}

/// A [`Text`]'s `key` and `parent`.
#[derive(Clone, Copy, Default)]
struct Keys<'a> {
    key: &'a str,
    parent: Option<(&'a str, &'a Map<String, Value>)>,
}

/// An entry's new key and new value, where it has them.
type Replaced = (Option<String>, Option<Value>);

impl<'a, F: FnMut(usize, Text<'a>, &[PathStep<'a>]) -> Option<String>> Walker<'a, F> {
    fn text(&mut self, text: Cow<'a, str>, Keys { key, parent }: Keys<'a>) -> Option<String> {
        self.position += 1;
        (self.visit)(self.position - 1, Text { text, key, parent }, &self.path)
    }

    fn value(&mut self, value: &'a Value, keys: Keys<'a>) -> Option<Value> {
        match value {
            Value::String(text) => self.text(text.into(), keys).map(Value::String),
            Value::Number(number) => self.text(number.to_string().into(), keys).map(Value::String),
            Value::Array(items) => self.list(items, keys),
            Value::Object(map) => self.object(map, keys.key),
            Value::Null | Value::Bool(_) => None,
        }
    }

    fn list(&mut self, items: &'a [Value], keys: Keys<'a>) -> Option<Value> {
        let mut replaced = BTreeMap::new();
        for (index, item) in items.iter().enumerate() {
            self.path.push(PathStep::Index(index));
            replaced.extend(self.value(item, keys).map(|new| (index, new)));
            self.path.pop();
        }
        if replaced.is_empty() {
            return None;
        }
        let item =
            |(index, old): (usize, &Value)| replaced.remove(&index).unwrap_or_else(|| old.clone());
        Some(items.iter().enumerate().map(item).collect())
    }

    fn object(&mut self, map: &'a Map<String, Value>, outer_key: &'a str) -> Option<Value> {
        let mut replaced: BTreeMap<&str, Replaced> = BTreeMap::new();
        for (key, item) in map {
            self.path.push(PathStep::Key(key, self.position));
            let parent = Some((outer_key, map));
            let new =
                (self.text(key.into(), Keys::default()), self.value(item, Keys { key, parent }));
            self.path.pop();
            if new != (None, None) {
                replaced.insert(key, new);
            }
        }
        (!replaced.is_empty()).then(|| with_entries(map, replaced).into())
    }
}

/// Whether a key leaves open what its value is.
pub(super) fn is_vague(key: &str) -> bool {
    ["value", "text", "number", "num", "no"].iter().any(|it| it.eq_ignore_ascii_case(key))
}

fn with_entries(
    map: &Map<String, Value>,
    mut replaced: BTreeMap<&str, Replaced>,
) -> Map<String, Value> {
    let (mut new, mut clashes) = (Map::new(), 1);
    for (key, item) in map {
        let (new_key, new_item) = replaced.remove(key.as_str()).unwrap_or_default();
        // Keys that differed only in what was replaced must not overwrite each other.
        let mut free = new_key.unwrap_or_else(|| key.clone());
        let stem = free.len();
        while new.contains_key(&free) || free != *key && map.contains_key(&free) {
            clashes += 1;
            free.replace_range(stem.., &format!("#{clashes}"));
        }
        new.insert(free, new_item.unwrap_or_else(|| item.clone()));
    }
    new
}

impl<'a> Text<'a> {
    /// What says more than a key such as `value` does: the key above it, and any name beside it.
    /// A browser tool names a form's field by an `element` or a `selector`.
    pub(super) fn other_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        const KEYS: [&str; 7] = ["name", "Name", "key", "Key", "label", "element", "selector"];
        self.parent.filter(|_| is_vague(self.key)).into_iter().flat_map(|(above, object)| {
            KEYS.iter().filter_map(|it| object.get(*it)?.as_str()).chain([above])
        })
    }

    /// Up to `bytes` of the key's end. A long key is shared by every item of a list under it.
    pub(super) fn key_tail(&self, bytes: usize) -> &str {
        tail(self.key, bytes)
    }
}

pub(super) fn tail(text: &str, bytes: usize) -> &str {
    text.get(text.ceil_char_boundary(text.len().saturating_sub(bytes))..).unwrap_or_default()
}

/// Tools often return JSON as text, where the `n` of a line break is no part of the next word.
pub(super) fn ends_with_escape(text: &str) -> bool {
    matches!(text.as_bytes(), [.., b'\\', b'n' | b'r' | b't'])
}

/// With a line break at the end of each escape that runs into a letter, so that every position stays.
pub(super) fn with_escapes_blanked(text: &str) -> Cow<'_, [u8]> {
    let (original, mut bytes) = (text.as_bytes(), Cow::from(text.as_bytes()));
    for start in memchr::memchr3_iter(b'\\', b'%', 0x1b, original) {
        if let Some(end) = original.get(start..).and_then(escape_length).map(|it| start + it)
            && original.get(end).is_some_and(u8::is_ascii_alphabetic)
            && let Some(last) = bytes.to_mut().get_mut(end - 1)
        {
            *last = b'\n';
        }
    }
    bytes
}

/// The length of the escape that `text` begins with: `\n`, `\u0022`, `%20`, or a terminal's colour code.
fn escape_length(text: &[u8]) -> Option<usize> {
    const BEFORE_COLOUR: [&str; 5] = ["\x1b[", r"\e[", r"\033[", r"\x1b[", r"\u001b["];
    let has_hex =
        |digits| text.get(digits).is_some_and(|it: &[u8]| it.iter().all(u8::is_ascii_hexdigit));
    match text {
        [b'\\', b'n' | b'r' | b't', ..] => Some(2),
        [b'%', ..] => has_hex(1..3).then_some(3),
        _ if let Some(code) =
            BEFORE_COLOUR.iter().find_map(|it| text.strip_prefix(it.as_bytes())) =>
        {
            let numbers = code.iter().take_while(|it| it.is_ascii_digit() || **it == b';').count();
            matches!(code.get(numbers), Some(b'm' | b'K'))
                .then_some(text.len() - code.len() + numbers + 1)
        }
        [b'\\', b'u', ..] => has_hex(2..6).then_some(6),
        _ => None,
    }
}
