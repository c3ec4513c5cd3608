//! `POST /v1/hooks/claude-code`.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use kuberein_adapters::claude_code;

use super::caller::{bearer, conclude, receive};
use crate::limits::json_bytes;
use crate::service::Service;
use kuberein_server::Peer;
use kuberein_server::Problem;

pub async fn claude_code(
    State(service): State<Arc<Service>>,
    Extension(peer): Extension<Arc<Peer>>,
    request: Request,
) -> Response {
    conclude(&service, handle(&service, &peer, request).await, |problem| deny(problem.as_refusal()))
}

async fn handle(service: &Service, peer: &Peer, request: Request) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let received = receive(service, bearer(&head.headers), peer, body).await?;
    let translate = |body: Option<&[u8]>| vec![claude_code::translate(body)];
    let refusal = received.enforce(json_bytes(received.bytes()), translate, &head.headers).await?;
    Ok(refusal.map_or_else(|| ().into_response(), deny))
}

fn deny(reason: String) -> Response {
    Json(claude_code::deny(&reason)).into_response()
}
