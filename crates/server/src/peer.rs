//! Limits for each address, which hold before anyone is authenticated.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use kuberein_decision::{KeyedLockGuard, KeyedLocks};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::problem::Problem;

const MAX_CONNECTIONS: usize = 2048;
const MAX_UNVERIFIED_AT_ONCE: usize = 4;
/// For the policies that wait behind others of their own namespace.
const MAX_QUEUED_BYTES: usize = 32 << 20;
const MAX_WAIT_FOR_A_TURN: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Addresses(Mutex<HashMap<IpAddr, Weak<Address>>>);

struct Address {
    connections: Arc<Semaphore>,
    new_tokens: Semaphore,
    policies: Semaphore,
    approvals: Semaphore,
    namespaces: KeyedLocks,
    queued_bytes: Semaphore,
}

/// Work that anyone can cause. The kinds have turns of their own, because the API server asks about
/// every tenant's policies and approvals from one address.
#[derive(Clone, Copy)]
pub enum Unverified {
    Token,
    Policy,
    Approval,
}

/// One open connection.
pub struct Peer {
    address: Arc<Address>,
    _slot: OwnedSemaphorePermit,
}

impl Addresses {
    /// `None` if the address has too many connections open.
    pub fn admit(&self, ip: IpAddr) -> Option<Arc<Peer>> {
        let mut known = self.0.lock();
        let address = known.get(&ip).and_then(Weak::upgrade).unwrap_or_else(|| {
            if known.len() == known.capacity() {
                known.retain(|_, address| address.strong_count() > 0);
            }
            let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
            let address = Arc::new(Address {
                connections,
                new_tokens: Semaphore::new(MAX_UNVERIFIED_AT_ONCE),
                policies: Semaphore::new(MAX_UNVERIFIED_AT_ONCE),
                approvals: Semaphore::new(MAX_UNVERIFIED_AT_ONCE),
                namespaces: KeyedLocks::default(),
                queued_bytes: Semaphore::new(MAX_QUEUED_BYTES),
            });
            known.insert(ip, Arc::downgrade(&address));
            address
        });
        Some(Arc::new(Peer {
            _slot: Arc::clone(&address.connections).try_acquire_owned().ok()?,
            address,
        }))
    }
}

impl Peer {
    pub async fn turn(&self, work: Unverified) -> Result<SemaphorePermit<'_>, Problem> {
        let turns = match work {
            Unverified::Token => &self.address.new_tokens,
            Unverified::Policy => &self.address.policies,
            Unverified::Approval => &self.address.approvals,
        };
        let turn = tokio::time::timeout(MAX_WAIT_FOR_A_TURN, turns.acquire()).await;
        turn.ok().and_then(Result::ok).ok_or_else(too_many)
    }

    /// Makes a policy wait for others of its namespace without holding its `turn`, so that one
    /// tenant can't take every turn.
    pub async fn turn_in_namespace<'a>(
        &'a self,
        turn: SemaphorePermit<'a>,
        namespace: &str,
        bytes: usize,
    ) -> Result<(SemaphorePermit<'a>, KeyedLockGuard), Problem> {
        let Address { namespaces, queued_bytes, .. } = &*self.address;
        if let Some(lock) = namespaces.try_take(namespace) {
            return Ok((turn, lock));
        }
        let _queued = queued_bytes
            .try_acquire_many(bytes.try_into().unwrap_or(u32::MAX))
            .map_err(|_| too_many())?;
        drop(turn);
        let lock = tokio::time::timeout(MAX_WAIT_FOR_A_TURN, namespaces.take(namespace)).await;
        let lock = lock.map_err(|_| too_many())?;
        Ok((self.turn(Unverified::Policy).await?, lock))
    }
}

fn too_many() -> Problem {
    Problem::too_many("too many unverified requests from this address are waiting")
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn one_namespace_that_lints_holds_up_no_other() {
        let peer = Addresses::default().admit([127, 0, 0, 1].into()).unwrap();
        let lint = async |namespace| {
            peer.turn_in_namespace(peer.turn(Unverified::Policy).await?, namespace, 1000).await
        };
        let _linting = lint("busy").await.unwrap();
        let mut waiting: Vec<_> = (0..20).map(|_| Box::pin(lint("busy"))).collect();
        assert!(waiting.iter_mut().all(|it| it.now_or_never().is_none()));
        assert!(matches!(lint("quiet").now_or_never(), Some(Ok(_))));
    }

    #[tokio::test]
    async fn linting_holds_up_no_approval_from_the_same_address() {
        let addresses = Addresses::default();
        let [one, other] = [(); 2].map(|()| addresses.admit([127, 0, 0, 1].into()).unwrap());
        let mut linting = Vec::new();
        for _ in 0..MAX_UNVERIFIED_AT_ONCE {
            linting.push(one.turn(Unverified::Policy).await.unwrap());
        }
        assert!(other.turn(Unverified::Policy).now_or_never().is_none());
        assert!(matches!(other.turn(Unverified::Approval).now_or_never(), Some(Ok(_))));
    }
}
