//! `POST /v1/hooks/claude-code`.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use kuberein_adapters::claude_code;

use super::caller::{Received, bearer, conclude, receive};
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
    let Received { sender, share, body } =
        receive(service, bearer(&head.headers), peer, body).await?;
    let bytes = body.as_ref().map_or(0, |body| body.len());
    let enforcing =
        || sender.enforce(vec![claude_code::translate(body.as_deref())], &head.headers, bytes);
    Ok(share
        .work(json_bytes(body.as_deref().unwrap_or_default()), enforcing)
        .await?
        .map_or_else(|| ().into_response(), deny))
}

fn deny(reason: String) -> Response {
    Json(claude_code::deny(&reason)).into_response()
}
