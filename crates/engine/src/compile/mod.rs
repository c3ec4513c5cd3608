//! Reading each part of a spec into the model, and reporting every mistake in it.

mod adapter_names;
pub mod amendment;
mod axis;
pub mod blanks;
mod check;
pub mod counting;
mod during;
mod globs;
pub mod heading;
mod invisible;
mod list_values;
pub mod mandate;
mod nesting;
mod operand;
mod other_field;
mod parameters;
pub mod profiles;
pub mod reader;
pub mod rule;
pub mod rule_id;
mod schema_inclusion;
mod schema_validation;
pub mod spelling;
pub mod stop;
mod typing;
mod when;
