//! Keys that were left blank, as when their only item is commented out. YAML reads them as null.
//!
//! A file shows which nulls were written out and which were left blank. A cluster does not, so in
//! an object any null is refused for the keys whose absence would loosen it.

use serde_json::Value;

use super::operand::OPERATORS;
use crate::finding::{Code, Finding};
use crate::place::{Place, Step};
use crate::text::quoted;

/// A key of an object's spec that may not be null.
#[derive(Debug, PartialEq, Eq)]
pub struct NonNullKey {
    /// The keys that lead to it from the top of the spec.
    pub path: &'static [&'static str],
    code: Code,
    /// What its absence means.
    meaning: &'static str,
}

const fn key(code: Code, path: &'static [&'static str], meaning: &'static str) -> NonNullKey {
    NonNullKey { path, code, meaning }
}

const POLICY_KEYS: &[NonNullKey] = &[
    key(Code::InvalidRule, &["default_verdict"], "ALLOW"),
    key(Code::InvalidRule, &["service_account"], "the whole namespace"),
    key(Code::InvalidProfile, &["profile"], "every rule, each in its own mode"),
];

pub const MANDATE_KEYS: &[NonNullKey] = &[
    key(Code::InvalidMandate, &["allowed", "kinds"], "any kind"),
    key(Code::InvalidMandate, &["allowed", "name_globs"], "any name"),
    key(Code::InvalidMandate, &["allowed", "target_globs"], "any target"),
    key(Code::InvalidMandate, &["allowed", "environments"], "any environment"),
    key(Code::InvalidMandate, &["budget"], "no caps"),
    key(Code::InvalidMandate, &["budget", "steps"], "no cap"),
    key(Code::InvalidMandate, &["budget", "tokens"], "no cap"),
    key(Code::InvalidMandate, &["budget", "money_cents"], "no cap"),
    key(Code::InvalidMandate, &["budget", "seconds"], "no cap"),
    key(Code::InvalidMandate, &["valid", "from"], "valid at once"),
];

/// These keys hold a test's own data, in which blanks are allowed.
const TEST_DATA: [&str; 3] = ["base", "patch", "proposal"];

impl NonNullKey {
    /// The keys, of policies and of Mandates, that are null in this spec but may not be.
    pub fn null_in(spec: &Value) -> Vec<&'static Self> {
        POLICY_KEYS.iter().chain(MANDATE_KEYS).filter(|key| key.is_null(spec)).collect()
    }

    /// Puts back a null that `kubectl apply` dropped, unless the key has been given a value since.
    pub fn restore(&self, spec: &mut Value) {
        let Some((key, above)) = self.path.split_last() else { return };
        let parent = above.iter().try_fold(spec, |value, key| value.get_mut(key));
        if let Some(Value::Object(parent)) = parent {
            parent.entry(*key).or_insert(Value::Null);
        }
    }

    fn is_null(&self, spec: &Value) -> bool {
        self.path.iter().try_fold(spec, |value, key| value.get(key)).is_some_and(Value::is_null)
    }

    fn finding(&self) -> Finding {
        let place = self.path.iter().fold(Place::default(), |place, key| place.key(key));
        let message = format!("`{place}` is blank or null, which would mean {}", self.meaning);
        Finding::new(self.code, place, message, "give it a value, or remove the key")
    }
}

pub fn nulls(keys: &[NonNullKey], spec: &Value) -> Vec<Finding> {
    keys.iter().filter(|key| key.is_null(spec)).map(NonNullKey::finding).collect()
}

/// The further errors of a spec that is being admitted as a Policy or a ClusterPolicy.
pub fn policy_nulls(spec: &Value) -> Vec<Finding> {
    nulls(POLICY_KEYS, spec)
}

/// The error for a key that a file leaves blank.
pub fn in_file(place: &Place) -> Option<Finding> {
    let [above @ .., Step::Key(key)] = place.0.as_slice() else { return None };
    let position = |keys: &[&str]| {
        above.iter().position(|step| matches!(step, Step::Key(key) if keys.contains(&key.as_str())))
    };
    let is_test_data = position(&TEST_DATA).is_some()
        && position(&["profiles", "rules"]).is_none_or(|at| Some(at) > position(&TEST_DATA));
    // A null inside an operand is refused however it is written.
    if is_test_data || position(&["when"]).zip(position(&OPERATORS)).is_some() {
        return None;
    }
    let message = format!("{} is blank, so it would count as left out", quoted(key));
    Some(Finding::new(
        Code::InvalidFile,
        place.clone(),
        message,
        "give it a value, or remove the key",
    ))
}
