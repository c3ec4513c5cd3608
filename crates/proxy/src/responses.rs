//! Checking what the server sends before the client sees it.

use std::sync::Arc;

use kuberein_adapters::mcp::{self, Frame, Id, Message, Object};
use kuberein_adapters::tool_call::{EncodedParts, Question, Ruling, parse_result};
use kuberein_engine::text::printable;
use serde_json::{Value, json};

use crate::pending::{Expected, Pending};
use crate::proxy::{Admitted, Proxy, UNKNOWN_TASK, refusal};

/// The client sends these back or matches them up, and never shows them. They often look like secrets.
const OPAQUE: [&str; 7] = [
    "/jsonrpc",
    "/id",
    "/result/requestState",
    "/result/taskId",
    "/result/task/taskId",
    "/params/taskId",
    "/params/progressToken",
];
/// These have no words of a tool's in them.
const WORDLESS: [&str; 3] = ["ping", "roots/list", "notifications/cancelled"];

/// What the client gets in place of some bytes from the server.
pub enum Relayed {
    Unchanged,
    /// No messages, one, or several.
    Replaced(Vec<String>),
}

impl Proxy {
    pub(crate) async fn relay(&self, bytes: &[u8], pending: &Pending) -> Relayed {
        // Clients pass over a bad byte, so they would read such a message.
        let mended =
            str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        match Frame::read(mended.as_bytes()) {
            Ok(frame) => self.relay_frame(&frame, pending).await,
            Err(_) if bytes.trim_ascii().is_empty() => Relayed::Unchanged,
            Err(_) if !pending.must_be_read() => {
                mcp::ids_answered_by(bytes).iter().for_each(|id| drop(pending.take(id)));
                Relayed::Unchanged
            }
            Err(why) => Relayed::Replaced(withhold(bytes, why, pending)),
        }
    }

    async fn relay_frame(&self, frame: &Frame, pending: &Pending) -> Relayed {
        let mut texts = Vec::new();
        for message in &frame.messages {
            texts.extend(self.relay_one(message, pending).await);
        }
        Relayed::Replaced(frame.holding(texts).into_iter().collect())
    }

    /// `None` drops it.
    async fn relay_one(&self, message: &Message, pending: &Pending) -> Option<String> {
        let is_answer = message.has_result || message.has_error;
        match message.id.as_ref().filter(|_| is_answer).and_then(|id| pending.take(id)) {
            Some((_, Expected::PassOn)) => Some(message.text.clone()),
            Some((id, Expected::Result(admitted))) => {
                Some(self.relay_result(message, &id, &admitted).await)
            }
            Some((id, Expected::Tools)) => {
                let filtered = self.filter_tools(message).await;
                Some(filtered.unwrap_or_else(|why| {
                    refusal(&id, false, &format!("Kuberein withheld the list of tools: {why}."))
                }))
            }
            Some((_, Expected::Own(sender))) => {
                sender.try_send(message.text.clone()).ok().and(None)
            }
            // Nobody has asked for it, or it is a second answer, so no rule could be applied to it.
            None if message.has_result => {
                tracing::warn!("dropped a result that answers no open request");
                None
            }
            None => self.relay_aside(message, pending).await,
        }
    }

    async fn relay_result(&self, message: &Message, id: &Id, admitted: &Arc<Admitted>) -> String {
        let checked = async {
            if admitted.call.tool == UNKNOWN_TASK {
                self.check(&self.check_listed_tasks(&message.text).await?, admitted).await
            } else {
                self.check(&message.text, admitted).await
            }
        };
        match checked.await {
            Ok(text) => {
                if let Some(result) = continued(message) {
                    self.remember(&result, admitted);
                }
                text
            }
            Err(reason) => refusal(id, admitted.takes_tool_result, &reason),
        }
    }

    /// Each task in a list is checked under the call that began it, and left out if it is withheld.
    async fn check_listed_tasks(&self, text: &str) -> Result<String, String> {
        if !self.tasks.iter().any(|(_, it)| it.permission.checks_result) {
            return Ok(text.to_owned());
        }
        let mut answer = parse_result(text).map_err(|why| unread(&why))?;
        let Some(Value::Array(tasks)) = answer.pointer_mut("/result/tasks") else {
            return Ok(text.to_owned());
        };
        for task in std::mem::take(tasks) {
            let Some(admitted) = task.get("taskId").and_then(|it| self.tasks.get(it.as_str()?))
            else {
                tasks.push(task);
                continue;
            };
            let checked = self.check(&json!({"result": task}).to_string(), &admitted).await;
            tasks.extend(
                checked.ok().and_then(|it| Some(parse_result(&it).ok()?.get_mut("result")?.take())),
            );
        }
        Ok(mcp::rewritten(text, &answer))
    }

    /// Progress, logs and the server's own questions can hold what a tool has found, so each call that they could be from checks them.
    async fn relay_aside(&self, message: &Message, pending: &Pending) -> Option<String> {
        let (method, mut text) =
            (message.method.as_deref().unwrap_or_default(), message.text.clone());
        if let Some(pins) =
            self.pins.as_ref().filter(|_| method == "notifications/tools/list_changed")
        {
            pins.forget_listing();
        }
        let is_bare_progress = method == "notifications/progress"
            && message.params().is_some_and(|it| !it.has("message"));
        if WORDLESS.contains(&method) || method.ends_with("/list_changed") || is_bare_progress {
            return Some(text);
        }
        let task_id = message.params().and_then(|it| it.string("taskId"));
        for admitted in
            task_id.map_or_else(|| pending.checked_calls(), |it| vec![self.call_of_task(&it)])
        {
            text = match self.check(&text, &admitted).await {
                Ok(text) => text,
                // The server waits for an answer to its question, so the call can't go on.
                Err(reason) if message.awaited_id().is_some() => {
                    return pending
                        .take_call(&admitted)
                        .map(|(id, open)| refusal(&id, open.takes_tool_result, &reason));
                }
                Err(_) => return None,
            };
        }
        Some(text)
    }

    /// The message as the client may see it, or why it may not.
    async fn check(&self, text: &str, admitted: &Admitted) -> Result<String, String> {
        if !admitted.permission.checks_result {
            return Ok(text.to_owned());
        }
        let mut parsed = parse_result(text);
        let opaque = OPAQUE.map(|pointer| {
            let value = parsed
                .as_mut()
                .ok()?
                .pointer_mut(pointer)
                .filter(|it| it.is_string() || it.is_number())?;
            Some((pointer, value.take()))
        });
        let (result, mut parts) = EncodedParts::take_from(parsed, text.len());
        let result = Arc::new(result);
        let question = Question {
            call: Arc::clone(&admitted.call),
            result: Some(Arc::clone(&result)),
            is_later_round: false,
        };
        let permission = match self.decider.rule(&question).await {
            Ruling::Permit(it) if it.masked.is_none() && it.withholds_parts.is_none() => {
                return Ok(text.to_owned());
            }
            Ruling::Permit(permission) => permission,
            Ruling::Refuse { reason, .. } => {
                tracing::info!(tool = %printable(&admitted.call.tool), "{reason}");
                return Err(reason);
            }
        };
        let mut masked = permission.masked.unwrap_or_else(|| result.value.clone());
        parts.put_back(&mut masked, permission.withholds_parts.as_deref());
        let private = ("/result/cacheScope", Value::from("private"));
        for (pointer, value) in opaque.into_iter().flatten().chain([private]) {
            if let Some(place) = masked.pointer_mut(pointer) {
                *place = value;
            }
        }
        Ok(mcp::rewritten(text, &masked))
    }

    /// Notes a result after which the client will come back for more.
    fn remember(&self, result: &Object<'_>, admitted: &Arc<Admitted>) {
        if result.string("resultType").is_some_and(|it| it == "input_required") {
            let key = Admitted::round_key(&admitted.call, &result.string("requestState").into());
            self.rounds.insert(key, Arc::clone(admitted));
        }
        let task = result.get("task").and_then(|it| Object::parse(it, &[]).ok());
        let Some(task_id) = task.as_ref().unwrap_or(result).string("taskId") else { return };
        // What is asked about a task is not answered with a tool's result.
        self.tasks.insert(
            task_id,
            Admitted { takes_tool_result: false, ..Admitted::clone(admitted) }.into(),
        );
    }
}

fn unread(why: &str) -> String {
    format!("Kuberein withheld the server's answer, because it could not read it: {why}.")
}

/// The answers to give in place of bytes that are no message. They may be only the ends of one that is too large.
pub fn withhold(bytes: &[u8], why: &str, pending: &Pending) -> Vec<String> {
    tracing::warn!("withheld something that the server sent: {why}");
    let reason = unread(why);
    let ids = if pending.is_one_exchange { pending.ids() } else { mcp::ids_answered_by(bytes) };
    let answer = |(id, expected)| match expected {
        Expected::Own(_) => None,
        Expected::Result(admitted) => Some(refusal(&id, admitted.takes_tool_result, &reason)),
        _ => Some(refusal(&id, false, &reason)),
    };
    ids.iter().filter_map(|id| pending.take(id)).filter_map(answer).collect()
}

/// Its result, unless that plainly neither asks for input nor is a task.
fn continued(message: &Message) -> Option<Object<'_>> {
    let may_be = ["input_required", "taskId"].iter().any(|it| message.text.contains(it));
    Object::parse(may_be.then(|| message.object().ok())??.get("result")?, &[]).ok()
}
