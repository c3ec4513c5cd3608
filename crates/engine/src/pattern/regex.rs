//! Matching a regular expression within a budget of work.

use std::sync::OnceLock;

use regex_syntax::hir::Hir;

use super::cost::{Cost, folding_size};
use super::marked::MarkedTexts;
use super::matcher::Matcher;
use super::needles::{self, Needle};
use super::{dollar, python, rewrite};
use crate::finding::Rejected;
use crate::limits::MAX_BODY_BYTES;

/// The steps that one pattern may take over one proposal.
pub const BUDGET: u64 = 400 * MAX_BODY_BYTES as u64;
const MAX_BYTES: usize = 16 * 1024;
/// About 500 copies of `\w`, the largest class in common use.
const MAX_SIZE: u64 = 400_000;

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
    /// Each is built on first use: most rules never meet an action, and most text is ASCII.
    for_ascii: OnceLock<Matcher>,
    for_other_text: OnceLock<UnicodeMatcher>,
}

#[derive(Debug)]
enum UnicodeMatcher {
    Plain(Matcher),
    /// It reads the text's marked form.
    Marked(Matcher),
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
            for_ascii: OnceLock::new(),
            for_other_text: OnceLock::new(),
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

    /// The steps that building it may yet take. `is_ascii` tells whether all the text to be read is.
    pub fn work_to_build(&self, is_ascii: impl FnOnce() -> bool) -> u64 {
        let is_built =
            self.for_other_text.get().is_some() || self.for_ascii.get().is_some() && is_ascii();
        if is_built { 0 } else { self.cost.size * 100 }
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
        self.matches_with(text, &MarkedTexts::default())
    }

    /// For a text that other patterns read too.
    pub fn matches_with(&self, text: &str, marked: &MarkedTexts) -> bool {
        if text.is_ascii() {
            let build = || Matcher::new(&rewrite::for_ascii(&self.hir()));
            return self.for_ascii.get_or_init(build).is_match(text.as_bytes());
        }
        let build = || {
            let hir = self.hir();
            match rewrite::for_marked(&hir) {
                Some(rewritten) => UnicodeMatcher::Marked(Matcher::new(&rewritten)),
                None => UnicodeMatcher::Plain(Matcher::new(&hir)),
            }
        };
        match self.for_other_text.get_or_init(build) {
            UnicodeMatcher::Plain(matcher) => matcher.is_match(text.as_bytes()),
            UnicodeMatcher::Marked(matcher) => matcher.is_match(&marked.of(text)),
        }
    }

    #[expect(clippy::expect_used, reason = "`new` has translated this text")]
    fn hir(&self) -> Hir {
        translate(&self.text, self.dialect).expect("an accepted pattern translates")
    }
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

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    const ATOMS: &[&str] = &[
        "a",
        "k",
        "_",
        "é",
        "夜",
        "—",
        " ",
        ".",
        r"\w",
        r"\W",
        r"\s",
        r"\d",
        "[^a]",
        "[a-é]",
        "(?i:k)",
        "(?:a|é_)",
        r"(?:\b|_)",
    ];
    const LOOKS: &[&str] = &[
        r"\b",
        r"\b",
        r"\b",
        r"\B",
        "^",
        r"\z",
        "(?m:$)",
        r"\<",
        r"\>",
        r"\b{start-half}",
        r"(?-u:\b)",
    ];
    const LETTERS: &[&str] =
        &["a", "k", "_", "é", "夜", "—", " ", "\n", "٣", "\u{212a}", "𝒜", "🛑", "\u{301}"];

    fn patterns() -> impl Strategy<Value = String> {
        let atom = (select(ATOMS), select(&["", "", "", "?", "*", "+", "{2}"][..]));
        let atom = atom.prop_map(|(atom, count)| format!("{atom}{count}"));
        let part = prop_oneof![atom, select(LOOKS).prop_map(str::to_owned)];
        vec(vec(part, 1..5).prop_map(String::from_iter), 1..3).prop_map(|it| it.join("|"))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_rewritten_forms_match_what_the_pattern_does(text in patterns(), texts in vec(vec(select(LETTERS), 0..5), 40)) {
            let (pattern, plain) = (Pattern::new(&text, Dialect::Cel).unwrap(), ::regex::Regex::new(&text).unwrap());
            for (number, letters) in texts.iter().enumerate() {
                let text = " ".repeat(if number % 8 == 0 { 70 } else { 0 }) + &letters.concat();
                prop_assert_eq!(pattern.matches(&text), plain.is_match(&text), "{:?}", text);
            }
        }
    }
}
