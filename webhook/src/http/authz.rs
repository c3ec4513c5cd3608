//! `/v1/authz` and the paths like it, for gateways.

use std::sync::Arc;

use axum::Extension;
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use kuberein_adapters::gateway;
use kuberein_engine::MAX_BODY_BYTES;
use kuberein_server::{Peer, Problem};

use super::caller::{bearer, conclude, receive};
use crate::limits::{form_bytes, json_bytes, text_bytes};
use crate::service::Service;

pub async fn check(
    State(service): State<Arc<Service>>,
    Extension(peer): Extension<Arc<Peer>>,
    request: Request,
) -> Response {
    let mut body = None;
    let result = handle(&service, &peer, request, &mut body).await;
    conclude(&service, result, |problem| deny(body.as_deref(), &problem.as_refusal()))
}

/// Leaves the body in `kept`, because a refusal must have the ids of its messages.
async fn handle(
    service: &Service,
    peer: &Peer,
    request: Request,
    kept: &mut Option<Bytes>,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let token = gateway::own_token(&head.headers).or_else(|| bearer(&head.headers));
    if token.is_none() && service.cluster().is_some() {
        let how = "send a ServiceAccount token for the audience `kuberein`, in X-Kuberein-Token or as a bearer token";
        return Err(Problem::new(StatusCode::UNAUTHORIZED, how));
    }
    let received = receive(service, token, peer, body, MAX_BODY_BYTES).await?;
    kept.clone_from(&received.body);
    let translate = |body: Option<&[u8]>| gateway::translate(&head, body);
    Ok(
        match received
            .enforce(parsed_bytes(&head, received.bytes()), translate, &head.headers)
            .await?
        {
            Some(refusal) => deny(kept.as_deref(), &refusal),
            None => gateway::allow(&head.headers).map(Into::into),
        },
    )
}

fn parsed_bytes(head: &Parts, body: &[u8]) -> usize {
    let header = |name| head.headers.get(name).map(HeaderValue::as_bytes).unwrap_or_default();
    let may_be_form = !header("content-type").eq_ignore_ascii_case(b"application/json");
    // Traefik sends the URL in a header.
    let queries = [head.uri.query().unwrap_or_default().as_bytes(), header("x-forwarded-uri")];
    json_bytes(body)
        + text_bytes(head.uri.path().len() + queries.map(<[u8]>::len).iter().sum::<usize>())
        + queries.into_iter().chain(may_be_form.then_some(body)).map(form_bytes).sum::<usize>()
}

fn deny(body: Option<&[u8]>, refusal: &str) -> Response {
    gateway::deny(body.unwrap_or_default(), refusal).map(Into::into)
}
