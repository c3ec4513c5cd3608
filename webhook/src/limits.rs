//! The memory that requests may hold, for each caller and for the whole process.
//!
//! A request holds room twice: for its body from before that is read, and for what the body is
//! parsed into until it has been decided. Small and large requests never wait for each other.

use std::sync::Arc;
use std::time::Duration;

use kuberein_server::Problem;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const CALLER_BODY_BYTES: usize = 32 << 20;
const CALLER_PARSED_BYTES: usize = 32 << 20;
const PROCESS_BODY_BYTES: usize = 64 << 20;
const PROCESS_SMALL_PARSED_BYTES: usize = 64 << 20;
const PROCESS_LARGE_PARSED_BYTES: usize = 128 << 20;
/// Each has a thread to itself.
const MAX_LARGE_AT_ONCE: usize = 16;
/// What any request counts for, which makes 1,024 of them a caller's most. Within it, nothing else is counted.
const LEAST_BYTES: usize = 32 << 10;
/// A request that takes more than this when parsed is large.
const LARGE_PARSED_BYTES: usize = 1 << 20;
/// Below the time that gateways and the API server wait for an answer.
const MAX_WAIT: Duration = Duration::from_secs(8);

/// The whole process's.
pub struct Memory {
    bodies: Arc<Semaphore>,
    small_parsed: Arc<Semaphore>,
    large_parsed: Arc<Semaphore>,
}

/// One ServiceAccount's, whatever tokens and addresses it uses.
#[derive(Debug)]
pub struct Allowance {
    bodies: Arc<Semaphore>,
    small_parsed: Arc<Semaphore>,
    large_turn: Arc<Semaphore>,
}

/// What one request holds.
pub struct Share<'a> {
    memory: &'a Memory,
    /// `None` where there are no callers to tell apart.
    allowance: Option<Arc<Allowance>>,
    body_bytes: usize,
    of_caller: Option<OwnedSemaphorePermit>,
    of_process: Option<OwnedSemaphorePermit>,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            bodies: Arc::new(Semaphore::new(PROCESS_BODY_BYTES)),
            small_parsed: Arc::new(Semaphore::new(PROCESS_SMALL_PARSED_BYTES)),
            large_parsed: Arc::new(Semaphore::new(PROCESS_LARGE_PARSED_BYTES)),
        }
    }
}

impl Default for Allowance {
    fn default() -> Self {
        Self {
            bodies: Arc::new(Semaphore::new(CALLER_BODY_BYTES)),
            small_parsed: Arc::new(Semaphore::new(CALLER_PARSED_BYTES)),
            large_turn: Arc::new(Semaphore::new(1)),
        }
    }
}

impl<'a> Share<'a> {
    /// Fails if the caller has too many requests under way.
    pub fn new(memory: &'a Memory, allowance: Option<Arc<Allowance>>) -> Result<Self, Problem> {
        let of_caller = allowance.as_ref().map(|it| take_now(it, LEAST_BYTES)).transpose()?;
        Ok(Self { memory, allowance, body_bytes: LEAST_BYTES, of_caller, of_process: None })
    }

    /// For a request whose caller is known only from its body.
    pub fn assign_to(&mut self, allowance: Arc<Allowance>) -> Result<(), Problem> {
        self.of_caller = Some(take_now(&allowance, self.body_bytes)?);
        self.allowance = Some(allowance);
        Ok(())
    }

    pub fn has_room_for(&self, body_bytes: usize) -> bool {
        body_bytes <= self.body_bytes
    }

    /// Makes room for a body beyond the least. It must be all at once, or many bodies could each get part of it.
    pub async fn grow_to(&mut self, body_bytes: usize) -> Result<(), Problem> {
        if self.has_room_for(body_bytes) {
            return Ok(());
        }
        if let Some((allowance, held)) = self.allowance.as_ref().zip(self.of_caller.as_mut()) {
            held.merge(take_now(allowance, body_bytes - self.body_bytes)?);
        }
        self.of_process = Some(in_time(take(&self.memory.bodies, body_bytes)).await?);
        self.body_bytes = body_bytes;
        Ok(())
    }

    /// Runs `work` once there is room to parse `texts`. Large ones leave the threads that serve everyone.
    pub async fn work<T, F: Future<Output = Result<T, Problem>>>(
        &self,
        texts: &[&[u8]],
        work: impl FnOnce() -> F,
    ) -> Result<T, Problem> {
        let bytes = texts.iter().map(|text| parsed_bytes(text)).sum();
        let _room = match bytes > LEAST_BYTES {
            true => Some(Box::pin(in_time(self.room_to_parse(bytes))).await?),
            false => None,
        };
        if bytes > LARGE_PARSED_BYTES {
            tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(work()))
        } else {
            work().await
        }
    }

    /// The caller's own comes first, so that it has only so much in the process's queue.
    async fn room_to_parse(&self, bytes: usize) -> Option<[Option<OwnedSemaphorePermit>; 2]> {
        let allowance = self.allowance.as_deref();
        let (own, shared) = if bytes > LARGE_PARSED_BYTES {
            let most = PROCESS_LARGE_PARSED_BYTES;
            let bytes = bytes.clamp(most / MAX_LARGE_AT_ONCE, most);
            (allowance.map(|it| take(&it.large_turn, 1)), take(&self.memory.large_parsed, bytes))
        } else {
            (
                allowance.map(|it| take(&it.small_parsed, bytes)),
                take(&self.memory.small_parsed, bytes),
            )
        };
        let own = if let Some(own) = own { Some(own.await?) } else { None };
        Some([own, Some(shared.await?)])
    }
}

/// The most that deciding a body can allocate, judged from its punctuation.
fn parsed_bytes(text: &[u8]) -> usize {
    // An object's first node has room for 11 entries, and a list's for 4 items.
    let count = |byte| memchr::memchr_iter(byte, text).count();
    let tree = 700 * count(b'{') + 130 * count(b'[') + 100 * (count(b',') + count(b'&'));
    // An adapter or a mask makes a second tree, and findings and the record copy text.
    2 * tree + 12 * text.len()
}

fn permits(bytes: usize) -> u32 {
    bytes.try_into().unwrap_or(u32::MAX)
}

fn take_now(allowance: &Allowance, bytes: usize) -> Result<OwnedSemaphorePermit, Problem> {
    Arc::clone(&allowance.bodies).try_acquire_many_owned(permits(bytes)).map_err(|_| {
        Problem::too_many("this caller has reached its limit of 1,024 requests or 32 MiB under way")
    })
}

async fn take(room: &Arc<Semaphore>, bytes: usize) -> Option<OwnedSemaphorePermit> {
    Arc::clone(room).acquire_many_owned(permits(bytes)).await.ok()
}

async fn in_time<T>(waiting: impl Future<Output = Option<T>>) -> Result<T, Problem> {
    let room = tokio::time::timeout(MAX_WAIT, waiting).await.ok().flatten();
    room.ok_or_else(|| {
        Problem::too_many("too many large requests are waiting for memory on this replica")
    })
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_request_waits_only_for_its_own_caller_and_for_others_of_its_size() {
        let memory = Memory::default();
        let [one, other] = [(); 2].map(|()| Share::new(&memory, Some(Arc::default())).unwrap());
        let is_let_in =
            |share: &Share<'_>, bytes| share.room_to_parse(bytes).now_or_never().is_some();

        let modest = one.room_to_parse(2 << 20).await;
        assert!(!is_let_in(&one, 2 << 20) && is_let_in(&other, 2 << 20));
        drop(modest);

        let largest = one.room_to_parse(parsed_bytes(&[b'{'; 1 << 20])).await;
        assert!(!is_let_in(&other, 2 << 20) && is_let_in(&other, 100 << 10));
        drop(largest);
        assert!(is_let_in(&other, 2 << 20));
    }
}
