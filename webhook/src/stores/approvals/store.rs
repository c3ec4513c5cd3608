//! Reading and writing Approvals.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use kube::Client;
use kuberein_cluster::{Stored, WatchCache, status_code, write};
use kuberein_crds::approval::{Approval, ApprovalSpec};
use kuberein_decision::Error;
use kuberein_decision::approval::{
    ApprovalEvent, ApprovalStatus, ApprovalStore, Phase, StoredApproval,
};
use kuberein_decision::policy::ObjectRef;
use kuberein_engine::text::{clip, listed};
use tokio::sync::watch;

use super::guard::Guard;
use super::notify::Notifier;
use crate::events::{Events, Reason};

const ACCOUNT_LABEL: &str = "kuberein.io/caller";
const DIGEST_LABEL: &str = "kuberein.io/action";
const MAX_PENDING_PER_CALLER: usize = 20;
/// Limits for each namespace, finished Approvals included, because every replica keeps them all in
/// memory.
const MAX_KEPT: usize = 500;
const MAX_KEPT_BYTES: usize = 32 << 20;

pub struct ClusterApprovalStore {
    pub(super) client: Client,
    pub(super) cache: WatchCache,
    pub(super) guard: Guard,
    pub(super) notifier: Option<Notifier>,
    /// Signals each change to an Approval.
    pub(super) changes: watch::Sender<()>,
    events: Arc<Events>,
}

#[async_trait]
impl ApprovalStore for ClusterApprovalStore {
    async fn guard(&self) -> Option<String> {
        self.guard.fingerprint().await
    }

    fn find(&self, namespace: &str, digest: &str) -> Vec<StoredApproval> {
        let in_namespace = self.cache.in_namespace(namespace);
        let labelled =
            in_namespace.iter().filter(|it| it.label(DIGEST_LABEL) == Some(label(digest)));
        labelled
            .filter_map(|it| it.as_approval())
            .filter(|it| it.request.digest == digest)
            .collect()
    }

    fn denied_accounts(&self, namespace: &str) -> BTreeSet<String> {
        let in_namespace = self.cache.in_namespace(namespace);
        let denied = in_namespace.iter().filter(|it| is_in(it, Phase::Denied));
        denied.filter_map(|it| it.label(ACCOUNT_LABEL)).map(str::to_owned).collect()
    }

    async fn refresh(&self, approval: &StoredApproval) -> Result<Option<StoredApproval>, Error> {
        self.fetch(&approval.namespace, &approval.name).await
    }

    async fn create(&self, approval: StoredApproval) -> Result<Option<StoredApproval>, Error> {
        self.check_limits(&approval)?;
        let mut object = to_object(&approval, approval.status.clone());
        let request = &approval.request;
        let labels = [
            (ACCOUNT_LABEL, &*request.service_account_uid),
            (DIGEST_LABEL, label(&request.digest)),
        ];
        object.metadata.labels =
            Some(labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into());
        self.write(&approval, &object).await
    }

    async fn update(
        &self,
        approval: &StoredApproval,
        status: ApprovalStatus,
    ) -> Result<Option<StoredApproval>, Error> {
        let Some(stored) = self.cache.get(&approval.namespace, &approval.name) else {
            return Ok(None);
        };
        let mut object =
            Approval { metadata: stored.metadata.clone(), ..to_object(approval, status) };
        object.metadata.resource_version = Some(approval.version.clone());
        self.write(approval, &object).await
    }

    fn announce(&self, step: ApprovalEvent, approval: &StoredApproval) {
        let what = match step {
            ApprovalEvent::Requested => format!("waits for {}", listed(approval.approvers())),
            ApprovalEvent::Escalated => format!("now waits for {}", listed(approval.approvers())),
            ApprovalEvent::Approved => format!("was approved by {}", approval.decided_by()),
            ApprovalEvent::Denied => format!("was denied by {}", approval.decided_by()),
            ApprovalEvent::Expired => "has expired".to_owned(),
            ApprovalEvent::Used => "has been let through".to_owned(),
        };
        let (account, action) = (&approval.request.service_account, &approval.request.action);
        let note = format!("{} \"{}\" by {account} {what}", action.kind, clip(&action.name, 120));
        let regarding = ObjectRef {
            kind: "Approval",
            namespace: Some(approval.namespace.clone()),
            name: approval.name.clone(),
            uid: approval.uid.clone(),
        };
        self.events.tell(&Arc::new(regarding), Reason::Approval(step), note);
        if let Some(notifier) = &self.notifier {
            notifier.send(step, approval);
        }
    }
}

impl ClusterApprovalStore {
    pub fn new(
        client: Client,
        operator_namespace: String,
        notifier: Option<Notifier>,
        events: Arc<Events>,
    ) -> Self {
        let (guard, changes) =
            (Guard::new(client.clone(), operator_namespace), watch::Sender::default());
        Self { client, cache: WatchCache::default(), guard, notifier, changes, events }
    }

    /// Every cache, with the kind that it holds.
    pub fn caches(&self) -> impl Iterator<Item = (&'static str, &WatchCache)> {
        [("Approval", &self.cache)].into_iter().chain(self.guard.caches())
    }

    pub(super) async fn fetch(
        &self,
        namespace: &str,
        name: &str,
    ) -> Result<Option<StoredApproval>, Error> {
        let stored = self.cache.refresh::<Approval>(&self.client, namespace, name).await;
        Ok(stored.map_err(store_error)?.and_then(|it| it.as_approval()))
    }

    /// `None` if another writer changed or deleted the Approval first.
    async fn write(
        &self,
        of: &StoredApproval,
        object: &Approval,
    ) -> Result<Option<StoredApproval>, Error> {
        let written = match write(&self.client, &of.namespace, object).await {
            Err(error) if matches!(status_code(&error), Some(404 | 409)) => {
                return self.fetch(&of.namespace, &of.name).await.map(|_| None);
            }
            written => written.map_err(store_error)?,
        };
        let approval = written.as_approval();
        self.cache.put(written);
        self.changes.send_replace(());
        Ok(approval)
    }

    fn check_limits(
        &self,
        StoredApproval { namespace, request, .. }: &StoredApproval,
    ) -> Result<(), Error> {
        let in_namespace = self.cache.in_namespace(namespace);
        let own = in_namespace
            .iter()
            .filter(|it| it.label(ACCOUNT_LABEL) == Some(&request.service_account_uid));
        if own.filter(|it| is_in(it, Phase::Pending)).count() >= MAX_PENDING_PER_CALLER {
            return Err(Error::TooMany(format!(
                "this action needs approval, and the caller has {MAX_PENDING_PER_CALLER} requests pending already"
            )));
        }
        let bytes: usize =
            in_namespace.iter().flat_map(|it| &it.spec).map(|spec| spec.get().len()).sum();
        if in_namespace.len() >= MAX_KEPT || bytes >= MAX_KEPT_BYTES {
            return Err(Error::TooMany(format!(
                "this action needs approval, and the namespace has reached its limit of {MAX_KEPT} Approvals or {} MiB",
                MAX_KEPT_BYTES >> 20
            )));
        }
        Ok(())
    }
}

fn to_object(
    StoredApproval { name, request, decisions, .. }: &StoredApproval,
    status: ApprovalStatus,
) -> Approval {
    let spec = ApprovalSpec { request: request.clone(), decisions: decisions.clone() };
    Approval { status: Some(status), ..Approval::new(name, spec) }
}

fn is_in(stored: &Stored, phase: Phase) -> bool {
    stored.status_as::<ApprovalStatus>().is_some_and(|status| status.phase == phase)
}

/// As much of a digest as a label can hold.
fn label(digest: &str) -> &str {
    digest.get(..32).unwrap_or_default()
}

fn store_error(error: kube::Error) -> Error {
    tracing::warn!(%error, "can't read or store an Approval");
    Error::unavailable("the request for approval could not be read or stored")
}
