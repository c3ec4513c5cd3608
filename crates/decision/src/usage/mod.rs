//! What is counted of callers: a Mandate's budget, the counts for `limit` and `after`, and recent verdicts.

mod budgets;
mod charge;
mod count_update;
mod history;
mod request_counts;

pub(crate) use budgets::RequestCharges;
pub use budgets::{BudgetStore, MemoryBudgets};
pub use charge::{Charge, Receipt, Spent};
pub(crate) use count_update::CountedAction;
pub use count_update::{CountReceipt, CountStore, CountUpdate, MemoryCounts};
pub use history::{HistoryStore, MemoryHistories, Period, Periods};
pub(crate) use request_counts::RequestCounts;
