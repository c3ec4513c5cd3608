//! The `field` of a condition.

use serde::{Serialize, Serializer};

use crate::action::field::{Field, Slot, Type};
use crate::action::fields::{FIELDS, field_paths};
use crate::text::{closest, listed, quoted};

const PARAMS: &str = "action.params_redacted";

#[derive(Debug)]
pub struct FieldPath {
    pub text: String,
    pub field: &'static Field,
    /// The way on from `action.params_redacted`.
    pub keys: Vec<String>,
}

#[derive(Debug)]
pub struct PathError {
    pub problem: String,
    pub fix: String,
}

impl FieldPath {
    pub fn parse(text: &str) -> Result<Self, PathError> {
        let found = FIELDS.iter().find_map(|field| {
            let rest = text.strip_prefix(&field.path)?;
            (rest.is_empty() || rest.starts_with(['.', '['])).then_some((field, rest))
        });
        let (field, rest) = found.ok_or_else(|| unknown(text))?;
        let keys = match field.holds {
            _ if rest.is_empty() => Ok(Vec::new()),
            Type::Params => keys(rest),
            Type::TextList => {
                Err(("indexes a list", "use `contains`, so that order can't change a decision"))
            }
            _ => Err(("goes inside a field that has no parts", "end the path at the field")),
        };
        let keys = keys.map_err(|(problem, fix)| PathError {
            problem: format!("{} {problem}", quoted(text)),
            fix: fix.to_owned(),
        })?;
        Ok(Self { text: text.to_owned(), field, keys })
    }

    /// The value of its field, before `keys` are followed.
    pub fn slot<'a>(&self, slots: &[Slot<'a>]) -> Slot<'a> {
        slots.get(self.field.slot).copied().unwrap_or(Slot::Absent)
    }

    pub fn is_in_params(&self) -> bool {
        self.field.holds == Type::Params
    }

    /// Whether it leads to no value at all.
    pub fn is_absent(&self, slots: &[Slot<'_>]) -> bool {
        !self.slot(slots).reaches(&self.keys, &mut |value| !matches!(value, Slot::Absent))
    }
}

fn unknown(text: &str) -> PathError {
    let group = format!("{text}.");
    let members: Vec<&str> = field_paths().filter_map(|path| path.strip_prefix(&group)).collect();
    let last = text.rsplit('.').next().unwrap_or(text);
    let in_params = ["action.params.", "action.parameters.", "params.", "params_redacted."]
        .iter()
        .find_map(|prefix| text.strip_prefix(prefix));
    let guess = in_params.map(|key| format!("{PARAMS}.{key}")).or_else(|| {
        let same_name = || field_paths().find(|path| path.rsplit('.').next() == Some(last));
        closest(text, field_paths()).or_else(same_name).map(str::to_owned)
    });
    let fix = match guess {
        _ if !members.is_empty() => format!("name a field inside it: {}", listed(members)),
        Some(path) => format!("did you mean {}?", quoted(&path)),
        None => format!(
            "an action's arguments are under `{PARAMS}.`; other paths start with `action`, `context`, `principal` or `derived`"
        ),
    };
    PathError { problem: format!("{} is not a field", quoted(text)), fix }
}

/// Splits `.a."b.c"` into `a` and `b.c`.
fn keys(mut rest: &str) -> Result<Vec<String>, (&'static str, &'static str)> {
    const MALFORMED: (&str, &str) = (
        "is not a well-formed path",
        r#"join keys with dots, and quote odd ones: `labels."app.kubernetes.io/name"`"#,
    );
    const INDEXED: (&str, &str) = (
        "has an index or a wildcard",
        r#"leave it out: a path continues into every element of a list. Quote a key that only looks like one: `"0"`"#,
    );
    let mut keys = Vec::new();
    while !rest.is_empty() {
        rest = rest.strip_prefix('.').ok_or(if rest.starts_with('[') {
            INDEXED
        } else {
            MALFORMED
        })?;
        let key;
        if let Some(inside) = rest.strip_prefix('"') {
            (key, rest) = inside.split_once('"').ok_or(MALFORMED)?;
        } else {
            (key, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            if key.is_empty() || key.trim() != key || key.contains(['"', '\'', '\\']) {
                return Err(MALFORMED);
            }
            if key.contains('*')
                || key.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit())
            {
                return Err(INDEXED);
            }
        }
        keys.push(key.to_owned());
    }
    Ok(keys)
}

impl Serialize for FieldPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}
