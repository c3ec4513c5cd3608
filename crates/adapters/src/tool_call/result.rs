//! A tool's result in a form that detectors can read, and back again once it has been masked.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use kuberein_engine::detect::MARK;
use kuberein_engine::{
    ActionResult, MAX_BODY_DEPTH, MAX_RESULT_BYTES, Unreadable, fixed_regex, json,
};
use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

/// Objects with these keys stand in for a string of Base64: with the text that it holds, or else with its number.
const TEXT: &str = "kuberein.io/text";
const BINARY: &str = "kuberein.io/binary";
/// This one stands in for a string that has Base64 inside it, with the pieces of that string.
const PIECES: &str = "kuberein.io/pieces";
/// This one has a string with its NULs and without, since they may part fields or be halves of wide characters.
const FORMS: &str = "kuberein.io/forms";

/// Room for a token, which can pass for Base64.
const MAX_WORD_BYTES: usize = 128;

/// Servers and agents also give a result's JSON as text.
static ENCODED_IN_TEXT: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r#""(?:blob|data)": ?"([A-Za-z0-9+/]{8,}=*)""#));

/// UTF-32 or UTF-16 that a tool has read as UTF-8.
static WIDE_TEXT: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"(?:[^\x00]\x00{3}){4,}|(?:[^\x00]\x00){4,}"));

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
                let has = |key: &str| fields.contains_key(key);
                let (has_media_type, has_uri) = (has("mimeType") || has("media_type"), has("uri"));
                let media_type = fields.get("mimeType").or(fields.get("media_type"));
                let is_text =
                    media_type.and_then(Value::as_str).is_some_and(|it| it.starts_with("text/"));
                for (key, value) in fields {
                    match (key.as_str(), value.as_str()) {
                        ("blob", Some(text)) if has_uri || has_media_type => {
                            *value = self.stand_in(text)
                        }
                        ("data", Some(text)) if has_media_type && !is_plain(text, is_text) => {
                            *value = self.stand_in(text)
                        }
                        ("base64", Some(text)) if !is_plain(text, false) => {
                            *value = self.stand_in(text)
                        }
                        ("image_url", Some(text)) if text.starts_with("data:") => {
                            *value = self.stand_in(text)
                        }
                        _ => self.take(value),
                    }
                }
            }
            Value::String(text) => match text.contains('\0').then(|| narrowed(text)) {
                Some(Cow::Owned(narrow)) => {
                    let forms = [text.as_str(), &narrow]
                        .map(|it| self.in_pieces(it).unwrap_or_else(|| it.into()));
                    *value = json!({FORMS: forms});
                }
                _ => {
                    if let Some(pieces) = self.in_pieces(text) {
                        *value = pieces;
                    }
                }
            },
            _ => {}
        }
    }

    /// `None` if it has no Base64 inside it.
    fn in_pieces(&mut self, text: &str) -> Option<Value> {
        if !text.contains(r#""mimeType""#) && !text.contains(r#""blob""#) {
            return None;
        }
        let (is_text, mut pieces, mut from) = (text.contains(r#""text/"#), Vec::new(), 0);
        let found = ENCODED_IN_TEXT.captures_iter(text).filter_map(|it| it.get(1));
        for encoded in found.filter(|it| !is_plain(it.as_str(), is_text)) {
            pieces
                .extend([text.get(from..encoded.start()).into(), self.stand_in(encoded.as_str())]);
            from = encoded.end();
        }
        pieces.push(text.get(from..).into());
        (from > 0).then(|| json!({PIECES: pieces}))
    }

    fn stand_in(&mut self, encoded: &str) -> Value {
        match decoded_text(encoded).filter(|it| !it.contains('\0')) {
            Some(text) => json!({TEXT: text}),
            None => {
                self.0.push(encoded.to_owned());
                json!({BINARY: self.0.len() - 1})
            }
        }
    }

    /// With a `note`, that takes the place of each binary part, in the form that MCP has for text.
    pub fn put_back(&mut self, value: &mut Value, note: Option<&str>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| self.put_back(it, note)),
            Value::Object(fields) => match (self.original(fields, note.is_some()), note) {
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

    fn original(
        &mut self,
        stand_in: &Map<String, Value>,
        leaves_out_binary: bool,
    ) -> Option<String> {
        let (key, value) = stand_in.iter().next().filter(|_| stand_in.len() == 1)?;
        match key.as_str() {
            TEXT => Some(BASE64_STANDARD.encode(value.as_str()?)),
            BINARY if leaves_out_binary => Some(String::new()),
            BINARY => self.0.get_mut(usize::try_from(value.as_u64()?).ok()?).map(std::mem::take),
            PIECES => Some(self.originals(value, leaves_out_binary)?.concat()),
            FORMS => {
                let [wide, narrow] = self.originals(value, leaves_out_binary)?.try_into().ok()?;
                Some(match [&wide, &narrow].map(|it| it.contains(MARK)) {
                    [false, true] => narrow,
                    // Each form has shown something that the other has not.
                    [true, true] if narrowed(&wide) != narrow => MARK.to_owned(),
                    _ => wide,
                })
            }
            _ => None,
        }
    }

    fn originals(&mut self, list: &Value, leaves_out_binary: bool) -> Option<Vec<String>> {
        let original = |it: &Value| {
            let text = it.as_str().map(str::to_owned);
            text.or_else(|| self.original(it.as_object()?, leaves_out_binary))
        };
        list.as_array()?.iter().map(original).collect()
    }
}

fn narrowed(text: &str) -> Cow<'_, str> {
    WIDE_TEXT.replace_all(text, |found: &Captures<'_>| found.get_match().as_str().replace('\0', ""))
}

/// Whether `EncodedParts` has put this object in the place of a string.
pub fn is_stand_in(fields: &Map<String, Value>) -> bool {
    fields.len() == 1 && [TEXT, BINARY, PIECES, FORMS].iter().any(|it| fields.contains_key(*it))
}

fn decoded_text(encoded: &str) -> Option<String> {
    let bare = encoded.replace(['\r', '\n'], "");
    String::from_utf8(BASE64_STANDARD_NO_PAD.decode(bare.trim_end_matches('=')).ok()?).ok()
}

/// A tool may use the same keys for ordinary text, which detectors can then read as it is.
fn is_plain(text: &str, has_text_type: bool) -> bool {
    let is_base64 = |it: u8| it.is_ascii_alphanumeric() || b"+/=-_\r\n".contains(&it);
    let is_word = has_text_type && text.len() <= MAX_WORD_BYTES && !text.contains(['+', '/', '=']);
    !text.bytes().all(is_base64)
        || is_word && decoded_text(text).is_none()
        || text.bytes().all(|it| it.is_ascii_digit() || it == b'-')
}
