//! Reading a request body within limits of size and time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures::StreamExt;
use kuberein_adapters::admission::{MAX_REVIEW_BYTES, Review};
use kuberein_engine::{InvalidProposal, MAX_BODY_BYTES};
use serde::de::DeserializeOwned;

use crate::limits::Share;
use kuberein_server::Problem;

const TIMEOUT: Duration = Duration::from_secs(10);
/// Most clients send a whole body before they read, and would see a broken pipe in place of a refusal.
const MAX_DISCARDED_BYTES: usize = 16 * MAX_BODY_BYTES;

pub async fn read(body: Body, limit: usize, share: &mut Share) -> Result<Vec<u8>, Problem> {
    let slow = |_| {
        Problem::new(StatusCode::BAD_REQUEST, format!("the body did not arrive within {TIMEOUT:?}"))
    };
    let declared = body.size_hint().lower();
    match tokio::time::timeout(TIMEOUT, collect(body, limit, share)).await {
        Err(_) if declared > limit as u64 => Err(InvalidProposal::TooLarge.into()),
        result => result.map_err(slow)?,
    }
}

/// For an adapter, which gives a verdict even on a body that is too large. That is `None` here.
pub async fn read_if_it_fits(body: Body, share: &mut Share) -> Result<Option<Vec<u8>>, Problem> {
    match read(body, MAX_BODY_BYTES, share).await {
        Err(problem) if problem.status == StatusCode::PAYLOAD_TOO_LARGE => Ok(None),
        result => result.map(Some),
    }
}

/// Also returns its size.
pub async fn read_review<T: DeserializeOwned>(body: Body) -> Result<(Review<T>, usize), Problem> {
    let body = read(body, MAX_REVIEW_BYTES, &mut Share::default()).await?;
    let invalid = || Problem::new(StatusCode::BAD_REQUEST, "the body is not an AdmissionReview");
    Ok((Review::parse(&body).ok_or_else(invalid)?, body.len()))
}

async fn collect(body: Body, limit: usize, share: &mut Share) -> Result<Vec<u8>, Problem> {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if declared > MAX_DISCARDED_BYTES {
        return Err(InvalidProposal::TooLarge.into());
    }
    // All at once, or many large bodies would each get part of the room and none enough.
    let mut room = share.grow_to(declared.min(limit));
    let (mut chunks, mut bytes, mut length) = (body.into_data_stream(), Vec::new(), 0);
    while length <= MAX_DISCARDED_BYTES
        && let Some(chunk) = chunks.next().await
    {
        let chunk =
            chunk.map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "the body was cut short"))?;
        length += chunk.len();
        room = room.and_then(|()| share.grow_to(length.min(limit)));
        if length <= limit && room.is_ok() {
            bytes.extend_from_slice(&chunk);
        }
    }
    if length > limit { Err(InvalidProposal::TooLarge.into()) } else { room.map(|()| bytes) }
}
