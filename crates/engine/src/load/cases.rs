//! Reading `tests`.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::compile::reader::{Lint, Object};
use crate::facts::envelope::Envelope;
use crate::finding::{Code, Finding};
use crate::load::testing::{CLOCK, Case, Expect};
use crate::place::Place;
use crate::text::{quoted, suggestion};
use crate::time::Time;

/// The size limit for all the cases together, with `base` written out in each.
const MAX_BYTES: usize = 16 << 20;

/// Reads a file of tests. The cases may be run only if no finding is an error.
pub fn compile_tests(tests: Value) -> (Vec<Case>, Vec<Finding>) {
    let mut lint = Lint::default();
    (read(tests, Place::default(), &mut lint), lint.findings)
}

pub fn read(tests: Value, place: Place, lint: &mut Lint) -> Vec<Case> {
    let Some(mut tests) = Object::open(tests, place, Code::InvalidTest, lint) else {
        return Vec::new();
    };
    let base = tests.take("base").unwrap_or_else(|| json!({}));
    let mut reader = Reader {
        base_bytes: base.to_string().len(),
        earlier_bytes: 0,
        base,
        mandates: tests.optional("mandates", lint).unwrap_or_default(),
        ids: HashSet::new(),
        bytes: 0,
    };
    if tests.is_empty_list("cases") {
        tests.report(
            "cases",
            "`cases` is empty, so nothing is tested",
            "add a case, or remove `tests`",
            lint,
        );
    }
    tests.require("cases", lint);
    let written: Vec<Value> = tests.list("cases", lint).unwrap_or_default();
    let mut cases = Vec::new();
    for (index, case) in written.into_iter().enumerate() {
        cases.extend(reader.case(case, tests.place.key("cases").index(index), lint));
        if reader.bytes > MAX_BYTES {
            tests.report(
                "cases",
                "the cases come to more than 16 MiB with `base` written out in each",
                "make `base` smaller",
                lint,
            );
            break;
        }
    }
    tests.close(lint);
    cases
}

struct Reader {
    base: Value,
    base_bytes: usize,
    earlier_bytes: usize,
    mandates: Map<String, Value>,
    ids: HashSet<String>,
    bytes: usize,
}

impl Reader {
    fn case(&mut self, case: Value, place: Place, lint: &mut Lint) -> Option<Case> {
        let mut case = Object::open(case, place.clone(), Code::InvalidTest, lint)?;
        let errors_before = lint.errors;
        let id: Option<String> = case.required("id", lint);
        if let Some(id) = id.as_ref().filter(|id| !self.ids.insert((*id).clone())) {
            case.report("id", format!("two cases have the id {}", quoted(id)), "rename one", lint);
        }
        let mut envelope = Map::new();
        envelope.insert("proposal".to_owned(), self.proposal(&mut case, lint));
        envelope
            .extend(self.mandate(&mut case, lint).map(|mandate| ("mandate".to_owned(), mandate)));
        envelope.extend(
            ["budget", "history", "now", "caller", "from_adapter", "result"]
                .into_iter()
                .filter_map(|key| Some((key.to_owned(), case.take(key)?))),
        );
        envelope.extend(self.earlier(&mut case, lint).map(|it| ("earlier".to_owned(), it)));
        case.require("expect", lint);
        let expect = case.child("expect", lint).map(|object| expect(object, lint));
        case.close(lint);

        // Nulls are dropped, because `kubectl apply` drops some and a case must behave the same in
        // a cluster.
        let text = crate::json::canonical_without_nulls(&envelope.into());
        self.bytes += text.len();
        let envelope = Envelope::parse(text.as_bytes()).map_err(|error| {
            if lint.errors == errors_before {
                lint.report(
                    Code::InvalidTest,
                    &place,
                    format!("this case is not valid: {error}"),
                    "correct the case, or `base`",
                );
            }
        });
        let envelope = envelope.ok()?;
        let now = envelope.given.now.unwrap_or(Time(CLOCK));
        if let Some(late) = envelope.given.earlier.iter().find(|it| it.at > now) {
            let message =
                format!("an `earlier` action at {} is after the case's time, {now}", late.at);
            lint.report(
                Code::InvalidTest,
                &place.key("earlier"),
                message,
                "set `now`, or correct `at`",
            );
        }
        Some(Case { id: id?, place, bytes: text.len(), envelope, expect: expect? })
    }

    /// Each with its whole proposal.
    fn earlier(&mut self, case: &mut Object, lint: &mut Lint) -> Option<Value> {
        let written: Vec<Value> = case.list("earlier", lint)?;
        let mut actions = Vec::new();
        for (index, action) in written.into_iter().enumerate() {
            let mut object =
                Object::open(action, case.place.key("earlier").index(index), case.code, lint)?;
            let mut action =
                Map::from_iter([("proposal".to_owned(), self.proposal(&mut object, lint))]);
            let keys = ["at", "times", "service_account"].into_iter();
            action.extend(keys.filter_map(|key| Some((key.to_owned(), object.take(key)?))));
            object.close(lint);
            actions.push(Value::from(action));
            // Each is a copy of `base`, so the limit is checked as they are made.
            self.earlier_bytes += self.base_bytes;
            if self.earlier_bytes > MAX_BYTES {
                self.bytes += self.earlier_bytes;
                return None;
            }
        }
        Some(actions.into())
    }

    fn proposal(&self, case: &mut Object, lint: &mut Lint) -> Value {
        match (case.take("patch"), case.take("proposal")) {
            (Some(_), Some(_)) => case.report(
                "patch",
                "a case has `patch` or `proposal`, not both",
                "remove one",
                lint,
            ),
            (Some(patch), None) if has_null(&patch) => {
                let message = "a patch can't remove a key with null, which `kubectl apply` drops";
                case.report("patch", message, "set it to \"\", or give the whole `proposal`", lint);
            }
            (Some(patch), None) => return merged(self.base.clone(), patch),
            (None, Some(proposal)) => return proposal,
            (None, None) => {}
        }
        self.base.clone()
    }

    fn mandate(&self, case: &mut Object, lint: &mut Lint) -> Option<Value> {
        let name = match case.take("mandate")? {
            Value::String(name) => name,
            written => return Some(written),
        };
        if self.mandates.get(&name).is_none_or(Value::is_null) {
            let names: Vec<&str> = self.mandates.keys().map(String::as_str).take(20).collect();
            let fix = if names.is_empty() {
                "define it under `mandates`".to_owned()
            } else {
                suggestion(&name, &names)
            };
            case.report("mandate", format!("there is no mandate {}", quoted(&name)), fix, lint);
        }
        self.mandates.get(&name).cloned()
    }
}

fn expect(mut object: Object, lint: &mut Lint) -> Expect {
    if object.is_empty() {
        lint.report(
            object.code,
            &object.place,
            "this case expects nothing, so it can't fail",
            "add `decision` or `rules`",
        );
    }
    let expect = Expect {
        decision: object.optional("decision", lint),
        rules: object.list("rules", lint),
        would: object.optional("would", lint),
        blast_radius: object.optional("blast_radius", lint),
        default_applied: object.optional("default_applied", lint),
    };
    object.close(lint);
    expect
}

fn has_null(patch: &Value) -> bool {
    patch.is_null() || patch.as_object().is_some_and(|entries| entries.values().any(has_null))
}

/// Maps merge, and anything else is replaced.
fn merged(base: Value, patch: Value) -> Value {
    match (base, patch) {
        (Value::Object(mut base), Value::Object(patch)) => {
            for (key, value) in patch {
                let old = base.remove(&key).unwrap_or_default();
                base.insert(key, merged(old, value));
            }
            base.into()
        }
        (_, patch) => patch,
    }
}
