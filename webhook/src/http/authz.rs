//! `/v1/authz`, for gateways. Some allow on any 2xx and fail open on 5xx, so the answer is 200 or 403.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use kuberein_engine::MAX_BODY_BYTES;
use serde_json::{Value, json};

use super::{Problem, admit, body, conclude, sender};
use crate::approvals::Use;
use crate::decide::Manner;
use crate::limits::Peer;
use crate::service::{Backend, Service};
use crate::ways::{Sender, gateway};

/// For an agent that needs `Authorization` for the upstream.
const TOKEN: &str = "x-kuberein-token";
/// In JSON-RPC's range for errors of a server's own.
const DENIED: i32 = -32003;

pub async fn check(
    State(service): State<Arc<Service>>,
    Extension(peer): Extension<Arc<Peer>>,
    request: Request,
) -> Response {
    let mut bytes = Vec::new();
    let result = handle(&service, &peer, request, &mut bytes).await;
    conclude(&service, result, |problem| deny(&bytes, &problem.as_refusal()))
}

async fn handle(
    service: &Service,
    peer: &Peer,
    request: Request,
    bytes: &mut Vec<u8>,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let own_header = head.headers.get(TOKEN).map(|token| token.to_str().unwrap_or_default());
    let token = own_header
        .map(|token| token.strip_prefix("Bearer ").unwrap_or(token))
        .or_else(|| super::bearer(&head.headers));
    if token.is_none() && matches!(service.backend, Backend::Cluster(_)) {
        let how = "send a ServiceAccount token for the audience `kuberein`, in X-Kuberein-Token or as a bearer token";
        return Err(Problem::new(StatusCode::UNAUTHORIZED, how));
    }
    let (identity, mut share) = admit(service, token, peer).await?;
    *bytes = body::read(body, MAX_BODY_BYTES, &mut share).await?;
    let sender = sender(identity, &head.headers);
    let refusal = share.work(|| refusal(service, &head, bytes, &sender)).await?;
    Ok(refusal.map_or_else(|| allow(&head), |refusal| deny(bytes, &refusal)))
}

async fn refusal(
    service: &Service,
    head: &Parts,
    body: &[u8],
    sender: &Sender,
) -> Result<Option<String>, Problem> {
    let request =
        gateway::translate(head, body).map_err(|why| Problem::new(StatusCode::BAD_REQUEST, why))?;
    let actions = request.into_actions();
    // A batch goes whole or not at all, so no approval is used up until every item would pass.
    let passes = if actions.len() > 1 { &[Use::Rehearsal, Use::Once][..] } else { &[Use::Once] };
    for usage in passes {
        let mut refusals = Vec::new();
        for (action, before) in actions.iter().zip(0..) {
            let steps_before = if *usage == Use::Rehearsal { before } else { 0 };
            refusals.extend(
                service
                    .enforce(
                        action,
                        sender,
                        Manner { usage: *usage, steps_before, ..Manner::default() },
                    )
                    .await?,
            );
        }
        if !refusals.is_empty() {
            refusals.truncate(3);
            return Ok(Some(refusals.join(" ")));
        }
    }
    Ok(None)
}

/// Envoy removes the headers that are named. Traefik replaces those in its `authResponseHeaders` with the ones here.
fn allow(head: &Parts) -> Response {
    const REMOVE: &str = "x-envoy-auth-headers-to-remove";
    let own = head.headers.get(TOKEN).map(HeaderValue::as_bytes);
    let is_upstreams =
        |value: &&HeaderValue| own.is_some_and(|own| !value.as_bytes().ends_with(own));
    match head.headers.get(AUTHORIZATION).filter(is_upstreams) {
        Some(kept) => {
            ([(REMOVE, "x-kuberein-token,x-kuberein-human")], [(AUTHORIZATION, kept.clone())])
                .into_response()
        }
        None => [(REMOVE, "authorization,x-kuberein-token,x-kuberein-human")].into_response(),
    }
}

/// As a JSON-RPC error, which any other client can read too.
fn deny(request: &[u8], refusal: &str) -> Response {
    let request: Value = serde_json::from_slice(request).unwrap_or_default();
    let error = |message: &Value| {
        let id = message.get("id").filter(|id| id.is_string() || id.is_number());
        json!({"jsonrpc": "2.0", "id": id, "error": {"code": DENIED, "message": refusal}})
    };
    let answer = match request
        .as_array()
        .filter(|items| items.first().is_some_and(|it| it.get("jsonrpc").is_some()))
    {
        Some(batch) => batch.iter().take(64).map(error).collect(),
        None => error(&request),
    };
    (StatusCode::FORBIDDEN, Json(answer)).into_response()
}
