//! JSON-RPC's envelope.

use std::sync::LazyLock;

use kuberein_engine::fixed_regex;
use regex::Regex;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::MAX_BATCH;
use super::object::Object;

pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_ID_BYTES: usize = 1024;
const KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];

static ID: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r#""id"[ \t]*:[ \t]*(-?[0-9]+|"[^"\\]*")"#));

/// One line of standard input or output, one body, or one event's data.
pub struct Frame {
    pub is_batch: bool,
    pub messages: Vec<Message>,
}

pub struct Message {
    /// As it was sent, with spaces for line breaks.
    pub text: String,
    pub id: Option<Id>,
    pub method: Option<String>,
    pub has_result: bool,
    pub has_error: bool,
}

#[derive(Clone, Debug)]
pub struct Id {
    /// As JSON.
    pub text: String,
    /// Equal for two ids that a client would take for the same, as it does `1`, `1.0` and `"1"`.
    pub key: String,
}

impl Frame {
    pub fn read(bytes: &[u8]) -> Result<Self, &'static str> {
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err("the message is larger than 64 MiB");
        }
        let text = str::from_utf8(bytes).map_err(|_| "the message is not UTF-8")?;
        let text = text.trim_start_matches('\u{feff}').trim_ascii();
        if !text.starts_with('[') {
            return Ok(Self { is_batch: false, messages: vec![Message::read(text)?] });
        }
        let items: Vec<&RawValue> =
            serde_json::from_str(text).map_err(|_| "the batch is not valid JSON")?;
        if !(1..=MAX_BATCH).contains(&items.len()) {
            return Err("a batch must hold from 1 to 64 messages");
        }
        let messages = items.iter().map(|it| Message::read(it.get())).collect::<Result<_, _>>()?;
        Ok(Self { is_batch: true, messages })
    }

    /// These messages in the form of this frame. `None` if there are none.
    pub fn holding(&self, mut texts: Vec<String>) -> Option<String> {
        if self.is_batch && !texts.is_empty() {
            Some(format!("[{}]", texts.join(",")))
        } else {
            texts.pop()
        }
    }
}

impl Message {
    fn read(text: &str) -> Result<Self, &'static str> {
        let object = Object::parse(text, &KEYS)?;
        let id = object
            .get("id")
            .map(|it| Id::read(it).ok_or("an id must be a number or a string of up to 1 KiB"));
        let method = object
            .get("method")
            .map(|_| object.string("method").ok_or("a method must be a string"));
        // In valid JSON these are only white space. Some readers end a line at either, and would find another message.
        let has_breaks = memchr::memchr2(b'\r', b'\n', text.as_bytes()).is_some();
        Ok(Self {
            text: if has_breaks { text.replace(['\r', '\n'], " ") } else { text.to_owned() },
            id: id.transpose()?,
            method: method.transpose()?,
            has_result: object.has("result"),
            // A line of a server's JSON log may have this key too.
            has_error: object.has("error") && object.has("jsonrpc"),
        })
    }

    pub fn object(&self) -> Result<Object<'_>, &'static str> {
        Object::parse(&self.text, &[])
    }

    /// The id that an answer will have, if it is a request.
    pub fn awaited_id(&self) -> Option<&Id> {
        self.id.as_ref().filter(|_| self.method.is_some())
    }
}

impl Id {
    /// For a string that is no number.
    pub fn of_string(name: &str) -> Self {
        Self { text: Value::from(name).to_string(), key: format!("\"{name}") }
    }

    pub fn read(text: &str) -> Option<Self> {
        let plain = match serde_json::from_str(text).ok().filter(|_| text.len() <= MAX_ID_BYTES)? {
            Value::String(plain) => plain,
            Value::Number(_) => text.to_owned(),
            _ => return None,
        };
        let whole = plain.trim().parse::<i128>().ok().map(|it| it.to_string());
        let number = || {
            plain.trim().parse::<f64>().ok().filter(|it| it.is_finite()).map(|it| it.to_string())
        };
        let key = whole.or_else(number).unwrap_or_else(|| Self::of_string(&plain).key);
        Some(Self { text: text.to_owned(), key })
    }
}

/// What look like ids in a text that is no message, so that whoever waits for it can be told.
pub fn ids_in(bytes: &[u8]) -> Vec<Id> {
    let text = String::from_utf8_lossy(bytes);
    ID.captures_iter(&text).filter_map(|it| Id::read(it.get(1)?.as_str())).collect()
}

pub fn error(id: Option<&Id>, code: i32, message: &str) -> String {
    let (id, error) = (id.map_or("null", |it| &it.text), json!({"code": code, "message": message}));
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#)
}

/// A tool's failure, which a client shows to the model. A JSON-RPC error it need not show.
pub fn refusal(id: &Id, reason: &str) -> String {
    let result = json!({"content": [{"type": "text", "text": reason}], "isError": true, "resultType": "complete"});
    format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, id.text)
}

/// As `ids_in`, unless the text is more likely a line of a server's log that quotes a request.
pub fn ids_answered_by(bytes: &[u8]) -> Vec<Id> {
    let start = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    let has = |key: &str| memchr::memmem::find(bytes, key.as_bytes()).is_some();
    let is_answer =
        matches!(start.first(), Some(b'{' | b'[')) && (has(r#""result""#) || has(r#""error""#));
    if is_answer { ids_in(bytes) } else { Vec::new() }
}
