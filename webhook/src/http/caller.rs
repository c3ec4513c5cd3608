//! What every request of a caller begins and ends with.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::http::header::{AUTHORIZATION, CONNECTION};
use axum::http::{HeaderMap, HeaderValue};
use axum::response::Response;
use kuberein_adapters::Translation;
use kuberein_decision::{Decided, Request, Submission};

use super::body;
use crate::auth::Identity;
use crate::limits::Share;
use crate::service::Service;
use kuberein_server::Peer;
use kuberein_server::Problem;

/// Of a refused batch, how many actions' reasons are given.
const MAX_REFUSALS: usize = 3;

/// Who has sent a request.
pub struct Sender<'a> {
    service: &'a Service,
    /// `None` without a cluster.
    identity: Option<Arc<Identity>>,
    started: Instant,
}

impl<'a> Sender<'a> {
    /// Also returns the caller's share of this replica. This comes first, so that a stranger can't
    /// make the replica hold a body.
    pub async fn identify(
        service: &'a Service,
        token: Option<&str>,
        peer: &Peer,
        body: &mut Body,
    ) -> Result<(Self, Share<'a>), Problem> {
        let (started, mut identity) = (Instant::now(), None);
        if let Some(cluster) = service.cluster() {
            identity = Some(cluster.authenticator.identify(token, peer).await?);
        }
        match Share::new(&service.memory, identity.as_ref().map(|it| Arc::clone(&it.allowance))) {
            Ok(share) => Ok((Self { service, identity, started }, share)),
            Err(too_many) => {
                Box::pin(body::discard(std::mem::take(body))).await;
                Err(too_many)
            }
        }
    }

    pub async fn decide<R>(
        &self,
        actions: Vec<Submission>,
        respond: impl FnOnce(&[Decided<'_>]) -> R,
    ) -> Result<R, Problem> {
        let Self { service, identity, started } = self;
        let may_attest = match service.cluster().zip(identity.as_ref()) {
            Some((cluster, identity)) if actions.iter().any(|it| it.claim.names_a_human()) => {
                cluster.authenticator.may_attest(identity).await?
            }
            _ => false,
        };
        let account = identity.as_ref().map(|it| Arc::clone(&it.account));
        let request =
            Request { account, may_attest, actions, is_dry_run: false, started: *started };
        Ok(service.pipeline.decide(request, respond).await?)
    }

    /// Why what an adapter has read in a body of `bytes` may not go ahead, if it may not.
    pub async fn enforce(
        &self,
        actions: Vec<Translation>,
        headers: &HeaderMap,
        bytes: usize,
    ) -> Result<Option<String>, Problem> {
        let human_hash = headers.get("x-kuberein-human").and_then(|value| value.to_str().ok());
        self.decide(actions.into_iter().map(|it| it.submit(human_hash, bytes)).collect(), refusal)
            .await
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
