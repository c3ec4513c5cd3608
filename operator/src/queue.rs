//! The namespaces to reconcile. Each is queued once, however often it changes.

use std::collections::{HashSet, VecDeque};

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// What is enforced may change.
    Enforcement,
    /// Probably only a status will change. A platform change queues one of these for every
    /// namespace.
    Status,
}

#[derive(Default)]
pub struct Queue {
    by_priority: Mutex<[UniqueQueue; 2]>,
    filled: Notify,
}

#[derive(Default)]
struct UniqueQueue {
    order: VecDeque<String>,
    waiting: HashSet<String>,
}

impl Queue {
    pub fn push(&self, key: &str, priority: Priority) {
        let [enforcement, status] = &mut *self.by_priority.lock();
        let queue = if priority == Priority::Enforcement { enforcement } else { status };
        if queue.waiting.insert(key.to_owned()) {
            queue.order.push_back(key.to_owned());
        }
        self.filled.notify_one();
    }

    pub async fn pop(&self) -> String {
        loop {
            if let Some(key) = self.by_priority.lock().iter_mut().find_map(UniqueQueue::pop) {
                return key;
            }
            self.filled.notified().await;
        }
    }
}

impl UniqueQueue {
    fn pop(&mut self) -> Option<String> {
        self.order.pop_front().inspect(|key| {
            self.waiting.remove(key);
        })
    }
}
