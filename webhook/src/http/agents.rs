//! `POST /v1/admission/agents/SECRET`.

use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use kuberein_adapters::Translation;
use kuberein_adapters::admission::{self, AgentReview, MAX_REVIEW_BYTES};
use kuberein_decision::{Account, refusal};
use kuberein_server::Problem;

use super::body;
use super::caller::conclude;
use crate::auth::account_of;
use crate::cluster::Cluster;
use crate::limits::{Share, json_bytes};
use crate::service::Service;

pub async fn review(State(service): State<Arc<Service>>, request: Request) -> Response {
    conclude(&service, handle(&service, request).await, Problem::into_response)
}

async fn handle(service: &Service, request: Request) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let cluster = service.cluster().filter(|cluster| cluster.secrets.admits(head.uri.path()));
    let cluster = cluster.ok_or_else(|| {
        Problem::new(StatusCode::UNAUTHORIZED, "only the API server may call this")
    })?;
    let mut share = Share::of_review(&service.memory);
    let body = body::read(body, MAX_REVIEW_BYTES, Some(&mut share)).await?;
    let review = body::review(&body)?;
    let refusal =
        enforce(service, cluster, &review, &body, share).await.unwrap_or_else(|problem| {
            service.metrics.refused(problem.status.as_u16());
            Some(problem.as_refusal())
        });
    Ok(Json(review.answer(refusal, Vec::new())).into_response())
}

async fn enforce(
    service: &Service,
    cluster: &Cluster,
    review: &AgentReview,
    body: &[u8],
    mut share: Share<'_>,
) -> Result<Option<String>, Problem> {
    let (started, policies) = (Instant::now(), &cluster.policies);
    // Nobody else should have been sent here, and a slip in the registration must not lock people out.
    let Some(account) = account_of(&review.user_info)
        .filter(|it| it.namespace != policies.watched.operator_namespace)
    else {
        return Ok(None);
    };
    share.assign_to(cluster.authenticator.allowance(&account).await)?;
    let deciding = |has_own_thread| async move {
        let mut action = translate(cluster, review, &account).await;
        action.adapted.also_in = Some(policies.snapshot.load().environment(review.namespace()));
        let request = kuberein_decision::Request {
            account: Some(Arc::new(account)),
            may_attest: false,
            actions: vec![action.submit(None, body.len())],
            is_dry_run: review.dry_run,
            has_own_thread,
            started,
        };
        Ok(service.pipeline.decide(request, refusal).await?)
    };
    share.work(json_bytes(body), deciding).await
}

async fn translate(cluster: &Cluster, review: &AgentReview, account: &Account) -> Translation {
    let parent = match admission::parent_path(review) {
        Some(path) => cluster.fetch(&path).await,
        None => Ok(None),
    };
    let unreadable = parent.as_ref().err().map(|error| {
        tracing::warn!(%error, "can't read the object of an eviction or a scale");
        "the webhook could not read the object that it changes".to_owned()
    });
    let mut action = admission::translate(review, account, parent.unwrap_or_default());
    action.adapted.unreadable = action.adapted.unreadable.or(unreadable);
    action
}
