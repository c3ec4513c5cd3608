//! Keeping the snapshot current.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use kuberein_cluster::{LayerState, Resolved, Stored};
use kuberein_engine::Scope;
use kuberein_engine::text::closest;
use kuberein_engine::{ENVIRONMENT_LABEL, Environment, Mandate};
use kuberein_record::Recorder;
use serde_json::value::RawValue;

use super::snapshot::{NamespacePolicies, NamespaceState, Snapshot};
use super::watched::Watched;

/// The layers as this replica has them.
#[derive(Default)]
struct Layers {
    platform: Option<LayerState>,
    /// The tenant and application layers, by namespace.
    below: HashMap<String, BTreeMap<Scope, LayerState>>,
    /// The layers whose rules have changed but are not in the decision record yet.
    unrecorded: BTreeSet<Scope>,
    /// When each namespace was found to be gone. Its callers are refused for as long as their
    /// tokens could be accepted.
    deleted: HashMap<String, Instant>,
}

/// Never returns. Nothing is published until every kind has been listed and all of it linked.
pub async fn keep_current(
    watched: &Watched,
    published: &ArcSwap<Snapshot>,
    recorder: &Recorder,
    token_lifetime: Duration,
) {
    for (_, cache) in watched.caches() {
        cache.synced().await;
    }
    let (mut layers, mut snapshot) = (Layers::default(), Snapshot::default());
    let mut is_first = true;
    loop {
        let mut dirty = std::mem::take(&mut *watched.dirty.lock());
        if dirty.revisions {
            dirty.platform |= layers.platform.as_ref().is_some_and(|state| state.is_behind);
            let behind = layers
                .below
                .iter()
                .filter(|(_, states)| states.values().any(|state| state.is_behind));
            dirty.namespaces.extend(behind.map(|(namespace, _)| namespace.clone()));
        }
        if dirty.platform || is_first {
            layers.update_platform(watched, &mut snapshot).await;
            if !is_first {
                layers.publish(&snapshot, published, recorder);
            }
        }
        while let Some(namespace) = dirty.namespaces.pop_first() {
            layers.update_namespace(&namespace, watched, &mut snapshot).await;
            // The platform's changes do not queue behind tenants'.
            let mut newer = watched.dirty.lock();
            if newer.platform && !is_first {
                newer.namespaces.append(&mut dirty.namespaces);
            }
        }
        for (namespace, _) in layers.deleted.extract_if(|_, since| since.elapsed() > token_lifetime)
        {
            snapshot.namespaces.remove(&namespace);
        }
        let states = layers.platform.iter().chain(layers.below.values().flat_map(BTreeMap::values));
        snapshot.layers = states.clone().filter_map(LayerState::layer).cloned().collect();
        snapshot.candidates = states.filter_map(LayerState::candidate).cloned().collect();
        layers.publish(&snapshot, published, recorder);
        is_first = false;
        watched.changed.notified().await;
    }
}

impl Layers {
    /// Records each changed layer before publishing it, so that the record shows it before any of
    /// its verdicts.
    fn publish(&mut self, snapshot: &Snapshot, published: &ArcSwap<Snapshot>, recorder: &Recorder) {
        self.unrecorded.retain(|scope| {
            let resolved = snapshot.governing(scope.namespace(), scope.service_account());
            resolved.map(|policy| policy.record_load(scope, recorder)).is_err()
        });
        published.store(Arc::new(snapshot.clone()));
    }

    async fn update_platform(&mut self, watched: &Watched, snapshot: &mut Snapshot) {
        let Some(bundle) =
            watched.bundles.get(&watched.operator_namespace, &Scope::Platform.bundle_name())
        else {
            snapshot.platform = Err(format!(
                "there is no platform bundle in the namespace {}; is the operator running?",
                watched.operator_namespace
            ));
            return;
        };
        let state = self.platform.get_or_insert_default();
        if state.update(&Scope::Platform, &bundle, &watched.revisions).await {
            self.unrecorded.insert(Scope::Platform);
        }
        let report = watched.reports.by_layer("").remove(&Scope::Platform).unwrap_or_default();
        state.note_unstored(&Scope::Platform, &report.unstored);
        let platform = state.link_under(&Ok(Arc::default()));
        match &platform {
            Ok(policy) => {
                tracing::info!(hash = policy.hash(), "serving the platform layer")
            }
            Err(refusal) => tracing::warn!("refusing every caller: {refusal}"),
        }
        for (namespace, policies) in &mut snapshot.namespaces {
            *policies = Arc::new(self.link(namespace, &platform, policies.namespace.clone()));
        }
        snapshot.platform = match platform {
            Err(unverified) if self.platform.as_ref().is_some_and(|state| state.is_behind) => {
                Err(unverified)
            }
            platform => Ok(platform),
        };
    }

    async fn update_namespace(&mut self, name: &str, watched: &Watched, snapshot: &mut Snapshot) {
        self.update_layers(name, watched).await;
        let object = watched.namespaces.get("", name);
        // The API server gives every namespace a label with its name.
        let was_there =
            snapshot.namespaces.get(name).is_some_and(|it| !it.namespace.labels.is_empty());
        if object.is_some() {
            self.deleted.remove(name);
        } else if was_there {
            self.deleted.insert(name.to_owned(), Instant::now());
        }
        let is_terminating =
            object.as_ref().is_some_and(|it| it.metadata.deletion_timestamp.is_some());
        let is_deleted = is_terminating || self.deleted.contains_key(name);
        let mandates = mandates(&watched.mandates.in_namespace(name));
        if object.is_none() && !is_deleted && mandates.is_empty() && !self.below.contains_key(name)
        {
            snapshot.namespaces.remove(name);
            return;
        }
        let labels = object.and_then(|it| it.metadata.labels.clone()).unwrap_or_default();
        let namespace = NamespaceState {
            environment: environment(name, &labels),
            labels: labels.into(),
            mandates,
            is_deleted,
        };
        let platform = snapshot.platform.clone().flatten();
        snapshot
            .namespaces
            .insert(name.to_owned(), Arc::new(self.link(name, &platform, namespace)));
    }

    async fn update_layers(&mut self, namespace: &str, watched: &Watched) {
        let mut before = self.below.remove(namespace).unwrap_or_default();
        let mut reports = watched.reports.by_layer(namespace);
        let bundles = watched.bundles.in_namespace(namespace);
        let bundled = bundles.iter().filter_map(|it| Scope::of_bundle(namespace, it.name()));
        let scopes: BTreeSet<Scope> = bundled.chain(reports.keys().cloned()).collect();
        let mut states = BTreeMap::new();
        for scope in scopes {
            let report = reports.remove(&scope).unwrap_or_default();
            let bundle = watched.bundle(&scope, report.is_serving).await;
            let mut state = match bundle.is_some() || report.is_serving {
                true => before.remove(&scope).unwrap_or_default(),
                false if report.unstored.is_empty() => continue,
                false => LayerState::default(),
            };
            if bundle.is_none() && report.is_serving {
                state.note_missing_bundle(&scope);
            }
            if let Some(bundle) = bundle
                && state.update(&scope, &bundle, &watched.revisions).await
            {
                self.unrecorded.insert(scope.clone());
            }
            state.note_unstored(&scope, &report.unstored);
            states.insert(scope, state);
        }
        before.retain(|_, state| state.layer().is_some());
        self.unrecorded.extend(before.into_keys());
        if !states.is_empty() {
            self.below.insert(namespace.to_owned(), states);
        }
    }

    fn link(
        &self,
        name: &str,
        platform: &Resolved,
        namespace: NamespaceState,
    ) -> NamespacePolicies {
        let states = self.below.get(name);
        let tenant = states.and_then(|states| states.get(&Scope::new(Some(name), None)));
        let tenant = tenant.map_or_else(|| platform.clone(), |state| state.link_under(platform));
        let application = |(scope, state): (&Scope, &LayerState)| {
            Some((scope.service_account()?.to_owned(), state.link_under(&tenant)))
        };
        let applications = states.into_iter().flatten().filter_map(application).collect();
        NamespacePolicies { namespace, tenant, applications }
    }
}

fn environment(namespace: &str, labels: &BTreeMap<String, String>) -> Environment {
    let Some(label) = labels.get(ENVIRONMENT_LABEL) else { return Environment::Prod };
    Environment::from_word(label).unwrap_or_else(|| {
        tracing::warn!(
            namespace,
            label,
            "{ENVIRONMENT_LABEL} is not dev, staging or prod, so it counts as prod"
        );
        Environment::Prod
    })
}

/// Groups Mandates by ServiceAccount. One with errors still binds the account that it names, even
/// under a misspelt key.
fn mandates(objects: &[Arc<Stored>]) -> HashMap<String, Arc<[Mandate]>> {
    let mut by_account: HashMap<String, Vec<Mandate>> = HashMap::new();
    // Deleting a Mandate revokes it at once, whatever finalizers keep it around.
    for object in objects.iter().filter(|object| object.metadata.deletion_timestamp.is_none()) {
        let spec: BTreeMap<String, Box<RawValue>> = object.spec_as().unwrap_or_default();
        let key = closest("service_account", spec.keys().map(String::as_str));
        if let Some(account) = key.and_then(|key| serde_json::from_str(spec.get(key)?.get()).ok()) {
            let mut mandate = Mandate::new(object.name(), object.as_mandate().0);
            object.uid().clone_into(&mut mandate.uid);
            by_account.entry(account).or_default().push(mandate);
        }
    }
    by_account.into_iter().map(|(account, mandates)| (account, mandates.into())).collect()
}
