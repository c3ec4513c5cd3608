//! `POST /v1/proposals` and `POST /v1/results`.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use kuberein_decision::{Decided, Submission};
use kuberein_engine::{Claim, Decision, InvalidProposal, MAX_BODY_BYTES, MAX_RESULT_BYTES};
use kuberein_server::{Peer, Problem};

use super::caller::{bearer, conclude, receive};
use crate::limits::json_bytes;
use crate::service::Service;

pub async fn handle(service: &Service, peer: &Peer, request: Request) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let received = receive(service, bearer(&head.headers), peer, body, MAX_BODY_BYTES).await?;
    let body = received.body.as_deref().ok_or(InvalidProposal::TooLarge)?;
    let read = || {
        Ok(vec![Submission {
            claim: Claim::parse(body)?,
            bytes: body.len(),
            adapted: None,
            result: None,
        }])
    };
    received.decide(json_bytes(body), read, respond).await
}

pub async fn result(
    State(service): State<Arc<Service>>,
    Extension(peer): Extension<Arc<Peer>>,
    request: Request,
) -> Response {
    conclude(&service, handle_result(&service, &peer, request).await, Problem::into_response)
}

async fn handle_result(
    service: &Service,
    peer: &Peer,
    request: Request,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let received = receive(service, bearer(&head.headers), peer, body, MAX_RESULT_BYTES).await?;
    let body = received.body.as_deref().ok_or(InvalidProposal::ResultTooLarge)?;
    let read = || {
        let (claim, result) = Claim::parse_with_result(body)?;
        Ok(vec![Submission {
            claim,
            bytes: body.len(),
            adapted: None,
            result: Some(result.into()),
        }])
    };
    received.decide(json_bytes(body), read, respond).await
}

fn respond(decided: &[Decided<'_>]) -> Response {
    let mut json = Vec::with_capacity(2048);
    // Only keys that are not text could fail, and there are none.
    let _ = kuberein_engine::json::write(&mut json, &decided.first().map(Decided::answer));
    let mut response = Response::new(json.into());
    response
        .headers_mut()
        .insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
    if decided.iter().any(|it| it.effective_decision() == Decision::RequireApproval) {
        *response.status_mut() = StatusCode::ACCEPTED;
    }
    response
}
