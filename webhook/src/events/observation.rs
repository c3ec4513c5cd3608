//! What Events say about a verdict. Parameters never get this far.

use std::cmp::Reverse;
use std::sync::Arc;

use kuberein_cluster::event::{
    ALLOWED, BEFORE_POLICY_HASH, CANDIDATE_LOOSER, CANDIDATE_STRICTER, candidate_label,
};
use kuberein_decision::approval::ApprovalEvent;
use kuberein_decision::policy::{Candidate, EffectivePolicy, ObjectRef};
use kuberein_decision::{Account, Decided};
use kuberein_engine::detect::{Masking, without_secrets};
use kuberein_engine::text::{clip_bytes, listed};
use kuberein_engine::{Builtin, Decision, Hit, Kind, Mode, RuleRef, Subject};

const MAX_RULES_NAMED: usize = 16;
const MAX_HITS_TOLD: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    Allowed,
    Blocked,
    ApprovalRequired,
    Redacted,
    ShadowHit,
    RuleSkipped,
    CandidateStricter,
    CandidateLooser,
    Stopped,
    Resumed,
    CapCannotBind,
    Approval(ApprovalEvent),
}

/// The little that is copied on the request path; the words are made later.
pub struct Observation {
    caller: Arc<Account>,
    policy: Arc<EffectivePolicy>,
    reason: Reason,
    decision: Decision,
    would_decision: Decision,
    effective: Decision,
    subject: Subject,
    kind: Kind,
    name: String,
    target: String,
    rule_ids: String,
    /// Hits beyond those that get an Event on their policy.
    pub untold: u64,
    on_policies: Vec<(Arc<ObjectRef>, Reason, String)>,
    /// A Mandate whose cap can't bind, with the words for that.
    on_mandate: Option<(Arc<ObjectRef>, String)>,
    /// With the stable rules' decision and the candidate's.
    disagreements: Vec<(Arc<Candidate>, Decision, Decision)>,
}

/// One count for one object.
pub struct Entry<'a> {
    pub regarding: &'a Arc<ObjectRef>,
    pub reason: Reason,
    /// From most to least detailed. Under a flood the ledger takes a later one.
    pub notes: [String; 3],
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allowed => ALLOWED,
            Self::Blocked => "Blocked",
            Self::ApprovalRequired => "ApprovalRequired",
            Self::Redacted => "Redacted",
            Self::ShadowHit => "ShadowHit",
            Self::RuleSkipped => "RuleSkipped",
            Self::CandidateStricter => CANDIDATE_STRICTER,
            Self::CandidateLooser => CANDIDATE_LOOSER,
            Self::Stopped => "Stopped",
            Self::Resumed => "Resumed",
            Self::CapCannotBind => "CapCannotBind",
            Self::Approval(step) => step.as_str(),
        }
    }

    pub fn is_warning(self) -> bool {
        matches!(self, Self::Blocked | Self::RuleSkipped | Self::Stopped | Self::CapCannotBind)
    }

    fn of(decision: Decision, mode: Mode) -> Self {
        match (decision, mode) {
            (Decision::Allow, _) => Self::Allowed,
            (_, Mode::Shadow) => Self::ShadowHit,
            (Decision::RequireApproval, Mode::Enforce) => Self::ApprovalRequired,
            (Decision::Redact, Mode::Enforce) => Self::Redacted,
            (Decision::Block, Mode::Enforce) => Self::Blocked,
        }
    }
}

impl Observation {
    pub fn new(caller: &Arc<Account>, decided: &Decided<'_>) -> Self {
        let (Decided { evaluation, facts, .. }, mode) = (decided, decided.mode());
        let (verdict, action, policy) =
            (&evaluation.verdict, &facts.proposal().action, &decided.context().policy);
        let reason = match Reason::of(verdict.decision, mode) {
            Reason::Allowed if !evaluation.skipped.is_empty() => Reason::RuleSkipped,
            Reason::Allowed => Reason::of(verdict.would_decision, Mode::Shadow),
            decided => decided,
        };
        // Highest layer and strictest first, so that a tenant's hits can't crowd the platform's out.
        let mut hits: Vec<&Hit<'_>> = verdict.hits.iter().collect();
        if hits.len() > MAX_RULES_NAMED {
            hits.sort_by_key(|hit| {
                (hit.origin.map(|origin| origin.layer), Reverse((hit.mode, hit.verdict)))
            });
        }
        let mut rule_ids = listed(hits.iter().take(MAX_RULES_NAMED).map(|hit| hit.rule_id));
        if verdict.hits.len() > MAX_RULES_NAMED {
            rule_ids.push_str(", …");
        }
        if let Some(approval) = &verdict.approval_id {
            rule_ids.push_str(&format!("; approval {approval}"));
        }
        let message = |builtin: Builtin| {
            verdict.hits.iter().find(|it| it.rule_id == builtin.id()).map(|it| &it.message)
        };
        if let Some(stop) = facts.decision_context().stop {
            rule_ids.push_str(&format!(
                "; Stop {}: {}",
                stop.id,
                Masking::Whole.text(&stop.reason)
            ));
        }
        let on_mandate = message(Builtin::CapCannotBind)
            .and_then(|it| Some((Arc::new(decided.unbound_mandate()?), it.to_string())));
        let on_policy = |origin: RuleRef<'_>, reason| {
            Some((Arc::clone(policy.policy_of(origin)?), reason, origin.rule.rule_id.clone()))
        };
        let hits = hits
            .iter()
            .filter_map(|hit| Some((hit.origin?, Reason::of(hit.verdict, hit.mode.min(mode)))));
        let mut told: Vec<_> = hits
            .chain(evaluation.skipped.iter().map(|skipped| (skipped.origin, Reason::RuleSkipped)))
            .collect();
        told.sort_by_key(|(origin, _)| origin.layer);
        Self {
            caller: Arc::clone(caller),
            policy: Arc::clone(policy),
            reason,
            decision: verdict.decision,
            would_decision: verdict.would_decision,
            effective: decided.effective_decision(),
            subject: facts.subject(),
            kind: action.kind,
            name: clip_bytes(&action.name, 128),
            target: clip_bytes(&without_secrets(&action.target), 256),
            rule_ids,
            on_mandate,
            disagreements: (decided.comparisons.iter())
                .filter(|it| it.stable != it.candidate)
                .map(|it| (Arc::clone(&it.with.candidate), it.stable, it.candidate))
                .collect(),
            untold: told.len().saturating_sub(MAX_HITS_TOLD) as u64,
            on_policies: told
                .into_iter()
                .take(MAX_HITS_TOLD)
                .filter_map(|(origin, reason)| on_policy(origin, reason))
                .collect(),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let Self { caller, effective, kind, rule_ids, .. } = self;
        let hash = self.policy.hash();
        // Quoted and escaped, so that the caller's text can't pass for ours.
        let of_result = if self.subject == Subject::Result { "the result of " } else { "" };
        let action = format!("{of_result}{kind} {}", clip_bytes(&format!("{:?}", self.name), 160));
        let target =
            format!(" on {}", clip_bytes(&format!("{:?}", Masking::Whole.text(&self.target)), 300));
        let strictest = self.decision.max(self.would_decision);
        let would = if strictest > *effective {
            format!(" ({strictest} in shadow)")
        } else {
            String::new()
        };
        let rule_ids = clip_bytes(rule_ids, 400);
        let notes = [
            format!(
                "{effective}{would} for {action}{target}; rules {rule_ids}{BEFORE_POLICY_HASH}{hash}"
            ),
            format!(
                "{effective}{would} for further actions; rules {rule_ids}{BEFORE_POLICY_HASH}{hash}"
            ),
            format!("{effective} for further actions{BEFORE_POLICY_HASH}{hash}"),
        ];
        let by = format!("{action} by {}/{}", caller.namespace, caller.name);
        let disagreements =
            self.disagreements.iter().map(move |(rolled_out, stable, candidate)| {
                let said = format!(
                    "{} gives {candidate} in place of {stable}",
                    candidate_label(&rolled_out.revision)
                );
                let further = format!("{said} for further actions");
                let reason = if candidate > stable {
                    Reason::CandidateStricter
                } else {
                    Reason::CandidateLooser
                };
                Entry {
                    regarding: &rolled_out.policy,
                    reason,
                    notes: [format!("{said} for {by}"), further.clone(), further],
                }
            });
        let on_policies = self.on_policies.iter().map(move |(policy, reason, rule_id)| {
            let verb = if *reason == Reason::RuleSkipped { "was skipped" } else { "fired" };
            // A ClusterPolicy's Events land in `default`, where other tenants may read them.
            let target = if policy.namespace.is_some() { target.as_str() } else { "" };
            let (namespace, account) = (&caller.namespace, &caller.name);
            let notes = [
                format!("{rule_id} {verb} for {action}{target} by {namespace}/{account}{BEFORE_POLICY_HASH}{hash}"),
                format!("{rule_id} {verb} for further actions"),
                "Further rules, for further actions".to_owned(),
            ];
            Entry { regarding: policy, reason: *reason, notes }
        });
        [Entry { regarding: &caller.reference, reason: self.reason, notes }]
            .into_iter()
            .chain(on_policies)
            .chain(disagreements)
            .chain(self.on_mandate.iter().map(|(regarding, note)| Entry {
                regarding,
                reason: Reason::CapCannotBind,
                notes: [(); 3].map(|()| note.clone()),
            }))
    }
}
