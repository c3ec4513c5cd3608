//! Which ServiceAccounts exist, to warn of a policy or Mandate that names one that does not.

use std::collections::HashSet;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::api::PartialObjectMeta;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client, ResourceExt};
use kuberein_engine::text::quoted;
use kuberein_engine::{Code, Finding, Place};
use parking_lot::RwLock;
use tokio::sync::watch;

const RETRY_AFTER: Duration = Duration::from_secs(1);

/// A namespace and a name.
type Account = (String, String);

#[derive(Default)]
pub struct Accounts {
    /// `None` until the accounts have been listed.
    known: RwLock<Option<HashSet<Account>>>,
    has_tried: watch::Sender<bool>,
}

impl Accounts {
    /// Never returns. `changed` is given the namespace of each account that comes or goes.
    pub async fn follow(&self, client: &Client, changed: impl Fn(&str)) {
        let api = Api::<PartialObjectMeta<ServiceAccount>>::all(client.clone());
        let config = kuberein_cluster::watch_config();
        let mut events = watcher::watcher(api, config).boxed();
        let key = |it: PartialObjectMeta<_>| (it.namespace().unwrap_or_default(), it.name_any());
        let mut listed = HashSet::new();
        while let Some(event) = events.next().await {
            let changes: Vec<Account> = match event {
                Ok(Event::Init) => {
                    listed.clear();
                    continue;
                }
                Ok(Event::InitApply(account)) => {
                    listed.insert(key(account));
                    continue;
                }
                Ok(Event::InitDone) => self.replace(std::mem::take(&mut listed)),
                Ok(Event::Apply(account)) => self.set(key(account), true),
                Ok(Event::Delete(account)) => self.set(key(account), false),
                Err(error) => {
                    tracing::warn!(%error, "can't watch ServiceAccounts; trying again");
                    tokio::time::sleep(RETRY_AFTER).await;
                    Vec::new()
                }
            };
            self.has_tried.send_replace(true);
            for (namespace, _) in &changes {
                changed(namespace);
            }
        }
    }

    /// Waits for the first list, or for it to fail: a warning is no reason to hold policies up.
    pub async fn tried(&self) {
        // The sender lives in `self`, so this can't fail.
        let _ = self.has_tried.subscribe().wait_for(|has_tried| *has_tried).await;
    }

    /// A warning, if the account is known not to exist.
    pub fn check(&self, namespace: &str, name: &str) -> Option<Finding> {
        let exists = self.known.read().as_ref()?.contains(&(namespace.to_owned(), name.to_owned()));
        (!exists).then(|| {
            Finding::new(
                Code::ServiceAccountMissing,
                Place::default().key("service_account"),
                format!(
                    "{namespace} has no ServiceAccount {}, so this applies to nobody",
                    quoted(name)
                ),
                "correct the name, or create the account",
            )
        })
    }

    /// Returns the accounts that were added or removed.
    fn replace(&self, listed: HashSet<Account>) -> Vec<Account> {
        let mut known = self.known.write();
        let old = known.take().unwrap_or_default();
        old.symmetric_difference(known.insert(listed)).cloned().collect()
    }

    /// Returns the account if this added or removed it.
    fn set(&self, account: Account, exists: bool) -> Vec<Account> {
        let is_changed = self.known.write().as_mut().is_some_and(|known| {
            if exists { known.insert(account.clone()) } else { known.remove(&account) }
        });
        if is_changed { vec![account] } else { Vec::new() }
    }
}
