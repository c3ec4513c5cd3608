//! What a client's message asks of the server.

use serde_json::{Value, json};

use super::message::{Id, Message};
use super::object::Object;
use super::rewrite::rewritten;
use super::spelling::{folded, spelt_exactly};
use crate::tool_call::{READ_RESOURCE, ToolCall};

const METHODS: [&str; 8] = [
    "tools/call",
    READ_RESOURCE,
    "tools/list",
    "tasks/get",
    "tasks/result",
    "tasks/cancel",
    "tasks/update",
    "tasks/list",
];
const KEYS: [&str; 6] = ["name", "arguments", "uri", "taskId", "requestState", "inputResponses"];

pub enum Request {
    Call(Box<Call>),
    ListTools,
    /// About a call that the server has made a task of. The id is empty for a list of them.
    Task {
        task_id: String,
    },
    Cancel(Id),
    Other,
}

/// A `tools/call` or a `resources/read`.
pub struct Call {
    pub call: ToolCall,
    /// False if the client expects something other than a tool's result.
    pub takes_tool_result: bool,
    /// If it answers a request for input: the `requestState`, which may be null.
    pub round: Option<Value>,
}

impl Request {
    /// `server` is the name that rules know the server by.
    pub fn read(message: &Message, server: &str) -> Result<Self, &'static str> {
        let is_answer = message.has_result || message.has_error;
        let method = match &message.method {
            None if is_answer => return Ok(Self::Other),
            Some(method) if !is_answer => method.as_str(),
            _ => return Err("a message must have either a method, or a result or an error"),
        };
        let plain = folded(method.trim_matches(|it: char| it.is_whitespace() || it.is_control()));
        if !METHODS.contains(&plain.as_str()) {
            let cancelled = (method == "notifications/cancelled").then(|| cancelled(message));
            return Ok(cancelled.flatten().map_or(Self::Other, Self::Cancel));
        }
        if plain != method || message.id.is_none() {
            return Err("this method must be spelt as the protocol spells it, and have an id");
        }
        let params = Object::parse(message.object()?.get("params").unwrap_or("{}"), &KEYS)?;
        let call = ToolCall { server: Some(server.to_owned()), ..ToolCall::default() };
        let mut call = match method {
            "tools/list" => return Ok(Self::ListTools),
            "tools/call" => {
                let tool = params.string("name").ok_or("a tool call must have a name")?;
                ToolCall { tool, ..call }.with_input(params.get("arguments").unwrap_or("{}"))
            }
            READ_RESOURCE => {
                let uri = params.string("uri").ok_or("a read must have a uri")?;
                ToolCall { tool: method.to_owned(), ..call }
                    .with_input(&json!({"uri": uri}).to_string())
            }
            _ => return Ok(Self::Task { task_id: params.string("taskId").unwrap_or_default() }),
        };
        if let Err(why) = spelt_exactly(call.input.keys(), &[]) {
            call.unreadable = Some(why.to_owned());
        }
        let is_round = params.get("inputResponses").or(params.get("requestState")).is_some();
        Ok(Self::Call(Box::new(Call {
            call,
            takes_tool_result: method != READ_RESOURCE && params.get("task").is_none(),
            round: is_round.then(|| params.string("requestState").into()),
        })))
    }
}

impl Message {
    pub fn params(&self) -> Option<Object<'_>> {
        Object::parse(self.object().ok()?.get("params")?, &[]).ok()
    }

    /// The text of this call, with other arguments.
    pub fn with_arguments(&self, arguments: &Value) -> Option<String> {
        let params = self.params()?;
        let params = params.with(&[(
            "arguments",
            &rewritten(params.get("arguments").unwrap_or_default(), arguments),
        )]);
        Some(self.object().ok()?.with(&[("params", &params)]))
    }
}

fn cancelled(message: &Message) -> Option<Id> {
    Id::read(message.params()?.get("requestId")?)
}
