//! Copies of bundles, so that a layer's last good state survives a restore with the operator running.
//!
//! A restored bundle can't be relied on: the operator may have made one with its name already, and
//! rewrites it for as long as its policies have not all arrived. So a bundle that can't be worked out
//! again from its policies has a copy in the operator's namespace, named after its uid. A restore
//! gives every bundle a new uid, so a copy that is named after no bundle must have been restored.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use kuberein_cluster::{Stored, write};
use kuberein_crds::{BundleSpec, PolicyBundle};
use kuberein_engine::Scope;

use crate::cluster::Cluster;
use crate::plan::LayerPlan;

const PREFIX: &str = "copy.";
const NAMESPACE: &str = "kuberein.io/namespace";
const SERVICE_ACCOUNT: &str = "kuberein.io/service-account";
/// Copies carry their own time, because a restore resets `creationTimestamp`.
const COPIED_AT: &str = "kuberein.io/copied-at";

/// The copies of one namespace's bundles, or of the platform's.
#[derive(Default)]
pub struct Copies {
    /// The names of the copies that this cluster made, to tell them from restored ones once their
    /// bundles are gone.
    own: HashSet<String>,
    /// The restored copies that this pass uses, oldest first.
    restored: Vec<(Scope, Arc<Stored>)>,
}

impl Copies {
    /// Begins a pass, and returns the newest restored copy of each layer.
    pub fn restored(
        &mut self,
        cluster: &Cluster,
        namespace: Option<&str>,
    ) -> BTreeMap<Scope, BundleSpec> {
        self.own.extend(cluster.bundles_of(namespace).values().map(|bundle| name_of_copy(bundle)));
        self.restored = all(cluster);
        self.restored
            .retain(|(scope, it)| scope.namespace() == namespace && !self.own.contains(it.name()));
        self.restored.sort_by_key(|(_, it)| it.annotation(COPIED_AT).map(str::to_owned));
        self.restored
            .iter()
            .filter_map(|(scope, it)| Some((scope.clone(), it.spec_as()?)))
            .collect()
    }

    /// Ends a pass whose bundles are written: copies those that need it, and deletes the other copies.
    pub async fn update(&mut self, cluster: &Cluster, plans: &[LayerPlan]) -> kube::Result<()> {
        let (mut needed, mut result) = (HashSet::new(), Ok(()));
        for plan in plans.iter().filter(|plan| plan.depends_on_prior_state()) {
            if let Some(bundle) = cluster.bundle(&plan.scope) {
                needed.insert(name_of_copy(&bundle));
                result = result.and(store(cluster, &plan.scope, &bundle).await);
            }
        }
        self.own.extend(needed.iter().cloned());
        let unneeded = self.own.difference(&needed);
        let unneeded =
            unneeded.filter_map(|name| cluster.bundles.get(&cluster.operator_namespace, name));
        // A restored copy is deleted only after a pass has used it, however long the operator was
        // down.
        let expired =
            self.restored.drain(..).map(|(_, it)| it).filter(|it| !it.may_be_part_of_restore());
        for copy in unneeded.chain(expired).collect::<Vec<_>>() {
            cluster.delete::<PolicyBundle>(&cluster.bundles, &copy).await?;
        }
        self.own = needed;
        result
    }
}

/// The layer that this bundle is a copy of, if it is one.
pub fn copied_scope(cluster: &Cluster, bundle: &Stored) -> Option<Scope> {
    (bundle.namespace() == cluster.operator_namespace && bundle.name().starts_with(PREFIX))
        .then(|| Scope::new(bundle.annotation(NAMESPACE), bundle.annotation(SERVICE_ACCOUNT)))
}

/// The layers whose restored copy is too old to be part of a restore that is under way.
pub fn expired(cluster: &Cluster) -> Vec<Scope> {
    let is_expired = |(scope, copy): &(Scope, Arc<Stored>)| {
        !copy.may_be_part_of_restore()
            && cluster.bundle(scope).is_none_or(|it| name_of_copy(&it) != copy.name())
    };
    all(cluster).into_iter().filter(is_expired).map(|(scope, _)| scope).collect()
}

fn all(cluster: &Cluster) -> Vec<(Scope, Arc<Stored>)> {
    let bundles = cluster.bundles.in_namespace(&cluster.operator_namespace).into_iter();
    bundles.filter_map(|it| Some((copied_scope(cluster, &it)?, it))).collect()
}

fn name_of_copy(bundle: &Stored) -> String {
    format!("{PREFIX}{}", bundle.uid())
}

async fn store(cluster: &Cluster, scope: &Scope, bundle: &Stored) -> kube::Result<()> {
    let name = name_of_copy(bundle);
    let spec = BundleSpec { retired: Vec::new(), ..bundle.spec_as().unwrap_or_default() };
    let mut copy = PolicyBundle::new(&name, spec);
    match cluster.bundles.get(&cluster.operator_namespace, &name) {
        Some(stored) if stored.spec_as().as_ref() == Some(&copy.spec) => return Ok(()),
        Some(stored) => copy.metadata = stored.metadata.clone(),
        None => {}
    }
    let now = format!("{:.6}", jiff::Timestamp::now());
    let annotations = [
        (NAMESPACE, scope.namespace()),
        (SERVICE_ACCOUNT, scope.service_account()),
        (COPIED_AT, Some(now.as_str())),
    ];
    let present = |(key, value): (&str, Option<&str>)| Some((key.to_owned(), value?.to_owned()));
    copy.metadata.annotations = Some(annotations.into_iter().filter_map(present).collect());
    cluster.bundles.put(write(&cluster.client, &cluster.operator_namespace, &copy).await?);
    Ok(())
}
