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
    unverified: Semaphore,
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
                unverified: Semaphore::new(MAX_UNVERIFIED_AT_ONCE),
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
    /// For work that anyone can cause: checking a new token.
    pub async fn turn(&self) -> Result<SemaphorePermit<'_>, Problem> {
        let turn =
            tokio::time::timeout(MAX_WAIT_FOR_A_TURN, self.address.unverified.acquire()).await;
        turn.ok().and_then(Result::ok).ok_or_else(|| {
            Problem::too_many("too many unverified requests from this address are waiting")
        })
    }
}
