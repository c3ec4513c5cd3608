//! What a `match` can see. No parameter's value is among it.

use crate::action::field::Field;
use crate::action::fields::FIELDS;

const ACTION_FIELDS: [&str; 4] = ["action.kind", "action.name", "action.target", "action.method"];
const OPEN_GROUPS: [&str; 3] = ["context.", "principal.", "derived."];
const OWN: [Variable; 5] = [
    Variable::Namespace,
    Variable::ServiceAccount,
    Variable::Labels,
    Variable::Bytes,
    Variable::Keys,
];

#[derive(Clone, Copy, Debug)]
pub enum Variable {
    Field(&'static Field),
    Namespace,
    ServiceAccount,
    Labels,
    Bytes,
    Keys,
}

impl Variable {
    /// The variable's name in a `match`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Field(field) => &field.path,
            Self::Namespace => "caller.namespace",
            Self::ServiceAccount => "caller.service_account",
            Self::Labels => "caller.namespace_labels",
            Self::Bytes => "content.bytes",
            Self::Keys => "content.keys",
        }
    }
}

pub fn variables() -> impl Iterator<Item = (&'static str, Variable)> {
    let is_open = |path: &str| {
        ACTION_FIELDS.contains(&path) || OPEN_GROUPS.iter().any(|group| path.starts_with(group))
    };
    let fields = FIELDS.iter().filter(move |field| is_open(&field.path));
    fields.map(Variable::Field).chain(OWN).map(|variable| (variable.name(), variable))
}
