//! The facts of one reading, laid out for rules to read.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use kuberein_readers::{List, Lists};
use serde_json::Value;

use super::action::Facts;
use crate::action::field::{Field, Slot};
use crate::action::fields;
use crate::pattern::MarkedTexts;
use crate::predicate::FieldPath;

/// Why a rule that needs the whole of the parameters can't be evaluated.
pub(crate) const BODY_UNSEEN: &str = "the gateway does not pass the body on";

pub(crate) struct View<'a> {
    pub facts: &'a Facts<'a>,
    pub slots: Vec<Slot<'a>>,
    pub marked: MarkedTexts,
    lists: OnceCell<Lists>,
    /// For `from`, by its path.
    lists_from: RefCell<HashMap<(String, List), Rc<Lists>>>,
    is_ascii: OnceCell<bool>,
    content_bytes: OnceCell<usize>,
    content_keys: OnceCell<Vec<String>>,
}

impl<'a> View<'a> {
    pub fn of(facts: &'a Facts<'a>) -> Self {
        let workspace = facts.for_readers().workspace_or_default();
        let slots = fields::slots(&facts.proposal, &facts.derived, workspace);
        Self {
            facts,
            slots,
            marked: MarkedTexts::default(),
            lists: OnceCell::new(),
            lists_from: RefCell::default(),
            is_ascii: OnceCell::new(),
            content_bytes: OnceCell::new(),
            content_keys: OnceCell::new(),
        }
    }

    pub fn slot(&self, field: &Field) -> Slot<'a> {
        self.slots.get(field.slot).copied().unwrap_or(Slot::Absent)
    }

    /// What the action does. It is read when first asked for.
    pub fn lists(&self) -> &Lists {
        self.lists.get_or_init(|| {
            let lists = kuberein_readers::read(self.facts.for_readers());
            self.facts.summary.get_or_init(|| kuberein_readers::summarise(&lists));
            lists
        })
    }

    pub fn has_read_lists(&self) -> bool {
        self.lists.get().is_some()
    }

    /// One list, read from one parameter alone.
    pub fn lists_from(&self, path: &FieldPath, list: List) -> Rc<Lists> {
        let read = || {
            let (action, mut values) = (self.facts.for_readers(), Vec::new());
            values_at(action.params, &path.keys, &mut values);
            Rc::new(kuberein_readers::read_from(action, list, &path.text, &values))
        };
        Rc::clone(
            self.lists_from.borrow_mut().entry((path.text.clone(), list)).or_insert_with(read),
        )
    }

    /// Whether all the text that a rule can read is ASCII.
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

fn values_at<'a>(value: &'a Value, keys: &[String], values: &mut Vec<&'a Value>) {
    match (value, keys) {
        (Value::Null, _) => {}
        (_, []) => values.push(value),
        (Value::Array(items), _) => items.iter().for_each(|item| values_at(item, keys, values)),
        (_, [key, rest @ ..]) => values_at(value.get(key).unwrap_or(&Value::Null), rest, values),
    }
}
