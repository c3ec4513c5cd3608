//! Everything that one decision rests on.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use kuberein_readers::{ActionKind, Operation};
use serde_json::{Value, json};

use super::blast_radius;
use super::result::ActionResult;
use crate::action::budget::Budget;
use crate::action::caller::Caller;
use crate::action::derived::{Derived, History, MandateStatus};
use crate::action::field::Percent;
use crate::action::proposal::{Action, Proposal};
use crate::counts::Earlier;
use crate::detect::{Scan, masked_unless_used};
use crate::model::mandate::Mandate;
use crate::model::stop::Stop;
use crate::vocabulary::{Environment, Kind, Subject, Unseen};

/// What the deciding side knows and the proposal cannot say.
#[derive(Clone, Copy, Debug)]
pub struct DecisionContext<'a> {
    pub now: Timestamp,
    pub caller: &'a Caller,
    pub budget: Option<Budget>,
    /// The caller's mandates, sorted by name.
    pub mandates: &'a [Mandate],
    /// `None` where no count is kept: rules that read it are then skipped, not fooled by zeros.
    pub history: Option<History>,
    /// One that covers the caller now.
    pub stop: Option<&'a Stop>,
}

#[derive(Debug)]
pub struct Facts<'a> {
    /// Boxed, because facts are moved several times for each request.
    pub(crate) proposal: Box<Proposal>,
    pub(crate) derived: Derived,
    pub(crate) decision_context: DecisionContext<'a>,
    /// An adapter built the proposal, so a number or boolean in it may be written as text.
    pub(crate) is_from_adapter: bool,
    pub(crate) unseen: Option<Unseen>,
    /// The further readings of the same action. They have none of their own.
    pub(crate) readings: Vec<Facts<'a>>,
    /// `None` stands for no earlier action at all.
    pub(crate) earlier: Option<Arc<Earlier>>,
    /// It has passed the limits once already, and is in their counts.
    pub(crate) is_counted: bool,
    /// If this is set, the verdict is about it, and detectors see it in place of the parameters.
    pub(crate) result: Option<Arc<ActionResult>>,
    /// Set when a rule first needs the lists, so that the record need not read them again.
    pub(super) summary: OnceLock<Vec<Operation>>,
    scan: Arc<Scan>,
}

/// Another way in which the server behind an adapter could take an action, such as without its port.
#[derive(Clone, Debug)]
pub struct Reading {
    pub action: Action,
    pub adapter: String,
    pub unseen: Option<Unseen>,
}

impl<'a> Facts<'a> {
    pub fn new(mut proposal: Box<Proposal>, decision_context: DecisionContext<'a>) -> Self {
        let DecisionContext { now, budget, mandates, history, .. } = decision_context;
        let covering = Mandate::covering(mandates, &proposal, now);
        if let Some(mandate) = covering {
            proposal.principal.mandate_id = Some(mandate.id.clone());
        }
        let points = blast_radius::factors(&proposal).map(|factor| u128::from(factor.points)).sum();
        let cost = proposal.context.cost_estimate.money_cents;
        let derived = Derived {
            blast_radius: Percent::capped(points),
            budget: budget.map(|budget| budget.status(now, cost)).unwrap_or_default(),
            mandate: MandateStatus {
                present: !mandates.is_empty(),
                within: mandates.is_empty() || covering.is_some(),
            },
            chain_depth: proposal.principal.agent_chain.len() as u64,
            history,
        };
        Self {
            proposal,
            derived,
            decision_context,
            is_from_adapter: false,
            unseen: None,
            readings: Vec::new(),
            earlier: None,
            is_counted: false,
            result: None,
            summary: OnceLock::new(),
            scan: Arc::default(),
        }
    }

    /// Marks the proposal as one that an adapter built from what an agent really sent.
    pub fn built_by_adapter(mut self, unseen: Option<Unseen>, readings: Vec<Reading>) -> Self {
        (self.is_from_adapter, self.unseen) = (true, unseen);
        for Reading { action, adapter, unseen } in readings {
            let same_params = self
                .all_readings()
                .find(|it| it.proposal.action.params_redacted == action.params_redacted);
            let scan = same_params.map(|it| Arc::clone(&it.scan)).unwrap_or_default();
            let mut proposal = self.proposal.clone();
            (proposal.action, proposal.context.adapter) = (action, adapter);
            let reading = self.sibling(proposal, scan, unseen);
            self.readings.push(reading);
        }
        self
    }

    /// Makes these the facts of what the action returned. Every reading has the same result.
    pub fn returning(self, result: &Arc<ActionResult>) -> Self {
        let scan = Arc::<Scan>::default();
        let with_result = |facts: Self| Self {
            result: Some(Arc::clone(result)),
            scan: Arc::clone(&scan),
            ..facts
        };
        let mut facts = with_result(self);
        facts.readings = facts.readings.into_iter().map(with_result).collect();
        facts
    }

    /// Another form of this action. Mandates judge only the form that was proposed.
    fn sibling(&self, proposal: Box<Proposal>, scan: Arc<Scan>, unseen: Option<Unseen>) -> Self {
        let mut facts =
            Self::new(proposal, DecisionContext { mandates: &[], ..self.decision_context });
        facts.derived.mandate = self.derived.mandate;
        facts.proposal.principal.mandate_id.clone_from(&self.proposal.principal.mandate_id);
        Self {
            is_from_adapter: self.is_from_adapter,
            earlier: self.earlier.clone(),
            is_counted: self.is_counted,
            result: self.result.clone(),
            unseen,
            scan,
            ..facts
        }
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
            earlier: self.earlier.clone(),
            is_counted: self.is_counted,
            result: self.result.clone(),
            scan: Arc::clone(&self.scan),
            ..Self::new(moved(self), self.decision_context)
        };
        let reading = |it: &Self| first.sibling(moved(it), Arc::clone(&it.scan), it.unseen);
        Self { readings: self.readings.iter().map(reading).collect(), ..first }
    }

    /// Whether it is blocked before any rule runs, for want of a Mandate that covers it.
    pub fn lacks_mandate(&self) -> bool {
        self.subject() == Subject::Action && (self.is_unattended() || !self.derived.mandate.within)
    }

    /// No person is attending, and the caller has no Mandate at all.
    pub(crate) fn is_unattended(&self) -> bool {
        self.proposal.principal.human_hash.is_none() && !self.derived.mandate.present
    }

    /// The same action, had a Mandate covered it.
    pub fn as_if_mandated(&self) -> Self {
        let mut facts = self.in_environment(self.proposal.context.environment);
        let covered = MandateStatus { present: true, within: true };
        facts.derived.mandate = covered;
        for reading in &mut facts.readings {
            reading.derived.mandate = covered;
        }
        facts
    }

    /// For when another amount turns out to have been spent before this action.
    pub fn set_budget(&mut self, budget: Budget) {
        let cost = self.proposal.context.cost_estimate.money_cents;
        self.decision_context.budget = Some(budget);
        self.derived.budget = budget.status(self.decision_context.now, cost);
        for reading in &mut self.readings {
            reading.set_budget(budget);
        }
    }

    /// Gives the rules with `limit` or `after` the caller's counts.
    pub fn set_earlier(&mut self, earlier: &Arc<Earlier>) {
        self.earlier = Some(Arc::clone(earlier));
        self.readings.iter_mut().for_each(|it| it.set_earlier(earlier));
    }

    /// Keeps rules with a `limit` from stopping it. They still mask.
    pub fn set_counted(&mut self) {
        self.is_counted = true;
        self.readings.iter_mut().for_each(Self::set_counted);
    }

    pub fn now(&self) -> Timestamp {
        self.decision_context.now
    }

    pub(crate) fn with_params(&self, params: Arc<Value>) -> Self {
        let mut proposal = self.proposal.clone();
        proposal.action.params_redacted = Some(params);
        self.sibling(proposal, Arc::default(), self.unseen)
    }

    pub fn params(&self) -> Option<&Value> {
        self.proposal.action.params()
    }

    pub(crate) fn for_readers(&self) -> kuberein_readers::Action<'_> {
        let (action, context) = (&self.proposal.action, &self.proposal.context);
        kuberein_readers::Action {
            kind: match action.kind {
                Kind::Shell => ActionKind::Shell,
                Kind::Http => ActionKind::Http,
                _ => ActionKind::Tool,
            },
            name: &action.name,
            target: &action.target,
            method: action.method.as_deref(),
            params: action.params().unwrap_or(&Value::Null),
            tags: &context.tags,
            workspace: context.workspace.as_deref(),
        }
    }

    /// Its target and these parameters, with credentials masked for an approver.
    pub fn masked_for_approvers(&self, params: &Value) -> (String, Value) {
        let action = self.for_readers();
        let read = |both: &Value| {
            let target = both.get(0).and_then(Value::as_str).unwrap_or_default();
            let params = both.get(1).unwrap_or(&Value::Null);
            kuberein_readers::read(kuberein_readers::Action { target, params, ..action })
        };
        // A target can be a command too, so the two are read together.
        let mut both = masked_unless_used(&json!([action.target, params]), read);
        let [target, params] =
            [0, 1].map(|at| both.get_mut(at).map(Value::take).unwrap_or_default());
        (target.as_str().unwrap_or_default().to_owned(), params)
    }

    /// What it does, in fixed words. Empty if no rule has read it, unless `may_read`.
    pub fn summary(&self, may_read: bool) -> &[Operation] {
        let read = || kuberein_readers::summarise(&kuberein_readers::read(self.for_readers()));
        let summary =
            if may_read { Some(self.summary.get_or_init(read)) } else { self.summary.get() };
        summary.map_or(&[], Vec::as_slice)
    }

    pub fn subject(&self) -> Subject {
        if self.result.is_some() { Subject::Result } else { Subject::Action }
    }

    /// What detectors look at.
    pub fn scanned(&self) -> Option<&Value> {
        self.result.as_ref().map(|it| &it.value).or(self.params())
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

    pub fn decision_context(&self) -> &DecisionContext<'a> {
        &self.decision_context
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
