//! The requests that the server has yet to answer.

use std::collections::HashMap;
use std::sync::Arc;

use kuberein_adapters::mcp::Id;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::proxy::Admitted;

/// A server need not answer a request that was cancelled, so those are forgotten beyond this many.
const MAX_CANCELLED: usize = 1000;

/// What is to be done with an answer.
#[derive(Clone)]
pub enum Expected {
    PassOn,
    Result(Arc<Admitted>),
    Tools,
    /// The proxy itself has asked.
    Own(mpsc::Sender<String>),
}

#[derive(Default)]
pub struct Pending {
    requests: Mutex<HashMap<String, Entry>>,
    /// They were all sent in one HTTP request, so whatever comes back is meant for them.
    pub is_one_exchange: bool,
    of_session: RecentCalls,
}

/// One session's latest calls whose results some rule looks at. What a call sends can arrive on another stream, or after its answer.
#[derive(Clone, Default)]
pub struct RecentCalls(Arc<Mutex<Vec<Arc<Admitted>>>>);

impl RecentCalls {
    const KEPT: usize = 8;

    fn add(&self, admitted: &Arc<Admitted>) {
        let mut calls = self.0.lock();
        calls.retain(|it| !Arc::ptr_eq(it, admitted));
        calls.push(Arc::clone(admitted));
        let mut from_end = calls.len();
        calls.retain(|it| {
            from_end -= 1;
            let is_under_way = Arc::strong_count(it) > 1;
            from_end < Self::KEPT || is_under_way
        });
    }
}

struct Entry {
    id: Id,
    expected: Expected,
    is_cancelled: bool,
}

impl Expected {
    fn checked_call(&self) -> Option<&Arc<Admitted>> {
        if let Self::Result(it) = self {
            Some(it).filter(|it| it.permission.checks_result)
        } else {
            None
        }
    }

    /// Whether its answer may not reach the client unread.
    pub fn must_be_read(&self) -> bool {
        match self {
            Self::PassOn => false,
            Self::Result(admitted) => admitted.permission.checks_result,
            Self::Tools | Self::Own(_) => true,
        }
    }
}

impl Pending {
    pub fn of_exchange(of_session: RecentCalls) -> Self {
        Self { is_one_exchange: true, of_session, ..Self::default() }
    }

    pub fn of_listener(of_session: RecentCalls) -> Self {
        Self { of_session, ..Self::default() }
    }

    /// False if the id is in use. One request's answer could then pass for another's, unchecked.
    pub fn add(&self, id: &Id, expected: Expected) -> bool {
        let mut requests = self.requests.lock();
        let is_free = !requests.contains_key(&id.key);
        if is_free {
            if let Some(admitted) = expected.checked_call() {
                self.of_session.add(admitted);
            }
            requests
                .insert(id.key.clone(), Entry { id: id.clone(), expected, is_cancelled: false });
        }
        is_free
    }

    pub fn take(&self, id: &Id) -> Option<(Id, Expected)> {
        self.requests.lock().remove(&id.key).map(|it| (it.id, it.expected))
    }

    /// The request of this call or, if that has been answered, of the only call that is open.
    pub fn take_call(&self, call: &Arc<Admitted>) -> Option<(Id, Arc<Admitted>)> {
        let mut requests = self.requests.lock();
        let open =
            requests.values().filter(|it| !it.is_cancelled).filter_map(|it| match &it.expected {
                Expected::Result(admitted) => Some((it.id.clone(), Arc::clone(admitted))),
                _ => None,
            });
        let open: Vec<_> = open.collect();
        let only = open.first().filter(|_| open.len() == 1);
        let found = open.iter().find(|(_, it)| Arc::ptr_eq(it, call)).or(only)?;
        requests.remove(&found.0.key);
        Some(found.clone())
    }

    pub fn cancel(&self, id: &Id) {
        let mut requests = self.requests.lock();
        if requests.values().filter(|it| it.is_cancelled).count() >= MAX_CANCELLED {
            requests.retain(|_, it| !it.is_cancelled);
        }
        if let Some(entry) = requests.get_mut(&id.key) {
            entry.is_cancelled = true;
        }
    }

    pub fn ids(&self) -> Vec<Id> {
        self.requests.lock().values().map(|it| it.id.clone()).collect()
    }

    pub fn must_be_read(&self) -> bool {
        self.requests.lock().values().any(|it| it.expected.must_be_read())
            || !self.is_one_exchange && !self.of_session.0.lock().is_empty()
    }

    /// The calls that a message which is no answer could be from, if some rule looks at their results.
    pub fn checked_calls(&self) -> Vec<Arc<Admitted>> {
        let requests = self.requests.lock();
        let has_own_call = requests.values().any(|it| matches!(it.expected, Expected::Result(_)));
        if self.is_one_exchange && has_own_call {
            requests.values().filter_map(|it| it.expected.checked_call()).cloned().collect()
        } else {
            self.of_session.0.lock().clone()
        }
    }
}
