//! How much an action could damage, as points.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use memchr::memmem::Finder;
use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use crate::action::proposal::{Action, Proposal};
use crate::pattern::fixed;
use crate::vocabulary::{Environment, Kind, Reach};

const SENSITIVE_WORDS: &str = "iam secret secrets credential credentials password kms keyring policy \
    policies role roles rolebinding serviceaccount token mfa sso audit cloudtrail logging billing";
const DESTRUCTIVE_WORDS: &str =
    "drop truncate delete destroy terminate purge wipe revoke disable detach remove kill";

// Each runs on text in lower case, in which a search skips ahead quickly.
static SENSITIVE: LazyLock<AhoCorasick> = LazyLock::new(|| finder(SENSITIVE_WORDS));
static DESTRUCTIVE: LazyLock<AhoCorasick> = LazyLock::new(|| finder(DESTRUCTIVE_WORDS));
static FORCE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("force"));
static RM: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("rm"));
/// Not `\w`: an underscore separates words here.
static IN_A_WORD: LazyLock<Regex> = LazyLock::new(|| fixed(r"[\p{L}\p{N}]"));

#[expect(clippy::expect_used, reason = "the words are constants, and the tests use them")]
fn finder(words: &str) -> AhoCorasick {
    // The longest match, so that `roles` is not taken for `role` inside a word.
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
    builder.build(words.split(' ')).expect("a few short words")
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Factor {
    pub factor: &'static str,
    pub points: u8,
}

/// The factors that add points.
pub fn factors(proposal: &Proposal) -> impl Iterator<Item = Factor> + use<> {
    let hints = &proposal.context.blast_radius_hints;
    let (action, environment) = (&proposal.action, proposal.context.environment);
    let words = &words_of(action);
    let is_destructive = has_whole_word(words, &DESTRUCTIVE)
        || after_each(&FORCE, words).any(is_push)
        || after_each(&RM, words).any(is_forcing_flag);
    let reach = match hints.scope {
        Reach::SingleResource => 10,
        Reach::MultiResource => 30,
        Reach::Account => 60,
        Reach::Global => 80,
    };
    [
        (hints.scope.as_str(), reach, true),
        (environment.as_str(), environment_points(environment), environment != Environment::Dev),
        ("skill", 5, action.kind == Kind::Skill),
        ("shell", 10, action.kind == Kind::Shell),
        ("writes", 10, hints.writes),
        ("deletes", 25, hints.deletes),
        ("sensitive word", 15, has_whole_word(words, &SENSITIVE)),
        ("destructive word", 15, is_destructive),
    ]
    .into_iter()
    .filter_map(|(factor, points, applies)| applies.then_some(Factor { factor, points }))
}

pub fn environment_points(environment: Environment) -> u8 {
    match environment {
        Environment::Dev => 0,
        Environment::Staging => 5,
        Environment::Prod => 15,
    }
}

/// The name, the target, and every key and text in the parameters, in lower case.
fn words_of(action: &Action) -> String {
    let mut words = String::with_capacity(256);
    add(&action.name, &mut words);
    add(&action.target, &mut words);
    action.params().into_iter().for_each(|params| add_all(params, &mut words));
    words.make_ascii_lowercase();
    // The two other letters that differ from an ASCII one only in case.
    let is_ascii = words.is_ascii();
    for (letter, ascii) in [("\u{17f}", "s"), ("\u{212a}", "k")] {
        if !is_ascii && words.contains(letter) {
            words = words.replace(letter, ascii);
        }
    }
    words
}

fn add(text: &str, words: &mut String) {
    // The mark is no space, so that no phrase spans two texts.
    words.reserve(text.len() + 1);
    words.extend([text, "|"]);
}

fn add_all(value: &Value, words: &mut String) {
    match value {
        Value::String(text) => add(text, words),
        Value::Array(items) => items.iter().for_each(|item| add_all(item, words)),
        Value::Object(map) => map.iter().for_each(|(key, item)| {
            add(key, words);
            add_all(item, words);
        }),
        _ => {}
    }
}

fn after_each<'a>(word: &'a Finder<'_>, text: &'a str) -> impl Iterator<Item = &'a str> {
    word.find_iter(text.as_bytes()).filter_map(|at| text.get(at + word.needle().len()..))
}

fn is_push(rest: &str) -> bool {
    rest.strip_prefix(['-', '_', ' ']).unwrap_or(rest).starts_with("push")
}

/// White space, and then flags among which is `r` or `f`.
fn is_forcing_flag(rest: &str) -> bool {
    let flags =
        rest.strip_prefix(char::is_whitespace).and_then(|it| it.trim_start().strip_prefix('-'));
    let mut letters = flags.unwrap_or_default().bytes().take_while(u8::is_ascii_lowercase);
    letters.any(|it| matches!(it, b'r' | b'f'))
}

fn has_whole_word(text: &str, words: &AhoCorasick) -> bool {
    let is_in_a_word = |c: char| {
        c.is_ascii_alphanumeric() || !c.is_ascii() && IN_A_WORD.is_match(c.encode_utf8(&mut [0; 4]))
    };
    words.find_iter(text).any(|found| {
        let before = text.get(..found.start()).and_then(|it| it.chars().next_back());
        let after = text.get(found.end()..).and_then(|it| it.chars().next());
        !before.into_iter().chain(after).any(is_in_a_word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_count_in_any_case() {
        let counts = |text: &str| {
            let action = serde_json::json!({"kind": "http", "name": "n", "target": text});
            has_whole_word(&words_of(&serde_json::from_value(action).unwrap()), &SENSITIVE)
        };
        for text in ["iam", "a_Secrets", "xsso sso", "ſecret", "→ROLE→", "rolebinding", "éiam.iam"]
        {
            assert!(counts(text), "{text}");
        }
        for text in ["miami", "tokens", "éiam", "iamé", "iam٣", "2mfa", "lasso"] {
            assert!(!counts(text), "{text}");
        }
    }
}
