//! A local copy of all the objects of one kind, kept current by a watch.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Client, Resource};
use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use crate::api::{api, with_timeout};
use crate::staleness::Staleness;
use crate::stored::Stored;

/// The server ends each watch after 20 s. One that stays silent 5 s longer is dead, and is replaced.
pub fn watch_config() -> watcher::Config {
    watcher::Config::default().timeout(20)
}
const DELETIONS_REMEMBERED: usize = 256;
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// By namespace, then name.
type Objects = BTreeMap<(String, String), Arc<Stored>>;

#[derive(Default)]
pub struct WatchCache {
    staleness: Staleness,
    objects: RwLock<Objects>,
    /// Recently deleted uids, so that a late reply to a write can't bring a deleted object back.
    deleted: Mutex<VecDeque<String>>,
    synced: watch::Sender<bool>,
    drops_specs: bool,
}

pub struct Change<'a> {
    /// The object as it is now or, if it was deleted, as it last was.
    pub object: &'a Stored,
    /// The object was added, deleted or given a new spec, not just a new status or label.
    pub spec_changed: bool,
}

impl WatchCache {
    /// A cache that drops specs, which can be large, for a reader that needs only status.
    pub fn without_specs() -> Self {
        Self { drops_specs: true, ..Self::default() }
    }

    /// Never returns. `changed` is called after the cache shows the change.
    pub async fn follow<K: Resource<DynamicType = ()>>(
        &self,
        client: &Client,
        namespace: Option<&str>,
        changed: impl Fn(Change<'_>),
    ) {
        let api = api::<K>(&self.staleness.observing(client), namespace);
        let url = api.resource_url().to_owned();
        let mut events = watcher::watcher(api, watch_config())
            .modify(|object| {
                if self.drops_specs {
                    object.spec = None;
                }
            })
            .boxed();
        let mut listed = Objects::new();
        while let Some(event) = events.next().await {
            // `Init` only says that a list is about to be tried, and comes again each time that one fails.
            if event.as_ref().is_ok_and(|event| !matches!(event, Event::Init)) {
                self.staleness.reset();
            }
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(object)) => {
                    listed.insert(key(&object), Arc::new(object));
                }
                Ok(Event::InitDone) => self.replace(std::mem::take(&mut listed), &changed),
                Ok(Event::Apply(object)) => {
                    let spec_changed = !self
                        .get(object.namespace(), object.name())
                        .is_some_and(|old| same_spec(&old, &object));
                    changed(Change { object: &self.put(object), spec_changed });
                }
                Ok(Event::Delete(object)) => {
                    self.remove(&object);
                    changed(Change { object: &object, spec_changed: true });
                }
                Err(error) => {
                    tracing::warn!(%error, url, "can't watch; trying again");
                    tokio::time::sleep(RETRY_AFTER).await;
                }
            }
        }
    }

    /// Swaps in a complete list at once, so that no reader sees half of it.
    fn replace(&self, listed: Objects, changed: impl Fn(Change<'_>)) {
        let mut old = std::mem::replace(&mut *self.objects.write(), listed.clone());
        self.deleted.lock().clear();
        for (key, object) in &listed {
            let before = old.remove(key);
            if before.as_ref().is_none_or(|before| before.metadata != object.metadata) {
                changed(Change {
                    object,
                    spec_changed: !before.is_some_and(|before| same_spec(&before, object)),
                });
            }
        }
        for object in old.values() {
            changed(Change { object, spec_changed: true });
        }
        self.synced.send_replace(true);
    }

    /// Takes an object in, unless a newer one is here. Writers use it to read their own writes.
    pub fn put(&self, object: Stored) -> Arc<Stored> {
        let mut objects = self.objects.write();
        let object = Arc::new(object);
        if self.deleted.lock().iter().any(|uid| uid == object.uid()) {
            return object;
        }
        let kept = objects.entry(key(&object)).or_insert_with(|| Arc::clone(&object));
        if !is_newer(kept, &object) {
            *kept = object;
        }
        Arc::clone(kept)
    }

    /// Forgets an object, unless another has taken its name.
    pub fn remove(&self, object: &Stored) {
        let mut objects = self.objects.write();
        let mut deleted = self.deleted.lock();
        deleted.push_front(object.uid().to_owned());
        deleted.truncate(DELETIONS_REMEMBERED);
        if objects.get(&key(object)).is_some_and(|kept| kept.uid() == object.uid()) {
            objects.remove(&key(object));
        }
    }

    /// Reads the object from the API server, for when the watch may be behind.
    pub async fn refresh<K: Resource<DynamicType = ()>>(
        &self,
        client: &Client,
        namespace: &str,
        name: &str,
    ) -> kube::Result<Option<Arc<Stored>>> {
        let known = self.get(namespace, name);
        let current = with_timeout(api::<K>(client, Some(namespace)).get_opt(name)).await?;
        if let Some(gone) = known.filter(|_| current.is_none()) {
            self.remove(&gone);
        }
        Ok(current.map(|object| self.put(object)))
    }

    pub fn staleness(&self) -> &Staleness {
        &self.staleness
    }

    /// Waits for the first complete list.
    pub async fn synced(&self) {
        // The sender lives in `self`, so this can't fail.
        let _ = self.synced.subscribe().wait_for(|synced| *synced).await;
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<Stored>> {
        self.objects.read().get(&(namespace.to_owned(), name.to_owned())).cloned()
    }

    /// The objects in a namespace, sorted by name.
    pub fn in_namespace(&self, namespace: &str) -> Vec<Arc<Stored>> {
        self.with_prefix(namespace, "")
    }

    /// Those in the namespace whose names begin with `prefix`, by name.
    pub fn with_prefix(&self, namespace: &str, prefix: &str) -> Vec<Arc<Stored>> {
        let objects = self.objects.read();
        let from_here = objects.range((namespace.to_owned(), prefix.to_owned())..);
        from_here
            .take_while(|((here, name), _)| here == namespace && name.starts_with(prefix))
            .map(|(_, object)| Arc::clone(object))
            .collect()
    }

    pub fn all(&self) -> Vec<Arc<Stored>> {
        self.objects.read().values().cloned().collect()
    }
}

fn key(object: &Stored) -> (String, String) {
    (object.namespace().to_owned(), object.name().to_owned())
}

fn same_spec(one: &Stored, other: &Stored) -> bool {
    (one.uid(), one.generation()) == (other.uid(), other.generation())
        && one.applied_nulls == other.applied_nulls
}

fn is_newer(one: &Stored, other: &Stored) -> bool {
    let version = |object: &Stored| object.metadata.resource_version.as_ref()?.parse::<u128>().ok();
    version(one).zip(version(other)).is_some_and(|(one, other)| one > other)
}
