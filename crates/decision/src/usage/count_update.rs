//! One request's tests on some counts and its additions to them, made all together or not at all.

use std::collections::HashMap;

use async_trait::async_trait;
use jiff::Timestamp;
use kuberein_engine::Scope;
use kuberein_engine::counts::{CountKey, CountUse, Counts, Role};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// A `Scope` names a namespace or one of its ServiceAccounts.
#[async_trait]
pub trait CountStore: Send + Sync {
    /// The counts that the update uses, from the local cache.
    fn cached(&self, scope: &Scope, update: &CountUpdate) -> Counts;

    /// Applies the update to the counts as they truly are, and returns once that is stored.
    async fn update(&self, scope: &Scope, update: CountUpdate) -> Result<CountReceipt, Error>;
}

#[derive(Clone)]
pub struct CountUpdate {
    pub(super) actions: Vec<CountedAction>,
    pub(super) step: Step,
    pub now: Timestamp,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Read,
    Add,
    TakeBack,
}

#[derive(Clone)]
pub(crate) struct CountedAction {
    pub uses: Vec<CountUse>,
    /// A rollout's tests on counts that the deciding rules keep. They add nothing.
    pub compared: Vec<CountUse>,
    /// Identifies the action, if it may be one that has been counted already.
    pub repeat_key: Option<String>,
    /// The same call may be asked about again.
    pub may_repeat: bool,
}

pub struct CountReceipt {
    /// The counts that the update uses, as they were just before it.
    pub before: Counts,
    /// False if an enforced rule's test came out otherwise than it was decided with. Nothing was added then.
    pub is_as_decided: bool,
    /// False if the store could only read, which is enough where only shadow rules would add.
    pub is_stored: bool,
}

impl CountUpdate {
    pub fn apply(&self, counts: &mut Counts) -> CountReceipt {
        let before = self.needed_of(counts);
        let mut trial = before.clone();
        let is_as_decided = self.step == Step::TakeBack
            || self.actions.iter().all(|action| {
                let agrees = action
                    .uses
                    .iter()
                    .all(|it| !it.is_enforced || action.agrees(it, &trial, self.now));
                action.add_to(&mut trial, self.now);
                agrees
            });
        for action in self.actions.iter().filter(|_| is_as_decided) {
            match self.step {
                Step::Read => {}
                Step::Add => action.add_to(counts, self.now),
                Step::TakeBack => {
                    counts.take_back(action.uses.iter(), self.now);
                    action.repeat_key.iter().for_each(|key| counts.forget(key));
                }
            }
        }
        CountReceipt { before, is_as_decided, is_stored: true }
    }

    pub fn needed_of(&self, counts: &Counts) -> Counts {
        counts.only(|key: &CountKey| self.uses().any(|it| it.key == *key))
    }

    /// False if only shadow rules would miss its write.
    pub fn must_be_written(&self) -> bool {
        self.step != Step::Read && self.uses().any(|it| it.is_enforced && it.addition().is_some())
    }

    pub(super) fn uses(&self) -> impl Iterator<Item = &CountUse> {
        self.actions.iter().flat_map(|it| it.uses.iter().chain(&it.compared))
    }
}

impl CountedAction {
    /// Whether the test comes out on these counts as it did for the verdict.
    pub(super) fn agrees(&self, used: &CountUse, counts: &Counts, now: Timestamp) -> bool {
        counts.status(used, self.repeat_key.as_deref(), now).holds == used.held
    }

    pub(super) fn add_to(&self, counts: &mut Counts, now: Timestamp) {
        if counts.has_counted(self.repeat_key.as_deref(), now) {
            return counts.add(self.uses.iter().filter(|it| it.role == Role::Trigger), 1, now);
        }
        counts.add(self.uses.iter(), 1, now);
        if let Some(key) = self.repeat_key.as_ref().filter(|_| self.may_repeat) {
            counts.remember(key, now);
        }
    }
}

/// By the key of their scope.
#[derive(Default, Serialize, Deserialize)]
pub struct MemoryCounts(Mutex<HashMap<String, Counts>>);

#[async_trait]
impl CountStore for MemoryCounts {
    fn cached(&self, scope: &Scope, update: &CountUpdate) -> Counts {
        self.0.lock().get(&scope.key()).map(|it| update.needed_of(it)).unwrap_or_default()
    }

    async fn update(&self, scope: &Scope, update: CountUpdate) -> Result<CountReceipt, Error> {
        Ok(update.apply(self.0.lock().entry(scope.key()).or_default()))
    }
}
