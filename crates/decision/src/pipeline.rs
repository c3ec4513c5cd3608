//! The one function through which every action is decided.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kuberein_engine::{Budget, Decision, Mode, Stop, Subject, WorkLimit, is_always_blocked};
use kuberein_record::{Recorder, Stalled};
use tokio::sync::Semaphore;

use crate::approval::{ApprovalOutcome, ApprovalQuery, Approvals, Progress, Reservation};
use crate::caller::{Account, CallerContext, PolicySource};
use crate::decided::Decided;
use crate::detectors::{Detectors, run_detectors};
use crate::entry::entry;
use crate::error::Error;
use crate::locks::KeyedLocks;
use crate::prepared::{PreparedAction, RequestContext};
use crate::request::Request;
use crate::usage::{BudgetStore, CountStore, HistoryStore, RequestCharges, RequestCounts};

/// Worst-case steps above which a decision leaves the threads that serve requests: some 8 ms.
const LIGHT_WORK: u64 = 2_000_000;
const MAX_HEAVY_DECISIONS: usize = 16;
/// How often a request is decided again because another one changed a budget, a count or an approval first.
const MAX_ATTEMPTS: usize = 12;

/// Is told of each verdict once it is in the record. Dry runs are left out.
pub trait Observer: Send + Sync {
    fn observe(&self, account: Option<&Arc<Account>>, decided: &Decided<'_>, took: Duration);
}

/// Everything that the pipeline reads from or writes to.
pub struct Services {
    pub policies: Arc<dyn PolicySource>,
    pub detectors: Arc<dyn Detectors>,
    /// `None` where there is nobody to ask.
    pub approvals: Option<Arc<Approvals>>,
    pub budgets: Arc<dyn BudgetStore>,
    pub counts: Arc<dyn CountStore>,
    pub histories: Arc<dyn HistoryStore>,
    /// `None` where no record is kept.
    pub recorder: Option<Arc<Recorder>>,
    pub observers: Vec<Arc<dyn Observer>>,
}

pub struct Pipeline {
    mode: Mode,
    services: Services,
    /// By namespace, so that one tenant's costly decisions wait only for each other.
    heavy_turns: KeyedLocks,
    heavy_decisions: Semaphore,
}

impl Pipeline {
    pub fn new(mode: Mode, services: Services) -> Self {
        let heavy_decisions = Semaphore::new(MAX_HEAVY_DECISIONS);
        Self { mode, services, heavy_turns: KeyedLocks::default(), heavy_decisions }
    }

    /// Resolves the caller, enriches and evaluates each action, seeks approval, charges, counts and records.
    /// What `respond` makes is returned only once all of that is stored.
    ///
    /// The future must be run to its end, even if the client has gone. Dropping it could leave an
    /// approval used or a budget charged with no line in the record.
    pub async fn decide<R>(
        &self,
        request: Request,
        respond: impl FnOnce(&[Decided<'_>]) -> R,
    ) -> Result<R, Error> {
        let Request { account, may_attest, actions, is_dry_run, has_own_thread, started } = request;
        let Services { approvals, budgets, histories, recorder, observers, .. } = &self.services;
        recorder.as_deref().map_or(Ok(()), Recorder::readiness)?;

        let (stops, now) = (self.services.policies.stops(account.as_deref()), Timestamp::now());
        let stop = Stop::in_force(&stops, now);
        let (context, unresolved) = self.resolve(account.as_deref(), stop)?;
        let caller = &context.caller;
        let shared = RequestContext {
            account: account.as_deref(),
            may_attest,
            context: &context,
            unresolved: unresolved.as_deref(),
            history: context.policy.reads_history.then(|| histories.read(caller, now)),
            stop,
            mode: if stop.is_some() { Mode::Enforce } else { self.mode },
            is_dry_run,
            now,
        };
        let mut batch: Vec<_> =
            actions.into_iter().map(|it| PreparedAction::new(it, shared)).collect();
        let mut charges = RequestCharges::new(&**budgets, &caller.namespace);
        let mut counts = RequestCounts::new(&*self.services.counts, caller, self.mode, now);
        self.enrich(&mut batch, &charges).await;

        let mut reservation = Reservation::default();
        let settling = async {
            for _ in 0..MAX_ATTEMPTS {
                reservation.clear();
                let mut decided = self.evaluate(&batch, has_own_thread).await;
                if let Some(earlier) = counts.revise(&Decided::counted(&decided)) {
                    batch
                        .iter_mut()
                        .zip(&earlier)
                        .for_each(|(it, earlier)| it.set_earlier(earlier));
                    continue;
                }
                if decided.iter().any(Decided::needs_approval) {
                    Box::pin(self.approve(&mut decided, &mut reservation)).await?;
                }
                let goes_ahead = !is_dry_run && decided.iter().all(Decided::lets_through);
                if !goes_ahead {
                    charges.refund().await;
                } else if let Some(actual) = self.charge(&decided, &mut charges).await? {
                    // Others were charged in the meantime, and rules can read what is left.
                    for (prepared, budget) in
                        batch.iter_mut().filter(|it| it.charge.is_some()).zip(actual)
                    {
                        prepared.set_budget(budget);
                    }
                    continue;
                }
                if !self.count(&decided, goes_ahead, &mut counts).await?
                    || goes_ahead && !self.spend(&mut reservation).await?
                {
                    continue;
                }

                let recorded = to_record(&decided);
                let written = self.record(recorded.clone())?;
                // Before the wait, while the verdicts are still in the processor's cache.
                let response = respond(&decided);
                if let Some(written) = written {
                    written.await?;
                }
                if let Some(approvals) = approvals {
                    approvals.confirm(&mut reservation);
                }
                for decided in recorded.filter(|_| !is_dry_run) {
                    let is_of_action = decided.facts.subject() == Subject::Action;
                    if shared.history.is_some() && is_of_action {
                        histories.count(caller, decided.decision() == Decision::Block, now);
                    }
                    // A clean result would only double each count of allowed actions.
                    let is_news = is_of_action || !decided.evaluation.verdict.hits.is_empty();
                    for observer in observers.iter().filter(|_| is_news) {
                        observer.observe(account.as_ref(), decided, started.elapsed());
                    }
                }
                return Ok(response);
            }
            Err(Error::unavailable("the caller's approvals or counts kept changing"))
        };
        let result = settling.await;
        if result.is_err() {
            charges.refund().await;
            Box::pin(counts.take_back()).await;
            if let Some(approvals) = approvals {
                Box::pin(approvals.release(&mut reservation)).await;
            }
        }
        result
    }

    /// For each action, whether it would be blocked whatever its parameters. Nothing is stored.
    pub async fn always_blocked(&self, request: Request) -> Result<Vec<bool>, Error> {
        let account = request.account.as_deref();
        let (context, _) = self.resolve(account, None)?;
        let shared = RequestContext {
            account,
            may_attest: request.may_attest,
            context: &context,
            unresolved: None,
            history: None,
            stop: None,
            mode: self.mode,
            is_dry_run: true,
            now: Timestamp::now(),
        };
        let is_blocked = |action| {
            self.mode == Mode::Enforce
                && is_always_blocked(
                    &context.policy.stack,
                    &PreparedAction::new(action, shared).facts,
                )
        };
        // It runs many actions' rules with no limit on their work.
        let _turn = self.heavy_turns.take(&context.caller.namespace).await;
        let _permit = self.heavy_decisions.acquire().await;
        Ok(tokio::task::block_in_place(|| request.actions.into_iter().map(is_blocked).collect()))
    }

    /// Shadow mode stops nothing, so it goes on without the rules, and returns why it lacks them. A Stop needs none.
    fn resolve(
        &self,
        account: Option<&Account>,
        stop: Option<&Stop>,
    ) -> Result<(CallerContext, Option<String>), Error> {
        match (self.services.policies.resolve(account), self.mode) {
            (Ok(context), _) => Ok((context, None)),
            (Err(why), _) if stop.is_some() => Ok((CallerContext::unresolved(account, why), None)),
            (Err(why), Mode::Shadow) => {
                Ok((CallerContext::unresolved(account, why.clone()), Some(why)))
            }
            (Err(why), Mode::Enforce) => Err(Error::Unavailable(why)),
        }
    }

    /// Gives each action its budget, and the findings of the external detectors.
    async fn enrich(&self, batch: &mut [PreparedAction<'_>], charges: &RequestCharges<'_>) {
        let expected =
            charges.expected(batch.iter().filter_map(|prepared| prepared.charge.as_ref()));
        for (prepared, budget) in batch.iter_mut().filter(|it| it.charge.is_some()).zip(expected) {
            prepared.set_budget(budget);
        }
        let runs = batch.iter().flat_map(PreparedAction::runs);
        let runs: Vec<_> = runs.filter(|(stack, _)| stack.has_external_checks()).collect();
        if !runs.is_empty() {
            Box::pin(run_detectors(&*self.services.detectors, &runs)).await;
        }
    }

    /// Costly rules on a large body run on a thread of their own, so that they hold up nobody else.
    async fn evaluate<'a>(
        &self,
        batch: &'a [PreparedAction<'a>],
        has_own_thread: bool,
    ) -> Vec<Decided<'a>> {
        if has_own_thread {
            return batch.iter().map(Decided::new).collect();
        }
        let light = |first: &PreparedAction<'_>| {
            let limit = WorkLimit::new(LIGHT_WORK, first.bytes);
            batch.iter().map(|it| Decided::within(it, &limit)).collect()
        };
        if let Some(decided) = batch.first().and_then(light) {
            return decided;
        }
        let namespace = batch.first().map_or("", |it| &it.shared.context.caller.namespace);
        let _turn = self.heavy_turns.take(namespace).await;
        let _permit = self.heavy_decisions.acquire().await;
        tokio::task::block_in_place(|| batch.iter().map(Decided::new).collect())
    }

    /// Finds or opens a request for each action that needs one. No approval is used up yet.
    async fn approve(
        &self,
        decided: &mut [Decided<'_>],
        reservation: &mut Reservation,
    ) -> Result<(), Error> {
        // Nobody is asked about an action that their yes could not let through.
        let is_batch_refused = decided.iter().any(|it| !it.lets_through() && !it.needs_approval());
        for decided in decided.iter_mut().filter(|it| it.needs_approval()) {
            let (prepared, evaluation) = (decided.prepared, &decided.evaluation);
            let outcome = match self.services.approvals.as_ref().zip(prepared.shared.account) {
                Some((approvals, account)) => {
                    let query = ApprovalQuery { account, prepared, evaluation, is_batch_refused };
                    approvals.find_or_open(query, reservation).await?
                }
                None if decided.may_be_prompted() && !is_batch_refused => {
                    decided.is_prompted = true;
                    continue;
                }
                None => ApprovalOutcome::Waiting(Progress::with_nobody_to_ask(evaluation)),
            };
            decided.apply_approval(outcome);
        }
        Ok(())
    }

    /// Charges once for each request. Returns the budgets as they were, if that is not as expected.
    async fn charge(
        &self,
        decided: &[Decided<'_>],
        charges: &mut RequestCharges<'_>,
    ) -> Result<Option<Vec<Budget>>, Error> {
        let due: Vec<_> = decided.iter().filter_map(Decided::charge).collect();
        if due.is_empty() || charges.is_charged() {
            return Ok(None);
        }
        let expected = decided.iter().filter_map(|it| it.facts.decision_context().budget);
        match Box::pin(charges.charge(due)).await {
            Ok(actual) => Ok((!expected.eq(actual.iter().copied())).then_some(actual)),
            Err(_) if self.mode == Mode::Shadow => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Settles the counts for `limit` and `after`. False if they are not what the verdicts took them to be.
    async fn count(
        &self,
        decided: &[Decided<'_>],
        goes_ahead: bool,
        counts: &mut RequestCounts<'_>,
    ) -> Result<bool, Error> {
        let actions = Decided::counted(decided);
        if actions.is_empty() && !counts.has_added() {
            return Ok(true);
        }
        Ok(Box::pin(counts.settle(&actions, goes_ahead)).await?
            && counts.revise(&actions).is_none())
    }

    /// Uses up the approvals. False if another replica has changed one of them first.
    async fn spend(&self, reservation: &mut Reservation) -> Result<bool, Error> {
        match self.services.approvals.as_ref().filter(|_| !reservation.is_empty()) {
            Some(approvals) => Box::pin(approvals.spend(reservation)).await,
            None => Ok(true),
        }
    }

    /// The future is done when the lines are written. `None` where no record is kept.
    fn record<'d>(
        &self,
        decided: impl Iterator<Item = &'d Decided<'d>>,
    ) -> Result<Option<impl Future<Output = Result<(), Stalled>>>, Stalled> {
        let recorder = self.services.recorder.as_deref();
        recorder.map(|to| to.append(decided.map(|it| entry(it, to.with_params())))).transpose()
    }
}

/// Of a refused batch that is only the refused actions, because a line that says ALLOW means that the action went ahead.
fn to_record<'d, 'a>(decided: &'d [Decided<'a>]) -> impl Iterator<Item = &'d Decided<'a>> + Clone {
    let goes_ahead = decided.iter().all(Decided::may_go_ahead);
    decided.iter().filter(move |it| (goes_ahead || !it.may_go_ahead()) && it.is_worth_recording())
}
