//! Approvals: opening requests, waiting for people, and letting exactly the approved action through.

mod guard;
mod keeper;
mod need;
mod notify;
mod outbox;
mod submit;
mod ticket;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::Client;
use kuberein_crds::approval::{Approval, ApprovalStatus, Phase};
use kuberein_crds::{Mirror, status_code, write};
use kuberein_engine::text::{clip, listed};
use moka::future::Cache;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tokio::sync::watch;

use guard::Guard;
pub use need::Need;
pub use notify::{Format, Notifier};
pub use submit::{Outcome, Use};
use ticket::Ticket;

use crate::cluster::Identity;
use crate::events::{Events, Reason};
use crate::http::Problem;
use crate::record::Recorder;

pub struct ApprovalOptions {
    /// The group that decides for a rule that names no approvers.
    pub fallback: Option<String>,
    pub notifier: Option<Notifier>,
}

pub struct Approvals {
    client: Client,
    pub mirror: Mirror,
    guard: Guard,
    options: ApprovalOptions,
    events: Arc<Events>,
    recorder: Arc<Recorder>,
    /// Sent to whenever an Approval changes.
    changes: watch::Sender<()>,
    /// By user name. One caller has one call to the API server under way, however many it sends.
    turns: Cache<String, Arc<tokio::sync::Mutex<()>>>,
}

/// Where a request stands, as its caller is told.
#[derive(Serialize, JsonSchema)]
pub struct Progress {
    /// The Approval's name. Null if no request was opened.
    pub approval_id: Option<String>,
    /// pending, approved, denied, expired or used; or not_opened.
    pub status: &'static str,
    /// The users and groups who may decide.
    pub approvers: Vec<String>,
    /// When this status ends.
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
    /// The path to GET, with `?wait=30s`, until the status is no longer pending.
    pub poll: Option<String>,
    /// Who decided and why, or what stands in the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Progress {
    pub fn not_opened(need: &Need, message: &str) -> Self {
        let (approvers, message) = (need.approvers(), Some(message.to_owned()));
        Self {
            approval_id: None,
            status: "not_opened",
            approvers,
            expires_at: None,
            poll: None,
            message,
        }
    }

    fn of(ticket: &Ticket, status: &ApprovalStatus, guard: Option<&str>) -> Self {
        let name = ticket.stored.name();
        let mut approvers: Vec<String> = (ticket.spec.request.asks.iter())
            .filter(|ask| {
                status.phase != Phase::Pending || !ticket.spec.decisions.contains_key(&ask.name)
            })
            .flat_map(|ask| ask.deciders(status))
            .cloned()
            .collect();
        approvers.sort();
        approvers.dedup();
        let message = match status.phase {
            _ if guard.is_none() => Some(guard::MISSING.to_owned()),
            Phase::Approved | Phase::Used => Some(format!("Approved by {}.", ticket.deciders())),
            Phase::Denied => Some(format!("Denied by {}.", ticket.deciders())),
            Phase::Pending | Phase::Expired => None,
        };
        Self {
            approval_id: Some(name.to_owned()),
            status: status.phase.as_str(),
            approvers,
            expires_at: Some(status.until),
            poll: Some(format!("/v1/approvals/{name}")),
            message,
        }
    }
}

impl Approvals {
    pub fn new(
        client: Client,
        home: String,
        options: ApprovalOptions,
        events: Arc<Events>,
        recorder: Arc<Recorder>,
    ) -> Self {
        Self {
            guard: Guard::new(client.clone(), home),
            client,
            mirror: Mirror::default(),
            options,
            events,
            recorder,
            changes: watch::Sender::default(),
            turns: Cache::builder().time_to_idle(Duration::from_secs(60)).build(),
        }
    }

    pub async fn synced(&self) {
        tokio::join!(self.mirror.synced(), self.guard.synced());
    }

    /// Answers once the request is no longer pending, or when `enough` is done.
    pub async fn poll(
        &self,
        caller: &Identity,
        name: &str,
        enough: impl Future<Output = ()>,
    ) -> Result<Progress, Problem> {
        let mut changes = self.changes.subscribe();
        let is_name = name.len() <= 253
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
        if is_name && self.mirror.get(&caller.namespace, name).is_none() {
            let _turn = self.turn(caller).await?;
            self.refresh(&caller.namespace, name).await?;
        }
        let mut enough = std::pin::pin!(enough);
        loop {
            let ticket = self.mirror.get(&caller.namespace, name).and_then(Ticket::read);
            let ticket = ticket
                .filter(|ticket| ticket.spec.request.service_account_uid == caller.uid())
                .ok_or_else(|| Problem::not_found("this caller has no such approval"))?;
            let guard = self.guard.stamp().await;
            let status = ticket.due(guard.as_deref(), Timestamp::now());
            let progress = Progress::of(&ticket, &status, guard.as_deref());
            if status.phase != Phase::Pending {
                return Ok(progress);
            }
            let is_same = || {
                self.mirror
                    .get(&caller.namespace, name)
                    .is_some_and(|it| Arc::ptr_eq(&it, &ticket.stored))
            };
            while is_same() {
                tokio::select! {
                    () = &mut enough => return Ok(progress),
                    _ = changes.changed() => {}
                }
            }
        }
    }

    async fn turn(&self, caller: &Identity) -> Result<tokio::sync::OwnedMutexGuard<()>, Problem> {
        let turn = self.turns.get_with_by_ref(&caller.user_name, async { Arc::default() }).await;
        tokio::time::timeout(Duration::from_secs(5), turn.lock_owned()).await.map_err(|_| {
            Problem::too_many("this caller is asking about too many approvals at once")
        })
    }

    async fn refresh(&self, namespace: &str, name: &str) -> Result<Option<Ticket>, Problem> {
        let stored = self.mirror.refresh::<Approval>(&self.client, namespace, name).await;
        Ok(stored.map_err(unstored)?.and_then(Ticket::read))
    }

    /// Gives a ticket a new status, unless somebody else has changed it: `None` then.
    async fn advance(
        &self,
        ticket: &Ticket,
        status: ApprovalStatus,
    ) -> Result<Option<Ticket>, Problem> {
        let (metadata, spec) = (ticket.stored.metadata.clone(), ticket.spec.clone());
        self.store(&Approval { metadata, spec, status: Some(status) }, Some(&ticket.status)).await
    }

    /// Of several replicas that try the same step one succeeds, and that one tells of it.
    async fn store(
        &self,
        approval: &Approval,
        before: Option<&ApprovalStatus>,
    ) -> Result<Option<Ticket>, Problem> {
        let [namespace, name] = [&approval.metadata.namespace, &approval.metadata.name]
            .map(|part| part.as_deref().unwrap_or_default());
        let ticket = match write(&self.client, namespace, approval).await {
            Err(error) if matches!(status_code(&error), Some(404 | 409)) => {
                return self.refresh(namespace, name).await.map(|_| None);
            }
            written => Ticket::read(self.mirror.put(written.map_err(unstored)?)),
        };
        self.changes.send_replace(());
        ticket.iter().for_each(|ticket| self.announce(ticket, before));
        Ok(ticket)
    }

    fn announce(&self, ticket: &Ticket, before: Option<&ApprovalStatus>) {
        let Ticket { stored, spec, status } = ticket;
        let waiting = || listed(spec.request.asks.iter().flat_map(|ask| ask.deciders(status)));
        let (reason, note) = match status.phase {
            Phase::Pending if before.is_none() => {
                (Reason::Requested, format!("waits for {}", waiting()))
            }
            Phase::Pending => (Reason::Escalated, format!("now waits for {}", waiting())),
            Phase::Approved => (Reason::Approved, format!("was approved by {}", ticket.deciders())),
            Phase::Denied => (Reason::Denied, format!("was denied by {}", ticket.deciders())),
            Phase::Expired => (Reason::Expired, "has expired".to_owned()),
            Phase::Used => (Reason::Used, "has been let through".to_owned()),
        };
        let (account, action) = (&spec.request.service_account, &spec.request.action);
        let note = format!("{} \"{}\" by {account} {note}", action.kind, clip(&action.name, 120));
        let caller = json!({"namespace": stored.namespace(), "service_account": account});
        self.recorder.note("approval", json!({
            "approval_id": stored.name(), "step": reason.as_str(), "caller": caller, "digest": spec.request.digest,
            "decisions": spec.decisions, "until": status.until,
        }));
        self.events.tell(&Arc::new(stored.reference("Approval")), reason, note);
        self.options.notifier.iter().for_each(|notifier| notifier.send(reason, ticket));
    }
}

fn unstored(error: kube::Error) -> Problem {
    tracing::warn!(%error, "can't read or store an Approval");
    Problem::unavailable("the request for approval could not be read or stored")
}

fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}
