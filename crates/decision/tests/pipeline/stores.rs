//! Stores in memory, which can be made to fail.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use kuberein_decision::approval::{
    ApprovalEvent, ApprovalStatus, ApprovalStore, ApproverDecision, ApproverVerdict, Phase,
    StoredApproval,
};
use kuberein_decision::usage::{
    BudgetStore, Charge, CountReceipt, CountStore, CountUpdate, MemoryBudgets, MemoryCounts,
    Receipt, Spent,
};
use kuberein_decision::{Detectors, Error};
use kuberein_engine::Scope;
use kuberein_engine::detect::{Found, Text};
use parking_lot::Mutex;

#[derive(Default)]
pub struct MemoryApprovals {
    pub all: Mutex<Vec<StoredApproval>>,
    pub announced: Mutex<Vec<ApprovalEvent>>,
    /// The name of one that can't be marked as used.
    pub stuck: Mutex<Option<String>>,
}

impl MemoryApprovals {
    pub fn decide_all(&self, verdict: ApproverVerdict) {
        for approval in self.all.lock().iter_mut() {
            let ruling = ApproverDecision {
                verdict,
                by: "lee".to_owned(),
                reason: None,
                window: None,
                groups: None,
            };
            approval.decisions =
                approval.request.asks.iter().map(|it| (it.name.clone(), ruling.clone())).collect();
        }
    }

    pub fn phases(&self) -> Vec<Phase> {
        self.all.lock().iter().map(|it| it.status.phase).collect()
    }
}

#[async_trait]
impl ApprovalStore for MemoryApprovals {
    async fn guard(&self) -> Option<String> {
        Some("guard".to_owned())
    }

    fn find(&self, _: &str, digest: &str) -> Vec<StoredApproval> {
        self.all.lock().iter().filter(|it| it.request.digest == digest).cloned().collect()
    }

    fn denied_accounts(&self, _: &str) -> BTreeSet<String> {
        let all = self.all.lock();
        let denied = all.iter().filter(|it| it.status.phase == Phase::Denied);
        denied.map(|it| it.request.service_account_uid.clone()).collect()
    }

    async fn refresh(&self, approval: &StoredApproval) -> Result<Option<StoredApproval>, Error> {
        Ok(self.all.lock().iter().find(|it| it.uid == approval.uid).cloned())
    }

    async fn create(&self, approval: StoredApproval) -> Result<Option<StoredApproval>, Error> {
        let approval = StoredApproval { uid: approval.name.clone(), ..approval };
        self.all.lock().push(approval.clone());
        Ok(Some(approval))
    }

    async fn update(
        &self,
        approval: &StoredApproval,
        status: ApprovalStatus,
    ) -> Result<Option<StoredApproval>, Error> {
        if status.phase == Phase::Used && self.stuck.lock().as_ref() == Some(&approval.name) {
            return Err(Error::unavailable("stuck"));
        }
        let mut all = self.all.lock();
        let stored =
            all.iter_mut().find(|it| (&it.uid, &it.version) == (&approval.uid, &approval.version));
        Ok(stored.map(|stored| {
            stored.status = status;
            stored.version.push('+');
            stored.clone()
        }))
    }

    fn announce(&self, step: ApprovalEvent, _: &StoredApproval) {
        self.announced.lock().push(step);
    }
}

#[derive(Default)]
pub struct Budgets {
    memory: MemoryBudgets,
    pub is_down: AtomicBool,
    /// It then says that nothing has been spent, as a replica does whose watch is behind.
    pub is_behind: AtomicBool,
    pub steps: Mutex<i64>,
}

#[async_trait]
impl BudgetStore for Budgets {
    fn spent(&self, namespace: &str, charge: &Charge) -> Spent {
        if self.is_behind.load(Ordering::Relaxed) {
            Spent::default()
        } else {
            self.memory.spent(namespace, charge)
        }
    }

    async fn charge(&self, namespace: &str, charge: Charge) -> Result<Receipt, Error> {
        if self.is_down.load(Ordering::Relaxed) {
            return Err(Error::unavailable("down"));
        }
        let receipt = self.memory.charge(namespace, charge.clone()).await;
        *self.steps.lock() = self.memory.spent(namespace, &charge).steps;
        receipt
    }
}

pub struct NoDetectors;

#[async_trait]
impl Detectors for NoDetectors {
    async fn find(&self, _: &str, _: &[&Text<'_>]) -> Result<Vec<Found>, String> {
        Err("is not configured here".to_owned())
    }
}

#[derive(Clone, Default)]
pub struct Sink(pub Arc<Mutex<Vec<u8>>>);

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl kuberein_record::Sink for Sink {}

/// Its cache is always empty, as on a replica whose watch is behind.
#[derive(Default)]
pub struct Counts {
    memory: MemoryCounts,
    pub is_down: AtomicBool,
    pub calls: Mutex<usize>,
}

#[async_trait]
impl CountStore for Counts {
    fn cached(&self, _: &Scope, _: &CountUpdate) -> kuberein_engine::counts::Counts {
        Default::default()
    }

    async fn update(&self, scope: &Scope, update: CountUpdate) -> Result<CountReceipt, Error> {
        *self.calls.lock() += 1;
        if self.is_down.load(Ordering::Relaxed) {
            return Err(Error::unavailable("down"));
        }
        self.memory.update(scope, update).await
    }
}
