//! Finding the tool calls in an MCP body, and refusing whatever a server might read differently.

use kuberein_engine::json::sha256_hex;
use serde_json::{Map, Value, json};

use crate::mcp::MAX_BATCH;
use crate::mcp::spelling::{folded, spelt_exactly};

const TOOLS_CALL: &str = "tools/call";
const MESSAGE_KEYS: [&str; 4] = ["jsonrpc", "id", "method", "params"];
/// What a client adds when it sends a call again with the input that the server asked for.
const ROUND_KEYS: [&str; 2] = ["inputResponses", "requestState"];
const HTTP_METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];

pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: Map<String, Value>,
    pub round: Option<String>,
}

/// The tool calls, and whether the body has anything else in it.
pub fn calls(body: &Value) -> Result<(Vec<Call<'_>>, bool), &'static str> {
    let items = body.as_array().map_or(std::slice::from_ref(body), Vec::as_slice);
    let mut calls = Vec::new();
    for item in items {
        match item {
            Value::Object(message) if is_message(message) => {
                calls.extend(call(message, round(item))?)
            }
            Value::Array(_) if holds_message(item) => return Err("a batch may not hold a batch"),
            _ => {}
        }
    }
    if calls.len() > MAX_BATCH {
        return Err("a batch may hold 64 tool calls at most");
    }
    // A tool with the name of a method could pass for it on a list of allowed methods.
    let has_more = calls.len() < items.len().max(1)
        || !items.iter().all(is_plain_request)
        || calls
            .iter()
            .any(|call| HTTP_METHODS.iter().any(|it| it.eq_ignore_ascii_case(call.name)));
    Ok((calls, has_more))
}

/// Whether it is a JSON-RPC request or notification with no key that another kind of server could act on.
fn is_plain_request(value: &Value) -> bool {
    value.as_object().is_some_and(|message| {
        is_message(message)
            && message.get("method").is_some_and(Value::is_string)
            && message.keys().all(|key| MESSAGE_KEYS.contains(&key.as_str()))
    })
}

/// A hash of what makes a message a later round of an earlier one, if it is one.
pub fn round(message: &Value) -> Option<String> {
    let params = message.get("params").filter(|_| is_plain_request(message))?;
    let parts = ROUND_KEYS.map(|key| params.get(key).filter(|it| !it.is_null()));
    parts.iter().any(Option::is_some).then(|| sha256_hex(&json!(parts).to_string()))
}

/// Takes from each message in a body what a client makes afresh when it sends the message again.
pub fn remove_volatile(body: &mut Value) {
    let messages = match body {
        Value::Array(items) => items.as_mut_slice(),
        single => std::slice::from_mut(single),
    };
    for message in
        messages.iter_mut().filter(|it| is_plain_request(it)).filter_map(Value::as_object_mut)
    {
        message.remove("id");
        if let Some(Value::Object(params)) = message.get_mut("params") {
            params.retain(|key, _| key != "_meta" && !ROUND_KEYS.contains(&key.as_str()));
        }
    }
}

fn is_message(object: &Map<String, Value>) -> bool {
    object.iter().any(|(key, value)| match folded(key).as_str() {
        "jsonrpc" => true,
        "method" => value.as_str().is_some_and(|method| folded(method.trim()) == TOOLS_CALL),
        _ => false,
    })
}

fn holds_message(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_message),
        other => other.as_object().is_some_and(is_message),
    }
}

fn call(
    message: &Map<String, Value>,
    round: Option<String>,
) -> Result<Option<Call<'_>>, &'static str> {
    spelt_exactly(message.keys(), &MESSAGE_KEYS)?;
    match message.get("method").map(Value::as_str) {
        Some(Some(TOOLS_CALL)) => {}
        Some(method) if method.is_none_or(|method| folded(method.trim()) == TOOLS_CALL) => {
            return Err("the message's method is not spelt as the protocol spells it");
        }
        _ => return Ok(None),
    }
    let params = message
        .get("params")
        .and_then(Value::as_object)
        .ok_or("a tool call's params must be an object")?;
    spelt_exactly(params.keys(), &["name", "arguments"])?;
    let name = params.get("name").and_then(Value::as_str).ok_or("a tool call must have a name")?;
    let arguments = match params.get("arguments") {
        None | Some(Value::Null) => Map::new(),
        Some(Value::Object(arguments)) => arguments.clone(),
        Some(_) => return Err("a tool call's arguments must be an object"),
    };
    spelt_exactly(arguments.keys(), &[])?;
    Ok(Some(Call { name, arguments, round }))
}
