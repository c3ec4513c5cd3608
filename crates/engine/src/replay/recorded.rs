//! A past verdict, and the facts that can be had back from it.

use super::{CallerOnFile, FactsPair};
use crate::action::budget::Budget;
use crate::action::caller::Caller;
use crate::action::derived::History;
use crate::action::field::Percent;
use crate::action::proposal::Proposal;
use crate::facts::blast_radius::environment_points;
use crate::facts::{DecisionContext, Facts, Reading};
use crate::link::{RuleRef, Stack};
use crate::model::builtin::Builtin;
use crate::model::mandate::Mandate;
use crate::time::Time;
use crate::vocabulary::{Decision, Environment, LayerKind, Subject, Unseen};

/// What was decided, and from what.
#[derive(Debug)]
pub struct Recorded {
    pub subject: Subject,
    pub caller: Caller,
    /// With its parameters, if those were recorded.
    pub proposal: Proposal,
    /// The fields that are not as the rules saw them: left out, or with credentials masked.
    pub incomplete: Vec<String>,
    pub claimed_environment: Option<Environment>,
    /// The second environment, with the blast radius there.
    pub also_in: Option<(Environment, u8)>,
    pub blast_radius: u8,
    pub budget: Option<Budget>,
    pub history: Option<History>,
    pub has_mandates: bool,
    pub is_from_adapter: bool,
    pub unseen: Option<Unseen>,
    /// Each with its blast radius.
    pub readings: Vec<(Reading, u8)>,
    pub decision: Decision,
    /// The id of each rule that fired, and its layer unless it is built in.
    pub hits: Vec<(String, Option<LayerKind>)>,
    pub policy_hash: String,
    pub time: Time,
}

impl Recorded {
    /// Whether it was stopped before any rule ran.
    pub(super) fn was_gated(&self) -> bool {
        let by_mandates = [Builtin::BudgetExhausted, Builtin::Unattended, Builtin::OutsideMandate];
        self.was_undecidable() || by_mandates.into_iter().any(|it| self.has(it))
    }

    /// Whether it was stopped for a cause that no policy or Mandate can change.
    pub(super) fn was_undecidable(&self) -> bool {
        // An adapter that can't read a request gives no parameters. Otherwise a rule needed a list.
        let has_params = self.proposal.action.params().is_some() || !self.is_whole();
        self.has(Builtin::Unreadable) && !has_params
            || self.has(Builtin::Unavailable)
            || self.has(Builtin::Stopped)
    }

    fn has(&self, builtin: Builtin) -> bool {
        self.hits.iter().any(|(id, _)| id == builtin.id())
    }

    pub(super) fn is_whole(&self) -> bool {
        self.incomplete.is_empty()
    }

    pub(super) fn lacks(&self, path: &str) -> bool {
        self.incomplete.iter().any(|field| field == path)
            || path.starts_with("derived.history") && !self.has_history()
    }

    pub(super) fn incomplete(&self) -> impl Iterator<Item = &str> {
        self.incomplete.iter().map(String::as_str)
    }

    pub(super) fn has_history(&self) -> bool {
        self.history.is_some()
    }

    /// Whether `applies_to` can be judged from `proposal` alone.
    pub(super) fn scope_is_certain(&self) -> bool {
        self.also_in.is_none()
            && self.readings.is_empty()
            && !["action.name", "action.target", "context.adapter"].iter().any(|it| self.lacks(it))
    }

    /// Whether its hits say, of each of this stack's rules, whether it fired.
    pub(super) fn was_made_under(&self, stack: &Stack) -> bool {
        self.policy_hash == stack.hash()
            && self.also_in.is_none()
            && !self.has(Builtin::RuleSkipped)
            && !self.has(Builtin::Unreadable)
            && !self.was_gated()
    }

    pub(super) fn fired(&self, origin: RuleRef<'_>) -> bool {
        self.hits
            .iter()
            .any(|(id, layer)| *id == origin.rule.rule_id && *layer == Some(origin.layer))
    }

    /// As it was decided.
    pub fn facts(&self) -> FactsPair<'_> {
        let facts = |environment| self.facts_in(environment, &self.caller, None, None);
        let other = self.also_in.map(|(environment, _)| facts(environment));
        (facts(self.proposal.context.environment), other)
    }

    /// As it would be decided on one side. `budget` is that of the Mandate charged there.
    pub(super) fn facts_on<'a>(
        &'a self,
        side: &'a CallerOnFile<'_>,
        budget: Option<Budget>,
    ) -> FactsPair<'a> {
        let facts = |environment| self.facts_in(environment, &side.caller, side.mandates, budget);
        let (own, other) = self.environments(side);
        (facts(own), other.map(facts))
    }

    /// The Mandate with a budget that would pay for it on one side.
    pub(super) fn charged<'a>(&self, side: &CallerOnFile<'a>) -> Option<&'a Mandate> {
        let (own, other) = self.environments(side);
        other.into_iter().chain([own]).find_map(|environment| {
            let mut proposal = self.proposal.clone();
            proposal.context.environment = environment;
            Mandate::covering(side.mandates?, &proposal, self.time.0).filter(|it| it.caps.is_some())
        })
    }

    /// The recorded use under this Mandate's caps, if the use was this Mandate's.
    pub(super) fn budget_of(&self, mandate: &Mandate) -> Option<Budget> {
        let is_its = self.proposal.principal.mandate_id.as_ref() == Some(&mandate.id);
        let used = self.budget.filter(|_| is_its)?;
        Some(Budget { budget: mandate.caps?, ..used })
    }

    fn environments(&self, side: &CallerOnFile<'_>) -> (Environment, Option<Environment>) {
        let second = self.also_in.map(|(environment, _)| environment);
        let Some(own) = side.environment else {
            return (self.proposal.context.environment, second);
        };
        // A second environment is that of the object acted on, or else a stricter one that was claimed.
        let claimed = self.claimed_environment;
        let of_object = second.filter(|it| Some(*it) != claimed);
        (own, of_object.or(claimed.filter(|it| *it > own)).filter(|it| *it != own))
    }

    /// With no `mandates`, the record says whether there were any, and what was left of the budget.
    fn facts_in<'a>(
        &'a self,
        environment: Environment,
        caller: &'a Caller,
        mandates: Option<&'a [Mandate]>,
        budget: Option<Budget>,
    ) -> Facts<'a> {
        let mut proposal = self.proposal.clone();
        proposal.context.environment = environment;
        proposal.principal.mandate_id.take_if(|_| mandates.is_some());
        let decision_context = DecisionContext {
            now: self.time.0,
            caller,
            budget: if mandates.is_some() { budget } else { self.budget },
            mandates: mandates.unwrap_or_default(),
            history: self.history,
            stop: None,
        };
        let mut facts = Facts::new(proposal.into(), decision_context);
        let points = self.blast_radius_in(environment, facts.blast_radius());
        facts.derived.blast_radius = Percent::capped(points.into());
        facts.derived.mandate.present |= mandates.is_none() && self.has_mandates;
        if self.is_from_adapter {
            let readings = self.readings.iter().map(|(reading, _)| reading.clone());
            facts = facts.built_by_adapter(self.unseen, readings.collect());
        }
        // The record has each reading's blast radius in the caller's own environment.
        for (reading, (_, recorded)) in facts.readings.iter_mut().zip(&self.readings) {
            let points = u128::from(*recorded) + u128::from(points);
            reading.derived.blast_radius =
                Percent::capped(points.saturating_sub(self.blast_radius.into()));
        }
        facts
    }

    /// `visible` counts only what the record shows, and so misses words in parameters that it lacks.
    fn blast_radius_in(&self, environment: Environment, visible: u8) -> u8 {
        let (recorded, points) = (self.proposal.context.environment, self.blast_radius);
        match self.also_in {
            _ if environment == recorded => points,
            Some((second, points)) if second == environment => points,
            _ => {
                let elsewhere = points.saturating_sub(environment_points(recorded));
                visible.max(elsewhere.saturating_add(environment_points(environment)))
            }
        }
    }
}
