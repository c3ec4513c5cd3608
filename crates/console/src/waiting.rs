//! The Approvals, kept current by one watch however many pages are open.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kube::Client;
use kube::api::ListParams;
use kuberein_cluster::{Staleness, WatchCache, api, reason, status_code, with_timeout};
use kuberein_crds::approval::Approval;
use kuberein_decision::approval::StoredApproval;
use parking_lot::RwLock;
use prometheus_client::registry::Registry;
use tokio::sync::watch;

use crate::action;

/// A live watch shows a sign of life every 20 s.
const STALE_AFTER: Duration = Duration::from_secs(45);
const FIRST_LIST_WAIT: Duration = Duration::from_secs(3);

pub struct Requests {
    client: Client,
    namespace: Option<String>,
    cache: WatchCache,
    /// By uid. Each is parsed once, and not each time that a page asks for news.
    listed: RwLock<HashMap<String, Arc<Listed>>>,
    is_synced: watch::Sender<bool>,
    /// Why they can't be listed at all.
    refusal: Option<String>,
}

/// An Approval without its parameters, which can be large.
pub struct Listed {
    pub approval: StoredApproval,
    pub preview: String,
}

impl Requests {
    pub fn new(client: Client, namespace: Option<String>) -> Self {
        Self {
            client,
            namespace,
            cache: WatchCache::default(),
            listed: RwLock::default(),
            is_synced: watch::Sender::default(),
            refusal: None,
        }
    }

    /// Somebody who may not list Approvals can still use the other pages.
    pub async fn check_access(&mut self) -> anyhow::Result<()> {
        let approvals = api::<Approval>(&self.client, self.namespace.as_deref());
        let Err(error) = with_timeout(approvals.list(&ListParams::default().limit(1))).await else {
            return Ok(());
        };
        let refusal = match (status_code(&error), &self.namespace) {
            (Some(403), None) => {
                "You may not list the Approvals of every namespace. Start the console with -n and the name of yours.".to_owned()
            }
            (Some(403), Some(namespace)) => {
                format!("You may not list the Approvals in {namespace}, which takes the role kuberein-approver.")
            }
            _ => anyhow::bail!("can't list Approvals; is Kuberein installed? {}", reason(&error)),
        };
        tracing::warn!("{refusal}");
        self.refusal = Some(refusal);
        Ok(())
    }

    /// Returns only if they can't be listed at all.
    pub async fn follow(&self) {
        if self.refusal.is_some() {
            return;
        }
        let following =
            self.cache.follow::<Approval>(&self.client, self.namespace.as_deref(), |change| {
                let (object, uid) = (change.object, change.object.uid().to_owned());
                let current =
                    self.cache.get(object.namespace(), object.name()).filter(|it| it.uid() == uid);
                match current.and_then(|it| it.as_approval()).map(Listed::new) {
                    Some(listed) => self.listed.write().insert(uid, listed.into()),
                    None => self.listed.write().remove(&uid),
                };
            });
        let syncing = async {
            self.cache.synced().await;
            self.is_synced.send_replace(true);
        };
        tokio::join!(following, syncing);
    }

    pub fn export_staleness(&self, registry: &mut Registry) {
        Staleness::export([("Approval", self.cache.staleness())], registry);
    }

    pub fn readiness(&self) -> Result<(), String> {
        if *self.is_synced.borrow() {
            Ok(())
        } else {
            Err("the Approvals have not been read yet".to_owned())
        }
    }

    /// Fails where an empty or an old list would pass for the truth.
    pub async fn all(&self) -> Result<Vec<Arc<Listed>>, &str> {
        if let Some(refusal) = &self.refusal {
            return Err(refusal);
        }
        let is_synced = tokio::time::timeout(FIRST_LIST_WAIT, self.cache.synced()).await.is_ok();
        if !is_synced || self.cache.staleness().get() > STALE_AFTER {
            return Err("The cluster can't be reached, so it is not known what is waiting.");
        }
        Ok(self.listed.read().values().cloned().collect())
    }
}

impl Listed {
    fn new(mut approval: StoredApproval) -> Self {
        let action = &mut approval.request.action;
        let preview = action::preview(action);
        (action.params, action.before) = (None, None);
        Self { approval, preview }
    }
}
