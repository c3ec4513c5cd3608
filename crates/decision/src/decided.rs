//! A decision, and what its caller is told of it.

use std::convert::Infallible;

use kuberein_engine::counts::{CountUse, Role};
use kuberein_engine::{
    Builtin, Decision, Environment, Evaluation, Facts, Mode, Stack, Subject, Verdict, WorkLimit,
    checks_result, evaluate_both, evaluate_within,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::approval::{ApprovalOutcome, Phase, Progress};
use crate::caller::CallerContext;
use crate::policy::{ComparisonPolicy, ObjectRef};
use crate::prepared::{Evaluated, PreparedAction};
use crate::usage::{Charge, CountedAction};

pub struct Decided<'a> {
    pub evaluation: Evaluation<'a>,
    /// The facts for the environment whose verdict stands.
    pub facts: &'a Facts<'a>,
    pub approval: Option<Progress>,
    /// One for each candidate above the caller.
    pub comparisons: Vec<Comparison<'a>>,
    /// What the rules would have said, for the record of an action that lacks a Mandate in shadow mode.
    pub(crate) if_mandated: Option<Box<Evaluated<'a>>>,
    pub(crate) prepared: &'a PreparedAction<'a>,
    /// The same call has been let through by this approval before.
    pub(crate) is_retry: bool,
    /// It goes ahead if the person who is attending agrees. Their answer is never known, so it counts.
    pub(crate) is_prompted: bool,
}

/// What a layer's stable rules and its candidate each decided.
pub struct Comparison<'a> {
    pub with: &'a ComparisonPolicy,
    pub stable: Decision,
    pub candidate: Decision,
    /// The counts used by the rules that did not decide.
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
        let if_mandated = (prepared.if_mandated.as_deref())
            .map(|(own, other)| run(&context.policy.stack, own, other.as_ref()).map(Box::new))
            .transpose()?;
        Ok(Self {
            evaluation,
            if_mandated,
            facts,
            approval: None,
            comparisons,
            prepared,
            is_retry: false,
            is_prompted: false,
        })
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
    pub(crate) fn lets_through(&self) -> bool {
        (self.decision() <= Decision::Redact || self.is_prompted) && !self.is_unmaskable()
    }

    pub fn may_go_ahead(&self) -> bool {
        self.mode() == Mode::Shadow || self.lets_through()
    }

    /// Whether it needs nothing but approval, if that.
    pub fn may_go_ahead_once_approved(&self) -> bool {
        self.may_go_ahead() || self.needs_approval()
    }

    /// The ids of the enforced rules that ask for approval, given or not.
    pub fn asking_rules(&self) -> impl Iterator<Item = &str> {
        let asking = self.evaluation.asking.iter().filter(|_| self.mode() == Mode::Enforce);
        asking.map(|it| it.rule.map_or(Builtin::Default.id(), |it| &it.rule.rule_id))
    }

    /// Nobody is asked about an action that their yes could not let through.
    pub(crate) fn needs_approval(&self) -> bool {
        self.effective_decision() == Decision::RequireApproval && !self.is_unmaskable()
    }

    /// One person can't stand in for several.
    pub(crate) fn may_be_prompted(&self) -> bool {
        let mut rules = self.evaluation.asking.iter().filter_map(|it| it.rule);
        self.prepared.can_prompt() && rules.all(|it| it.rule.approver_count() == 1)
    }

    /// Whether some rule would look at what this action returns.
    pub fn checks_result(&self) -> bool {
        self.prepared.runs().any(|(stack, facts)| checks_result(stack, facts))
    }

    /// A result that no rule looked at is worth no line in the record.
    pub(crate) fn is_worth_recording(&self) -> bool {
        let Verdict { hits, coverage, .. } = &self.evaluation.verdict;
        self.facts.subject() == Subject::Action || !hits.is_empty() || !coverage.is_empty()
    }

    /// Where an adapter can't put masked parameters in place, REDACT stops the action.
    pub(crate) fn is_unmaskable(&self) -> bool {
        let mut hits = self.evaluation.verdict.hits.iter();
        self.facts.subject() == Subject::Action
            && (!self.prepared.can_mask() || self.evaluation.is_masking_partial)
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

    pub(crate) fn apply_approval(&mut self, outcome: ApprovalOutcome) {
        let verdict = &mut self.evaluation.verdict;
        let progress = match outcome {
            ApprovalOutcome::CannotBeShown(message) => {
                return verdict.block(Builtin::CannotBeShown, message);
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
