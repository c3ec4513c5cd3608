//! Handling an action that needs approval: it is denied, uses an approval, joins a pending request
//! or opens one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use kuberein_engine::json::sha256_hex;
use kuberein_engine::{Evaluation, later};
use serde_json::json;

use super::approvals::{Approvals, Reservation};
use super::digest::{asking_readings, bound_action, digest};
use super::lifecycle::StoredApproval;
use super::model::{ApprovalRequest, ApprovalStatus, DisplayedAction, Phase};
use super::progress::Progress;
use super::requirement::Requirement;
use super::shown::{self, MAX_SHOWN_BYTES};
use crate::caller::Account;
use crate::error::Error;
use crate::prepared::PreparedAction;
use crate::request::Binding;

const MAX_CONFLICTS: usize = 8;
/// An MCP call is resent for each round of input that its server asks for. A gateway can't check
/// that the server asked, so rounds are limited in number and time, and pass only if the approver
/// was told of them.
const MAX_ROUNDS: i32 = 4;
const ROUNDS_LAST: Duration = Duration::from_secs(10 * 60);
const NO_APPROVERS: &str = "No request was opened, because the rule names no approvers and the webhook has no --fallback-approvers (the chart's approvals.fallbackGroup).";
const DRY_RUN: &str = "A dry run opens no request.";
const BATCH_REFUSED: &str =
    "No request was opened, because another action of the batch is refused.";
const REPEATED_IN_BATCH: &str =
    "The approval is for one use, and the batch has this call twice. Send it once.";

/// An action that needs approval.
#[derive(Clone, Copy)]
pub struct ApprovalQuery<'a> {
    pub account: &'a Account,
    pub prepared: &'a PreparedAction<'a>,
    pub evaluation: &'a Evaluation<'a>,
    /// Another action in the same batch is refused, so no approval could let the batch through.
    pub is_batch_refused: bool,
}

pub enum ApprovalOutcome {
    Granted { progress: Progress, is_retry: bool },
    Denied(Progress),
    Waiting(Progress),
    CannotBeShown(String),
}

impl Approvals {
    /// Finds or opens the Approval for an action. A single-use one is added to `reservation`, and
    /// is not spent yet.
    pub(crate) async fn find_or_open(
        &self,
        query: ApprovalQuery<'_>,
        reservation: &mut Reservation,
    ) -> Result<ApprovalOutcome, Error> {
        let ApprovalQuery { account, prepared, evaluation, .. } = query;
        let requirement = Requirement::new(evaluation, self.fallback.as_ref(), Timestamp::now());
        if requirement.asks.iter().any(|ask| ask.approvers.is_empty()) {
            return Ok(ApprovalOutcome::Waiting(Progress::not_opened(&requirement, NO_APPROVERS)));
        }
        let action = bound_action(prepared, evaluation);
        let digest_for = |uid: &str| digest(&account.user_name, uid, prepared, &action);
        // An account that is made again, as by a restore, has a new uid. Its denials must still hold.
        let denied = self.store.denied_accounts(&account.namespace);
        for uid in denied.iter().filter(|uid| **uid != account.uid) {
            let earlier = self.store.find(&account.namespace, &digest_for(uid));
            if let Some(outcome) = denial(&earlier, Timestamp::now()) {
                return Ok(outcome);
            }
        }

        let digest = digest_for(&account.uid);
        if reservation.turn.is_none() {
            reservation.turn = Some(self.turn(account).await?);
        }
        let search =
            Search { approvals: self, query, requirement, digest, guard: self.store.guard().await };
        for _ in 0..MAX_CONFLICTS {
            if let Some(outcome) = search.run(reservation).await? {
                if reservation.uses.is_empty() {
                    reservation.turn = None;
                }
                return Ok(outcome);
            }
        }
        Err(Error::unavailable("the request for approval kept changing"))
    }
}

fn denial(existing: &[StoredApproval], now: Timestamp) -> Option<ApprovalOutcome> {
    let holds = |it: &&StoredApproval| it.status.phase == Phase::Denied && now < it.status.until;
    existing.iter().find(holds).map(|denied| ApprovalOutcome::Denied(Progress::of(denied, None)))
}

struct Search<'a> {
    approvals: &'a Approvals,
    query: ApprovalQuery<'a>,
    requirement: Requirement,
    digest: String,
    guard: Option<String>,
}

impl Search<'_> {
    /// `None` if another replica changed an Approval meanwhile, and the search must be repeated.
    async fn run(&self, reservation: &mut Reservation) -> Result<Option<ApprovalOutcome>, Error> {
        let Some(existing) = self.current_approvals().await? else { return Ok(None) };
        let now = Timestamp::now();
        if let Some(denied) = denial(&existing, now) {
            return Ok(Some(denied));
        }
        // The same new object does more than its approver saw once somebody else has changed the old one.
        let replaced = self.query.prepared.replaced_digest();
        let does_the_same =
            |it: &ApprovalRequest| replaced.is_none() || it.replaced_digest.as_deref() == replaced;
        let fitting = || {
            let guarded = existing.iter().filter(|it| it.request.guard == self.guard);
            guarded
                .filter(|it| self.requirement.is_met_by(&it.request) && does_the_same(&it.request))
        };
        // An Approval that this call already used is tried first, so that a retry does not spend a
        // new one.
        let mut usable: Vec<_> = fitting().filter(|_| self.guard.is_some()).collect();
        usable.sort_by_key(|it| (reservation.has(it), it.status.phase != Phase::Used));
        if let Some(granted) = usable.iter().find_map(|it| self.grant(it, reservation, now)) {
            return Ok(Some(granted));
        }
        match fitting().find(|it| it.status.phase == Phase::Pending && now < it.status.until) {
            Some(pending) => Ok(Some(ApprovalOutcome::Waiting(self.progress(pending)))),
            None => self.open(&existing, now).await,
        }
    }

    /// The Approvals for this action, each with its status brought up to date.
    async fn current_approvals(&self) -> Result<Option<Vec<StoredApproval>>, Error> {
        let store = &self.approvals.store;
        let mut existing = store.find(&self.query.account.namespace, &self.digest);
        for approval in &mut existing {
            // The cache may not show a decision that was made a moment ago.
            if approval.status.phase == Phase::Pending {
                let Some(current) = store.refresh(approval).await? else { return Ok(None) };
                *approval = current;
            }
            let due = approval.status_at(self.guard.as_deref(), Timestamp::now());
            if due != approval.status {
                let Some(current) = self.approvals.advance(approval, due).await? else {
                    return Ok(None);
                };
                *approval = current;
            }
        }
        Ok(Some(existing))
    }

    /// `None` if this Approval does not let the action through.
    fn grant(
        &self,
        approval: &StoredApproval,
        reservation: &mut Reservation,
        now: Timestamp,
    ) -> Option<ApprovalOutcome> {
        let (prepared, status) = (self.query.prepared, &approval.status);
        let granted = |approval, is_retry| ApprovalOutcome::Granted {
            progress: self.progress(approval),
            is_retry,
        };
        let is_retry = status.used_by.is_some() && status.used_by == prepared.retry_key();
        let mut next = match status.phase {
            Phase::Used if is_retry && now < status.until => return Some(granted(approval, true)),
            Phase::Used if self.is_next_round(approval, now) => status.clone(),
            Phase::Approved if now >= status.until => return None,
            Phase::Approved if approval.window().is_some() => {
                let is_open = now < later(status.since, self.requirement.window_max());
                return is_open.then(|| granted(approval, false));
            }
            Phase::Approved if prepared.shared.is_dry_run => return Some(granted(approval, false)),
            Phase::Approved => approval.used(prepared.retry_key(), now),
            _ => return None,
        };
        if reservation.has(approval) {
            let message = Some(REPEATED_IN_BATCH.to_owned());
            return Some(ApprovalOutcome::Waiting(Progress { message, ..self.progress(approval) }));
        }
        next.rounds.extend(prepared.round().map(str::to_owned));
        reservation.uses.push((approval.clone(), next.clone()));
        Some(granted(&StoredApproval { status: next, ..approval.clone() }, false))
    }

    fn is_next_round(
        &self,
        StoredApproval { request, status: used, .. }: &StoredApproval,
        now: Timestamp,
    ) -> bool {
        self.query.prepared.round().is_some_and(|round| !used.rounds.iter().any(|it| it == round))
            && request.further_rounds.is_some_and(|most| used.rounds.len() < most as usize)
            && now < later(used.since, ROUNDS_LAST.min(self.requirement.window_max()))
    }

    fn progress(&self, approval: &StoredApproval) -> Progress {
        Progress::of(approval, self.guard.as_deref())
    }

    async fn open(
        &self,
        earlier: &[StoredApproval],
        now: Timestamp,
    ) -> Result<Option<ApprovalOutcome>, Error> {
        let ApprovalQuery { account, prepared, is_batch_refused, .. } = self.query;
        if !prepared.has_stored_numbers()
            && prepared.facts.params().is_some_and(shown::has_rounded_number)
        {
            let why = "This action needs approval, and has a number that is too large to show exactly. Send that as text.";
            return Ok(Some(ApprovalOutcome::CannotBeShown(why.to_owned())));
        }
        let Some(action) = self.shown() else {
            let limit = MAX_SHOWN_BYTES >> 10;
            return Ok(Some(ApprovalOutcome::CannotBeShown(format!(
                "This action needs approval, and is too long to show whole: the limit is {limit} KiB."
            ))));
        };
        if let Some(why) = prepared
            .shared
            .is_dry_run
            .then_some(DRY_RUN)
            .or(is_batch_refused.then_some(BATCH_REFUSED))
        {
            return Ok(Some(ApprovalOutcome::Waiting(Progress::not_opened(
                &self.requirement,
                why,
            ))));
        }
        let approval = StoredApproval {
            namespace: account.namespace.clone(),
            name: self.name(earlier, now),
            uid: String::new(),
            version: String::new(),
            request: self.request(action),
            decisions: BTreeMap::new(),
            status: ApprovalStatus {
                since: now,
                until: self.requirement.expires_at,
                ..Default::default()
            },
        };
        let opened = self.approvals.open(approval).await?;
        Ok(opened.map(|opened| ApprovalOutcome::Waiting(self.progress(&opened))))
    }

    /// Replicas that race to open the same request come to the same name, so only one is created.
    fn name(&self, earlier: &[StoredApproval], now: Timestamp) -> String {
        let earlier: BTreeSet<&str> = earlier.iter().map(|approval| &*approval.uid).collect();
        let minute = earlier.is_empty().then(|| now.as_second() / 60);
        let unique = sha256_hex(&json!([self.digest, earlier, minute]).to_string());
        let account: String = self.query.account.name.chars().take(40).collect();
        format!("{}-{}", account.trim_end_matches(['.', '-']), unique.get(..10).unwrap_or_default())
    }

    /// The action as approvers will see it. `None` if it is too long to show.
    fn shown(&self) -> Option<DisplayedAction> {
        let ApprovalQuery { prepared, evaluation, .. } = self.query;
        // A rule on the whole HTTP request asks about more than the one tool call in it.
        let is_bound = matches!(prepared.binding(), Binding::Part(_));
        let wider = asking_readings(prepared, evaluation)
            .find(|it| !it.shares_params_with(&prepared.facts));
        let facts = wider.filter(|_| is_bound).unwrap_or(&prepared.facts);
        let masked = evaluation.verdict.masked_params.as_deref();
        let stack = &prepared.shared.context.policy.stack;
        let is_fit_to_show =
            |old: &&_| !prepared.all_facts().any(|it| kuberein_engine::could_mask(stack, it, old));
        let replaced = prepared.replaced().filter(is_fit_to_show);
        shown::action(facts, masked.or(facts.params()), replaced)
            .or_else(|| shown::action(facts, Some(prepared.abridged_params()?), None))
    }

    fn request(&self, action: DisplayedAction) -> ApprovalRequest {
        let ApprovalQuery { account, prepared, evaluation, .. } = self.query;
        let (proposal, [own, other]) = (prepared.facts.proposal(), prepared.environments());
        let context = &proposal.context;
        let has_rounds = prepared.round().is_some() && !self.requirement.window_max().is_zero();
        let mut rules = shown::rules(&evaluation.verdict);
        if has_rounds {
            rules.push(format!(
                "The agent says that the server has asked for input. A yes lets it send this call up to {} times, with answers that are not shown here.",
                1 + MAX_ROUNDS
            ));
        }
        ApprovalRequest {
            service_account: account.name.clone(),
            service_account_uid: account.uid.clone(),
            human_hash: proposal.principal.human_hash.as_deref().map(shown::prose),
            digest: self.digest.clone(),
            replaced_digest: prepared.replaced_digest().map(str::to_owned),
            guard: self.guard.clone(),
            environment: own.max(other),
            action,
            intent: context.intent.as_deref().map(shown::prose),
            summary: Some(shown::prose(&context.summary)).filter(|summary| !summary.is_empty()),
            blast_radius: evaluation.verdict.blast_radius.into(),
            rules,
            further_rounds: has_rounds.then_some(MAX_ROUNDS),
            asks: self.requirement.asks.clone(),
            expires_at: self.requirement.expires_at,
        }
    }
}
