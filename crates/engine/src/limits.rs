//! The largest proposal that is read. What a rule may cost is worked out for one of this size.

pub const MAX_BODY_BYTES: usize = 1 << 20;
pub const MAX_BODY_DEPTH: usize = 64;

/// The most work that reading one byte of an action into the five lists can cause.
pub const READING_WEIGHT: u64 = 32;
/// For what a tool returned, with the action that it is the result of.
pub const MAX_RESULT_BYTES: usize = 4 << 20;
