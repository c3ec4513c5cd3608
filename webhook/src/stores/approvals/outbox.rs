//! The notifications that wait to be posted, and trying them again while the endpoint fails.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

use kuberein_outbound::{Endpoint, PostError};

const MAX_WAITING: usize = 1000;
const KEPT_FOR: Duration = Duration::from_secs(3600);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A mistaken header must not silence notifications for longer than a request lasts.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(5 * 60);
/// After this many failures the fault may lie in the notification, so later ones may pass it.
const FAILURES_IN_ORDER: u32 = 3;

#[derive(Default)]
pub struct Outbox {
    /// Oldest first.
    waiting: Mutex<VecDeque<Notification>>,
    arrived: Notify,
}

struct Notification {
    body: Value,
    queued: Instant,
    failures: u32,
}

impl Outbox {
    pub fn push(&self, body: Value) {
        let mut waiting = self.waiting.lock();
        waiting.push_back(Notification { body, queued: Instant::now(), failures: 0 });
        while waiting.len() > MAX_WAITING {
            waiting.pop_front();
            tracing::warn!("dropped the oldest notification: too many are waiting");
        }
        self.arrived.notify_one();
    }

    /// Never returns.
    pub async fn deliver_to(&self, endpoint: &Endpoint) {
        loop {
            self.arrived.notified().await;
            let mut pause = FIRST_PAUSE;
            while let Some(asked) = self.post_all(endpoint).await {
                tokio::time::sleep(asked.min(LONGEST_RETRY_AFTER).max(pause)).await;
                pause = LONGEST_PAUSE.min(2 * pause);
            }
        }
    }

    /// Goes through the queue once. If some must be tried again, returns the wait that the endpoint asked for.
    async fn post_all(&self, endpoint: &Endpoint) -> Option<Duration> {
        let (mut failed, mut asked) = (Vec::new(), None);
        while let Some(mut notification) = self.next() {
            let Err(error) = endpoint.post(&notification.body).await else { continue };
            if is_final(&error) {
                tracing::warn!("dropped a notification: the endpoint {}", error.reason);
                continue;
            }
            tracing::warn!("the notification endpoint {}; trying again", error.reason);
            notification.failures += 1;
            let holds_the_rest = notification.failures < FAILURES_IN_ORDER;
            failed.push(notification);
            asked = error.retry_after;
            if holds_the_rest || asked.is_some() {
                break;
            }
        }
        let wait = (!failed.is_empty()).then(|| asked.unwrap_or_default());
        let mut waiting = self.waiting.lock();
        for notification in failed.into_iter().rev() {
            waiting.push_front(notification);
        }
        wait
    }

    fn next(&self) -> Option<Notification> {
        let mut waiting = self.waiting.lock();
        while waiting.pop_front_if(|oldest| oldest.queued.elapsed() > KEPT_FOR).is_some() {
            tracing::warn!("dropped a notification: it has waited for an hour");
        }
        waiting.pop_front()
    }
}

/// The endpoint refuses this body, so sending it again can't help.
fn is_final(error: &PostError) -> bool {
    error.retry_after.is_none()
        && error.status.is_some_and(|status| matches!(status.as_u16(), 400 | 413 | 422))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_outbox_gives_up_its_oldest() {
        let outbox = Outbox::default();
        for number in 0..=MAX_WAITING {
            outbox.push(number.into());
        }
        let kept: Vec<_> = std::iter::from_fn(|| outbox.next()).map(|it| it.body).collect();
        assert_eq!(kept, (1..=MAX_WAITING).map(Value::from).collect::<Vec<_>>());
    }
}
