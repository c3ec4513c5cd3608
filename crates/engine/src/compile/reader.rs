//! Takes an object apart key by key, so that one bad key hides no other and none goes unread.

use std::collections::HashMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::finding::{Code, Finding, UNKNOWN_KEY};
use crate::json::{DecodeError, Problem, decode, type_name};
use crate::pattern::Pattern;
use crate::place::{Place, Step};
use crate::text::{listed, quoted, suggestion};

/// What one compilation has found so far.
#[derive(Default)]
pub struct Lint {
    pub findings: Vec<Finding>,
    pub errors: usize,
    /// The spec is new, and its author can still correct it. See `report_on_admit`.
    pub is_admitting: bool,
    /// The spec is known to be clean, so the costliest checks are left out.
    pub is_builtin: bool,
    /// The rule being read.
    pub rule_id: Option<String>,
    /// Rules with the same pattern share one matcher.
    pub patterns: HashMap<String, Arc<Pattern>>,
    /// For a tenant, how much more regex may be read. Reading stops once the layer is sure to be refused.
    pub regex_allowance: Option<u64>,
}

impl Lint {
    pub fn report(
        &mut self,
        code: Code,
        place: &Place,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.add(Finding {
            rule_id: self.rule_id.clone(),
            ..Finding::new(code, place.clone(), message, fix)
        });
    }

    /// Reports an error that an earlier release did not have. **Every new error must use this.**
    ///
    /// A stored revision and a pinned library are compiled again each time that they are loaded,
    /// and neither can be edited, so what was once accepted must stay loadable.
    pub fn report_on_admit(
        &mut self,
        code: Code,
        place: &Place,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        if self.is_admitting {
            self.report(code, place, message, fix);
        }
    }

    pub fn add(&mut self, finding: Finding) {
        self.errors += usize::from(finding.is_error());
        self.findings.push(finding);
    }

    pub fn decode<T: DeserializeOwned>(
        &mut self,
        value: Value,
        place: &Place,
        code: Code,
    ) -> Option<T> {
        let word = value.as_str().map(str::to_owned);
        let DecodeError { place: inner, problem } = match decode(value) {
            Ok(decoded) => return Some(decoded),
            Err(error) => error,
        };
        let place = place.then(&inner.0);
        let fix = match &problem {
            Problem::NotOneOf(words) => suggestion(word.as_deref().unwrap_or_default(), words),
            Problem::WrongType { expected, found: "a boolean" } if expected == "a string" => {
                "put it in quotes: YAML reads y, n, yes, no, on and off as booleans".to_owned()
            }
            Problem::WrongType { expected, found: "a number" } if expected == "a string" => {
                "put it in quotes".to_owned()
            }
            Problem::WrongType { expected, .. } if expected == "a list" => {
                "put it in brackets: `[...]`".to_owned()
            }
            Problem::WrongType { expected, .. } => format!("write {expected}"),
            _ => "correct the value".to_owned(),
        };
        self.report(code, &place, format!("{} {problem}", subject(&place)), fix);
        None
    }
}

/// Names the value at a place, for a message.
fn subject(place: &Place) -> String {
    match place.0.as_slice() {
        [.., Step::Key(key)] => quoted(key),
        [.., Step::Key(key), Step::Index(_)] => format!("each item of {}", quoted(key)),
        _ => "this".to_owned(),
    }
}

pub struct Object {
    pub place: Place,
    /// The code under which mistakes in this object are reported.
    pub code: Code,
    entries: Map<String, Value>,
    known: Vec<&'static str>,
}

impl Object {
    pub fn open(value: Value, place: Place, code: Code, lint: &mut Lint) -> Option<Self> {
        let Value::Object(entries) = value else {
            let message =
                format!("{} must be an object, not {}", subject(&place), type_name(&value));
            lint.report(
                code,
                &place,
                message,
                "write `key: value` pairs, and check the indentation",
            );
            return None;
        };
        Some(Self { place, code, entries, known: Vec::new() })
    }

    /// Leaves the key to be read.
    pub fn peek(&self, key: &str) -> Option<&Value> {
        self.entries.get(key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries.get(key).is_some_and(|value| !value.is_null())
    }

    pub fn is_empty(&self) -> bool {
        self.entries.values().all(Value::is_null)
    }

    pub fn has_unread_keys(&self) -> bool {
        !self.entries.is_empty()
    }

    /// The value as written, null included.
    pub fn raw(&mut self, key: &'static str) -> Option<Value> {
        self.known.push(key);
        self.entries.remove(key)
    }

    pub fn take(&mut self, key: &'static str) -> Option<Value> {
        self.raw(key).filter(|value| !value.is_null())
    }

    pub fn optional<T: DeserializeOwned>(
        &mut self,
        key: &'static str,
        lint: &mut Lint,
    ) -> Option<T> {
        let value = self.take(key)?;
        lint.decode(value, &self.place.key(key), self.code)
    }

    pub fn required<T: DeserializeOwned>(
        &mut self,
        key: &'static str,
        lint: &mut Lint,
    ) -> Option<T> {
        self.require(key, lint);
        self.optional(key, lint)
    }

    pub fn require(&self, key: &str, lint: &mut Lint) {
        if !self.has(key) {
            lint.report(
                self.code,
                &self.place,
                format!("`{key}` is missing"),
                format!("add `{key}`"),
            );
        }
    }

    /// The items that could be read; each of the others is reported.
    pub fn list<T: DeserializeOwned>(
        &mut self,
        key: &'static str,
        lint: &mut Lint,
    ) -> Option<Vec<T>> {
        let (value, place) = (self.take(key)?, self.place.key(key));
        let Value::Array(items) = value else { return lint.decode(value, &place, self.code) };
        let items = items.into_iter().enumerate();
        Some(
            items
                .filter_map(|(index, item)| lint.decode(item, &place.index(index), self.code))
                .collect(),
        )
    }

    pub fn is_empty_list(&self, key: &str) -> bool {
        self.entries.get(key).and_then(Value::as_array).is_some_and(Vec::is_empty)
    }

    pub fn child(&mut self, key: &'static str, lint: &mut Lint) -> Option<Self> {
        Self::open(self.take(key)?, self.place.key(key), self.code, lint)
    }

    pub fn report(
        &self,
        key: &str,
        message: impl Into<String>,
        fix: impl Into<String>,
        lint: &mut Lint,
    ) {
        lint.report(self.code, &self.place.key(key), message, fix);
    }

    /// Reports every key that nobody asked for.
    pub fn close(self, lint: &mut Lint) {
        for key in self.entries.keys() {
            let fix = match crate::text::closest(key, self.known.iter().copied()) {
                Some(known) => format!("did you mean `{known}`?"),
                None => format!(
                    "remove it, or check the indentation; the keys here are {}",
                    listed(&self.known)
                ),
            };
            self.report(key, format!("{UNKNOWN_KEY} {}", quoted(key)), fix, lint);
        }
    }
}
