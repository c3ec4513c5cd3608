//! Whether one rule fires for one reading of an action.

use std::cell::OnceCell;

use crate::action::field::Slot;
use crate::cel::Match;
use crate::detect::{self, Check, Found, Masks, Text};
use crate::facts::{BODY_UNSEEN, Facts, View};
use crate::model::rule::Rule;
use crate::predicate::{Leaf, Truth, both};
use crate::vocabulary::{Decision, Unseen};

/// The parameters that an adapter makes from an HTTP body.
const BODY_KEYS: [&str; 2] = ["body", "form"];
const QUERY_KEY: &str = "query";

/// Tries rules on an action, some of whose findings may be hidden by now.
pub struct RuleEvaluator<'a> {
    /// The action as it was proposed, which is what detectors have seen.
    proposed: &'a Facts<'a>,
    pub view: View<'a>,
    /// The first reading, if this is a further one.
    first: Option<View<'a>>,
    pub hidden: &'a Masks,
    texts: OnceCell<Vec<Text<'a>>>,
}

/// One thing that a rule tests.
pub enum Part<'a> {
    Check(&'a Check),
    Match(&'a Match),
    Leaf(&'a Leaf),
}

/// The findings that count for a check, or why that is not known.
pub type Counted<'a> = Result<Vec<&'a Found>, String>;

impl<'a> RuleEvaluator<'a> {
    /// `seen` is `proposed` with what is `hidden` masked.
    pub fn new(proposed: &'a Facts<'a>, seen: &'a Facts<'a>, hidden: &'a Masks) -> Self {
        Self { proposed, view: View::of(seen), first: None, hidden, texts: OnceCell::new() }
    }

    pub fn of_reading(reading: &'a Facts<'a>, first: &'a Facts<'a>, hidden: &'a Masks) -> Self {
        Self { first: Some(View::of(first)), ..Self::new(reading, reading, hidden) }
    }

    /// A further reading only adds hits, so a layer's default is no part of it.
    pub fn default_verdict(&self, of_layer: Decision) -> Decision {
        if self.first.is_some() { Decision::Allow } else { of_layer }
    }

    pub fn count(&self, check: &Check) -> Counted<'a> {
        let params = self.proposed.params();
        let texts = || self.texts.get_or_init(|| detect::texts(params)).as_slice();
        let findings = self.proposed.scan().findings(&check.detector, params)?;
        let counted: Vec<_> = (findings.iter())
            .filter(|found| !self.hidden.hides(found) && check.counts(found, texts))
            .collect();
        if counted.is_empty() && self.proposed.unseen == Some(Unseen::Body) {
            return Err(BODY_UNSEEN.to_owned());
        }
        Ok(counted)
    }

    /// All of `check`, `match` and `when` must hold. A failure matters only if none is false.
    pub fn fires(&self, rule: &Rule, default: Decision, counted: Option<&Counted<'_>>) -> Truth {
        self.fires_with(rule, default, counted, |_, run| run())
    }

    /// As `fires`, with `each` standing between the rule and each of its parts.
    pub fn fires_with(
        &self,
        rule: &Rule,
        default: Decision,
        counted: Option<&Counted<'_>>,
        each: impl Fn(Part<'_>, &dyn Fn() -> Truth) -> Truth,
    ) -> Truth {
        let mut truth = Ok(true);
        if let Some((check, counted)) = rule.check.as_deref().zip(counted) {
            let has_found =
                || counted.as_ref().map(|found| !found.is_empty()).map_err(String::clone);
            truth = each(Part::Check(check), &has_found);
        }
        if let Some(cel) = rule.r#match.as_deref().filter(|_| truth != Ok(false)) {
            truth = both(truth, each(Part::Match(cel), &|| self.matches(rule, cel)));
        }
        if let Some(when) = rule.when.as_deref().filter(|_| truth != Ok(false)) {
            let leaf = |leaf: &Leaf, negated| {
                each(Part::Leaf(leaf), &|| self.leaf(rule, default, leaf, negated))
            };
            truth = both(truth, when.holds_by(&leaf, false));
        }
        truth
    }

    pub fn matches(&self, rule: &Rule, cel: &Match) -> Truth {
        super::cel::holds(cel, &self.view, self.first.as_ref().filter(|_| self.covers_first(rule)))
    }

    /// Under a default of BLOCK a rule that asks is an exception, and an adapter's doubt must not widen it.
    pub fn is_exception(&self, rule: &Rule, default: Decision) -> bool {
        self.view.facts.is_from_adapter
            && (rule.verdict, default) == (Decision::RequireApproval, Decision::Block)
    }

    /// One condition of `rule`, in a layer with this `default`.
    pub fn leaf(&self, rule: &Rule, default: Decision, leaf: &Leaf, negated: bool) -> Truth {
        let leans_to_firing = self.view.facts.is_from_adapter && !self.is_exception(rule, default);
        if leans_to_firing && self.is_unseen(rule, leaf) {
            return Ok(!negated);
        }
        let test = |view: &View<'_>| {
            if leans_to_firing {
                leaf.holds_with_coercion(&view.slots, &view.marked, negated)
            } else {
                leaf.holds(&view.slots, &view.marked, negated)
            }
        };
        let holds = test(&self.view)?;
        let reads_all_params = leaf.path.is_in_params() && leaf.path.keys.is_empty();
        if holds == negated && reads_all_params && self.view.facts.unseen == Some(Unseen::Body) {
            return Err(BODY_UNSEEN.to_owned());
        }
        let is_off_the_list = holds != negated && leaf.is_allow_list(negated);
        match &self.first {
            Some(first) if is_off_the_list && self.may_stand_in(first, rule, leaf) => test(first),
            _ => Ok(holds),
        }
    }

    /// Whether the condition reads something that the adapter was not given.
    fn is_unseen(&self, rule: &Rule, Leaf { path, .. }: &Leaf) -> bool {
        match self.view.facts.unseen {
            Some(Unseen::Body) => path.keys.first().is_some_and(|it| BODY_KEYS.contains(&&**it)),
            Some(Unseen::BodyFields) => matches!(&*path.keys, [key, _, ..] if key == "body"),
            // A rule that covers the first reading too may be about other kinds of object. All have metadata.
            Some(Unseen::Object) => {
                let is_in_metadata = path.keys.first().is_some_and(|key| key == "metadata");
                path.is_in_params()
                    && path.is_absent(&self.view.slots)
                    && (is_in_metadata || !self.covers_first(rule))
            }
            None => false,
        }
    }

    /// Whether the first reading may satisfy an allow list in this one's place. A list that names a
    /// port must not fire because the port was taken off.
    fn may_stand_in(&self, first: &View<'_>, rule: &Rule, Leaf { path, .. }: &Leaf) -> bool {
        match path.keys.first() {
            // A tool's arguments must not answer for what the request's own body or query says.
            Some(key) if key == QUERY_KEY || BODY_KEYS.contains(&key.as_str()) => false,
            Some(key) => {
                self.view.facts.params().is_none_or(|params| params.get(key).is_none())
                    && self.covers_first(rule)
            }
            // A tool's name must not satisfy a rule that is only about HTTP methods.
            None => {
                matches!(path.slot(&first.slots), Slot::Text(_))
                    && (path.text == "action.target" || self.covers_first(rule))
            }
        }
    }

    fn covers_first(&self, rule: &Rule) -> bool {
        let first = self.first.as_ref().unwrap_or(&self.view);
        rule.applies_to.first_miss(first.facts.proposal()).is_none()
    }
}
