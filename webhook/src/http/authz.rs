//! `/v1/authz` and the paths like it, for gateways.

use std::sync::Arc;

use axum::Extension;
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use kuberein_adapters::gateway;

use super::body;
use super::caller::{Sender, bearer, conclude};
use crate::service::Service;
use kuberein_server::Peer;
use kuberein_server::Problem;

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
    let (sender, mut share) = Sender::identify(service, token, peer).await?;
    *kept = body::read_if_it_fits(body, &mut share).await?;
    let (body, bytes) = (kept.as_deref(), kept.as_ref().map_or(0, Bytes::len));
    let enforcing = || sender.enforce(gateway::translate(&head, body), &head.headers, bytes);
    // Traefik sends the URL in a header.
    let query = head
        .uri
        .query()
        .map(str::as_bytes)
        .or(head.headers.get("x-forwarded-uri").map(|it| it.as_bytes()));
    Ok(match share.work(&[body, query].map(Option::unwrap_or_default), enforcing).await? {
        Some(refusal) => deny(body, &refusal),
        None => gateway::allow(&head.headers).map(Into::into),
    })
}

fn deny(body: Option<&[u8]>, refusal: &str) -> Response {
    gateway::deny(body.unwrap_or_default(), refusal).map(Into::into)
}
