//! A verdict's entry in the record, read back.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::cel::Caller;
use crate::derived::{Budget, History, Percent};
use crate::facts::{Circumstances, Facts, Reading};
use crate::link::{LayerKind, RuleRef, Stack};
use crate::proposal::{Action, Proposal};
use crate::time::Time;
use crate::verdict::Builtin;
use crate::vocabulary::{Environment, Unseen};

#[derive(Debug, Deserialize)]
pub struct Recorded {
    pub caller: Caller,
    pub proposal: Proposal,
    #[serde(default, deserialize_with = "json_text")]
    params: Option<Value>,
    /// The fields that are not as the rules saw them: left out, or with credentials masked.
    #[serde(default, rename = "redacted")]
    incomplete: Vec<String>,
    derived: Inputs,
    hits: Vec<Hit>,
    policy_hash: String,
    #[serde(default)]
    readings: Vec<RecordedReading>,
    time: Time,
}

#[derive(Debug, Deserialize)]
struct Inputs {
    also_in: Option<Second>,
    blast_radius: u8,
    budget: Option<Budget>,
    #[serde(default)]
    from_adapter: bool,
    history: Option<History>,
    mandate_present: bool,
    unseen: Option<Unseen>,
}

#[derive(Debug, Deserialize)]
struct RecordedReading {
    action: Action,
    adapter: String,
    blast_radius: u8,
    /// Its parameters are not the first reading's.
    #[serde(default)]
    own_params: bool,
    #[serde(default, deserialize_with = "json_text")]
    params: Option<Value>,
    unseen: Option<Unseen>,
}

#[derive(Debug, Deserialize)]
struct Second {
    blast_radius: u8,
    environment: Environment,
}

#[derive(Debug, Deserialize)]
struct Hit {
    layer: Option<LayerKind>,
    rule_id: String,
}

impl Recorded {
    /// Whether it was stopped before any rule ran.
    pub(super) fn was_gated(&self) -> bool {
        [
            Builtin::BudgetExhausted,
            Builtin::Unattended,
            Builtin::OutsideMandate,
            Builtin::Unreadable,
            Builtin::Unavailable,
        ]
        .into_iter()
        .any(|it| self.has(it))
    }

    fn has(&self, builtin: Builtin) -> bool {
        self.hits.iter().any(|hit| hit.rule_id == builtin.id())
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
        self.derived.history.is_some()
    }

    /// Whether `applies_to` can be judged from `proposal` alone.
    pub(super) fn scope_is_certain(&self) -> bool {
        self.derived.also_in.is_none()
            && self.readings.is_empty()
            && !["action.name", "action.target", "context.adapter"].iter().any(|it| self.lacks(it))
    }

    /// Whether its hits say, of each of this stack's rules, whether it fired.
    pub(super) fn vouches_for(&self, stack: &Stack) -> bool {
        self.policy_hash == stack.hash()
            && self.derived.also_in.is_none()
            && !self.has(Builtin::RuleSkipped)
    }

    pub(super) fn fired(&self, origin: RuleRef<'_>) -> bool {
        self.hits
            .iter()
            .any(|hit| hit.rule_id == origin.rule.rule_id && hit.layer == Some(origin.layer))
    }

    /// In its own environment, and in the second if there was one.
    pub(super) fn facts(&self) -> (Facts<'_>, Option<Facts<'_>>) {
        let Inputs {
            also_in,
            blast_radius,
            budget,
            from_adapter,
            history,
            mandate_present,
            unseen,
        } = &self.derived;
        let facts = |environment, blast_radius: u8| {
            let mut proposal = self.proposal.clone();
            proposal.action.params_redacted.clone_from(&self.params);
            proposal.context.environment = environment;
            let circumstances = Circumstances {
                now: self.time.0,
                caller: &self.caller,
                budget: *budget,
                mandates: &[],
                history: *history,
            };
            let mut facts = Facts::new(proposal, circumstances);
            facts.derived.blast_radius = Percent::capped(blast_radius.into());
            facts.derived.mandate.present = *mandate_present;
            if *from_adapter {
                let readings = self.readings.iter().map(|it| it.reading(self.params.as_ref()));
                facts = facts.built_by_adapter(*unseen, readings.collect());
            }
            // The record has each reading's blast radius in the caller's own environment.
            for (reading, recorded) in facts.readings.iter_mut().zip(&self.readings) {
                let points = u128::from(recorded.blast_radius) + u128::from(blast_radius);
                reading.derived.blast_radius =
                    Percent::capped(points.saturating_sub(self.derived.blast_radius.into()));
            }
            facts
        };
        let other = also_in.as_ref().map(|second| facts(second.environment, second.blast_radius));
        (facts(self.proposal.context.environment, *blast_radius), other)
    }
}

impl RecordedReading {
    fn reading(&self, first_params: Option<&Value>) -> Reading {
        let params = if self.own_params { self.params.as_ref() } else { first_params };
        let action = Action { params_redacted: params.cloned(), ..self.action.clone() };
        Reading { action, adapter: self.adapter.clone(), unseen: self.unseen }
    }
}

fn json_text<'de, D: Deserializer<'de>>(decoder: D) -> Result<Option<Value>, D::Error> {
    serde_json::from_str(&String::deserialize(decoder)?).map_err(serde::de::Error::custom)
}
