//! A decision, and what its caller is told of it.

use std::convert::Infallible;

use kuberein_engine::counts::{CountUse, Role};
use kuberein_engine::text::{clip, listed, printable};
use kuberein_engine::{
    Builtin, Decision, Environment, Evaluation, Facts, Mode, Stack, Verdict, WorkLimit,
    evaluate_both, evaluate_within,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::approval::{ApprovalOutcome, Phase, Progress};
use crate::caller::CallerContext;
use crate::policy::{ComparisonPolicy, ObjectRef};
use crate::prepared::{Evaluated, PreparedAction};
use crate::usage::{Charge, CountedAction};

const MAX_TOLD: usize = 5;

pub struct Decided<'a> {
    pub evaluation: Evaluation<'a>,
    /// Those of the environment whose verdict stands.
    pub facts: &'a Facts<'a>,
    pub approval: Option<Progress>,
    /// One for each candidate above the caller.
    pub comparisons: Vec<Comparison<'a>>,
    pub(crate) prepared: &'a PreparedAction<'a>,
    /// The same call has been let through by this approval before.
    pub(crate) is_retry: bool,
}

/// What a layer's stable rules and its candidate each decided.
pub struct Comparison<'a> {
    pub with: &'a ComparisonPolicy,
    pub stable: Decision,
    pub candidate: Decision,
    /// Those of the side that did not decide.
    uses: Vec<CountUse>,
}

/// A verdict, and what to do about it.
#[derive(Serialize, JsonSchema)]
pub struct Answer<'a> {
    pub verdict: &'a Verdict<'a>,
    /// False when the service runs in shadow mode.
    pub enforced: bool,
    /// What the caller must act on: go ahead if it is ALLOW or, with `verdict.masked_params`, REDACT.
    pub effective_decision: Decision,
    /// The environment that the verdict was reached in.
    pub environment: Environment,
    /// Names the exact policies that decided.
    pub bundle_digest: &'a str,
    /// Why the rules in force are not what their owners last wrote. Empty when they are.
    pub degraded: Vec<&'a str>,
    /// Null unless an enforced rule asked for approval.
    pub approval: Option<&'a Progress>,
}

/// The refusal for an action that got no verdict from the rules.
pub fn cannot_judge(why: &str) -> String {
    format!("Kuberein stopped this action, because it could not judge it: {why}.")
}

impl<'a> Decided<'a> {
    pub(crate) fn new(prepared: &'a PreparedAction<'a>) -> Self {
        let unlimited = |stack, own, other| Ok::<_, Infallible>(evaluate_both(stack, own, other));
        let Ok(decided) = Self::by(prepared, unlimited);
        decided
    }

    /// `None` if it could take more work than `limit` has left.
    pub(crate) fn within(prepared: &'a PreparedAction<'a>, limit: &WorkLimit) -> Option<Self> {
        Self::by(prepared, |stack, own, other| evaluate_within(stack, own, other, limit).ok_or(()))
            .ok()
    }

    fn by<E>(
        prepared: &'a PreparedAction<'a>,
        run: impl Fn(&'a Stack, &'a Facts<'a>, Option<&'a Facts<'a>>) -> Result<Evaluated<'a>, E>,
    ) -> Result<Self, E> {
        let context = prepared.shared.context;
        let (evaluation, facts) = prepared.evaluate(&context.policy.stack, &run)?;
        let compare = |with: &'a ComparisonPolicy| {
            let enforced = evaluation.verdict.decision;
            let Evaluation { verdict, uses, .. } = prepared.evaluate(&with.policy.stack, &run)?.0;
            let other = verdict.decision;
            let (stable, candidate) =
                if with.candidate_decides { (other, enforced) } else { (enforced, other) };
            Ok(Comparison { with, stable, candidate, uses })
        };
        let comparisons = context.comparisons.iter().map(compare).collect::<Result<_, E>>()?;
        Ok(Self { evaluation, facts, approval: None, comparisons, prepared, is_retry: false })
    }

    pub fn context(&self) -> &'a CallerContext {
        self.prepared.shared.context
    }

    pub fn mode(&self) -> Mode {
        self.prepared.shared.mode
    }

    pub fn decision(&self) -> Decision {
        self.evaluation.verdict.decision
    }

    pub fn effective_decision(&self) -> Decision {
        if self.mode() == Mode::Enforce { self.decision() } else { Decision::Allow }
    }

    /// Whether the verdict lets the action through, enforced or not.
    pub fn lets_through(&self) -> bool {
        self.decision() <= Decision::Redact && !self.is_unmaskable()
    }

    pub fn may_go_ahead(&self) -> bool {
        self.mode() == Mode::Shadow || self.lets_through()
    }

    /// Nobody is asked about an action that their yes could not let through.
    pub(crate) fn needs_approval(&self) -> bool {
        self.effective_decision() == Decision::RequireApproval && !self.is_unmaskable()
    }

    /// An adapter can't put masked parameters in place, so REDACT stops the action.
    fn is_unmaskable(&self) -> bool {
        let mut hits = self.evaluation.verdict.hits.iter();
        self.facts.is_from_adapter()
            && self.decision() != Decision::Block
            && hits.any(|hit| (hit.verdict, hit.mode) == (Decision::Redact, Mode::Enforce))
    }

    /// What it costs its Mandate, if that has a budget.
    pub(crate) fn charge(&self) -> Option<Charge> {
        let charge = self.prepared.charge.clone()?;
        Some(if self.approval.is_some() { charge.approved(self.is_retry) } else { charge })
    }

    /// Its Mandate, if that has a cap which can't bind on this action.
    pub fn unbound_mandate(&self) -> Option<ObjectRef> {
        let Charge { mandate, mandate_uid, .. } = self.prepared.charge_without_estimates()?;
        let namespace = Some(self.context().caller.namespace.clone());
        Some(ObjectRef {
            kind: "Mandate",
            namespace,
            name: mandate.clone(),
            uid: mandate_uid.clone(),
        })
    }

    /// What each action needs of the counts. Empty if none needs anything.
    pub(crate) fn counted(all: &[Self]) -> Vec<CountedAction> {
        let needs_counts = |it: &Self| {
            !it.evaluation.uses.is_empty() || it.comparisons.iter().any(|it| !it.uses.is_empty())
        };
        if all.iter().any(needs_counts) {
            all.iter().map(Self::as_counted).collect()
        } else {
            Vec::new()
        }
    }

    fn as_counted(&self) -> CountedAction {
        // A rollout's own rules count as shadow rules do. They must not add to a count that decides.
        let others = self
            .comparisons
            .iter()
            .flat_map(|it| &it.uses)
            .map(|it| CountUse { is_enforced: false, ..it.clone() });
        let (compared, mut uses): (Vec<_>, Vec<_>) =
            others.partition(|it| self.context().policy.stack.window_of(&it.key, it.by).is_some());
        uses.extend_from_slice(&self.evaluation.uses);
        for used in &mut uses {
            let stacks = self.comparisons.iter().map(|it| &it.with.policy.stack);
            let windows = stacks.filter_map(|it| it.window_of(&used.key, used.by));
            let longest = windows.chain([&used.window]).max_by_key(|it| it.length);
            used.kept_for = longest.unwrap_or(&used.window).clone();
        }
        let is_limited = uses.iter().any(|it| matches!(it.role, Role::Limit { .. }));
        // A caller may repeat its own proposal only as long as its single-use approval lets it.
        let is_spent = self.approval.as_ref().is_some_and(|it| it.status == Phase::Used.as_str());
        let repeat_key = is_limited.then(|| self.prepared.repeat_key()).flatten();
        CountedAction {
            uses,
            compared,
            repeat_key,
            may_repeat: self.facts.is_from_adapter() || is_spent,
        }
    }

    /// Why the action may not go ahead, in one line that a model can act on.
    pub fn refusal(&self) -> Option<String> {
        if self.may_go_ahead() {
            return None;
        }
        if let Some(why) = self.prepared.unreadable() {
            return Some(printable(&cannot_judge(why)).into_owned());
        }
        let verdict = &self.evaluation.verdict;
        let mut sentences = vec![
            match verdict.decision {
                _ if self.is_unmaskable() => {
                    "Kuberein stopped this action, because it holds data that must not be sent."
                }
                Decision::RequireApproval => {
                    "Kuberein is holding this action for a person's approval."
                }
                _ => "Kuberein blocked this action.",
            }
            .to_owned(),
        ];
        let mut hits: Vec<_> = verdict
            .hits
            .iter()
            .filter(|hit| hit.mode == Mode::Enforce && hit.verdict != Decision::Allow)
            .collect();
        hits.sort_by_key(|hit| {
            (std::cmp::Reverse(hit.verdict), hit.origin.map(|origin| origin.layer))
        });
        for hit in hits.iter().take(MAX_TOLD) {
            let fix = hit
                .fix
                .iter()
                .map(|fix| format!(" Fix: {}", clip(fix.trim(), 1000)))
                .collect::<String>();
            sentences.push(format!("{}: {}{fix}", hit.rule_id, clip(hit.message.trim(), 1000)));
        }
        if self.is_unmaskable() {
            let places = verdict
                .findings
                .iter()
                .take(MAX_TOLD)
                .map(|it| format!("{} at {}", it.category, it.place));
            sentences.push(format!("Remove it and try again: {}.", listed(places)));
        }
        sentences.extend(match &self.approval {
            Some(Progress { approval_id: Some(id), status: "pending", approvers, message: None, .. }) => Some(format!(
                "Approval {id} in the namespace {} is waiting for {}. Once it is approved, try exactly the same action again.",
                self.context().caller.namespace,
                listed(approvers)
            )),
            other => other.as_ref().filter(|_| verdict.decision == Decision::RequireApproval).and_then(|it| it.message.clone()),
        });
        Some(printable(&sentences.join(" ")).into_owned())
    }

    pub(crate) fn take(&mut self, outcome: ApprovalOutcome) {
        let verdict = &mut self.evaluation.verdict;
        let progress = match outcome {
            ApprovalOutcome::TooLong(message) => {
                return verdict.block(Builtin::TooLongToShow, message);
            }
            ApprovalOutcome::Waiting(progress) => progress,
            ApprovalOutcome::Granted { progress, is_retry } => {
                verdict.approve(progress.approval_id.as_deref().unwrap_or_default());
                self.is_retry = is_retry;
                progress
            }
            ApprovalOutcome::Denied(progress) => {
                let (denied, until) =
                    (progress.message.as_deref(), progress.expires_at.unwrap_or_default());
                verdict.block(
                    Builtin::Denied,
                    format!("{} That holds until {until:.0}.", denied.unwrap_or_default()),
                );
                progress
            }
        };
        verdict.approval_id.clone_from(&progress.approval_id);
        self.approval = Some(progress);
    }

    pub fn answer(&self) -> Answer<'_> {
        Answer {
            verdict: &self.evaluation.verdict,
            enforced: self.mode() == Mode::Enforce,
            effective_decision: self.effective_decision(),
            environment: self.facts.proposal().context.environment,
            bundle_digest: &self.context().policy.digest,
            degraded: self.context().degraded(),
            approval: self.approval.as_ref(),
        }
    }
}
