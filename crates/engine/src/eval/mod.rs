//! Running a stack's rules on an action. Start at [`evaluate::evaluate_both`].

pub mod always_blocked;
mod cel;
mod conditions;
mod counting;
pub mod evaluate;
pub mod evaluator;
pub mod explain;
pub mod firing;
mod offline;
pub mod pass;
pub mod result;
pub mod verdict;
