//! What every rule needs of one reading of an action.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use crate::detect::{self, Check, Found, Masks, Text};
use crate::facts::{BODY_UNSEEN, Facts, View};
use crate::model::rule::Rule;
use crate::predicate::{Leaf, Operands};
use crate::vocabulary::{Decision, Subject, Unseen};

/// Tries rules on an action, some of whose findings may be hidden by now.
pub struct RuleEvaluator<'a> {
    /// The action as it was proposed, which is what detectors have seen.
    proposed: &'a Facts<'a>,
    pub view: View<'a>,
    /// The first reading, if this is a further one.
    pub(super) first: Option<View<'a>>,
    pub hidden: &'a Masks,
    texts: OnceCell<Vec<Text<'a>>>,
    /// The values of each `$field` that starts at the action, by its condition and whether they were coerced.
    pub(super) operands: RefCell<HashMap<(*const Leaf, bool), Rc<Operands>>>,
    /// Why a list that the last rule needed could not be read.
    pub(super) unreadable: Cell<Option<String>>,
}

/// The findings that count for a check, or why that is not known.
pub type Counted<'a> = Result<Vec<&'a Found>, String>;

impl<'a> RuleEvaluator<'a> {
    /// `seen` is `proposed` with what is `hidden` masked.
    pub fn new(proposed: &'a Facts<'a>, seen: &'a Facts<'a>, hidden: &'a Masks) -> Self {
        let (texts, operands, unreadable) = Default::default();
        Self { proposed, view: View::of(seen), first: None, hidden, texts, operands, unreadable }
    }

    pub fn of_reading(reading: &'a Facts<'a>, first: &'a Facts<'a>, hidden: &'a Masks) -> Self {
        Self { first: Some(View::of(first)), ..Self::new(reading, reading, hidden) }
    }

    /// A further reading only adds hits, and a result is of an action that has passed. A layer's default is no part of either.
    pub fn default_verdict(&self, of_layer: Decision) -> Decision {
        if self.first.is_some() || self.proposed.subject() == Subject::Result {
            Decision::Allow
        } else {
            of_layer
        }
    }

    pub fn count(&self, check: &Check) -> Counted<'a> {
        let params = self.proposed.scanned();
        let texts = || self.texts.get_or_init(|| detect::texts(params)).as_slice();
        let findings = self.proposed.scan().findings(&check.detector, texts)?;
        let counted: Vec<_> = (findings.iter())
            .filter(|found| !self.hidden.hides(found) && check.counts(found, texts))
            .collect();
        if counted.is_empty() && self.proposed.unseen == Some(Unseen::Body) {
            return Err(BODY_UNSEEN.to_owned());
        }
        Ok(counted)
    }

    /// Why the action is blocked, if this rule has just failed for want of a list.
    pub fn take_unreadable(&self, rule: &Rule) -> Option<String> {
        self.unreadable.take().filter(|_| rule.on_error.is_none())
    }

    pub(super) fn covers_first(&self, rule: &Rule) -> bool {
        let first = self.first.as_ref().unwrap_or(&self.view);
        rule.applies_to.first_miss(first.facts.proposal()).is_none()
    }
}
