//! What every request of a caller begins and ends with.

use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::http::header::{AUTHORIZATION, CONNECTION};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::Response;
use kuberein_adapters::Translation;
use kuberein_decision::{Decided, Request, Submission};
use kuberein_engine::MAX_BODY_BYTES;
use kuberein_server::{Peer, Problem};

use super::body;
use crate::auth::Identity;
use crate::limits::Share;
use crate::service::Service;

/// Of a refused batch, how many actions' reasons are given.
const MAX_REFUSALS: usize = 3;

/// A request whose sender is known and whose body has arrived.
pub struct Received<'a> {
    /// `None` if it was too large to keep.
    pub body: Option<Bytes>,
    service: &'a Service,
    /// `None` without a cluster.
    identity: Option<Arc<Identity>>,
    share: Share<'a>,
    started: Instant,
}

/// The token is checked first, so that a stranger can't make the replica hold a body.
pub async fn receive<'a>(
    service: &'a Service,
    token: Option<&str>,
    peer: &Peer,
    body: Body,
) -> Result<Received<'a>, Problem> {
    let (started, mut identity) = (Instant::now(), None);
    if let Some(cluster) = service.cluster() {
        identity = Some(cluster.authenticator.identify(token, peer).await?);
    }
    let allowance = identity.as_ref().map(|it| Arc::clone(&it.allowance));
    let mut share = match Share::new(&service.memory, allowance) {
        Ok(share) => share,
        Err(too_many) => {
            Box::pin(body::discard(body)).await;
            return Err(too_many);
        }
    };
    let body = match body::read(body, MAX_BODY_BYTES, Some(&mut share)).await {
        Err(problem) if problem.status == StatusCode::PAYLOAD_TOO_LARGE => None,
        result => Some(result?),
    };
    Ok(Received { body, service, identity, share, started })
}

impl Received<'_> {
    /// Calls `read` once there is memory for `parsed_bytes`, and decides the actions that it returns.
    pub async fn decide<R>(
        &self,
        parsed_bytes: usize,
        read: impl FnOnce() -> Result<Vec<Submission>, Problem>,
        respond: impl FnOnce(&[Decided<'_>]) -> R,
    ) -> Result<R, Problem> {
        let Self { service, identity, share, started, .. } = self;
        let deciding = |is_large| async move {
            let actions = read()?;
            let may_attest = match service.cluster().zip(identity.as_ref()) {
                Some((cluster, identity)) if actions.iter().any(|it| it.claim.names_a_human()) => {
                    cluster.authenticator.may_attest(identity).await?
                }
                _ => false,
            };
            let account = identity.as_ref().map(|it| Arc::clone(&it.account));
            let request = Request {
                account,
                may_attest,
                actions,
                is_dry_run: false,
                is_large,
                started: *started,
            };
            Ok(service.pipeline.decide(request, respond).await?)
        };
        share.work(parsed_bytes, deciding).await
    }

    /// As `decide`, for an adapter. Returns why the request may not go ahead, if it may not.
    pub async fn enforce(
        &self,
        parsed_bytes: usize,
        translate: impl FnOnce(Option<&[u8]>) -> Vec<Translation>,
        headers: &HeaderMap,
    ) -> Result<Option<String>, Problem> {
        let human_hash = headers.get("x-kuberein-human").and_then(|value| value.to_str().ok());
        let submit = |action: Translation| action.submit(human_hash, self.bytes().len());
        let read = || Ok(translate(self.body.as_deref()).into_iter().map(submit).collect());
        self.decide(parsed_bytes, read, refusal).await
    }

    /// Empty if the body was too large to keep.
    pub fn bytes(&self) -> &[u8] {
        self.body.as_deref().unwrap_or_default()
    }
}

pub fn refusal(decided: &[Decided<'_>]) -> Option<String> {
    let refusals: Vec<_> = decided.iter().filter_map(Decided::refusal).take(MAX_REFUSALS).collect();
    (!refusals.is_empty()).then(|| refusals.join(" "))
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

/// `refuse` words a problem in the route's own protocol.
pub fn conclude(
    service: &Service,
    result: Result<Response, Problem>,
    refuse: impl FnOnce(Problem) -> Response,
) -> Response {
    let mut response = result.unwrap_or_else(|problem| {
        service.metrics.refused(problem.status.as_u16());
        refuse(problem)
    });
    // Busy clients then move to another replica before this one closes their connections.
    if service.is_leaving() {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}
