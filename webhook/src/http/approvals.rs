//! `GET /v1/approvals/ID`.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use kuberein_server::{Peer, Problem};

use super::caller::{bearer, conclude};
use crate::limits::Share;
use crate::service::Service;

const MAX_WAIT: Duration = Duration::from_secs(60);

pub async fn poll(
    State(service): State<Arc<Service>>,
    Extension(peer): Extension<Arc<Peer>>,
    request: Request,
) -> Response {
    conclude(&service, handle(&service, &peer, request).await, Problem::into_response)
}

async fn handle(service: &Service, peer: &Peer, request: Request) -> Result<Response, Problem> {
    let Some(cluster) = service.cluster() else {
        return Err(Problem::not_found("with no cluster, no request is opened"));
    };
    let (head, _) = request.into_parts();
    let caller = cluster.authenticator.identify(bearer(&head.headers), peer).await?;
    let _share = Share::new(&service.memory, Some(Arc::clone(&caller.allowance)))?;
    let wait = wait(head.uri.query().unwrap_or_default()).ok_or_else(|| {
        Problem::new(StatusCode::BAD_REQUEST, "the only query is a time to wait, such as ?wait=30s")
    })?;
    let enough = async {
        let mut leaving = service.leaving.subscribe();
        let _ = tokio::time::timeout(wait, leaving.wait_for(|is_leaving| *is_leaving)).await;
    };
    let name = head.uri.path().rsplit('/').next().unwrap_or_default();
    let progress =
        cluster.approval_store.poll(&cluster.approvals, &caller.account, name, enough).await?;
    let progress =
        progress.ok_or_else(|| Problem::not_found("this caller has no such approval"))?;
    Ok(Json(progress).into_response())
}

fn wait(query: &str) -> Option<Duration> {
    if query.is_empty() {
        return Some(Duration::ZERO);
    }
    let wait = kuberein_engine::Duration::try_from(query.strip_prefix("wait=")?.to_owned()).ok()?;
    Some(wait.length.min(MAX_WAIT))
}
