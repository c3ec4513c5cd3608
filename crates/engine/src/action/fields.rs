//! The list of every field that a rule can name.

use std::sync::LazyLock;

use super::derived::Derived;
use super::field::{Field, Fields, Slot};
use super::lists::LIST_FIELDS;
use super::proposal::Proposal;

pub static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let mut fields = Vec::new();
    Proposal::describe("", &mut fields);
    Derived::describe("derived", &mut fields);
    fields
});

static WORKSPACE: LazyLock<Option<usize>> =
    LazyLock::new(|| FIELDS.iter().position(|it| it.path == "context.workspace"));

/// `workspace` takes the place of the proposal's own, which has no default.
pub fn slots<'a>(
    proposal: &'a Proposal,
    derived: &'a Derived,
    workspace: Option<&'a str>,
) -> Vec<Slot<'a>> {
    let mut slots = Vec::with_capacity(FIELDS.len());
    Proposal::fill(Some(proposal), &mut slots);
    Derived::fill(Some(derived), &mut slots);
    if let Some(slot) = WORKSPACE.and_then(|it| slots.get_mut(it)) {
        *slot = workspace.map_or(Slot::Absent, Slot::Text);
    }
    slots
}

/// Every path that a rule can name, besides those inside the parameters.
pub fn field_paths() -> impl Iterator<Item = &'static str> {
    FIELDS.iter().chain(&*LIST_FIELDS).map(|field| field.path.as_str())
}
