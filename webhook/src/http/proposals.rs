//! `POST /v1/proposals`.

use std::time::Instant;

use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use kuberein_engine::{Claim, Decision, MAX_BODY_BYTES};

use super::{Problem, admit, bearer, body};
use crate::approvals::Use;
use crate::decide::{Decided, Manner, Submission};
use crate::limits::Peer;
use crate::service::Service;

pub async fn handle(service: &Service, peer: &Peer, request: Request) -> Result<Response, Problem> {
    let (started, (head, body)) = (Instant::now(), request.into_parts());
    let (identity, mut share) = admit(service, bearer(&head.headers), peer).await?;
    let body = body::read(body, MAX_BODY_BYTES, &mut share).await?;
    let deciding = || async move {
        let manner = Manner { usage: Use::Retriable, ..Manner::default() };
        let submission = Submission {
            claim: Claim::parse(&body)?,
            readings: Vec::new(),
            body_bytes: body.len(),
            identity,
            manner,
            started,
        };
        service.decide(submission, respond).await
    };
    share.work(deciding).await
}

fn respond(decided: &Decided<'_>) -> Response {
    let mut json = Vec::with_capacity(1024);
    // Only keys that are not text could fail, and there are none.
    let _ = serde_json::to_writer(&mut json, &decided.answer());
    let mut response = Response::new(json.into());
    response
        .headers_mut()
        .insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
    if decided.effective_decision() == Decision::RequireApproval {
        *response.status_mut() = StatusCode::ACCEPTED;
    }
    response
}
