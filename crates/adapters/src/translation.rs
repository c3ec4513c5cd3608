//! One action as an adapter has read it.

use kuberein_decision::{Adapted, Submission};
use kuberein_engine::{Action, Claim, Enforcement, Kind, Proposal, Reading, Unseen};
use serde_json::Value;

#[derive(Debug)]
pub struct Translation {
    pub proposal: Proposal,
    pub adapted: Adapted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SideEffect {
    Reads,
    /// Also for an action of which that is not known.
    Writes,
    Deletes,
}

/// `params` is an object.
pub fn action(kind: Kind, name: &str, target: String, params: Value) -> Action {
    let (name, params_redacted) = (name.to_owned(), Some(params.into()));
    Action { kind, name, target, params_hash: None, params_redacted, method: None }
}

impl Translation {
    pub(crate) fn new(adapter: &str, action: Action, effect: SideEffect) -> Self {
        let mut proposal = Proposal::of(action);
        let context = &mut proposal.context;
        adapter.clone_into(&mut context.adapter);
        context.enforcement = Enforcement::Enforcing;
        context.blast_radius_hints.writes = effect == SideEffect::Writes;
        context.blast_radius_hints.deletes = effect == SideEffect::Deletes;
        Self { proposal, adapted: Adapted::default() }
    }

    /// `action` holds as much as is known, for the record.
    pub(crate) fn unreadable(adapter: &str, action: Action, why: String) -> Self {
        let mut translation =
            Self::new(adapter, Action { params_redacted: None, ..action }, SideEffect::Writes);
        translation.adapted.unreadable = Some(why);
        translation
    }

    pub(crate) fn also_read_as(&mut self, adapter: &str, action: Action, unseen: Option<Unseen>) {
        self.adapted.readings.push(Reading { action, adapter: adapter.to_owned(), unseen });
    }

    /// Adds the same action on another target.
    pub(crate) fn also_read_at(&mut self, target: &str) {
        let action = Action { target: target.to_owned(), ..self.proposal.action.clone() };
        let adapter = self.proposal.context.adapter.clone();
        self.also_read_as(&adapter, action, self.adapted.unseen);
    }

    /// Adds each way in which `other` is read.
    pub(crate) fn also_read_like(mut self, mut other: Self) -> Self {
        self.also_read_as(&other.proposal.context.adapter, other.proposal.action, None);
        self.adapted.readings.append(&mut other.adapted.readings);
        self
    }

    pub(crate) fn tag(&mut self, tag: impl Into<String>) {
        self.proposal.context.tags.push(tag.into());
    }

    /// `bytes` is the size of what was translated.
    pub fn submit(mut self, human_hash: Option<&str>, bytes: usize) -> Submission {
        self.proposal.principal.human_hash = human_hash.map(str::to_owned);
        let bytes = bytes + self.proposal.action.target.len();
        Submission {
            claim: Claim::of(self.proposal),
            bytes,
            adapted: Some(Box::new(self.adapted)),
            result: None,
        }
    }
}
