//! A proposal with the server's state written beside it, for deciding offline.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::claim::{Claim, InvalidProposal, parse_body, states_environment, take_result, unwrap};
use super::result::ActionResult;
use crate::action::budget::Budget;
use crate::action::caller::Caller;
use crate::action::derived::History;
use crate::action::proposal::Proposal;
use crate::model::mandate::Mandate;
use crate::time::Time;

#[derive(Debug)]
pub struct Envelope {
    pub claim: Claim,
    pub given: SuppliedContext,
}

#[derive(Debug, Default)]
pub struct SuppliedContext {
    pub(super) budget: Option<Budget>,
    pub(super) mandate: Option<Mandate>,
    pub(super) history: Option<History>,
    pub(crate) now: Option<Time>,
    caller: Option<Caller>,
    pub(super) from_adapter: bool,
    pub(crate) earlier: Vec<EarlierAction>,
    pub(super) result: Option<Arc<ActionResult>>,
}

/// An action that was let through.
#[derive(Debug)]
pub(crate) struct EarlierAction {
    pub at: Time,
    pub claim: Claim,
    pub times: u64,
    /// Another account of the caller's namespace, if that is who did it.
    pub service_account: Option<String>,
}

#[derive(Deserialize)]
struct Wrapped {
    proposal: Proposal,
    budget: Option<Budget>,
    mandate: Option<Mandate>,
    history: Option<History>,
    now: Option<Time>,
    caller: Option<Caller>,
    #[serde(default)]
    from_adapter: bool,
    #[serde(default)]
    earlier: Vec<WrittenEarlier>,
}

#[derive(Deserialize)]
struct WrittenEarlier {
    at: Time,
    proposal: Proposal,
    times: Option<u64>,
    service_account: Option<String>,
}

impl Envelope {
    /// Reads a proposal, or `{proposal, budget, mandate, history, now, caller, from_adapter, earlier, result}`.
    pub fn parse(body: &[u8]) -> Result<Self, InvalidProposal> {
        let mut value = parse_body(body)?;
        let result = take_result(&mut value).map(Arc::new);
        let written = value.get("earlier").and_then(Value::as_array).into_iter().flatten();
        let earlier_states: Vec<_> = written.map(states_environment).collect();
        let states_environment = states_environment(&value);
        let bare = |proposal| Wrapped {
            proposal,
            budget: None,
            mandate: None,
            history: None,
            now: None,
            caller: None,
            from_adapter: false,
            earlier: Vec::new(),
        };
        let Wrapped { proposal, budget, mandate, history, now, caller, from_adapter, earlier } =
            unwrap(value, bare)?;
        let action = |(written, states_environment): (WrittenEarlier, bool)| EarlierAction {
            at: written.at,
            claim: Claim { proposal: written.proposal.into(), states_environment },
            times: written.times.unwrap_or(1),
            service_account: written.service_account,
        };
        let mut earlier: Vec<_> = earlier.into_iter().zip(earlier_states).map(action).collect();
        earlier.sort_by_key(|it| it.at);
        Ok(Self {
            claim: Claim { proposal: proposal.into(), states_environment },
            given: SuppliedContext {
                budget,
                mandate,
                history,
                now,
                caller,
                from_adapter,
                earlier,
                result,
            },
        })
    }
}

impl SuppliedContext {
    pub fn caller(&self) -> Option<&Caller> {
        self.caller.as_ref()
    }
}
