//! Everything that one decision rests on.

use std::cell::OnceCell;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use crate::cel::Caller;
use crate::derived::{self, Budget, Derived, History, Mandated, Percent};
use crate::detect::Scan;
use crate::field::{self, Field, Slot};
use crate::mandate::Mandate;
use crate::proposal::{Action, Proposal};
use crate::vocabulary::{Environment, Unseen};

/// Why a rule that needs the whole of the parameters can't be evaluated.
pub(crate) const BODY_UNSEEN: &str = "the gateway does not pass the body on";

/// What the deciding side knows and the proposal cannot say.
#[derive(Clone, Copy, Debug)]
pub struct Circumstances<'a> {
    pub now: Timestamp,
    pub caller: &'a Caller,
    pub budget: Option<Budget>,
    /// The caller's mandates, sorted by name.
    pub mandates: &'a [Mandate],
    /// `None` where no count is kept: rules that read it are then skipped, not fooled by zeros.
    pub history: Option<History>,
}

#[derive(Debug)]
pub struct Facts<'a> {
    pub(crate) proposal: Proposal,
    pub(crate) derived: Derived,
    pub(crate) circumstances: Circumstances<'a>,
    /// An adapter built the proposal, so a number or boolean in it may be written as text.
    pub(crate) is_from_adapter: bool,
    pub(crate) unseen: Option<Unseen>,
    /// The further readings of the same action. They have none of their own.
    pub(crate) readings: Vec<Facts<'a>>,
    scan: Arc<Scan>,
}

/// Another way in which the server behind an adapter could take an action, such as without its port.
#[derive(Clone, Debug)]
pub struct Reading {
    pub action: Action,
    pub adapter: String,
    pub unseen: Option<Unseen>,
}

/// The facts, laid out for rules to read.
pub(crate) struct View<'a> {
    pub facts: &'a Facts<'a>,
    pub slots: Vec<Slot<'a>>,
    content_bytes: OnceCell<usize>,
    content_keys: OnceCell<Vec<String>>,
}

impl<'a> Facts<'a> {
    pub fn new(mut proposal: Proposal, circumstances: Circumstances<'a>) -> Self {
        let Circumstances { now, budget, mandates, history, .. } = circumstances;
        let covering = Mandate::covering(mandates, &proposal, now);
        if let Some(mandate) = covering {
            proposal.principal.mandate_id = Some(mandate.id.clone());
        }
        let points = derived::factors(&proposal).map(|factor| u128::from(factor.points)).sum();
        let cost = proposal.context.cost_estimate.money_cents;
        let derived = Derived {
            blast_radius: Percent::capped(points),
            budget: budget.map(|budget| budget.standing(now, cost)).unwrap_or_default(),
            mandate: Mandated {
                present: !mandates.is_empty(),
                within: mandates.is_empty() || covering.is_some(),
            },
            chain_depth: proposal.principal.agent_chain.len() as u64,
            history,
        };
        Self {
            proposal,
            derived,
            circumstances,
            is_from_adapter: false,
            unseen: None,
            readings: Vec::new(),
            scan: Arc::default(),
        }
    }

    /// Marks the proposal as one that an adapter built from what an agent really sent.
    pub fn built_by_adapter(mut self, unseen: Option<Unseen>, readings: Vec<Reading>) -> Self {
        (self.is_from_adapter, self.unseen) = (true, unseen);
        for Reading { action, adapter, unseen } in readings {
            let same_params = self.all_readings().find(|it| it.params() == action.params());
            let scan = same_params.map(|it| Arc::clone(&it.scan)).unwrap_or_default();
            let mut proposal = self.proposal.with_action(action);
            proposal.context.adapter = adapter;
            let reading = self.sibling(proposal, scan, unseen);
            self.readings.push(reading);
        }
        self
    }

    /// Another form of this action. Mandates judge only the form that was proposed.
    fn sibling(&self, proposal: Proposal, scan: Arc<Scan>, unseen: Option<Unseen>) -> Self {
        let mut facts = Self::new(proposal, Circumstances { mandates: &[], ..self.circumstances });
        facts.derived.mandate = self.derived.mandate;
        facts.proposal.principal.mandate_id.clone_from(&self.proposal.principal.mandate_id);
        Self { is_from_adapter: self.is_from_adapter, unseen, scan, ..facts }
    }

    /// The same action somewhere else. The two share one run of each detector.
    pub fn in_environment(&self, environment: Environment) -> Self {
        let moved = |facts: &Self| {
            let mut proposal = facts.proposal.clone();
            proposal.context.environment = environment;
            proposal
        };
        let first = Self {
            is_from_adapter: self.is_from_adapter,
            unseen: self.unseen,
            scan: Arc::clone(&self.scan),
            ..Self::new(moved(self), self.circumstances)
        };
        let reading = |it: &Self| first.sibling(moved(it), Arc::clone(&it.scan), it.unseen);
        Self { readings: self.readings.iter().map(reading).collect(), ..first }
    }

    /// For when another amount turns out to have been spent before this action.
    pub fn set_budget(&mut self, budget: Budget) {
        let cost = self.proposal.context.cost_estimate.money_cents;
        self.circumstances.budget = Some(budget);
        self.derived.budget = budget.standing(self.circumstances.now, cost);
        for reading in &mut self.readings {
            reading.set_budget(budget);
        }
    }

    pub(crate) fn with_params(&self, params: Value) -> Self {
        let mut proposal = self.proposal.clone();
        proposal.action.params_redacted = Some(params);
        self.sibling(proposal, Arc::default(), self.unseen)
    }

    pub fn params(&self) -> Option<&Value> {
        self.proposal.action.params()
    }

    pub fn is_from_adapter(&self) -> bool {
        self.is_from_adapter
    }

    pub fn unseen(&self) -> Option<Unseen> {
        self.unseen
    }

    pub fn further_readings(&self) -> &[Self] {
        &self.readings
    }

    /// This one, then the further readings.
    pub fn all_readings(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.readings)
    }

    /// For two readings of one action.
    pub fn shares_params_with(&self, other: &Facts<'_>) -> bool {
        Arc::ptr_eq(&self.scan, &other.scan)
    }

    pub fn circumstances(&self) -> &Circumstances<'a> {
        &self.circumstances
    }

    pub fn blast_radius(&self) -> u8 {
        self.derived.blast_radius.get()
    }

    pub fn scan(&self) -> &Scan {
        &self.scan
    }

    pub fn proposal(&self) -> &Proposal {
        &self.proposal
    }
}

impl<'a> View<'a> {
    pub fn of(facts: &'a Facts<'a>) -> Self {
        let slots = field::slots(&facts.proposal, &facts.derived);
        Self { facts, slots, content_bytes: OnceCell::new(), content_keys: OnceCell::new() }
    }

    pub fn slot(&self, field: &Field) -> Slot<'a> {
        self.slots.get(field.slot).copied().unwrap_or(Slot::Absent)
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
