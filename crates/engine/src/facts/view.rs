//! The facts of one reading, laid out for rules to read.

use std::cell::OnceCell;

use serde_json::Value;

use super::action::Facts;
use crate::action::field::{Field, Slot};
use crate::action::fields;
use crate::pattern::MarkedTexts;

/// Why a rule that needs the whole of the parameters can't be evaluated.
pub(crate) const BODY_UNSEEN: &str = "the gateway does not pass the body on";

pub(crate) struct View<'a> {
    pub facts: &'a Facts<'a>,
    pub slots: Vec<Slot<'a>>,
    pub marked: MarkedTexts,
    is_ascii: OnceCell<bool>,
    content_bytes: OnceCell<usize>,
    content_keys: OnceCell<Vec<String>>,
}

impl<'a> View<'a> {
    pub fn of(facts: &'a Facts<'a>) -> Self {
        let slots = fields::slots(&facts.proposal, &facts.derived);
        Self {
            facts,
            slots,
            marked: MarkedTexts::default(),
            is_ascii: OnceCell::new(),
            content_bytes: OnceCell::new(),
            content_keys: OnceCell::new(),
        }
    }

    pub fn slot(&self, field: &Field) -> Slot<'a> {
        self.slots.get(field.slot).copied().unwrap_or(Slot::Absent)
    }

    /// Whether every text that a rule can read is.
    pub fn is_ascii(&self) -> bool {
        let has_other = |slot: &Slot<'_>| slot.has_text(&mut |text| !text.is_ascii());
        *self.is_ascii.get_or_init(|| !self.slots.iter().any(has_other))
    }

    /// Of the parameters as compact JSON.
    pub fn content_bytes(&self) -> usize {
        *self
            .content_bytes
            .get_or_init(|| self.facts.params().map_or(0, |params| params.to_string().len()))
    }

    /// The parameters' outermost keys, but for those that are null.
    pub fn content_keys(&self) -> &[String] {
        let entries = || self.facts.params().and_then(Value::as_object).into_iter().flatten();
        self.content_keys.get_or_init(|| {
            entries().filter(|(_, value)| !value.is_null()).map(|(key, _)| key.clone()).collect()
        })
    }
}
