//! Remembering what the API server said of a token.

use std::sync::Arc;
use std::time::{Duration, Instant};

use moka::Expiry;
use moka::future::Cache;

use kuberein_server::Problem;

/// The API server caches a valid token for 10 s itself, so a revoked one works for under a minute
/// in all.
const ACCEPTED_TTL: Duration = Duration::from_secs(45);
/// Short, so that a newly granted Role works almost at once.
const DENIED_TTL: Duration = Duration::from_secs(2);
/// In an outage, how long a known caller waits for the API server, and how often.
const OUTAGE_TIMEOUT: Duration = Duration::from_secs(2);
const OUTAGE_RETRY_INTERVAL: Duration = Duration::from_secs(10);
const MAX_ENTRIES: u64 = 20_000;

/// No token is kept, only its hash.
pub type TokenHash = [u8; 32];

/// A cache of review results, in which `None` is a denial.
pub struct Reviews<T> {
    /// Results that are still valid, each with its time to live.
    fresh: Cache<TokenHash, (Option<T>, Duration)>,
    /// The API server's last answer for each token, and when it was given, for use in an outage.
    last: Cache<TokenHash, (Option<T>, Instant)>,
    grace: Duration,
    /// Denials are kept only for authenticated callers, to bound memory.
    keeps_denials: bool,
}

struct PerEntryTtl;

impl<T> Expiry<TokenHash, (T, Duration)> for PerEntryTtl {
    fn expire_after_create(
        &self,
        _: &TokenHash,
        (_, ttl): &(T, Duration),
        _: Instant,
    ) -> Option<Duration> {
        Some(*ttl)
    }

    fn expire_after_update(
        &self,
        _: &TokenHash,
        (_, ttl): &(T, Duration),
        _: Instant,
        _: Option<Duration>,
    ) -> Option<Duration> {
        Some(*ttl)
    }
}

impl<T: Clone + Send + Sync + 'static> Reviews<T> {
    pub fn new(grace: Duration, keeps_denials: bool) -> Self {
        let fresh = Cache::builder().max_capacity(MAX_ENTRIES).expire_after(PerEntryTtl).build();
        Self {
            fresh,
            last: Cache::builder().max_capacity(MAX_ENTRIES).time_to_live(grace).build(),
            grace,
            keeps_denials,
        }
    }

    /// Requests that miss together share one review, which is told whether the token has passed one before.
    pub async fn get<F>(
        &self,
        token: TokenHash,
        review: impl FnOnce(bool) -> F,
    ) -> Result<Option<T>, Problem>
    where
        F: Future<Output = Result<Option<T>, Problem>>,
    {
        let answer =
            match self.fresh.get(&token).await {
                Some(remembered) => remembered,
                // The future is boxed to keep it out of the state of the many requests that need no
                // review.
                None => Box::pin(self.fresh.try_get_with(
                    token,
                    self.refresh(token, review(self.last.contains_key(&token))),
                ))
                .await
                .map_err(Arc::unwrap_or_clone)?,
            };
        Ok(answer.0)
    }

    async fn refresh(
        &self,
        token: TokenHash,
        review: impl Future<Output = Result<Option<T>, Problem>>,
    ) -> Result<(Option<T>, Duration), Problem> {
        let (asked, last) = (Instant::now(), self.last.get(&token).await);
        let silent = |_| Problem::unavailable("the API server could not be asked about this token");
        let answer = if last.is_some() {
            tokio::time::timeout(OUTAGE_TIMEOUT, review).await.map_err(silent).flatten()
        } else {
            review.await
        };
        match answer {
            Ok(answer) => {
                if answer.is_some() || self.keeps_denials {
                    self.last.insert(token, (answer.clone(), asked)).await;
                } else {
                    self.last.invalidate(&token).await;
                }
                let ttl = if answer.is_some() { ACCEPTED_TTL } else { DENIED_TTL };
                Ok((answer, ttl))
            }
            Err(problem) => {
                let graced = last.and_then(|(answer, at)| {
                    Some((answer, self.grace.checked_sub(at.elapsed())?.min(OUTAGE_RETRY_INTERVAL)))
                });
                graced
                    .inspect(|_| {
                        tracing::warn!(
                            "the API server gave no answer; serving a caller from its last review"
                        )
                    })
                    .ok_or(problem)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use axum::http::StatusCode;

    use super::*;

    const TOKEN: TokenHash = [1; 32];

    /// What a caller gets once the cached answer has gone and the API server says `now`.
    async fn after(
        reviews: &Reviews<u8>,
        now: Result<Option<u8>, Problem>,
    ) -> Result<Option<u8>, StatusCode> {
        reviews.fresh.invalidate(&TOKEN).await;
        reviews.get(TOKEN, |_| async { now }).await.map_err(|problem| problem.status)
    }

    #[tokio::test]
    async fn an_outage_keeps_the_last_yes_but_only_within_the_grace() {
        let (down, refused) =
            (|| Err(Problem::unavailable("down")), Err(StatusCode::SERVICE_UNAVAILABLE));
        let reviews = Reviews::new(Duration::from_secs(600), false);
        assert_eq!(after(&reviews, down()).await, refused);
        assert_eq!(after(&reviews, Ok(Some(7))).await, Ok(Some(7)));
        assert_eq!(after(&reviews, down()).await, Ok(Some(7)));
        assert_eq!(after(&reviews, Ok(None)).await, Ok(None));
        assert_eq!(after(&reviews, down()).await, refused);

        let graceless = Reviews::new(Duration::ZERO, false);
        assert_eq!(after(&graceless, Ok(Some(7))).await, Ok(Some(7)));
        assert_eq!(after(&graceless, down()).await, refused);
    }
}
