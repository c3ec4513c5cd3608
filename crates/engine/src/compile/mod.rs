//! Reading each part of a spec into the model, and reporting every mistake in it.

mod adapter_names;
pub mod amendment;
pub mod blanks;
mod check;
mod globs;
pub mod heading;
pub mod mandate;
mod operand;
mod parameters;
pub mod profiles;
pub mod reader;
pub mod rule;
pub mod rule_id;
mod schema_inclusion;
pub mod spelling;
mod typing;
mod when;
