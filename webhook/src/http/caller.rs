//! What every request of a caller begins and ends with.

use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::http::header::{AUTHORIZATION, CONNECTION};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::Response;
use kuberein_adapters::{HUMAN_HEADER, Translation};
use kuberein_decision::{Decided, Request, Submission, refusal};
use kuberein_server::{Peer, Problem};

use super::body;
use crate::auth::Identity;
use crate::limits::{Share, tool_call_bytes};
use crate::service::Service;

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
    max_bytes: usize,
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
    let body = match body::read(body, max_bytes, Some(&mut share)).await {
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
        let deciding = |has_own_thread| async move {
            Ok(self
                .service
                .pipeline
                .decide(self.request(read()?, has_own_thread).await?, respond)
                .await?)
        };
        self.share.work(parsed_bytes, deciding).await
    }

    /// As `decide`, for a route that needs the parsed body in its answer too.
    pub async fn with_memory<T, F: Future<Output = Result<T, Problem>>>(
        &self,
        work: impl FnOnce(bool) -> F,
    ) -> Result<T, Problem> {
        self.share.work(tool_call_bytes(self.bytes()), work).await
    }

    pub async fn request(
        &self,
        actions: Vec<Submission>,
        has_own_thread: bool,
    ) -> Result<Request, Problem> {
        let Self { service, identity, started, .. } = self;
        let may_attest = match service.cluster().zip(identity.as_ref()) {
            Some((cluster, identity)) if actions.iter().any(|it| it.claim.names_a_human()) => {
                cluster.authenticator.may_attest(identity).await?
            }
            _ => false,
        };
        let account = identity.as_ref().map(|it| Arc::clone(&it.account));
        Ok(Request {
            account,
            may_attest,
            actions,
            is_dry_run: false,
            has_own_thread,
            started: *started,
        })
    }

    /// As `decide`, for an adapter. Returns why the request may not go ahead, if it may not.
    pub async fn enforce(
        &self,
        parsed_bytes: usize,
        translate: impl FnOnce(Option<&[u8]>) -> Vec<Translation>,
        headers: &HeaderMap,
    ) -> Result<Option<String>, Problem> {
        let submit = |action: Translation| action.submit(human(headers), self.bytes().len());
        let read = || Ok(translate(self.body.as_deref()).into_iter().map(submit).collect());
        self.decide(parsed_bytes, read, refusal).await
    }

    /// Empty if the body was too large to keep.
    pub fn bytes(&self) -> &[u8] {
        self.body.as_deref().unwrap_or_default()
    }
}

pub fn human(headers: &HeaderMap) -> Option<&str> {
    headers.get(HUMAN_HEADER)?.to_str().ok()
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
