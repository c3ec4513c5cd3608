//! Reading a request body within limits of size and time.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use futures::StreamExt;
use futures::future::poll_immediate;
use kuberein_adapters::admission::Review;
use kuberein_engine::{InvalidProposal, MAX_BODY_BYTES};
use kuberein_server::Problem;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};

use crate::limits::Share;

const TIMEOUT: Duration = Duration::from_secs(10);
/// Most clients send a whole body before they read, and would see a broken pipe in place of a refusal.
const MAX_DISCARDED_BYTES: usize = 16 * MAX_BODY_BYTES;

/// `share` is `None` where the caller of this has bounded how many are read at once.
pub async fn read(
    body: Body,
    limit: usize,
    mut share: Option<&mut Share<'_>>,
) -> Result<Bytes, Problem> {
    let declared = body.size_hint().exact().map(|it| usize::try_from(it).unwrap_or(usize::MAX));
    let too_large = || Problem::from(InvalidProposal::TooLarge);
    if declared > Some(MAX_DISCARDED_BYTES) {
        return Err(too_large());
    }
    let mut refusal = (declared > Some(limit)).then(too_large);
    if let Some((share, declared)) = share.as_mut().zip(declared).filter(|_| refusal.is_none()) {
        refusal = share.declare(declared).err();
    }
    let (mut chunks, mut deadline) = (body.into_data_stream(), Instant::now() + TIMEOUT);
    let (mut first, mut joined, mut length) = (Bytes::new(), Vec::new(), 0);
    while length <= MAX_DISCARDED_BYTES {
        // Most bodies have arrived with their heads, and need no timer.
        let next = match poll_immediate(chunks.next()).await {
            Some(next) => Ok(next),
            None => timeout_at(deadline, chunks.next()).await,
        };
        let chunk = match next {
            Ok(None) => break,
            Ok(Some(Ok(chunk))) => chunk,
            Ok(Some(Err(_))) => return Err(bad_request("the body was cut short")),
            Err(_) => {
                return Err(
                    refusal.unwrap_or_else(|| bad_request("the body did not arrive within 10s"))
                );
            }
        };
        length += chunk.len();
        if length > limit {
            refusal = Some(too_large());
        }
        if let Some(share) =
            share.as_mut().filter(|it| refusal.is_none() && !it.has_room_for(length))
        {
            let began = Instant::now();
            refusal = Box::pin(share.grow_to(length, declared.unwrap_or(limit))).await.err();
            // The wait for room is not the client's doing.
            deadline += began.elapsed();
        }
        if refusal.is_some() {
            (first, joined) = Default::default();
        } else if Some(chunk.len()) == declared {
            first = chunk;
        } else {
            joined.extend_from_slice(&chunk);
        }
    }
    if let Some(share) = share {
        share.trim();
    }
    refusal.map_or(Ok(if first.is_empty() { joined.into() } else { first }), Err)
}

/// Reads a refused request's body without keeping any, so that its client gets to see the refusal.
pub async fn discard(body: Body) {
    let _ = read(body, 0, None).await;
}

pub fn review<T: DeserializeOwned>(body: &[u8]) -> Result<Review<T>, Problem> {
    Review::parse(body).ok_or_else(|| bad_request("the body is not an AdmissionReview"))
}

fn bad_request(detail: &str) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, detail)
}
