//! Lets whoever views a namespace's rules see the platform's too.
//!
//! Those are stored in Kuberein's namespace, where a RoleBinding in a tenant's grants nothing. So the
//! subjects of every RoleBinding to `kuberein-viewer` are copied to one RoleBinding there.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::rbac::v1::{RoleBinding, Subject};
use kube::api::{Patch, PatchParams};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, ResourceExt};
use kuberein_cluster::with_timeout;
use serde_json::json;

use crate::cluster::{Cluster, MANAGER};

const VIEWER: &str = "kuberein-viewer";
/// The chart's RoleBinding, in the operator's namespace.
const PLATFORM_VIEWERS: &str = "kuberein-platform-viewers";
/// These keep the RoleBinding within what etcd takes, whatever one tenant binds.
const MAX_PER_NAMESPACE: usize = 100;
const MAX_NAME_BYTES: usize = 320;
const MAX_VIEWERS: usize = 4000;
const STRANGERS: [&str; 2] = ["system:anonymous", "system:unauthenticated"];
const RETRY_AFTER: Duration = Duration::from_secs(10);

/// A kind, a name and, for a ServiceAccount, its namespace.
type Viewer = (String, String, Option<String>);

#[derive(Default)]
struct Bindings {
    /// By the binding's namespace, and then its name.
    viewers: BTreeMap<String, BTreeMap<String, BTreeSet<Viewer>>>,
    /// `None` while the chart's RoleBinding is missing.
    copied: Option<BTreeSet<Viewer>>,
}

/// Never returns.
pub async fn maintain(Cluster { client, operator_namespace, .. }: &Cluster) {
    let config = kuberein_cluster::watch_config();
    let all = watcher::watcher(Api::<RoleBinding>::all(client.clone()), config);
    let mut events = all.default_backoff().boxed();
    let own = Api::<RoleBinding>::namespaced(client.clone(), operator_namespace);
    let (mut bindings, mut is_listed) = (Bindings::default(), false);
    let mut reported = 0;
    let mut retries = tokio::time::interval(RETRY_AFTER);
    loop {
        let event = tokio::select! {
            event = events.next() => event,
            _ = retries.tick() => None,
        };
        let mut matters = true;
        match event {
            Some(Ok(Event::Init)) => (bindings, is_listed) = (Bindings::default(), false),
            Some(Ok(Event::InitDone)) => is_listed = true,
            Some(Ok(Event::InitApply(it) | Event::Apply(it))) => {
                matters = bindings.set(&it, true, operator_namespace);
            }
            Some(Ok(Event::Delete(it))) => matters = bindings.set(&it, false, operator_namespace),
            Some(Err(error)) => tracing::warn!(%error, "can't watch RoleBindings; trying again"),
            None => {}
        }
        let Some((wanted, left_out)) = (is_listed && matters).then(|| bindings.wanted()) else {
            continue;
        };
        if std::mem::replace(&mut reported, left_out) < left_out {
            tracing::warn!(
                left_out,
                "some subjects that are bound to {VIEWER} can't see the platform's rules"
            );
        }
        if bindings.copied.as_ref().is_some_and(|copied| *copied != wanted) {
            match write(&own, &wanted).await {
                Ok(()) => bindings.copied = Some(wanted),
                Err(error) => tracing::warn!(%error, "can't let viewers see the platform's rules"),
            }
        }
    }
}

impl Bindings {
    /// Returns whether the binding matters, or did.
    fn set(&mut self, binding: &RoleBinding, exists: bool, operator_namespace: &str) -> bool {
        let (namespace, name) = (binding.namespace().unwrap_or_default(), binding.name_any());
        if namespace == operator_namespace && name == PLATFORM_VIEWERS {
            self.copied = exists.then(|| viewers_of(binding));
            return true;
        }
        if binding.role_ref.kind != "ClusterRole" || binding.role_ref.name != VIEWER {
            return false;
        }
        let of_namespace = self.viewers.entry(namespace).or_default();
        match exists {
            true => of_namespace.insert(name, viewers_of(binding)),
            false => of_namespace.remove(&name),
        };
        true
    }

    /// With how many are left out. Namespaces take turns, so that none can crowd the others out.
    fn wanted(&self) -> (BTreeSet<Viewer>, usize) {
        let mut ranked = Vec::new();
        for bindings in self.viewers.values() {
            ranked.extend(
                bindings.values().flatten().collect::<BTreeSet<_>>().into_iter().enumerate(),
            );
        }
        ranked.sort();
        let (mut wanted, mut left_out) = (BTreeSet::new(), 0);
        for (rank, viewer @ (_, name, namespace)) in ranked {
            let fits = rank < MAX_PER_NAMESPACE
                && wanted.len() < MAX_VIEWERS
                && name.len() + namespace.as_ref().map_or(0, String::len) <= MAX_NAME_BYTES;
            if fits && !STRANGERS.contains(&name.as_str()) {
                wanted.insert(viewer.clone());
            } else {
                left_out += 1;
            }
        }
        (wanted, left_out)
    }
}

fn viewers_of(binding: &RoleBinding) -> BTreeSet<Viewer> {
    let viewer = |Subject { kind, name, namespace, .. }: &Subject| {
        // A ServiceAccount subject defaults to its binding's namespace, so fill that in before copying it.
        let namespace = namespace.clone().or_else(|| binding.namespace());
        (kind.clone(), name.clone(), namespace.filter(|_| kind == "ServiceAccount"))
    };
    binding.subjects.iter().flatten().map(viewer).collect()
}

async fn write(bindings: &Api<RoleBinding>, viewers: &BTreeSet<Viewer>) -> kube::Result<()> {
    let subject = |(kind, name, namespace): &Viewer| Subject {
        api_group: None,
        kind: kind.clone(),
        name: name.clone(),
        namespace: namespace.clone(),
    };
    let patch = Patch::Merge(json!({"subjects": viewers.iter().map(subject).collect::<Vec<_>>()}));
    let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
    with_timeout(bindings.patch(PLATFORM_VIEWERS, &params, &patch)).await.map(drop)
}
