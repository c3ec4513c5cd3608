//! The pipeline's stores, kept in the cluster.

pub mod approvals;
mod budgets;
mod histories;

pub use budgets::StoredBudgets;
pub use histories::StoredHistories;
