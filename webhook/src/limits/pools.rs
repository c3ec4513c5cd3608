//! How much memory each account, each namespace and the process may use.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MAX_REQUESTS: usize = 6144;
const CALLER_BODY_BYTES: usize = 32 << 20;
/// How much of each of the process's pools one namespace may hold.
const NAMESPACE_DIVISOR: usize = 4;

/// A number of bytes that requests wait for, first come first served.
#[derive(Debug)]
pub struct Pool {
    pub(super) size: usize,
    pub(super) free: Arc<Semaphore>,
}

/// The process's pools, or one namespace's. Sizes have pools apart, so that small requests never wait behind large ones.
#[derive(Debug)]
pub struct Pools {
    /// A number of requests and not of bytes. It bounds the small bodies, which no other pool counts.
    pub(super) requests: Pool,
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
    /// For all its requests under way, by the sizes that they state. Beyond it they are refused.
    pub(super) under_way: Pool,
    /// For the bodies that are being read or decided. Beyond it they wait.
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
        Self { requests: Pool::new(MAX_REQUESTS / divisor), bodies, reviews, small, large, huge }
    }
}

impl Allowance {
    pub fn new(namespace: Arc<Pools>) -> Self {
        let bodies_in_memory = Pool::new(namespace.bodies.size / 2);
        Self {
            under_way: Pool::new(CALLER_BODY_BYTES),
            bodies_in_memory,
            large_turn: Pool::new(1),
            namespace,
        }
    }
}
