//! How much an action could damage, as points.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use crate::action::proposal::{Action, Proposal};
use crate::pattern::fixed;
use crate::vocabulary::{Environment, Kind, Reach};

const SENSITIVE_WORDS: &str = "iam|secrets?|credentials?|password|kms|keyring|policy|policies|roles?|\
    rolebinding|serviceaccount|token|mfa|sso|audit|cloudtrail|logging|billing";
const DESTRUCTIVE_WORDS: &str =
    "drop|truncate|delete|destroy|terminate|purge|wipe|revoke|disable|detach|remove|kill";
const DESTRUCTIVE_PHRASES: &str = r"force[-_ ]?push|rm\s+-[a-z]*[rf]";

static SENSITIVE: LazyLock<Regex> = LazyLock::new(|| fixed(&whole(SENSITIVE_WORDS)));
static DESTRUCTIVE: LazyLock<Regex> =
    LazyLock::new(|| fixed(&format!("{}|(?i:{DESTRUCTIVE_PHRASES})", whole(DESTRUCTIVE_WORDS))));

/// Most actions have neither kind of word, and one scan then shows it.
static EITHER: LazyLock<Regex> =
    LazyLock::new(|| fixed(&format!("{}|{}", SENSITIVE.as_str(), DESTRUCTIVE.as_str())));

/// Not `\b`: an underscore separates words here.
fn whole(words: &str) -> String {
    format!(r"(?:^|[^\p{{L}}\p{{N}}])(?i:{words})(?:$|[^\p{{L}}\p{{N}}])")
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
    let has_word = mentions(action, &EITHER);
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
        ("sensitive word", 15, has_word && mentions(action, &SENSITIVE)),
        ("destructive word", 15, has_word && mentions(action, &DESTRUCTIVE)),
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

fn mentions(action: &Action, words: &Regex) -> bool {
    words.is_match(&action.name)
        || words.is_match(&action.target)
        || action.params_redacted.as_ref().is_some_and(|params| holds(params, words))
}

fn holds(value: &Value, words: &Regex) -> bool {
    match value {
        Value::String(text) => words.is_match(text),
        Value::Array(items) => items.iter().any(|item| holds(item, words)),
        Value::Object(map) => {
            map.iter().any(|(key, item)| words.is_match(key) || holds(item, words))
        }
        _ => false,
    }
}
