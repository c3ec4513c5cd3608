//! Limits for each address, which hold before anyone is authenticated.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::problem::Problem;

const MAX_CONNECTIONS: usize = 2048;
const MAX_UNVERIFIED_AT_ONCE: usize = 4;
const MAX_WAIT_FOR_A_TURN: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Addresses(Mutex<HashMap<IpAddr, Weak<Address>>>);

struct Address {
    connections: Arc<Semaphore>,
    new_tokens: Semaphore,
    policies: Semaphore,
    approvals: Semaphore,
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
        turn.ok().and_then(Result::ok).ok_or_else(|| {
            Problem::too_many("too many unverified requests from this address are waiting")
        })
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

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
