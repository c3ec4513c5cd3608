//! Which entries of a request one person may answer. The guard checks the same; this says why not.

use jiff::Timestamp;
use kuberein_engine::text::listed;

use super::lifecycle::StoredApproval;
use super::model::{ApproverVerdict, Phase, RequiredDecision};

/// A person who is about to decide.
pub trait Approver: Sync {
    fn user_name(&self) -> &str;

    fn is_in_group(&self, group: &str) -> bool;

    /// Whether an entry of a rule's `approvers` stands for this person.
    fn is_named(&self, approver: &str) -> bool {
        approver == self.user_name() || self.is_in_group(approver)
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum CannotDecide {
    #[error("{name} is {state} already")]
    Over { name: String, state: &'static str },
    #[error(
        "no decision would count: the ValidatingAdmissionPolicy kuberein-guard was not in force when {0} was opened"
    )]
    Unguarded(String),
    #[error("a ServiceAccount may not decide")]
    ServiceAccount,
    #[error("you are attending this agent, so somebody else must approve")]
    Requester,
    #[error("{by} may not decide {name}; it waits for {waits_for}")]
    NotAsked { by: String, name: String, waits_for: String },
    #[error("you have approved {0} already; it needs different people")]
    CountedOnce(String),
}

impl StoredApproval {
    /// Whether any entry, answered or not, names this person.
    pub fn asks(&self, person: &impl Approver) -> bool {
        self.request.asks.iter().any(|ask| ask.deciders(&self.status).any(|it| person.is_named(it)))
    }

    /// Whether it still takes decisions. Its status can lag behind them, and behind the clock.
    pub fn is_open(&self, now: Timestamp) -> bool {
        self.status.phase == Phase::Pending
            && now < self.status.until
            && self.denial().is_none()
            && self.request.asks.iter().any(|ask| !self.decisions.contains_key(&ask.name))
    }

    /// Each open entry that this person may answer, and only one of those that need different people.
    pub fn entries_to_answer(
        &self,
        person: &impl Approver,
        verdict: ApproverVerdict,
        now: Timestamp,
    ) -> Result<Vec<&RequiredDecision>, CannotDecide> {
        let Self { name, request, decisions, status, .. } = self;
        let (by, approves) = (person.user_name(), verdict == ApproverVerdict::Approve);
        if !self.is_open(now) {
            let state = match status.phase {
                Phase::Pending if now >= status.until => Phase::Expired.as_str(),
                Phase::Pending => "decided",
                phase => phase.as_str(),
            };
            return Err(CannotDecide::Over { name: name.clone(), state });
        }
        if request.guard.is_none() {
            return Err(CannotDecide::Unguarded(name.clone()));
        }
        if by.starts_with("system:serviceaccount:") {
            return Err(CannotDecide::ServiceAccount);
        }
        if approves && request.is_requester(by) {
            return Err(CannotDecide::Requester);
        }
        let open = || request.asks.iter().filter(|ask| !decisions.contains_key(&ask.name));
        let mut mine: Vec<_> =
            open().filter(|ask| ask.deciders(status).any(|it| person.is_named(it))).collect();
        if mine.is_empty() {
            let waits_for = listed(self.approvers());
            return Err(CannotDecide::NotAsked { by: by.into(), name: name.clone(), waits_for });
        }
        mine.dedup_by(|one, other| one.group.is_some() && one.group == other.group);
        let has_answered = |ask| {
            request.group_of(ask).any(|it| decisions.get(&it.name).is_some_and(|it| it.by == by))
        };
        mine.retain(|ask| !approves || !has_answered(ask));
        if mine.is_empty() { Err(CannotDecide::CountedOnce(name.clone())) } else { Ok(mine) }
    }
}
