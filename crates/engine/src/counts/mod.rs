//! What a caller has been allowed to do, as far as the rules with `limit` or `after` need to know.
//!
//! Evaluating an action yields a [`CountUse`] for each such rule. Whoever keeps the [`Counts`] gives
//! them to the evaluator as [`Earlier`], and adds the action once it is let through.

mod amount;
mod count_use;
mod stored;

pub use amount::Amount;
pub use count_use::{By, CountKey, CountKind, CountUse, Role};
pub use stored::{CountStatus, Counts, Earlier};
