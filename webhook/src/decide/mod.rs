//! The one decision function, which every way in goes through.

mod answer;
mod case;

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use kuberein_engine::{Budget, Circumstances, Claim, Decision, Environment, Reading, Vouched};
use serde_json::Value;

pub use answer::{Answer, Decided};
use case::{Case, Setting};

use crate::approvals::{Need, Outcome, Progress, Use};
use crate::cluster::Identity;
use crate::governance::Standing;
use crate::http::Problem;
use crate::record::Circumstance;
use crate::service::{Backend, Service};
use crate::usage::{Charge, Receipt};

/// Worst-case steps above which a decision leaves the threads that serve requests: some 20 ms.
const LIGHT_WORK: u64 = 5_000_000;

pub struct Submission {
    pub claim: Claim,
    pub readings: Vec<Reading>,
    pub body_bytes: usize,
    /// `None` without a cluster.
    pub identity: Option<Arc<Identity>>,
    pub manner: Manner,
    pub started: Instant,
}

/// What differs from one way in to another.
#[derive(Clone, Default)]
pub struct Manner {
    pub usage: Use,
    /// The environment of what is acted on, where the server knows it.
    pub also_in: Option<Environment>,
    /// What an approval is bound to, where the action has parts that differ each time.
    pub binding: Option<Value>,
    /// The way in can't put masked parameters in place, so REDACT stops the action.
    pub cannot_mask: bool,
    /// In a rehearsal, the actions that would be charged before this one.
    pub steps_before: u64,
}

impl Service {
    /// Rules, approval, the budget, then the record. `respond` is called once all of that is stored and counted.
    pub(crate) async fn decide<R>(
        &self,
        submission: Submission,
        respond: impl FnOnce(&Decided<'_>) -> R,
    ) -> Result<R, Problem> {
        let Submission { claim, readings, body_bytes, identity, manner, started } = submission;
        self.recorder.readiness().map_err(Problem::unavailable)?;
        let (standing, vouched) = self.standing(&claim, identity.as_deref()).await?;
        let setting = Setting {
            standing: &standing,
            identity: identity.as_deref(),
            manner: &manner,
            mode: self.mode,
            is_unattested: claim.names_a_human()
                && vouched.as_ref().is_some_and(|it| !it.may_attest),
            body_bytes,
        };
        let (now, caller, claimed) = (Timestamp::now(), &standing.caller, claim.claimed());
        let proposal = claim.receive(now, self.mode, vouched, || uuid::Uuid::new_v4().to_string());
        let own = proposal.context.environment;
        let also_in =
            manner.also_in.or(claimed.environment.filter(|it| *it > own)).filter(|it| *it != own);

        let charge = Charge::of(&standing.mandates, &proposal, also_in, now);
        let mut expected =
            charge.as_ref().map(|charge| self.budgets.expected(&caller.namespace, charge));
        expected.iter_mut().for_each(|budget| budget.steps_used += manner.steps_before);
        let history = standing.governance.reads_history.then(|| self.histories.read(caller, now));
        let circumstances = Circumstances {
            now,
            caller,
            budget: expected.as_ref(),
            mandates: &standing.mandates,
            history,
        };
        let case = Case::new(proposal, readings, also_in, circumstances, setting);
        case.detect(&self.detectors).await;
        let mut decided = self.work_on(&case, Case::evaluate).await;
        if decided.needs_approval() {
            Box::pin(self.seek_approval(&mut decided, setting)).await?;
        }
        if manner.usage == Use::Rehearsal && decided.may_go_ahead() {
            return Ok(respond(&decided));
        }

        let (actual, recase): (Budget, Case<'_>);
        let is_dry_run = manner.usage == Use::DryRun;
        if let Some(charge) = charge.filter(|_| decided.lets_through() && !is_dry_run) {
            let charge =
                if decided.approval.is_some() { charge.approved(decided.is_retry) } else { charge };
            let Receipt { before, is_charged } =
                Box::pin(self.budgets.charge(&caller.namespace, charge.clone())).await?;
            // Others were charged in the meantime, and rules can read what is left.
            let settled = if Some(&before) == expected.as_ref() {
                Ok(decided)
            } else {
                actual = before;
                recase = case.with_budget(&actual);
                Box::pin(self.reconsider(decided, &recase, setting)).await
            };
            if is_charged && !settled.as_ref().is_ok_and(Decided::lets_through) {
                Box::pin(self.budgets.charge(&caller.namespace, charge.refund())).await?;
            }
            decided = settled?;
        }

        self.recorder.verdict(&decided, &Circumstance { claimed, is_dry_run }).await?;
        if !is_dry_run {
            self.count(&decided, identity.as_ref(), started);
        }
        Ok(respond(&decided))
    }

    async fn standing<'a>(
        &self,
        claim: &Claim,
        identity: Option<&'a Identity>,
    ) -> Result<(Standing, Option<Vouched<'a>>), Problem> {
        match (&self.backend, identity) {
            (Backend::Files(standing), _) => Ok((Standing::clone(&standing.load()), None)),
            (Backend::Cluster(cluster), Some(identity)) => {
                let may_attest =
                    claim.names_a_human() && cluster.authenticator.may_attest(identity).await?;
                let (standing, environment) =
                    cluster.snapshot.load().standing(identity).map_err(Problem::unavailable)?;
                let (user_name, token_jti) = (&identity.user_name, identity.token_jti.as_deref());
                Ok((standing, Some(Vouched { user_name, token_jti, may_attest, environment })))
            }
            (Backend::Cluster(_), None) => Err(Problem::unavailable("the caller is unknown")),
        }
    }

    /// Costly rules on a large body wait for each other, and hold up nobody else.
    async fn work_on<'a, T>(&self, case: &'a Case<'a>, work: impl FnOnce(&'a Case<'a>) -> T) -> T {
        if case.work() <= LIGHT_WORK {
            return work(case);
        }
        let _own_turn = case.standing().governance.heavy_turn.lock().await;
        let _turn = self.heavy_decisions.acquire().await;
        tokio::task::block_in_place(|| work(case))
    }

    async fn seek_approval(
        &self,
        decided: &mut Decided<'_>,
        setting: Setting<'_>,
    ) -> Result<(), Problem> {
        let outcome = match (&self.backend, setting.identity) {
            (Backend::Cluster(cluster), Some(caller)) => {
                cluster.approvals.submit(caller, decided, setting.manner).await?
            }
            _ => {
                let need = Need::new(&decided.evaluation, None, decided.facts.circumstances().now);
                Outcome::Waiting(Progress::not_opened(
                    &need,
                    "With no cluster, no request is opened.",
                ))
            }
        };
        decided.take(outcome);
        Ok(())
    }

    /// An approval that `first` has used up still counts, if the same rules ask.
    async fn reconsider<'a>(
        &self,
        first: Decided<'a>,
        case: &'a Case<'a>,
        setting: Setting<'_>,
    ) -> Result<Decided<'a>, Problem> {
        let mut second = self.work_on(case, Case::evaluate).await;
        if !second.needs_approval() {
            return Ok(second);
        }
        let asking = |decided: &Decided<'a>| -> Vec<_> {
            let asking = decided.evaluation.asking.iter();
            asking.map(|it| (it.layer, it.rule.map(|origin| &origin.rule.rule_id))).collect()
        };
        let is_same = asking(&first) == asking(&second);
        match first.approval.filter(|_| is_same) {
            Some(progress) => second.take(Outcome::Granted { progress, is_retry: first.is_retry }),
            None => self.seek_approval(&mut second, setting).await?,
        }
        Ok(second)
    }

    fn count(&self, decided: &Decided<'_>, identity: Option<&Arc<Identity>>, started: Instant) {
        let Circumstances { now, caller, history, .. } = decided.facts.circumstances();
        if history.is_some() {
            self.histories.count(
                caller,
                decided.evaluation.verdict.decision == Decision::Block,
                *now,
            );
        }
        if let (Backend::Cluster(cluster), Some(identity)) = (&self.backend, identity) {
            cluster.events.observe(identity, decided);
        }
        self.metrics.decided(decided, started.elapsed());
    }
}
