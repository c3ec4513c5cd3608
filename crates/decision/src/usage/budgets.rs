//! Where budgets are kept, and the charges of one request.

use std::collections::HashMap;

use async_trait::async_trait;
use futures::future::join_all;
use kuberein_engine::Budget;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::charge::{Charge, Receipt, Spent};
use crate::error::Error;

#[async_trait]
pub trait BudgetStore: Send + Sync {
    /// What the Mandate of `charge` has spent, from the local cache.
    fn spent(&self, namespace: &str, charge: &Charge) -> Spent;

    /// Returns once the charge is stored. Charges that begin in order are applied in order.
    async fn charge(&self, namespace: &str, charge: Charge) -> Result<Receipt, Error>;
}

/// One caller's budgets in memory, by Mandate name.
#[derive(Default, Serialize, Deserialize)]
pub struct MemoryBudgets(Mutex<HashMap<String, Spent>>);

#[async_trait]
impl BudgetStore for MemoryBudgets {
    fn spent(&self, _: &str, charge: &Charge) -> Spent {
        self.0.lock().get(&charge.mandate).cloned().unwrap_or_default()
    }

    async fn charge(&self, _: &str, charge: Charge) -> Result<Receipt, Error> {
        Ok(charge.apply(self.0.lock().entry(charge.mandate.clone()).or_default()))
    }
}

/// What one request has been charged, so that it can be refunded if it does not go ahead after all.
pub struct RequestCharges<'a> {
    store: &'a dyn BudgetStore,
    namespace: &'a str,
    /// The charges that were applied. `None` until the request has been charged.
    refundable: Option<Vec<Charge>>,
}

impl<'a> RequestCharges<'a> {
    pub fn new(store: &'a dyn BudgetStore, namespace: &'a str) -> Self {
        Self { store, namespace, refundable: None }
    }

    /// The budget that each charge is expected to find, once those before it are applied.
    pub fn expected<'c>(&self, charges: impl Iterator<Item = &'c Charge>) -> Vec<Budget> {
        let (mut by_mandate, mut budgets) = (HashMap::new(), Vec::new());
        for charge in charges {
            let spent = by_mandate
                .entry(&charge.mandate)
                .or_insert_with(|| self.store.spent(self.namespace, charge));
            budgets.push(charge.expected(spent));
            charge.apply(spent);
        }
        budgets
    }

    pub fn is_charged(&self) -> bool {
        self.refundable.is_some()
    }

    /// Applies the charges, and returns the budget as it was before each.
    pub async fn charge(&mut self, charges: Vec<Charge>) -> Result<Vec<Budget>, Error> {
        let receipts = self.store_all(charges.clone()).await;
        let made = charges.into_iter().zip(&receipts);
        let made = made.filter(|(_, receipt)| receipt.as_ref().is_ok_and(|it| it.is_charged));
        self.refundable = Some(made.map(|(charge, _)| charge).collect());
        receipts.into_iter().map(|receipt| Ok(receipt?.before)).collect()
    }

    pub async fn refund(&mut self) {
        let Some(charges) = self.refundable.take() else { return };
        let refunds = charges.into_iter().map(Charge::refund).collect();
        if Box::pin(self.store_all(refunds)).await.iter().any(Result::is_err) {
            tracing::warn!(self.namespace, "can't refund an action that did not go ahead");
        }
    }

    async fn store_all(&self, charges: Vec<Charge>) -> Vec<Result<Receipt, Error>> {
        join_all(charges.into_iter().map(|it| self.store.charge(self.namespace, it))).await
    }
}
