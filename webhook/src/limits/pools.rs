//! The room that there is.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const CALLER_BODY_BYTES: usize = 32 << 20;
/// How much of each of the process's pools one namespace may hold.
const NAMESPACE_DIVISOR: usize = 4;

/// A number of bytes that requests wait for, first come first served.
#[derive(Debug)]
pub struct Pool {
    pub(super) size: usize,
    pub(super) free: Arc<Semaphore>,
}

/// A request waits only for those of about its own size.
#[derive(Debug)]
pub struct Pools {
    /// For callers' bodies.
    pub(super) bodies: Pool,
    /// For the API server's, which no caller can then hold up.
    pub(super) reviews: Pool,
    /// These three are for what bodies are parsed into.
    pub(super) small: Pool,
    pub(super) large: Pool,
    pub(super) huge: Pool,
}

/// One ServiceAccount's, whatever tokens and addresses it uses.
#[derive(Debug)]
pub struct Allowance {
    pub(super) bodies: Pool,
    /// Its part of its namespace's room for bodies.
    pub(super) bodies_in_memory: Pool,
    pub(super) large_turn: Pool,
    pub(super) namespace: Arc<Pools>,
}

impl Pool {
    fn new(size: usize) -> Self {
        Self { size, free: Arc::new(Semaphore::new(size)) }
    }

    /// A request for more than there is gets all of it, and so runs alone.
    pub(super) async fn take(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        let permits = bytes.min(self.size).try_into().ok()?;
        Arc::clone(&self.free).acquire_many_owned(permits).await.ok()
    }

    pub(super) fn take_now(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.free).try_acquire_many_owned(bytes.try_into().ok()?).ok()
    }
}

impl Pools {
    pub fn of_process() -> Self {
        Self::divided_by(1)
    }

    pub fn of_namespace() -> Self {
        Self::divided_by(NAMESPACE_DIVISOR)
    }

    fn divided_by(divisor: usize) -> Self {
        let [bodies, reviews, small, large, huge] =
            [64, 16, 32, 64, 128].map(|mebibytes| Pool::new((mebibytes << 20) / divisor));
        Self { bodies, reviews, small, large, huge }
    }
}

impl Allowance {
    pub fn new(namespace: Arc<Pools>) -> Self {
        let bodies_in_memory = Pool::new(namespace.bodies.size / 2);
        Self {
            bodies: Pool::new(CALLER_BODY_BYTES),
            bodies_in_memory,
            large_turn: Pool::new(1),
            namespace,
        }
    }
}
