//! What the pipeline is asked to decide.

use std::sync::Arc;
use std::time::Instant;

use kuberein_engine::{Action, ActionResult, Claim, Environment, Reading, Unseen};
use serde_json::Value;

use crate::caller::Account;

/// One caller's actions. They go ahead together or not at all.
pub struct Request {
    /// `None` without a cluster, where the proposal is believed about who is attending.
    pub account: Option<Arc<Account>>,
    /// The account may say that a person is attending.
    pub may_attest: bool,
    pub actions: Vec<Submission>,
    /// It is recorded, and nothing is opened, used or charged.
    pub is_dry_run: bool,
    /// It holds up no other request, so a costly decision need not move to another thread.
    pub has_own_thread: bool,
    pub started: Instant,
}

/// One action.
pub struct Submission {
    pub claim: Claim,
    /// The size of what it was read from, which bounds the work of deciding it.
    pub bytes: usize,
    /// `None` for a caller's own proposal.
    pub adapted: Option<Box<Adapted>>,
    /// What it returned, if that is to be judged in its place. Nothing is then opened, used or charged.
    pub result: Option<Arc<ActionResult>>,
}

/// What an adapter knows of an action beyond its proposal.
#[derive(Debug, Default)]
pub struct Adapted {
    /// Other ways in which the server behind the adapter could take it.
    pub readings: Vec<Reading>,
    pub unseen: Option<Unseen>,
    /// Why the adapter can't tell what it does, if it can't.
    pub unreadable: Option<String>,
    /// The environment of what it acts on, where that is known.
    pub also_in: Option<Environment>,
    /// It can put masked parameters in place.
    pub can_mask: bool,
    /// It can ask the person who is attending, where there is nobody else to ask.
    pub can_prompt: bool,
    /// The call has been charged and counted, and comes again with input that its server asked for.
    pub is_later_round: bool,
    /// Its numbers are what will be stored, even where they have been rounded.
    pub has_stored_numbers: bool,
    pub binding: Binding,
    pub repeat: Repeat,
    /// What an approver is shown if the parameters are too long to show whole.
    pub abridged_params: Option<Value>,
    /// The object that an update replaces, so that an approver can see what changes.
    pub replaced: Option<Value>,
    /// Identifies that object. `None` if the update changes nothing.
    pub replaced_digest: Option<String>,
}

/// What an approval is bound to.
#[derive(Debug, Default)]
pub enum Binding {
    /// The whole action.
    #[default]
    Action,
    /// What this makes of the action: all but the parts that differ each time.
    Part(fn(&Action) -> Value),
    /// This, whatever the action.
    Value(Value),
}

/// Whether an approval that has been used can let the same action through again.
#[derive(Debug, Default, PartialEq)]
pub enum Repeat {
    #[default]
    Never,
    /// It can for a short time, if it was used with this key: the sender is trying the same call again.
    Retry(String),
    /// As `Retry`, but a later call that is truly another can have the same key. So a `limit` counts each.
    RetryOrRecurrence(String),
    /// It can once for each round: the server asked for input, and this hash is of the answer.
    Round(String),
}

impl Repeat {
    pub(crate) fn retry_key(&self) -> Option<&str> {
        if let Self::Retry(key) | Self::RetryOrRecurrence(key) = self { Some(key) } else { None }
    }
}
