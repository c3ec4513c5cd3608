//! `POST /v1/hooks/claude-code`. Claude Code goes ahead on any status but 2xx, so every answer is a 200.

use axum::Json;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use kuberein_adapters::Translation;
use kuberein_adapters::hook::{Event, Stage, denial};
use kuberein_adapters::tool_call::{Source, ToolCall};
use kuberein_engine::MAX_BODY_BYTES;
use kuberein_server::{Peer, Problem};

use super::caller::{bearer, conclude, receive};
use crate::limits::json_bytes;
use crate::service::Service;

pub async fn claude_code(service: &Service, peer: &Peer, request: Request) -> Response {
    conclude(service, handle(service, peer, request).await, |problem| deny(problem.as_refusal()))
}

async fn handle(service: &Service, peer: &Peer, request: Request) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let received = receive(service, bearer(&head.headers), peer, body, MAX_BODY_BYTES).await?;
    let refusal = received.enforce(json_bytes(received.bytes()), translate, &head.headers).await?;
    Ok(refusal.map_or_else(|| ().into_response(), deny))
}

/// The answer is only ever a denial or nothing, so REDACT stops the action.
fn translate(body: Option<&[u8]>) -> Vec<Translation> {
    let source = Source::ClaudeCode;
    let body = body.ok_or_else(|| "the hook's input is larger than 1 MiB".to_owned());
    let before_call = |event: Event| match event.stage {
        Stage::Before => Ok(event),
        _ => Err("this route takes only PreToolUse; `kuberein hook` checks results".to_owned()),
    };
    let call = body.and_then(|it| Event::read(source, it)).and_then(before_call).map_or_else(
        |why| ToolCall {
            source,
            tool: "unknown".to_owned(),
            unreadable: Some(why),
            ..ToolCall::default()
        },
        |event| event.call,
    );
    let mut actions = call.translate();
    actions.iter_mut().for_each(|it| it.adapted.can_mask = false);
    actions
}

fn deny(reason: String) -> Response {
    Json(denial(Source::ClaudeCode, &reason)).into_response()
}
