//! The `field` of a condition.

use kuberein_readers::List;
use serde::{Serialize, Serializer};

use crate::action::field::{Field, Slot, Type};
use crate::action::fields::{FIELDS, field_paths};
use crate::action::lists::{LIST_FIELDS, fields_of};
use crate::finding::Rejected;
use crate::text::{closest, listed, quoted, suggestion};

pub const PARAMS: &str = "action.params_redacted";

#[derive(Debug)]
pub struct FieldPath {
    pub text: String,
    pub field: &'static Field,
    /// The way on from `action.params_redacted`.
    pub keys: Vec<String>,
    /// It starts at an element of a `some`, and not at the action.
    pub is_relative: bool,
}

/// What the paths in a `where` start at.
#[derive(Clone, Copy, Debug)]
pub enum Elements {
    Of(List),
    /// Of a list among the parameters.
    InParams,
}

impl FieldPath {
    /// An adapter gives each value in a query or a form as text.
    pub fn is_in_query_or_form(&self) -> bool {
        matches!(&*self.keys, [key, _, ..] if key == "query" || key == "form")
    }

    pub fn parse(text: &str) -> Result<Self, Rejected> {
        let (field, rest) = first_field(text).ok_or_else(|| unknown(text))?;
        let keys = match field.holds {
            _ if rest.is_empty() => Ok(Vec::new()),
            Type::Params => keys(rest),
            Type::TextList | Type::Texts => {
                Err(("indexes a list", "use `contains`, so that order can't change a decision"))
            }
            _ => Err(("goes inside a field that has no parts", "end the path at the field")),
        };
        let keys = keys.map_err(|mistake| wrong_keys(text, mistake))?;
        Ok(Self { text: text.to_owned(), field, keys, is_relative: false })
    }

    /// As `parse`, without the costly search for what a wrong path was meant to be.
    pub fn is_valid(text: &str) -> bool {
        first_field(text).is_some() && Self::parse(text).is_ok()
    }

    /// A path in a `where`.
    pub fn parse_relative(text: &str, elements: Elements) -> Result<Self, Rejected> {
        let own = match elements {
            Elements::Of(list) => fields_of(list).find(|field| field.name() == text),
            Elements::InParams => FIELDS.iter().find(|field| field.holds == Type::Params),
        };
        let is_absolute = text.contains('.') && Self::is_valid(text);
        let Some(field) = own.filter(|_| !is_absolute) else {
            let names: Vec<_> = LIST_FIELDS
                .iter()
                .filter(|it| matches!(elements, Elements::Of(list) if it.list == Some(list)))
                .map(Field::name)
                .collect();
            let fix = match text.rsplit('.').next() {
                Some(name) if names.contains(&name) && text.starts_with("derived.") => format!("write {}", quoted(name)),
                _ if is_absolute => "paths in `where` start at the element; put this condition beside the `some`, under `all`".to_owned(),
                _ => suggestion(text, &names),
            };
            return Err(Rejected {
                problem: format!("{} is not a field of the element", quoted(text)),
                fix,
            });
        };
        let keys = match elements {
            Elements::Of(_) => Vec::new(),
            Elements::InParams => {
                keys(&format!(".{text}")).map_err(|mistake| wrong_keys(text, mistake))?
            }
        };
        Ok(Self { text: text.to_owned(), field, keys, is_relative: true })
    }

    /// The value of its field, before `keys` are followed. Not for a relative path, or one into a list.
    pub fn slot<'a>(&self, slots: &[Slot<'a>]) -> Slot<'a> {
        slots.get(self.field.slot).copied().unwrap_or(Slot::Absent)
    }

    pub fn is_in_params(&self) -> bool {
        self.field.holds == Type::Params
    }

    /// Whether it leads from `start` to no value at all.
    pub fn is_absent(&self, start: Slot<'_>) -> bool {
        !start.reaches(&self.keys, &mut |value| !matches!(value, Slot::Absent))
    }
}

fn wrong_keys(text: &str, (problem, fix): (&str, &str)) -> Rejected {
    Rejected::new(format!("{} {problem}", quoted(text)), fix)
}

/// The field that a path begins with, and the rest of the path.
fn first_field(text: &str) -> Option<(&'static Field, &str)> {
    FIELDS.iter().chain(&*LIST_FIELDS).find_map(|field| {
        let rest = text.strip_prefix(&field.path)?;
        (rest.is_empty() || rest.starts_with(['.', '['])).then_some((field, rest))
    })
}

fn unknown(text: &str) -> Rejected {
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
    Rejected { problem: format!("{} is not a field", quoted(text)), fix }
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
