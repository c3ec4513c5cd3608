//! What one request holds.

use std::sync::Arc;
use std::time::Duration;

use kuberein_server::Problem;
use tokio::sync::OwnedSemaphorePermit;

use super::pools::{Allowance, Pool, Pools};

/// Every request counts as at least this large, so a caller can have 1,024. A smaller one takes from no pool of memory.
const LEAST_BYTES: usize = 32 << 10;
/// A request that could take more than this once parsed is large, and gets a thread to itself.
const LARGE_BYTES: usize = 1 << 20;
const HUGE_BYTES: usize = 16 << 20;
/// What a large one counts for at least, which bounds those threads.
const LEAST_LARGE_BYTES: usize = 4 << 20;
/// Below the time that gateways and the API server wait for an answer.
const MAX_WAIT: Duration = Duration::from_secs(8);

type Room = Vec<OwnedSemaphorePermit>;

pub struct Share<'a> {
    process: &'a Pools,
    /// `None` where there are no callers to tell apart.
    allowance: Option<Arc<Allowance>>,
    body_pool: fn(&Pools) -> &Pool,
    body_bytes: usize,
    of_caller: Option<OwnedSemaphorePermit>,
    /// Its place among the namespace's and the process's requests.
    places: Option<(OwnedSemaphorePermit, OwnedSemaphorePermit)>,
    for_body: Room,
}

impl<'a> Share<'a> {
    /// Fails if the caller has too many requests under way.
    pub fn new(process: &'a Pools, allowance: Option<Arc<Allowance>>) -> Result<Self, Problem> {
        let mut share = Self { body_pool: |it| &it.bodies, ..Self::of_review(process) };
        if let Some(allowance) = allowance {
            share.assign_to(allowance)?;
        }
        Ok(share)
    }

    /// For a request from the API server, whose caller is known only from its body.
    pub fn of_review(process: &'a Pools) -> Self {
        Self {
            process,
            allowance: None,
            body_pool: |it| &it.reviews,
            body_bytes: LEAST_BYTES,
            of_caller: None,
            places: None,
            for_body: Room::new(),
        }
    }

    pub fn assign_to(&mut self, allowance: Arc<Allowance>) -> Result<(), Problem> {
        self.of_caller = Some(take_now(&allowance, self.body_bytes)?);
        let places =
            allowance.namespace.requests.take_now(1).zip(self.process.requests.take_now(1));
        self.places = Some(places.ok_or_else(|| {
            Problem::too_many("this namespace, or this replica, has too many requests under way")
        })?);
        self.allowance = Some(allowance);
        Ok(())
    }

    /// Counts a body against its caller's limit, which can be done before any of it has arrived.
    pub fn declare(&mut self, body_bytes: usize) -> Result<(), Problem> {
        let more = body_bytes.saturating_sub(self.body_bytes);
        if let Some((allowance, held)) =
            self.allowance.as_ref().zip(self.of_caller.as_mut()).filter(|_| more > 0)
        {
            held.merge(take_now(allowance, more)?);
        }
        self.body_bytes += more;
        Ok(())
    }

    pub fn has_room_for(&self, arrived: usize) -> bool {
        arrived <= LEAST_BYTES || arrived <= self.body_bytes && !self.for_body.is_empty()
    }

    /// Makes room for a body of which `arrived` bytes have come, and which may come to `most`.
    pub async fn grow_to(&mut self, arrived: usize, most: usize) -> Result<(), Problem> {
        self.declare(arrived)?;
        // All at once, or many bodies could each get a part and none enough.
        if self.for_body.is_empty() {
            let own = self.allowance.as_ref().map(|it| &it.bodies_in_memory);
            self.for_body = in_time(self.take(own, self.body_pool, most)).await?;
        }
        Ok(())
    }

    /// Gives back the room that a body of unknown length has not needed.
    pub fn trim(&mut self) {
        for held in &mut self.for_body {
            held.split(held.num_permits().saturating_sub(self.body_bytes));
        }
    }

    /// Runs `work` once there is room for `parsed_bytes`. It is told whether it is large, and so
    /// has left the threads that serve everyone.
    pub async fn work<T, F: Future<Output = Result<T, Problem>>>(
        &self,
        parsed_bytes: usize,
        work: impl FnOnce(bool) -> F,
    ) -> Result<T, Problem> {
        let _room = match parsed_bytes > LEAST_BYTES {
            true => Box::pin(in_time(self.room_to_parse(parsed_bytes))).await?,
            false => Room::new(),
        };
        if parsed_bytes > LARGE_BYTES {
            tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(work(true)))
        } else {
            work(false).await
        }
    }

    async fn room_to_parse(&self, bytes: usize) -> Option<Room> {
        let turn = self.allowance.as_ref().map(|it| &it.large_turn);
        match bytes {
            ..=LARGE_BYTES => self.take(None, |it| &it.small, bytes).await,
            _ if bytes <= HUGE_BYTES => {
                self.take(turn, |it| &it.large, bytes.max(LEAST_LARGE_BYTES)).await
            }
            _ => self.take(turn, |it| &it.huge, bytes).await,
        }
    }

    async fn take(
        &self,
        own: Option<&Pool>,
        pool: fn(&Pools) -> &Pool,
        bytes: usize,
    ) -> Option<Room> {
        let namespace = self.allowance.as_ref().map(|it| pool(&it.namespace));
        let mut room = Room::new();
        for pool in [own, namespace, Some(pool(self.process))].into_iter().flatten() {
            room.push(pool.take(bytes).await?);
        }
        Some(room)
    }
}

fn take_now(allowance: &Allowance, bytes: usize) -> Result<OwnedSemaphorePermit, Problem> {
    allowance.under_way.take_now(bytes).ok_or_else(|| {
        Problem::too_many("this caller has reached its limit of 1,024 requests or 32 MiB under way")
    })
}

async fn in_time(waiting: impl Future<Output = Option<Room>>) -> Result<Room, Problem> {
    let room = tokio::time::timeout(MAX_WAIT, waiting).await.ok().flatten();
    room.ok_or_else(|| {
        Problem::too_many("too many large requests are waiting for memory on this replica")
    })
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn caller<'a>(process: &'a Pools, namespace: &Arc<Pools>) -> Share<'a> {
        Share::new(process, Some(Arc::new(Allowance::new(Arc::clone(namespace))))).unwrap()
    }

    #[tokio::test]
    async fn a_namespace_that_takes_all_it_can_leaves_room_for_others() {
        let process = Pools::of_process();
        let [busy, quiet] = [(); 2].map(|()| Arc::new(Pools::of_namespace()));
        let mut held = Vec::new();
        for (bytes, most) in [(200 << 20, 1), (2 << 20, 4), (1 << 20, 8)] {
            let more =
                std::iter::from_fn(|| caller(&process, &busy).room_to_parse(bytes).now_or_never());
            let before = held.len();
            held.extend(more);
            assert_eq!(held.len() - before, most);
        }
        let is_let_in =
            |bytes| caller(&process, &quiet).room_to_parse(bytes).now_or_never().is_some();
        assert_eq!([100 << 10, 13 << 20, 20 << 20].map(is_let_in), [true, true, false]);
        held.clear();
        assert!(is_let_in(20 << 20));
    }

    #[test]
    fn many_accounts_of_one_namespace_share_a_limit_on_requests() {
        let process = Pools::of_process();
        let [busy, quiet] = [(); 2].map(|()| Arc::new(Pools::of_namespace()));
        let begin = |namespace| {
            Share::new(&process, Some(Arc::new(Allowance::new(Arc::clone(namespace))))).ok()
        };
        let under_way: Vec<_> = std::iter::from_fn(|| begin(&busy)).collect();
        assert!(under_way.len() == 1536 && begin(&quiet).is_some());
    }

    #[tokio::test]
    async fn unfinished_uploads_hold_up_only_their_own_namespace() {
        let process = Pools::of_process();
        let [busy, quiet] = [(); 2].map(|()| Arc::new(Pools::of_namespace()));
        let begin = |namespace| {
            let mut share = caller(&process, namespace);
            share
                .grow_to(40 << 10, 1 << 20)
                .now_or_never()
                .map(|grown| grown.map(|()| share).unwrap())
        };
        let mut unfinished: Vec<_> = std::iter::from_fn(|| begin(&busy)).collect();
        assert!(unfinished.len() == 16 && begin(&quiet).is_some());
        unfinished.iter_mut().for_each(Share::trim);
        assert!(begin(&busy).is_some());
    }
}
