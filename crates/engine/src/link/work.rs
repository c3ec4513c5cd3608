//! A limit on the work of one decision, so that a costly one can be moved to a thread of its own.

use std::cell::Cell;

/// Counts the most steps that each rule could take, before the rule runs.
pub struct WorkLimit {
    /// `None` once it has been passed.
    left: Cell<Option<u64>>,
    /// The size of what the action was read from.
    pub(crate) bytes: usize,
}

impl WorkLimit {
    pub fn new(steps: u64, bytes: usize) -> Self {
        Self { left: Cell::new(Some(steps)), bytes }
    }

    /// False if there was not enough left.
    pub(crate) fn spend(&self, steps: u64) -> bool {
        self.left.set(self.left.get().and_then(|left| left.checked_sub(steps)));
        !self.is_passed()
    }

    pub(crate) fn is_passed(&self) -> bool {
        self.left.get().is_none()
    }
}
