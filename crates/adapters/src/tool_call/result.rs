//! A tool's result in a form that detectors can read, and back again once it has been masked.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kuberein_engine::{
    ActionResult, MAX_BODY_DEPTH, MAX_RESULT_BYTES, Unreadable, fixed_regex, json,
};
use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

/// These stand in for a string of Base64: with the text that it holds, or else with its number.
const TEXT: &str = "(text)";
const BINARY: &str = "(binary)";

/// An escaped backslash, a surrogate pair, or else half of a pair.
static SURROGATES: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})",
    )
});

/// JavaScript that cuts a long output short often leaves half of a surrogate pair.
pub fn parse_result(text: &str) -> Result<Value, String> {
    let mend = |found: &Captures<'_>| match found.get(1) {
        Some(_) => "\u{fffd}".to_owned(),
        None => found.get_match().as_str().to_owned(),
    };
    json::parse(text.as_bytes(), MAX_BODY_DEPTH)
        .or_else(|_| json::parse(SURROGATES.replace_all(text, mend).as_bytes(), MAX_BODY_DEPTH))
        // The parser's own message could repeat a key of the result.
        .map_err(|_| {
            "it is not valid JSON, has a duplicate key or nests more than 64 deep".to_owned()
        })
}

/// The images and other binary parts that were taken out of a result.
#[derive(Default)]
pub struct EncodedParts(Vec<String>);

impl EncodedParts {
    /// `bytes` is the length of the text that `parsed` is from.
    pub fn take_from(parsed: Result<Value, String>, bytes: usize) -> (ActionResult, Self) {
        let mut parts = Self::default();
        let readable = parsed.and_then(|mut value| {
            parts.take(&mut value);
            let is_too_large =
                bytes > MAX_RESULT_BYTES / 2 && value.to_string().len() > MAX_RESULT_BYTES;
            if is_too_large { Err("it has more than 4 MiB of text".to_owned()) } else { Ok(value) }
        });
        let result = match readable {
            Ok(value) => ActionResult {
                value,
                unreadable: (!parts.0.is_empty()).then_some(Unreadable::Parts),
            },
            Err(why) => {
                ActionResult { value: Value::Null, unreadable: Some(Unreadable::Whole(why)) }
            }
        };
        (result, parts)
    }

    fn take(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| self.take(it)),
            Value::Object(fields) => {
                let has_media_type =
                    ["mimeType", "media_type"].iter().any(|it| fields.contains_key(*it));
                // A tool's structured content has keys of its own choosing.
                for (key, value) in fields.iter_mut().filter(|(key, _)| *key != "structuredContent")
                {
                    let is_encoded = matches!(key.as_str(), "blob" | "base64")
                        || key == "data" && has_media_type;
                    let is_inline = |text: &str| key == "image_url" && text.starts_with("data:");
                    match value {
                        Value::String(text) if is_encoded || is_inline(text) => {
                            *value = self.stand_in(text)
                        }
                        _ => self.take(value),
                    }
                }
            }
            _ => {}
        }
    }

    fn stand_in(&mut self, encoded: &mut String) -> Value {
        let bytes = BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], "")).ok();
        match bytes.and_then(|it| String::from_utf8(it).ok()).filter(|it| !it.contains('\0')) {
            Some(text) => json!({TEXT: text}),
            None => {
                self.0.push(std::mem::take(encoded));
                json!({BINARY: self.0.len() - 1})
            }
        }
    }

    /// With a `note`, that takes the place of each binary part, in the form that MCP has for text.
    pub fn put_back(&mut self, value: &mut Value, note: Option<&str>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| self.put_back(it, note)),
            Value::Object(fields) => match (self.original(fields), note) {
                (Some(encoded), _) => *value = encoded.into(),
                (None, Some(note)) if fields.values().any(|it| it.get(BINARY).is_some()) => {
                    *value = match fields.get("uri") {
                        Some(uri) => json!({"uri": uri, "mimeType": "text/plain", "text": note}),
                        None => json!({"type": "text", "text": note}),
                    }
                }
                (None, _) => fields.values_mut().for_each(|it| self.put_back(it, note)),
            },
            _ => {}
        }
    }

    fn original(&mut self, stand_in: &Map<String, Value>) -> Option<String> {
        match stand_in.get(TEXT) {
            Some(text) => Some(BASE64_STANDARD.encode(text.as_str()?)),
            None => self
                .0
                .get_mut(usize::try_from(stand_in.get(BINARY)?.as_u64()?).ok()?)
                .map(std::mem::take),
        }
    }
}
