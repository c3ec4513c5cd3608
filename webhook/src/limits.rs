//! Shares, so that no one address or caller can take all of a replica.

use std::sync::Arc;

use kuberein_server::Problem;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MAX_BYTES_IN_FLIGHT: usize = 32 << 20;
/// What any request counts for, which makes 1,024 of them the most.
const LEAST_BYTES: usize = 32 << 10;
const LARGE_BYTES: usize = 64 << 10;

/// One ServiceAccount's, whatever tokens and addresses it uses.
#[derive(Debug)]
pub struct Allowance {
    bytes: Arc<Semaphore>,
    large_turn: tokio::sync::Mutex<()>,
}

/// What one request holds of its caller's allowance. Without a cluster there are no callers to tell apart.
#[derive(Default)]
pub struct Share {
    allowance: Option<Arc<Allowance>>,
    held: Option<OwnedSemaphorePermit>,
}

impl Default for Allowance {
    fn default() -> Self {
        Self {
            bytes: Arc::new(Semaphore::new(MAX_BYTES_IN_FLIGHT)),
            large_turn: Default::default(),
        }
    }
}

impl Allowance {
    fn take(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Problem> {
        let taken =
            Arc::clone(&self.bytes).try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX));
        taken.map_err(|_| {
            Problem::too_many(
                "this caller has reached its limit of 1,024 requests or 32 MiB under way",
            )
        })
    }
}

impl Share {
    /// Holds nothing yet.
    pub fn of(allowance: &Arc<Allowance>) -> Self {
        Self { allowance: Some(Arc::clone(allowance)), held: None }
    }

    fn bytes(&self) -> usize {
        self.held.as_ref().map_or(0, OwnedSemaphorePermit::num_permits)
    }

    pub fn grow_to(&mut self, bytes: usize) -> Result<(), Problem> {
        let lacking = bytes.max(LEAST_BYTES).saturating_sub(self.bytes());
        if let Some(allowance) = self.allowance.as_ref().filter(|_| lacking > 0) {
            let mut held = allowance.take(lacking)?;
            if let Some(before) = self.held.take() {
                held.merge(before);
            }
            self.held = Some(held);
        }
        Ok(())
    }

    /// A caller's large bodies are worked on one at a time, and off the threads that serve everyone.
    pub async fn work<F: Future>(&self, work: impl FnOnce() -> F) -> F::Output {
        match &self.allowance {
            Some(allowance) if self.bytes() > LARGE_BYTES => {
                let _turn = allowance.large_turn.lock().await;
                tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(work()))
            }
            _ => work().await,
        }
    }
}
