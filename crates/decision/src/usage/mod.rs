//! What is counted of callers: what they have spent of a Mandate's budget, and their recent verdicts.

mod budgets;
mod charge;
mod history;

pub(crate) use budgets::RequestCharges;
pub use budgets::{BudgetStore, MemoryBudgets};
pub use charge::{Charge, Receipt, Spent};
pub use history::{HistoryStore, MemoryHistories, Period, Periods};
