//! Stores in memory, which can be made to fail.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use kuberein_decision::approval::{
    ApprovalStatus, ApprovalStore, Choice, Phase, Ruling, Step, Ticket,
};
use kuberein_decision::usage::{BudgetStore, Charge, MemoryBudgets, Receipt, Spent};
use kuberein_decision::{Detectors, Error};
use kuberein_engine::detect::{Found, Text};
use parking_lot::Mutex;

#[derive(Default)]
pub struct Tickets {
    pub all: Mutex<Vec<Ticket>>,
    pub announced: Mutex<Vec<Step>>,
    /// The name of one that can't be marked as used.
    pub stuck: Mutex<Option<String>>,
}

impl Tickets {
    pub fn decide_all(&self, verdict: Choice) {
        for ticket in self.all.lock().iter_mut() {
            let ruling = Ruling { verdict, by: "lee".to_owned(), reason: None, window: None };
            ticket.decisions =
                ticket.request.asks.iter().map(|it| (it.name.clone(), ruling.clone())).collect();
        }
    }

    pub fn phases(&self) -> Vec<Phase> {
        self.all.lock().iter().map(|it| it.status.phase).collect()
    }
}

#[async_trait]
impl ApprovalStore for Tickets {
    async fn guard(&self) -> Option<String> {
        Some("guard".to_owned())
    }

    fn find(&self, _: &str, digest: &str) -> Vec<Ticket> {
        self.all.lock().iter().filter(|it| it.request.digest == digest).cloned().collect()
    }

    fn denied_accounts(&self, _: &str) -> BTreeSet<String> {
        let all = self.all.lock();
        let denied = all.iter().filter(|it| it.status.phase == Phase::Denied);
        denied.map(|it| it.request.service_account_uid.clone()).collect()
    }

    async fn refresh(&self, ticket: &Ticket) -> Result<Option<Ticket>, Error> {
        Ok(self.all.lock().iter().find(|it| it.uid == ticket.uid).cloned())
    }

    async fn create(&self, ticket: Ticket) -> Result<Option<Ticket>, Error> {
        let ticket = Ticket { uid: ticket.name.clone(), ..ticket };
        self.all.lock().push(ticket.clone());
        Ok(Some(ticket))
    }

    async fn update(
        &self,
        ticket: &Ticket,
        status: ApprovalStatus,
    ) -> Result<Option<Ticket>, Error> {
        if status.phase == Phase::Used && self.stuck.lock().as_ref() == Some(&ticket.name) {
            return Err(Error::unavailable("stuck"));
        }
        let mut all = self.all.lock();
        let stored =
            all.iter_mut().find(|it| (&it.uid, &it.version) == (&ticket.uid, &ticket.version));
        Ok(stored.map(|stored| {
            stored.status = status;
            stored.version.push('+');
            stored.clone()
        }))
    }

    fn announce(&self, step: Step, _: &Ticket) {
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
