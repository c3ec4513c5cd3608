//! Matching a regular expression within a budget of work.

use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_syntax::hir::Hir;

use super::cost::{Cost, folding_size};
use super::{Needle, dollar, needles, python};
use crate::limits::MAX_BODY_BYTES;

/// The steps that one pattern may take over one proposal.
pub const BUDGET: u64 = 400 * MAX_BODY_BYTES as u64;
const MAX_BYTES: usize = 16 * 1024;
/// About 500 copies of `\w`, the largest class in common use.
const MAX_SIZE: u64 = 400_000;

/// Why a pattern is `invalid_regex`, and what to write instead.
#[derive(Debug)]
pub struct Rejected {
    pub problem: String,
    pub rewrite: String,
}

impl Rejected {
    pub fn new(problem: impl Into<String>, rewrite: impl Into<String>) -> Self {
        Self { problem: problem.into(), rewrite: rewrite.into() }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Dialect {
    Python,
    /// RE2's syntax, which Rust's follows.
    Cel,
}

#[derive(Debug)]
pub struct Pattern {
    text: String,
    dialect: Dialect,
    cost: Cost,
    needles: Option<Vec<Needle>>,
    /// Built on first use: in a large policy most rules never meet an action.
    matcher: OnceLock<Regex>,
}

impl Pattern {
    pub fn new(text: &str, dialect: Dialect) -> Result<Self, Rejected> {
        if text.len() > MAX_BYTES {
            return Err(Rejected::new("it is longer than 16 KiB", "split it across an `any`"));
        }
        let too_large = |size| {
            let problem =
                "it is too large once its counts and its letters' other cases are written out";
            let rewrite =
                r"lower the counts, or use `+` or a small class such as `[a-z0-9_]` for `\w`";
            if size > MAX_SIZE { Err(Rejected::new(problem, rewrite)) } else { Ok(()) }
        };
        let folding = folding_size(text);
        too_large(folding)?;
        let hir = translate(text, dialect)?;
        let mut cost = Cost::of(&hir);
        cost.size = cost.size.saturating_add(folding);
        too_large(cost.size)?;
        Ok(Self {
            text: text.to_owned(),
            dialect,
            cost,
            needles: needles::of(&hir),
            matcher: OnceLock::new(),
        })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// A text with none of these is sure to give a plain no.
    pub fn needles(&self) -> Option<&[Needle]> {
        self.needles.as_deref().filter(|_| !self.can_run_out())
    }

    pub fn weight(&self) -> u64 {
        self.cost.weight
    }

    /// Grows with the time and memory that it takes to build.
    pub fn size(&self) -> u64 {
        self.cost.size
    }

    /// The steps that its first use will take, or 0 if that is past.
    pub fn work_to_build(&self) -> u64 {
        if self.matcher.get().is_some() { 0 } else { self.cost.size * 100 }
    }

    /// The steps that a text of this length can take.
    pub fn work(&self, bytes: usize) -> u64 {
        self.cost.work(bytes)
    }

    /// Whether the longest text in an accepted proposal could exhaust the budget.
    pub fn can_run_out(&self) -> bool {
        self.work(MAX_BODY_BYTES) > BUDGET
    }

    pub fn matches(&self, text: &str) -> bool {
        self.matcher.get_or_init(|| build(&self.text, self.dialect)).is_match(text)
    }
}

#[expect(
    clippy::expect_used,
    reason = "`new` translated this text, and only a size limit fails a build"
)]
fn build(text: &str, dialect: Dialect) -> Regex {
    // `MAX_SIZE` has bounded it, and a full DFA takes longer to build than it saves.
    let config = Regex::config().nfa_size_limit(None).dfa(false).onepass(false);
    let hir = translate(text, dialect).expect("an accepted pattern translates");
    Regex::builder().configure(config).build_from_hir(&hir).expect("an accepted pattern builds")
}

fn translate(text: &str, dialect: Dialect) -> Result<Hir, Rejected> {
    match dialect {
        Dialect::Python => dollar::resolve(&python::parse(text)?),
        Dialect::Cel => {
            regex_syntax::ParserBuilder::new().nest_limit(60).build().parse(text).map_err(|error| {
                let error = error.to_string();
                Rejected::new(
                    error.rsplit("error: ").next().unwrap_or_default(),
                    "correct the pattern",
                )
            })
        }
    }
}
