//! The HTTP headers that repeat parts of a message, so that load balancers need not read it.

use std::cell::LazyCell;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderMap, HeaderValue};
use serde_json::Value;

use super::message::{Frame, Message};
use super::object::Object;

const PARAMETER: &str = "mcp-param-";
const VERSION: &str = "io.modelcontextprotocol/protocolVersion";

/// Something behind the proxy may act on a header, while the rules have seen only the body.
pub fn check_headers(headers: &HeaderMap, frame: &Frame) -> Result<(), String> {
    for message in &frame.messages {
        let params = LazyCell::new(|| message.params());
        let of_params = |key| params.as_ref()?.string(key);
        let mut arguments = None;
        for (name, value) in headers {
            let agrees = match name.as_str() {
                "mcp-method" => message.method.as_ref().is_some_and(|it| value == it),
                "mcp-name" => {
                    decoded(value).is_some_and(|it| Some(it) == of_params(name_key(message)))
                }
                "mcp-protocol-version" => version(params.as_ref()).is_none_or(|it| value == &it),
                other if other.starts_with(PARAMETER) => {
                    let text = params.as_ref().and_then(|it| it.get("arguments"));
                    let parse =
                        || serde_json::from_str(text.unwrap_or_default()).unwrap_or_default();
                    let arguments = arguments.get_or_insert_with(parse);
                    decoded(value)
                        .is_some_and(|it| repeated_argument(arguments, other, &it).is_some())
                }
                _ => true,
            };
            if !agrees {
                return Err(format!("the header {name} disagrees with the body"));
            }
        }
    }
    Ok(())
}

/// Makes each header that repeats an argument repeat the masked one.
pub fn mask_headers(headers: &mut HeaderMap, arguments: &Value, masked: &Value) {
    for (name, value) in headers.iter_mut().filter(|(name, _)| name.as_str().starts_with(PARAMETER))
    {
        let Some((old, path)) = decoded(value)
            .and_then(|it| Some((it.clone(), repeated_argument(arguments, name.as_str(), &it)?)))
        else {
            continue;
        };
        let new = path.iter().rev().try_fold(masked, |value, key| value.get(key));
        if !new.is_some_and(|new| is_written_as(new, &old)) {
            *value = encoded(new.and_then(Value::as_str).unwrap_or_default());
        }
    }
}

fn name_key(message: &Message) -> &'static str {
    match message.method.as_deref().and_then(|it| it.split_once('/')) {
        Some(("resources", _)) => "uri",
        Some(("tasks", _)) => "taskId",
        _ => "name",
    }
}

fn version(params: Option<&Object<'_>>) -> Option<String> {
    Object::parse(params?.get("_meta")?, &[]).ok()?.string(VERSION)
}

/// Only the tool's schema says which argument a header repeats. It is taken to be the one of its name, or else any with its value.
fn repeated_argument<'a>(arguments: &'a Value, header: &str, text: &str) -> Option<Vec<&'a str>> {
    let plain = |name: &str| name.replace(['-', '_'], "").to_ascii_lowercase();
    let name = plain(header.strip_prefix(PARAMETER)?);
    match arguments
        .as_object()?
        .iter()
        .find(|(key, value)| plain(key) == name && !value.is_object())
    {
        Some((key, value)) => is_written_as(value, text).then(|| vec![key.as_str()]),
        None => path_to(arguments, text),
    }
}

/// The keys that lead to an argument with this value, innermost first.
fn path_to<'a>(arguments: &'a Value, text: &str) -> Option<Vec<&'a str>> {
    arguments.as_object()?.iter().find_map(|(key, value)| {
        let mut path =
            is_written_as(value, text).then(Vec::new).or_else(|| path_to(value, text))?;
        path.push(key);
        Some(path)
    })
}

fn is_written_as(value: &Value, text: &str) -> bool {
    match value {
        Value::String(own) => own == text,
        Value::Bool(own) => text.parse() == Ok(*own),
        Value::Number(own) => text.parse().ok() == own.as_f64(),
        _ => false,
    }
}

fn decoded(value: &HeaderValue) -> Option<String> {
    let text = value.to_str().ok()?;
    match text.strip_prefix("=?base64?").and_then(|it| it.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(text.to_owned()),
    }
}

fn encoded(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|it| matches!(it, b' '..=b'~'))
        && text.trim() == text
        && !text.starts_with("=?");
    let text = if is_plain {
        text.to_owned()
    } else {
        format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
    };
    HeaderValue::try_from(text).unwrap_or(HeaderValue::from_static(""))
}
