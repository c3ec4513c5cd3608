//! A rule's `match`: a small, typed part of CEL that decides whether the rule applies.
//!
//! The `cel` crate parses it. It is then checked against an allowlist and lowered to `Expr`, which
//! `eval` runs, so that work can be counted and patterns are compiled once.

mod check;
pub mod expr;
mod functions;
mod guards;
pub mod variables;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::finding::Rejected;
use crate::pattern::{BUDGET, Pattern};

const MAX_CHARS: usize = 4096;
/// The parser recurses on operators and brackets, so those are counted before it runs.
const MAX_OPERATORS: usize = 300;
const MAX_DEPTH: u16 = 24;
/// Allows two nested loops over a caller's lists, but not three.
const MAX_ESTIMATE: u64 = 1_000_000 * BUDGET;

#[derive(Debug)]
pub struct Match {
    text: String,
    pub(crate) expr: expr::Expr,
    /// The most work that any accepted proposal can cause.
    pub(crate) estimate: u64,
    /// How some proposal could make it fail, if any could.
    pub risk: Option<String>,
    /// The name of each variable that it reads.
    pub variables: BTreeSet<&'static str>,
    pub patterns: Vec<Arc<Pattern>>,
}

impl Match {
    pub fn new(text: &str) -> Result<Self, Rejected> {
        if text.chars().count() > MAX_CHARS || operators(text) > MAX_OPERATORS {
            let problem =
                format!("it has more than {MAX_CHARS} characters or {MAX_OPERATORS} operators");
            return Err(Rejected::new(problem, "split the rule, or move conditions to `when`"));
        }
        let parsed = cel::parser::PrattParser::new()
            .max_recursion_depth(MAX_DEPTH)
            .parse(text)
            .map_err(|errors| {
                let first = errors
                    .errors
                    .first()
                    .map(|error| format!("{} (column {})", error.msg, error.pos.1));
                Rejected::new(
                    crate::text::clip(&first.unwrap_or_default(), 200),
                    "correct the syntax; CEL has `&&`, `||`, `!` and `==`",
                )
            })?;
        let check::Checked { expr, estimate, risk, variables, patterns } = check::check(&parsed)?;
        if estimate > MAX_ESTIMATE {
            return Err(Rejected::new("its estimated cost is too high", "nest fewer loops"));
        }
        let risk = risk.or_else(|| {
            (estimate > BUDGET).then(|| "a large proposal could use up its budget".to_owned())
        });
        Ok(Self { text: text.to_owned(), expr, estimate, risk, variables, patterns })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The most work that one byte of a proposal can cause.
    pub fn weight(&self) -> u64 {
        1 + self.estimate / crate::limits::MAX_BODY_BYTES as u64
    }
}

/// Counts operators. It may count too many, because it includes signs inside string literals.
fn operators(text: &str) -> usize {
    text.matches(|c| "+-*/%!<>=?.([{".contains(c)).count() + text.matches(" in ").count()
}

impl Serialize for Match {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}
