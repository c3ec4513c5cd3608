//! One layer of a stack, and the rules in it that an action meets.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::amend::{Author, amend};
use super::layer::{Layer, LinkedRule};
use super::origin::{Origin, SourceFinding};
use super::work::WorkLimit;
use crate::action::proposal::Proposal;
use crate::facts::View;
use crate::finding::Code;
use crate::limits::READING_WEIGHT;
use crate::model::rule::{Amendment, Rule};
use crate::vocabulary::{Decision, LayerKind, Subject};

/// A layer as the layers below have changed it.
#[derive(Clone, Debug)]
pub(crate) struct LinkedLayer {
    pub(super) layer: Arc<Layer>,
    /// By position in the layer.
    pub(super) overlay: BTreeMap<usize, Arc<LinkedRule>>,
    /// It is here only for an earlier state of a layer, and comes after the current layer of its kind.
    pub(super) is_previous: bool,
}

/// A rule in force, and where it is from.
#[derive(Clone, Copy, Debug)]
pub struct RuleRef<'a> {
    pub rule: &'a Rule,
    pub layer: LayerKind,
    /// The position of its source among those that the layer was made from.
    pub source: usize,
}

impl RuleRef<'_> {
    /// With the rule as it stands at this time.
    pub fn at(self, now: Timestamp) -> Self {
        Self { rule: self.rule.at(now), ..self }
    }

    fn is_in_force(self, now: Timestamp) -> bool {
        !self.rule.disabled && !self.rule.is_over(now)
    }
}

impl LinkedLayer {
    pub fn kind(&self) -> LayerKind {
        self.layer.kind
    }

    pub fn default_verdict(&self) -> Decision {
        self.layer.default_verdict
    }

    pub fn has_external_checks(&self) -> bool {
        self.layer.has_external_checks
    }

    pub fn checks_results(&self) -> bool {
        self.layer.checks_results
    }

    pub fn depends_on_earlier_actions(&self) -> bool {
        self.layer.depends_on_earlier_actions
    }

    /// The rules in force whose `applies_to` holds, by id.
    pub fn in_scope<'a>(
        &'a self,
        proposal: &Proposal,
        subject: Subject,
        now: Timestamp,
    ) -> impl Iterator<Item = RuleRef<'a>> {
        let candidates = self.candidates(proposal).filter(move |it| it.rule.judges(subject));
        candidates.filter_map(move |linked| self.applying(linked, proposal, now))
    }

    /// As `in_scope`, without some of those whose `when` is sure to be false. It stops short once `limit` is passed.
    pub fn may_fire<'a>(
        &'a self,
        view: &View<'_>,
        limit: Option<&WorkLimit>,
    ) -> impl Iterator<Item = RuleRef<'a>> {
        let (index, proposal, now) = (&self.layer.index, view.facts.proposal(), view.facts.now());
        let lists = || can_afford_lists(READING_WEIGHT, view, limit).then(|| view.lists());
        let positions = match view.facts.unseen {
            // What is missing from the parameters can't rule anything out.
            Some(_) => index.candidates(proposal),
            None => index.filtered_candidates(proposal, &view.slots, lists),
        };
        (self.at(positions).filter(|linked| linked.rule.judges(view.facts.subject())))
            .take_while(move |linked| can_afford(linked, view, limit))
            .filter_map(move |linked| Some((linked, self.applying(linked, proposal, now)?)))
            .take_while(move |(linked, _)| can_afford_lists(linked.list_weight, view, limit))
            .map(|(_, origin)| origin)
    }

    /// Each rule with an `after` whose own `applies_to` holds, with the trigger that tests the rest.
    /// A rule that is disabled only for now is among them, since an action can count beyond that time.
    pub fn triggers<'a>(
        &'a self,
        view: &View<'_>,
        limit: Option<&WorkLimit>,
    ) -> impl Iterator<Item = (RuleRef<'a>, &'a Rule)> {
        let (proposal, now) = (view.facts.proposal(), view.facts.now());
        self.layer.with_after.iter().filter_map(move |position| {
            let linked = self.linked(*position)?;
            let (origin, trigger) = (self.refer(linked).at(now), linked.trigger.as_deref()?);
            let is_wanted = view.facts.subject() == Subject::Action
                && !origin.rule.is_over(now)
                && origin.rule.variants().any(|it| !it.disabled)
                && can_afford(trigger, view, limit)
                && trigger.rule.applies_to.first_miss(proposal).is_none()
                && can_afford_lists(trigger.list_weight, view, limit);
            is_wanted.then_some((origin, &*trigger.rule))
        })
    }

    /// Whatever their scope.
    pub fn in_force(&self, now: Timestamp) -> impl Iterator<Item = RuleRef<'_>> {
        self.all().map(move |it| self.refer(it).at(now)).filter(move |it| it.is_in_force(now))
    }

    fn applying<'a>(
        &self,
        linked: &'a LinkedRule,
        proposal: &Proposal,
        now: Timestamp,
    ) -> Option<RuleRef<'a>> {
        Some(self.refer(linked).at(now))
            .filter(|it| it.is_in_force(now) && it.rule.applies_to.first_miss(proposal).is_none())
    }

    pub(super) fn defines(&self, rule_id: &str) -> bool {
        self.layer.position(rule_id).is_some() || self.layer.unreadable.contains_key(rule_id)
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        fn changes(linked_layer: &LinkedLayer) -> impl Iterator<Item = (&usize, &str)> {
            linked_layer.overlay.iter().map(|(position, linked)| (position, linked.canonical()))
        }
        Arc::ptr_eq(&self.layer, &other.layer) && changes(self).eq(changes(other))
    }

    /// Applies a lower layer's change, if the rule is here.
    pub(super) fn amend(
        &mut self,
        amendment @ Amendment { rule_id: id, .. }: &Amendment,
        origin: Origin,
        from: LayerKind,
    ) -> Vec<SourceFinding> {
        let target = self.layer.position(id).and_then(|position| {
            Some((position, self.linked(position)?, self.layer.rules.get(position)?))
        });
        let Some((position, linked, shipped)) = target else { return Vec::new() };
        if !linked.rule.overridable {
            let message = format!(
                "{id} belongs to the {} layer, which has not marked it overridable",
                self.kind().as_str()
            );
            let fix = "remove this entry, or ask the rule's owners for `overridable: true`";
            return vec![origin.blame(Code::NotOverridable, id, &["rule_id"], message, fix)];
        }
        let mut findings = Vec::new();
        if let Some(amended) = amend(
            &linked.rule,
            &shipped.rule,
            amendment,
            Author::LowerLayer(from),
            origin,
            &mut findings,
        ) {
            let amended = Arc::new(LinkedRule::new(Arc::new(amended), linked.origin));
            self.overlay.insert(position, amended);
        }
        findings
    }

    pub(super) fn is_empty(&self) -> bool {
        self.layer.rules.is_empty() && self.default_verdict() == Decision::Allow
    }

    pub fn all(&self) -> impl Iterator<Item = &LinkedRule> {
        (0..self.layer.rules.len()).filter_map(|position| self.linked(position))
    }

    pub(super) fn candidates<'a>(
        &'a self,
        proposal: &Proposal,
    ) -> impl Iterator<Item = &'a LinkedRule> + use<'a> {
        self.at(self.layer.index.candidates(proposal))
    }

    fn at(&self, mut positions: Vec<usize>) -> impl Iterator<Item = &LinkedRule> {
        // A lower layer can enable a rule, or replace a parameter, which the index never saw.
        positions.extend(self.overlay.keys());
        positions.sort_unstable();
        positions.dedup();
        positions.into_iter().filter_map(|position| self.linked(position))
    }

    fn linked(&self, position: usize) -> Option<&LinkedRule> {
        self.overlay.get(&position).map(Arc::as_ref).or_else(|| self.layer.rules.get(position))
    }

    pub(super) fn refer<'a>(&self, linked: &'a LinkedRule) -> RuleRef<'a> {
        RuleRef {
            rule: &linked.rule,
            layer: self.kind(),
            source: self.layer.source_offset + linked.origin.source,
        }
    }
}

fn can_afford(linked: &LinkedRule, view: &View<'_>, limit: Option<&WorkLimit>) -> bool {
    limit.is_none_or(|limit| limit.spend(linked.work(limit.bytes, || view.is_ascii())))
}

/// `weight` is the work for each byte of the five lists.
fn can_afford_lists(weight: u64, view: &View<'_>, limit: Option<&WorkLimit>) -> bool {
    limit.filter(|_| weight > 0).is_none_or(|limit| {
        (view.has_read_lists() || limit.spend(READING_WEIGHT * limit.bytes as u64))
            && limit.spend(weight.saturating_mul(view.lists().size as u64))
    })
}
