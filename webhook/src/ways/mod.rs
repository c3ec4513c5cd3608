//! The ways in for agents that never ask. Each is a pure translation to a `Translated`.

pub mod claude_code;
pub mod gateway;
pub(crate) mod kubernetes;
mod mcp;
mod stable;
mod web;

use std::sync::Arc;
use std::time::Instant;

use kuberein_engine::{Claim, Kind, Reach, Reading};
use serde_json::{Value, json};

use crate::cluster::Identity;
use crate::decide::{Manner, Submission};
use crate::http::Problem;
use crate::service::Service;

/// A proposal, less what every way in sets alike.
#[derive(Clone, Debug, PartialEq)]
pub struct Translated {
    adapter: &'static str,
    kind: Kind,
    name: String,
    target: String,
    method: Option<String>,
    /// An object.
    params: Value,
    intent: Option<String>,
    /// What an approver should see, and an approval is bound to, that is no part of the action.
    summary: Option<String>,
    tags: Vec<&'static str>,
    effect: Effect,
    scope: Reach,
    readings: Vec<Translated>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Effect {
    Reads,
    /// Or may.
    Writes,
    Deletes,
}

/// Who is behind a translated action.
#[derive(Clone)]
pub(crate) struct Sender {
    pub identity: Option<Arc<Identity>>,
    pub human_hash: Option<String>,
}

impl Translated {
    fn new(
        adapter: &'static str,
        kind: Kind,
        name: &str,
        target: String,
        params: Value,
        effect: Effect,
    ) -> Self {
        let (name, scope) = (name.to_owned(), Reach::SingleResource);
        Self {
            adapter,
            kind,
            name,
            target,
            method: None,
            params,
            intent: None,
            summary: None,
            tags: Vec::new(),
            effect,
            scope,
            readings: Vec::new(),
        }
    }

    fn submission(&self, sender: &Sender, manner: Manner) -> Result<Submission, Problem> {
        let started = Instant::now();
        // Through text, so that it meets the same limits as any proposal, on which rules' budgets rest.
        let body = self.proposal(sender.human_hash.as_deref()).to_string();
        let (claim, identity) = (Claim::parse(body.as_bytes())?, sender.identity.clone());
        let binding = manner.binding.or_else(|| {
            self.summary.as_ref().map(|summary| json!([self.reading().action, summary]))
        });
        let readings = self.readings.iter().map(Self::reading).collect();
        let manner = Manner { cannot_mask: true, binding, ..manner };
        Ok(Submission { claim, readings, body_bytes: body.len(), identity, manner, started })
    }

    fn reading(&self) -> Reading {
        let action = kuberein_engine::Action {
            kind: self.kind,
            name: self.name.clone(),
            target: self.target.clone(),
            params_hash: None,
            method: self.method.clone(),
            params_redacted: Some(self.params.clone()),
        };
        Reading { action, adapter: self.adapter.to_owned(), unseen: None }
    }

    fn proposal(&self, human_hash: Option<&str>) -> Value {
        let Self {
            adapter,
            kind,
            name,
            target,
            method,
            params,
            intent,
            summary,
            tags,
            effect,
            scope,
            ..
        } = self;
        let hints = json!({"writes": *effect == Effect::Writes, "deletes": *effect == Effect::Deletes, "scope": scope});
        json!({
            "principal": {"human_hash": human_hash},
            "action": {"kind": kind, "name": name, "target": target, "method": method, "params_redacted": params},
            "context": {"adapter": adapter, "enforcement": "enforcing", "intent": intent, "summary": summary, "tags": tags, "blast_radius_hints": hints},
        })
    }
}

impl Service {
    /// Why the action may not go ahead, if it may not.
    pub(crate) async fn enforce(
        &self,
        action: &Translated,
        sender: &Sender,
        manner: Manner,
    ) -> Result<Option<String>, Problem> {
        self.decide(action.submission(sender, manner)?, |decided| decided.refusal()).await
    }
}

impl gateway::Request {
    pub(crate) fn into_actions(self) -> Vec<Translated> {
        let Self { mut actions, as_plain_http, without_port } = self;
        if let Some(first) = actions.first_mut() {
            first.readings = as_plain_http.into_iter().chain(without_port).collect();
        }
        actions
    }
}
