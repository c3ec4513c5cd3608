//! `POST /v1/tool-calls` and `POST /v1/tool-lists`, which `kuberein proxy` and `kuberein hook` ask.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use kuberein_adapters::tool_call::{
    MAX_QUESTION_BYTES, MAX_QUESTION_DEPTH, Question, Ruling, ToolList,
};
use kuberein_decision::{Decided, LOCAL_USER};
use kuberein_engine::{InvalidProposal, MAX_BODY_BYTES, json};
use kuberein_server::{Peer, Problem};
use serde::de::DeserializeOwned;

use super::caller::{self, Received, bearer, conclude, receive};
use crate::service::Service;

pub async fn call(
    State(service): State<Arc<Service>>,
    Extension(peer): Extension<Arc<Peer>>,
    request: Request,
) -> Response {
    conclude(&service, handle_call(&service, &peer, request).await, Problem::into_response)
}

pub async fn list(
    State(service): State<Arc<Service>>,
    Extension(peer): Extension<Arc<Peer>>,
    request: Request,
) -> Response {
    conclude(&service, handle_list(&service, &peer, request).await, Problem::into_response)
}

async fn handle_call(
    service: &Service,
    peer: &Peer,
    request: Request,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let received = &receive(service, bearer(&head.headers), peer, body, MAX_QUESTION_BYTES).await?;
    let human = human(service, &head.headers);
    let deciding = |has_own_thread| async move {
        let (question, bytes): (Question, _) = (parse(received)?, received.bytes().len());
        if question.result.is_none() && bytes > 2 * MAX_BODY_BYTES {
            return Err(InvalidProposal::TooLarge.into());
        }
        let mut request =
            received.request(question.submissions(human, bytes, false), has_own_thread).await?;
        request.is_dry_run = question.is_later_round;
        let respond =
            |decided: &[Decided<'_>]| Json(Ruling::of(&question, decided)).into_response();
        Ok(service.pipeline.decide(request, respond).await?)
    };
    received.with_memory(deciding).await
}

async fn handle_list(
    service: &Service,
    peer: &Peer,
    request: Request,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let received = &receive(service, bearer(&head.headers), peer, body, 64 << 10).await?;
    let human = human(service, &head.headers);
    let deciding = |has_own_thread| async move {
        let list: ToolList = parse(received)?;
        if list.tools.len() > ToolList::MAX_TOOLS {
            return Err(Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "a list may have 200 tools at most",
            ));
        }
        let request = received.request(list.submissions(human), has_own_thread).await?;
        Ok(Json(service.pipeline.always_blocked(request).await?).into_response())
    };
    received.with_memory(deciding).await
}

/// With no cluster the caller is believed, so the person at the keyboard attends as they do with `-p`.
fn human<'a>(service: &Service, headers: &'a HeaderMap) -> Option<&'a str> {
    caller::human(headers).or(service.cluster().is_none().then_some(LOCAL_USER))
}

fn parse<T: DeserializeOwned>(received: &Received<'_>) -> Result<T, InvalidProposal> {
    let body = received.body.as_deref().ok_or(InvalidProposal::TooLarge)?;
    serde_json::from_value(json::parse(body, MAX_QUESTION_DEPTH)?).map_err(|_| {
        InvalidProposal::Invalid("this route is for `kuberein proxy` and `kuberein hook`; send proposals to /v1/proposals".to_owned())
    })
}
