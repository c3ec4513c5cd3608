//! Matching a glob.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use regex_syntax::hir::{Class, Dot, Hir, Look, Repetition};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, Serializer};

use super::glob_syntax::{self, Token};
use super::matcher::Matcher;
use super::needles::{Needle, needle_in};

/// Far above real use, and far below what the matchers can compile.
const MAX_CHARS: usize = 1024;
const FILE: &str = "file:";
const PROOF_STEPS_PER_CHAR: usize = 200;

/// A pattern with the meaning of Python's `fnmatchcase`. Clones share one matcher.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Glob(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    text: String,
    /// The literal characters that every match starts with.
    prefix: String,
    rest: Rest,
    /// For Windows paths. `None` if it would be the same.
    in_lower_case: OnceLock<Option<Glob>>,
}

/// What may follow the prefix. Most globs need no automaton, and the others build it on first use.
#[derive(Debug)]
enum Rest {
    Nothing,
    Anything,
    Automaton(OnceLock<Box<Matcher>>),
}

impl TryFrom<String> for Glob {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.chars().count() > MAX_CHARS {
            return Err(format!("must be {MAX_CHARS} characters at most"));
        }
        let tokens = glob_syntax::tokens(&text);
        let literal = |token: &Token| if let Token::Char(c) = token { Some(*c) } else { None };
        let prefix: String = tokens.iter().map_while(literal).collect();
        let rest = match tokens.get(prefix.chars().count()..) {
            Some([]) => Rest::Nothing,
            Some([Token::Star]) => Rest::Anything,
            _ => Rest::Automaton(OnceLock::new()),
        };
        Ok(Self(Arc::new(Inner { text, prefix, rest, in_lower_case: OnceLock::new() })))
    }
}

impl Glob {
    /// Case counts, except in a Windows file's target.
    pub fn matches(&self, text: &str) -> bool {
        if self.matches_exactly(text) {
            return true;
        }
        is_on_a_drive(text) && {
            let lower = self.0.in_lower_case.get_or_init(|| {
                let lower = self.as_str().to_lowercase();
                Self::try_from(lower).ok().filter(|lower| lower.as_str() != self.as_str())
            });
            lower.as_ref().unwrap_or(self).matches_exactly(&text.to_lowercase())
        }
    }

    fn matches_exactly(&self, text: &str) -> bool {
        match &self.0.rest {
            Rest::Nothing => text == self.0.prefix,
            Rest::Anything => text.starts_with(&self.0.prefix),
            Rest::Automaton(automaton) => {
                text.starts_with(&self.0.prefix)
                    && automaton
                        .get_or_init(|| Box::new(matcher(&self.tokens())))
                        .is_match(text.as_bytes())
            }
        }
    }

    /// True only if everything that one of `inner` matches provably matches one of `outer`.
    pub fn all_within(inner: &[Self], outer: &[Self]) -> bool {
        let repeated: HashSet<&str> = outer.iter().map(Self::as_str).collect();
        let outer: Vec<_> = outer.iter().map(|glob| (glob.prefix(), glob.tokens())).collect();
        // In proportion to what was written, so that no pair of lists can take minutes.
        let mut steps = PROOF_STEPS_PER_CHAR
            * (repeated.iter().copied().chain(inner.iter().map(Self::as_str)))
                .map(str::len)
                .sum::<usize>();
        inner.iter().filter(|glob| !repeated.contains(glob.as_str())).all(|glob| {
            let tokens = glob.tokens();
            outer.iter().any(|(prefix, outer)| {
                glob.prefix().starts_with(prefix)
                    && glob_syntax::contains(outer, &tokens, &mut steps)
            })
        })
    }

    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    /// The longest ASCII text that every match holds, case aside.
    pub(crate) fn needle(&self) -> Option<Needle> {
        let ascii = |token: &Token| match token {
            Token::Char(c) if c.is_ascii() => Some(*c),
            _ => None,
        };
        let tokens = self.tokens();
        let longest = tokens.split(|it| ascii(it).is_none()).max_by_key(|run| run.len())?;
        needle_in(&longest.iter().filter_map(ascii).collect::<String>())
    }

    /// What every match starts with.
    pub(crate) fn prefix(&self) -> &str {
        let prefix = self.0.prefix.as_str();
        let may_be_on_a_drive = matches!(
            prefix.as_bytes().strip_prefix(FILE.as_bytes()),
            Some([letter] | [letter, b':'] | [letter, b':', b'/', ..]) if letter.is_ascii_alphabetic()
        );
        if may_be_on_a_drive { FILE } else { prefix }
    }

    /// Up to three whole words that every match starts with, such as `git stash` for `git stash drop*`.
    pub(crate) fn first_words(&self) -> Option<&str> {
        let (end, _) = self.prefix().match_indices(' ').take(3).last()?;
        // With a colon it could be a Windows file's target, which matches in any case.
        self.prefix().get(..end).filter(|words| !words.contains(':'))
    }

    /// The most work that one byte of text can cause.
    pub(crate) fn weight(&self) -> u64 {
        match self.0.rest {
            Rest::Nothing | Rest::Anything => 0,
            Rest::Automaton(_) => 1 + self.0.text.matches(['?', '[']).count() as u64,
        }
    }

    /// Whether a `[` stands outside the escapes `[[]`, `[*]` and `[?]`.
    pub(crate) fn has_unescaped_bracket(&self) -> bool {
        let text = self.as_str();
        text.contains('[')
            && ["[[]", "[*]", "[?]", "[]]"]
                .iter()
                .fold(text.to_owned(), |text, escape| text.replace(escape, ""))
                .contains('[')
    }

    fn tokens(&self) -> Vec<Token> {
        glob_syntax::tokens(self.as_str())
    }
}

/// Whether it starts like `file:C:/`.
fn is_on_a_drive(target: &str) -> bool {
    let path = target.as_bytes().strip_prefix(FILE.as_bytes());
    matches!(path, Some([letter, b':', b'/', ..]) if letter.is_ascii_alphabetic())
}

fn matcher(tokens: &[Token]) -> Matcher {
    let part = |token: &Token| match token {
        Token::Star => Hir::repetition(Repetition {
            min: 0,
            max: None,
            greedy: true,
            sub: Box::new(Hir::dot(Dot::AnyChar)),
        }),
        Token::Char(c) => Hir::literal(c.to_string().into_bytes()),
        Token::OneOf(set) => Hir::class(Class::Unicode(set.clone())),
    };
    // A star at either end needs no anchor, and the search can then skip to the literal text.
    let (start, tokens) = tokens
        .strip_prefix(&[Token::Star])
        .map_or((Hir::look(Look::Start), tokens), |rest| (Hir::empty(), rest));
    let (end, tokens) = tokens
        .strip_suffix(&[Token::Star])
        .map_or((Hir::look(Look::End), tokens), |rest| (Hir::empty(), rest));
    Matcher::new(&Hir::concat(
        [start].into_iter().chain(tokens.iter().map(part)).chain([end]).collect(),
    ))
}

impl Serialize for Glob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl JsonSchema for Glob {
    fn schema_name() -> Cow<'static, str> {
        "Glob".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}
