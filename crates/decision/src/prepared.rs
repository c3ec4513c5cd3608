//! One action with everything that the server owns put right, ready for the rules.

use std::sync::Arc;

use jiff::Timestamp;
use kuberein_engine::counts::Earlier;
use kuberein_engine::json::sha256_hex;
use kuberein_engine::replay::FactsPair;
use kuberein_engine::{
    Budget, Builtin, ClaimedFields, Decision, DecisionContext, Environment, Evaluation, Facts,
    History, Mode, Stack, Stop, VerifiedCaller,
};
use serde_json::Value;

use crate::advice;
use crate::caller::{Account, CallerContext};
use crate::request::{Adapted, Binding, Repeat, Submission};
use crate::usage::Charge;

/// What the actions of one request share.
#[derive(Clone, Copy)]
pub struct RequestContext<'a> {
    pub account: Option<&'a Account>,
    pub may_attest: bool,
    pub context: &'a CallerContext,
    /// Why the caller's rules can't be had. Only shadow mode goes on without them.
    pub unresolved: Option<&'a str>,
    pub history: Option<History>,
    pub stop: Option<&'a Stop>,
    /// That of the service, unless a Stop overrules it.
    pub mode: Mode,
    pub is_dry_run: bool,
    pub now: Timestamp,
}

pub type Evaluated<'a> = (Evaluation<'a>, &'a Facts<'a>);

pub struct PreparedAction<'a> {
    pub shared: RequestContext<'a>,
    pub facts: Facts<'a>,
    /// The same action in a second environment.
    pub elsewhere: Option<Box<Facts<'a>>>,
    /// `facts` and `elsewhere` as they would be under a Mandate. Set only in shadow mode, when no Mandate covers the action.
    pub if_mandated: Option<Box<FactsPair<'a>>>,
    pub claimed: ClaimedFields,
    /// `None` unless a Mandate with a budget covers it.
    pub charge: Option<Charge>,
    adapted: Option<Box<Adapted>>,
    /// The size of what it was read from.
    pub bytes: usize,
}

impl<'a> PreparedAction<'a> {
    pub fn new(
        Submission { claim, bytes, mut adapted, result }: Submission,
        shared: RequestContext<'a>,
    ) -> Self {
        let RequestContext { account, may_attest, context, history, stop, mode, now, .. } = shared;
        let claimed = claim.claimed();
        let verified = account.map(|account| VerifiedCaller {
            user_name: &account.user_name,
            token_jti: account.token_jti.as_deref(),
            may_attest,
            environment: context.environment.unwrap_or_default(),
        });
        let mut proposal = claim.receive(now, mode, verified, || {
            uuid::Uuid::new_v4()
                .hyphenated()
                .encode_lower(&mut uuid::Uuid::encode_buffer())
                .to_owned()
        });
        let own = context.environment.unwrap_or(proposal.context.environment);
        proposal.context.environment = own;
        // A caller can add a stricter environment to its own, and never replace its own.
        let stricter = claimed.environment.filter(|it| *it > own);
        let also_in =
            adapted.as_ref().and_then(|it| it.also_in).or(stricter).filter(|it| *it != own);

        let (caller, mandates) = (&context.caller, &*context.mandates);
        let decision_context =
            DecisionContext { now, caller, budget: None, mandates, history, stop };
        let mut facts = Facts::new(proposal, decision_context);
        if let Some(adapted) = &mut adapted {
            facts = facts.built_by_adapter(adapted.unseen, std::mem::take(&mut adapted.readings));
        }
        if let Some(result) = &result {
            facts = facts.returning(result);
        }
        let is_later_round = adapted.as_ref().is_some_and(|it| it.is_later_round);
        if is_later_round {
            facts.set_counted();
        }
        let elsewhere = also_in.map(|environment| Box::new(facts.in_environment(environment)));
        let mut prepared = Self {
            shared,
            facts,
            elsewhere,
            if_mandated: None,
            claimed,
            charge: None,
            adapted,
            bytes,
        };
        let is_judged = shared.unresolved.is_none() && prepared.unreadable().is_none();
        if mode == Mode::Shadow && is_judged && prepared.all_facts().any(Facts::lacks_mandate) {
            let elsewhere = prepared.elsewhere.as_deref().map(Facts::as_if_mandated);
            prepared.if_mandated = Some(Box::new((prepared.facts.as_if_mandated(), elsewhere)));
        }
        if result.is_some() || is_later_round {
            return prepared;
        }
        // The second environment's Mandate comes first, because that is where the action lands.
        let charge =
            |it: &Facts<'_>| Charge::of(mandates, it.proposal(), || prepared.retry_key(), now);
        prepared.charge =
            prepared.elsewhere.as_deref().and_then(charge).or_else(|| charge(&prepared.facts));
        prepared
    }

    pub fn set_budget(&mut self, budget: Budget) {
        for facts in [&mut self.facts].into_iter().chain(self.elsewhere.as_deref_mut()) {
            facts.set_budget(budget);
        }
    }

    pub fn set_earlier(&mut self, earlier: &Arc<Earlier>) {
        [&mut self.facts]
            .into_iter()
            .chain(self.elsewhere.as_deref_mut())
            .for_each(|it| it.set_earlier(earlier));
    }

    /// Each set of rules that will be run, with the facts that it will be run on.
    pub fn runs(&self) -> impl Iterator<Item = (&Stack, &Facts<'a>)> {
        let CallerContext { policy, comparisons, .. } = self.shared.context;
        let policies = [policy].into_iter().chain(comparisons.iter().map(|it| &it.policy));
        let if_mandated = self.if_mandated.iter().flat_map(|it| [&it.0].into_iter().chain(&it.1));
        policies
            .filter(|_| self.unreadable().is_none())
            .flat_map(|policy| self.all_facts().map(|facts| (&policy.stack, facts)))
            .chain(if_mandated.map(|facts| (&policy.stack, facts)))
    }

    /// `run` is how the rules are run. Also returns the facts of the environment whose verdict stands.
    pub fn evaluate<'s, E>(
        &'s self,
        stack: &'s Stack,
        run: &impl Fn(&'s Stack, &'s Facts<'s>, Option<&'s Facts<'s>>) -> Result<Evaluated<'s>, E>,
    ) -> Result<Evaluated<'s>, E> {
        let unresolved = self.shared.unresolved.map(|why| (Builtin::Unavailable, why));
        if let Some((cause, why)) =
            unresolved.or(self.unreadable().map(|why| (Builtin::Unreadable, why)))
        {
            let message = format!("This action can't be judged: {why}.");
            return Ok((Evaluation::stopped(stack, &self.facts, cause, message), &self.facts));
        }
        let (mut evaluation, facts) = run(stack, &self.facts, self.elsewhere.as_deref())?;
        if let (Some(account), [hit]) = (self.shared.account, &mut *evaluation.verdict.hits)
            && hit.rule_id == Builtin::Unattended.id()
        {
            let named_a_human = self.claimed.human_hash.as_ref().is_some_and(|it| !it.is_empty());
            let action = &facts.proposal().action;
            hit.fix =
                Some(advice::unattended(account, action, named_a_human, self.shared.now).into());
        }
        if let Some(charge) = self
            .charge_without_estimates()
            .filter(|_| evaluation.verdict.decision != Decision::Block)
        {
            evaluation
                .verdict
                .warn(Builtin::CapCannotBind, advice::cap_cannot_bind(&charge.mandate));
        }
        Ok((evaluation, facts))
    }

    /// Its charge, if that has a cap on money or tokens and an adapter has left both at 0.
    pub fn charge_without_estimates(&self) -> Option<&Charge> {
        self.charge.as_ref().filter(|it| self.adapted.is_some() && it.needs_estimates())
    }

    /// The caller's own, and the second or else the same again.
    pub fn environments(&self) -> [Environment; 2] {
        [&self.facts, self.elsewhere.as_deref().unwrap_or(&self.facts)]
            .map(|facts| facts.proposal().context.environment)
    }

    pub fn unreadable(&self) -> Option<&str> {
        self.adapted.as_ref().filter(|_| self.shared.stop.is_none())?.unreadable.as_deref()
    }

    pub fn can_mask(&self) -> bool {
        self.adapted.as_ref().is_none_or(|it| it.can_mask)
    }

    pub fn can_prompt(&self) -> bool {
        self.adapted.as_ref().is_some_and(|it| it.can_prompt)
    }

    /// In each environment that it is decided in.
    pub fn all_facts(&self) -> impl Iterator<Item = &Facts<'a>> {
        [&self.facts].into_iter().chain(self.elsewhere.as_deref())
    }

    pub fn has_stored_numbers(&self) -> bool {
        self.adapted.as_ref().is_some_and(|it| it.has_stored_numbers)
    }

    pub fn binding(&self) -> &Binding {
        self.adapted.as_ref().map_or(&Binding::Action, |it| &it.binding)
    }

    pub fn abridged_params(&self) -> Option<&Value> {
        self.adapted.as_ref()?.abridged_params.as_ref()
    }

    pub fn replaced(&self) -> Option<&Value> {
        self.adapted.as_ref()?.replaced.as_ref()
    }

    pub fn replaced_digest(&self) -> Option<&str> {
        self.adapted.as_ref()?.replaced_digest.as_deref()
    }

    /// What is the same when the sender tries the same call again. `None` if that can't be told.
    pub fn retry_key(&self) -> Option<String> {
        match &self.adapted {
            None => Some(sha256_hex(&self.facts.proposal().id)),
            Some(adapted) => adapted.repeat.retry_key().map(str::to_owned),
        }
    }

    /// As `retry_key`, for a limit. A caller chooses its proposal's id, so the action must be the same too.
    pub fn repeat_key(&self) -> Option<String> {
        if self.adapted.as_ref().is_some_and(|it| matches!(it.repeat, Repeat::RetryOrRecurrence(_)))
        {
            return None;
        }
        let key = sha256_hex(
            &serde_json::json!([
                self.shared.context.caller.service_account,
                self.retry_key()?,
                self.adapted.is_none().then(|| &self.facts.proposal().action)
            ])
            .to_string(),
        );
        Some(key.chars().take(32).collect())
    }

    /// Identifies a later round of a call that the server has asked for input.
    pub fn round(&self) -> Option<&str> {
        if let Repeat::Round(round) = &self.adapted.as_ref()?.repeat { Some(round) } else { None }
    }
}
