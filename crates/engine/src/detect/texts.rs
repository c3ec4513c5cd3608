//! The parameters as a flat list of texts. A finding names its text by position in this list.

use std::borrow::Cow;

use serde_json::Value;

/// A key, a string or a number.
#[derive(Debug)]
pub struct Text<'a> {
    pub text: Cow<'a, str>,
    /// The nearest key above a value; empty for a key.
    pub key: &'a str,
}

/// Depth first, each key before its value. `mask` and `scan` count in the same way.
pub fn texts(params: Option<&Value>) -> Vec<Text<'_>> {
    fn gather<'a>(value: &'a Value, key: &'a str, texts: &mut Vec<Text<'a>>) {
        match value {
            Value::String(text) => texts.push(Text { text: text.into(), key }),
            Value::Number(number) => texts.push(Text { text: number.to_string().into(), key }),
            Value::Array(items) => items.iter().for_each(|item| gather(item, key, texts)),
            Value::Object(map) => {
                for (key, item) in map {
                    texts.push(Text { text: key.into(), key: "" });
                    gather(item, key, texts);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }
    let mut texts = Vec::new();
    params.into_iter().for_each(|params| gather(params, "", &mut texts));
    texts
}

impl Text<'_> {
    /// Up to `bytes` of the key's end. A long key is shared by every item of a list under it.
    pub(super) fn key_tail(&self, bytes: usize) -> &str {
        tail(self.key, bytes)
    }
}

pub(super) fn tail(text: &str, bytes: usize) -> &str {
    text.get(text.ceil_char_boundary(text.len().saturating_sub(bytes))..).unwrap_or_default()
}
