//! Globs and regular expressions, read as Python reads them and matched in linear time.

mod cost;
mod dollar;
mod glob;
mod glob_syntax;
mod marked;
mod matcher;
mod needles;
mod python;
mod regex;
mod rewrite;

pub use glob::Glob;
pub use marked::MarkedTexts;
pub use needles::{ASCII_LOOKALIKES, Needle, needle_in};
pub use regex::{BUDGET, Dialect, Pattern};

/// The sizes of all the regexes in one layer below the platform: some 80 MB if all are used.
pub const MAX_TENANT_SIZE: u64 = 1_000_000;
pub const TOO_COSTLY_FIX: &str =
    r"use fewer or smaller regexes: `\w` counts 800 times as much as `[a-z]`";

/// Compiles a pattern that this program wrote, and whose size it has bounded.
#[expect(clippy::expect_used, reason = "the syntax is ours, and tests compile the largest")]
pub fn fixed(pattern: &str) -> ::regex::Regex {
    ::regex::Regex::new(pattern).expect("a generated pattern is valid")
}
