//! The pipeline's stores, kept in the cluster.

pub mod approvals;
mod batches;
mod budgets;
mod counts;
mod histories;

pub use budgets::StoredBudgets;
pub use counts::StoredCounts;
pub use histories::StoredHistories;
