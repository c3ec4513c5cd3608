//! An Approval as it is stored, and how its status moves on. No I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use kuberein_engine::later;
use kuberein_engine::text::printable;

use super::model::{
    ApprovalRequest, ApprovalStatus, ApproverDecision, ApproverVerdict, Phase, RequiredDecision,
};

/// How long a single-use approval stays valid if the agent does not use it.
const UNUSED_FOR: Duration = Duration::from_secs(15 * 60);
const DENIED_FOR: Duration = Duration::from_secs(10 * 60);
const RETRY_FOR: Duration = Duration::from_secs(30);

/// One Approval.
#[derive(Clone, Debug)]
pub struct StoredApproval {
    pub namespace: String,
    pub name: String,
    /// The store sets this and `version`.
    pub uid: String,
    pub version: String,
    pub request: ApprovalRequest,
    /// Keyed by `RequiredDecision::name`.
    pub decisions: BTreeMap<String, ApproverDecision>,
    pub status: ApprovalStatus,
}

/// What has just happened to an Approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ApprovalEvent {
    Requested,
    Escalated,
    Approved,
    Denied,
    Expired,
    Used,
}

impl ApprovalEvent {
    /// The step that gives an existing Approval this phase.
    pub(super) fn to(phase: Phase) -> Self {
        match phase {
            Phase::Pending => Self::Escalated,
            Phase::Approved => Self::Approved,
            Phase::Denied => Self::Denied,
            Phase::Expired => Self::Expired,
            Phase::Used => Self::Used,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Requested => "Requested",
            Self::Escalated => "Escalated",
            Self::Approved => "Approved",
            Self::Denied => "Denied",
            Self::Expired => "Expired",
            Self::Used => "Used",
        }
    }
}

impl StoredApproval {
    /// The status that the Approval should have at `now`. An approval counts only under the `guard`
    /// that checked it.
    pub fn status_at(&self, guard: Option<&str>, now: Timestamp) -> ApprovalStatus {
        let (request, status) = (&self.request, self.status.clone());
        let enter = |phase, lasts| ApprovalStatus {
            phase,
            since: now,
            until: later(now, lasts),
            ..status.clone()
        };
        let decisions = || request.asks.iter().map(|ask| self.decisions.get(&ask.name));
        let is_self_approved = decisions().flatten().any(|decision| {
            decision.verdict == ApproverVerdict::Approve && request.is_requester(&decision.by)
        });
        let approver = |ask: &RequiredDecision| {
            let decision = self.decisions.get(&ask.name);
            decision.filter(|it| it.verdict == ApproverVerdict::Approve).map(|it| &it.by)
        };
        let has_counted_twice = request.asks.iter().any(|ask| {
            approver(ask).is_some()
                && request.group_of(ask).filter(|it| approver(it) == approver(ask)).count() > 1
        });
        let is_unguarded = guard.is_none() || request.guard.as_deref() != guard;
        match status.phase {
            Phase::Denied | Phase::Expired | Phase::Used => status,
            // A denial counts under any guard, because it lets nothing through.
            Phase::Pending if now < status.until && self.denial().is_some() => {
                enter(Phase::Denied, DENIED_FOR)
            }
            _ if now >= status.until || is_self_approved || has_counted_twice => {
                enter(Phase::Expired, Duration::ZERO)
            }
            _ if is_unguarded && guard.is_some() => enter(Phase::Expired, Duration::ZERO),
            Phase::Approved => status,
            _ if is_unguarded => status,
            _ if decisions().all(|decision| decision.is_some()) => {
                enter(Phase::Approved, self.window().unwrap_or(UNUSED_FOR))
            }
            Phase::Pending => {
                let overdue = request.asks.iter().filter(|ask| {
                    let is_open = !self.decisions.contains_key(&ask.name);
                    status.escalated.contains(&ask.name)
                        || is_open && ask.escalate_at.is_some_and(|at| at <= now)
                });
                ApprovalStatus {
                    escalated: overdue.map(|ask| ask.name.clone()).collect(),
                    ..status.clone()
                }
            }
        }
    }

    /// The next time at which `status_at` will change with no new decision.
    pub fn next_change(&self, now: Timestamp) -> Option<Timestamp> {
        let escalations = self.request.asks.iter().filter_map(|ask| ask.escalate_at);
        matches!(self.status.phase, Phase::Pending | Phase::Approved)
            .then(|| escalations.filter(|at| *at > now).fold(self.status.until, Timestamp::min))
    }

    /// How long the action may be repeated: the shortest window that the approvers granted and the
    /// rules allow. `None` for a single use.
    pub fn window(&self) -> Option<Duration> {
        let granted = self.request.asks.iter().map(|ask| {
            let window = self.decisions.get(&ask.name)?.window.as_ref()?.length;
            Some(window.min(Duration::from_secs(ask.window_max_seconds.unsigned_abs())))
        });
        granted.min().flatten().filter(|window| !window.is_zero())
    }

    pub(super) fn used(&self, retry_key: Option<String>, now: Timestamp) -> ApprovalStatus {
        let (until, used_by) = (later(now, RETRY_FOR), retry_key);
        ApprovalStatus { phase: Phase::Used, since: now, until, used_by, ..self.status.clone() }
    }

    /// The approvers of the decisions that are still open or, once the Approval is decided, of all.
    pub fn approvers(&self) -> Vec<String> {
        let is_pending = self.status.phase == Phase::Pending;
        let asks = self.request.asks.iter();
        let asks = asks.filter(|ask| !is_pending || !self.decisions.contains_key(&ask.name));
        let names: BTreeSet<_> = asks.flat_map(|ask| ask.deciders(&self.status)).collect();
        names.into_iter().cloned().collect()
    }

    /// The path of its page in the console.
    pub fn page(&self) -> String {
        format!("/approvals/{}/{}", self.namespace, self.name)
    }

    pub fn denial(&self) -> Option<&ApproverDecision> {
        self.decisions.values().find(|decision| decision.verdict == ApproverVerdict::Deny)
    }

    /// Who decided and why, in one line.
    pub fn decided_by(&self) -> String {
        let describe = |ApproverDecision { by, reason, .. }: &ApproverDecision| match reason {
            Some(reason) => printable(&format!("{by} ({reason})")).into_owned(),
            None => printable(by).into_owned(),
        };
        let mut all: Vec<_> = self.decisions.values().map(describe).collect();
        all.dedup();
        self.denial().map_or_else(|| all.join(" and "), describe)
    }
}

#[cfg(test)]
mod tests {
    use kuberein_engine::json::sha256_hex;
    use serde_json::{Value, json};

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// Asked of two layers at 0, escalating at 10 and lapsing at 100, with Pat attending.
    fn due(decisions: Value, guard: Option<&str>, now: i64) -> (Phase, i64, usize) {
        let ask = |name| json!({"name": name, "approvers": [], "escalate_to": [], "escalate_at": at(10), "window_max_seconds": 60});
        let request = json!({
            "service_account": "", "service_account_uid": "", "human_hash": sha256_hex("pat"), "digest": "", "guard": "g",
            "environment": "prod", "action": {"kind": "shell", "name": "", "target": ""}, "blast_radius": 0, "rules": [],
            "asks": [ask("platform"), ask("tenant")], "expires_at": at(100),
        });
        let status = json!({"phase": "Pending", "since": at(0), "until": at(100)});
        let approval = StoredApproval {
            namespace: String::new(),
            name: String::new(),
            uid: String::new(),
            version: String::new(),
            request: serde_json::from_value(request).unwrap(),
            decisions: serde_json::from_value(decisions).unwrap(),
            status: serde_json::from_value(status).unwrap(),
        };
        let due = approval.status_at(guard, at(now));
        (due.phase, due.until.as_second(), due.escalated.len())
    }

    #[test]
    fn a_status_follows_the_decisions_the_clock_and_the_guard() {
        let yes =
            |by, window: Option<&str>| json!({"verdict": "approve", "by": by, "window": window});
        let both = |window| json!({"platform": yes("a", Some("1h")), "tenant": yes("b", window)});
        let guard = Some("g");
        assert_eq!(due(json!({}), guard, 5), (Phase::Pending, 100, 0));
        assert_eq!(due(json!({"platform": yes("a", None)}), guard, 10), (Phase::Pending, 100, 1));
        assert_eq!(due(both(None), guard, 5), (Phase::Approved, 905, 0));
        assert_eq!(due(both(Some("20s")), guard, 5), (Phase::Approved, 25, 0));
        assert_eq!(due(both(Some("9d")), guard, 5), (Phase::Approved, 65, 0));
        assert_eq!(
            due(json!({"tenant": {"verdict": "deny", "by": "b"}}), guard, 5),
            (Phase::Denied, 605, 0)
        );

        assert_eq!(due(both(None), guard, 100).0, Phase::Expired);
        assert_eq!(due(json!({"platform": yes("pat", None)}), guard, 5).0, Phase::Expired);
        assert_eq!(due(both(None), None, 5).0, Phase::Pending);
        assert_eq!(due(both(None), Some("put back"), 5).0, Phase::Expired);
    }
}
