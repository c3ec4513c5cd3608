//! The Stops of the cluster. Each replica watches them itself, so that they need nothing else to work.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use kube::Client;
use kuberein_cluster::{Stored, WatchCache};
use kuberein_decision::Account;
use kuberein_decision::policy::ObjectRef;
use kuberein_engine::Stop;
use kuberein_engine::detect::Masking;
use kuberein_record::Recorder;
use parking_lot::RwLock;
use serde_json::json;

use crate::events::{Events, Reason};

/// An older Stop was announced when it was made, and a replica that starts need not do so again.
const NEWS_FOR: SignedDuration = SignedDuration::from_mins(1);

pub struct Stops {
    pub cache: WatchCache,
    operator_namespace: String,
    known: RwLock<Known>,
}

#[derive(Default)]
struct Known {
    /// By the namespace that they stop, which is empty for all, and then by the object's namespace and name.
    by_namespace: HashMap<String, BTreeMap<Key, Stop>>,
    /// Where in that each object is.
    places: HashMap<Key, String>,
}

type Key = (String, String);

impl Stops {
    pub fn new(operator_namespace: String) -> Self {
        Self { cache: WatchCache::default(), operator_namespace, known: RwLock::default() }
    }

    pub fn covering(&self, Account { namespace, name, .. }: &Account) -> Vec<Stop> {
        let known = self.known.read();
        let near = ["", namespace]
            .into_iter()
            .filter_map(|it| known.by_namespace.get(it))
            .flat_map(BTreeMap::values);
        near.filter(|it| it.service_account.as_ref().is_none_or(|it| it == name)).cloned().collect()
    }

    /// Never returns.
    pub async fn follow(&self, client: &Client, recorder: &Recorder, events: &Events) {
        let started = Timestamp::now();
        let changed = |object: &Stored| {
            let current = self.cache.get(object.namespace(), object.name());
            let new = current.and_then(|it| it.as_stop(&self.operator_namespace));
            let key = (object.namespace().to_owned(), object.name().to_owned());
            // Held until the record has its line, which then comes before any verdict that follows from it.
            let mut known = self.known.write();
            let old = known.replace(key, new.clone());
            let (reason, stop) = match (old, new) {
                (old, Some(new)) if old.as_ref() != Some(&new) => (Reason::Stopped, new),
                (Some(old), None) => (Reason::Resumed, old),
                _ => return,
            };
            let why = Masking::Whole.text(&stop.reason);
            let Stop { id, namespace, service_account, until, .. } = &stop;
            let entry = json!({"step": reason.as_str(), "stop": id, "namespace": namespace, "service_account": service_account, "until": until, "reason": why});
            recorder.note("stop", entry);
            let is_old = |it: Timestamp| started.duration_since(it) > NEWS_FOR;
            if reason == Reason::Resumed
                || !object.metadata.creation_timestamp.as_ref().is_some_and(|it| is_old(it.0))
                || object.generation() > 1
            {
                events.tell(
                    &reference(object),
                    reason,
                    format!("{} {}: {why}", reason.as_str(), stop.describe()),
                );
            }
        };
        self.cache.follow::<kuberein_crds::Stop>(client, None, |it| changed(it.object)).await;
    }
}

impl Known {
    /// Returns the Stop that the object was until now.
    fn replace(&mut self, key: Key, new: Option<Stop>) -> Option<Stop> {
        let old = self.places.remove(&key).and_then(|place| {
            let old = self.by_namespace.get_mut(&place)?.remove(&key);
            if self.by_namespace.get(&place).is_some_and(BTreeMap::is_empty) {
                self.by_namespace.remove(&place);
            }
            old
        });
        if let Some(stop) = new {
            let place = stop.namespace.clone().unwrap_or_default();
            self.places.insert(key.clone(), place.clone());
            self.by_namespace.entry(place).or_default().insert(key, stop);
        }
        old
    }
}

fn reference(stop: &Stored) -> Arc<ObjectRef> {
    let (namespace, name, uid) =
        (stop.metadata.namespace.clone(), stop.name().to_owned(), stop.uid().to_owned());
    Arc::new(ObjectRef { kind: "Stop", namespace, name, uid })
}
