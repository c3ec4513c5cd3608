//! Admission for Kuberein's own kinds.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::{Extension, Json};
use kuberein_adapters::admission::{MAX_REVIEW_BYTES, Review};
use kuberein_cluster::Stored;
use kuberein_crds::approval::ApprovalSpec;
use kuberein_decision::approval::{ApproverVerdict, CannotDecide};
use kuberein_server::{Peer, Problem, Unverified};
use serde_json::Value;

use super::body;
use crate::cluster::Cluster;

/// `POST /v1/admission/policies`.
pub async fn policy(
    State(cluster): State<Arc<Cluster>>,
    Extension(peer): Extension<Arc<Peer>>,
    body: Body,
) -> Result<Json<Value>, Problem> {
    let turn = peer.turn(Unverified::Policy).await?;
    let (review, bytes) = read_review(body).await?;
    let _turn = peer.turn_in_namespace(turn, review.namespace(), bytes).await?;
    let (refusal, warnings) = cluster.linter.admit(&review).await;
    Ok(Json(review.answer(refusal, warnings)))
}

/// `POST /v1/admission/approvals`: the one check that the guard can't make, having no SHA-256.
pub async fn approval(
    Extension(peer): Extension<Arc<Peer>>,
    body: Body,
) -> Result<Json<Value>, Problem> {
    let _turn = peer.turn(Unverified::Approval).await?;
    let (review, _) = read_review(body).await?;
    // The guard sees to it that `by` is the person who decides, through the console too.
    let is_own =
        review.object.as_ref().and_then(Stored::spec_as::<ApprovalSpec>).is_some_and(|spec| {
            spec.decisions.values().any(|it| {
                it.verdict == ApproverVerdict::Approve && spec.request.is_requester(&it.by)
            })
        });
    let refusal = is_own.then(|| CannotDecide::Requester.to_string());
    Ok(Json(review.answer(refusal, Vec::new())))
}

/// With its size.
async fn read_review(body: Body) -> Result<(Review<Stored>, usize), Problem> {
    let body = body::read(body, MAX_REVIEW_BYTES, None).await?;
    Ok((body::review(&body)?, body.len()))
}
