//! The counts that one request depends on.
//!
//! An action is first evaluated as if nothing had come before it, which shows the counts that it needs. It is
//! evaluated again only if the cached counts, or then the stored ones, make a test come out otherwise.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kuberein_engine::counts::{By, CountUse, Earlier, Role};
use kuberein_engine::{Caller, Mode, Scope};

use super::count_update::{CountReceipt, CountStore, CountUpdate, CountedAction, Step};
use crate::error::Error;

/// How long a request waits for counts that it can do without.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct RequestCounts<'a> {
    store: &'a dyn CountStore,
    caller: &'a Caller,
    mode: Mode,
    now: Timestamp,
    /// The counts before this request, as far as they are known.
    known: Option<Box<Earlier>>,
    /// How far the store has been brought.
    done: Option<Step>,
    /// The updates that would take back what has been added.
    undo: Vec<(By, CountUpdate)>,
}

impl<'a> RequestCounts<'a> {
    pub fn new(store: &'a dyn CountStore, caller: &'a Caller, mode: Mode, now: Timestamp) -> Self {
        Self { store, caller, mode, now, known: None, done: None, undo: Vec::new() }
    }

    /// The counts before each action, if they change any of the tests.
    pub fn revise(&mut self, actions: &[CountedAction]) -> Option<Vec<Arc<Earlier>>> {
        if actions.is_empty() {
            return None;
        }
        let updates = self.updates(actions, Step::Read);
        let mut earlier = self.known.take().unwrap_or_else(|| {
            let mut cached = Box::<Earlier>::default();
            for (by, update) in &updates {
                *cached.of_mut(*by) = self.store.cached(&self.scope(*by), update);
            }
            cached
        });
        self.known = Some(earlier.clone());
        let (mut all, mut agrees) = (Vec::new(), true);
        for (position, action) in actions.iter().enumerate() {
            all.push(Arc::new(Earlier {
                repeat_key: action.repeat_key.clone(),
                includes_batch: position > 0,
                ..*earlier.clone()
            }));
            for (by, update) in &updates {
                let (action, counts) = (update.actions.get(position)?, earlier.of_mut(*by));
                agrees &= action
                    .uses
                    .iter()
                    .chain(&action.compared)
                    .all(|it| action.agrees(it, counts, self.now));
                action.add_to(counts, self.now);
            }
        }
        (!agrees).then_some(all)
    }

    /// Checks the tests against the store and, if the request `goes_ahead`, adds its actions.
    /// False if an enforced rule's test came out otherwise. `revise` then has the true counts.
    pub async fn settle(
        &mut self,
        actions: &[CountedAction],
        goes_ahead: bool,
    ) -> Result<bool, Error> {
        let step = if goes_ahead { Step::Add } else { Step::Read };
        if !goes_ahead {
            self.take_back().await;
        }
        if self.done == Some(step) {
            return Ok(true);
        }
        for (by, update) in self.updates(actions, step) {
            // A test that holds on the cache is believed, so that a flood of refusals costs no reads.
            // Only an addition that was taken back a moment ago can make it wrong.
            let needs_store = |it: &CountUse| {
                !it.held && it.role != Role::Trigger || goes_ahead && it.addition().is_some()
            };
            if !update.uses().any(needs_store) {
                continue;
            }
            let Some(CountReceipt { before, is_as_decided, is_stored }) =
                self.send(by, &update).await?
            else {
                continue;
            };
            if is_as_decided && is_stored && goes_ahead {
                let mut undo = CountUpdate { step: Step::TakeBack, ..update };
                undo.actions.retain(|it| !before.has_counted(it.repeat_key.as_deref(), self.now));
                self.undo.push((by, undo));
            }
            *self.known.get_or_insert_default().of_mut(by) = before;
            if !is_as_decided {
                self.take_back().await;
                self.done = None;
                return Ok(false);
            }
        }
        self.done = Some(step);
        Ok(true)
    }

    pub fn has_added(&self) -> bool {
        !self.undo.is_empty()
    }

    /// For a request that does not go ahead after all.
    pub async fn take_back(&mut self) {
        self.done = self.done.map(|_| Step::Read);
        for (by, undo) in std::mem::take(&mut self.undo) {
            if !matches!(Box::pin(self.send(by, &undo)).await, Ok(Some(_))) {
                tracing::warn!(
                    self.caller.namespace,
                    "can't take back an action that did not go ahead"
                );
            }
        }
    }

    /// `None` if the store failed or is slow, and no enforced verdict depends on it.
    async fn send(&self, by: By, update: &CountUpdate) -> Result<Option<CountReceipt>, Error> {
        let scope = self.scope(by);
        let sending = self.store.update(&scope, update.clone());
        if self.mode == Mode::Enforce
            && update.step != Step::Read
            && update.uses().any(|it| it.is_enforced)
        {
            return sending.await.map(Some);
        }
        Ok(tokio::time::timeout(PATIENCE, sending).await.ok().and_then(Result::ok))
    }

    /// One for the account's counts and one for the namespace's, if they are used.
    fn updates(&self, actions: &[CountedAction], step: Step) -> Vec<(By, CountUpdate)> {
        let update = |by: &By| {
            let own = |uses: &[CountUse]| uses.iter().filter(|it| it.by == *by).cloned().collect();
            let part = |it: &CountedAction| CountedAction {
                uses: own(&it.uses),
                compared: own(&it.compared),
                repeat_key: it.repeat_key.clone(),
                may_repeat: it.may_repeat,
            };
            (*by, CountUpdate { actions: actions.iter().map(part).collect(), step, now: self.now })
        };
        By::ALL.iter().map(update).filter(|(_, it)| it.uses().next().is_some()).collect()
    }

    fn scope(&self, by: By) -> Scope {
        let Caller { namespace, service_account, .. } = self.caller;
        Scope::new(Some(namespace), (by == By::ServiceAccount).then_some(service_account))
    }
}
