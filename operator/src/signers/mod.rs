//! Checking that a trusted key has signed each artefact that one owner's policies draw on.
//!
//! The key that verified an artefact is recorded on its importers' revisions, so the registry is
//! asked only about an artefact that is new, or whose recorded key is not trusted now.

mod findings;
mod origin;
mod trace;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use kuberein_cluster::{Stored, VisibleLibraries};
use kuberein_crds::BundleSpec;
use kuberein_engine::{Code, Finding, Place, Remote, Stage};

use findings::Doubt;
pub use findings::announce;
use origin::Origin;
pub use trace::Import;
use trace::{Dependency, Tracer};

use crate::cluster::Cluster;
use crate::fetch::{Fetch, State};
use crate::plan::CompiledPolicy;

/// What is remembered between passes.
#[derive(Default)]
pub struct Signers {
    fetches: HashMap<Remote, Fetch>,
    /// What each revision should record, by its name.
    origins: BTreeMap<String, BTreeSet<Origin>>,
}

/// One pass over the policies. When it is dropped, so are the fetches that none of them needed.
pub struct Check<'a> {
    signers: &'a mut Signers,
    cluster: &'a Cluster,
    visible: &'a VisibleLibraries,
    tracer: Tracer<'a>,
    earlier_fetches: HashMap<Remote, Fetch>,
    /// As they stood when the shelf was filled.
    fetched: HashMap<Remote, State>,
    /// Revision names, by policy name.
    in_force: HashMap<String, Vec<String>>,
}

impl Signers {
    /// Shelves what has been fetched for these imports, and returns how every fetch stands.
    pub fn shelve_fetched<'a>(
        &self,
        imports: impl Iterator<Item = &'a Import>,
        visible: &mut VisibleLibraries,
    ) -> HashMap<Remote, State> {
        let fetched: HashMap<_, _> =
            self.fetches.iter().map(|(remote, fetch)| (remote.clone(), fetch.state())).collect();
        let wanted = imports.filter_map(|import| fetched.get(import.remote.as_ref()?));
        for library in wanted.flatten().flatten().flat_map(|pulled| &pulled.libraries) {
            if visible.all().get(&library.digest).is_none() {
                visible.retain(Arc::clone(library), true);
            }
        }
        fetched
    }

    pub fn check<'a>(
        &'a mut self,
        fetched: HashMap<Remote, State>,
        bundles: &[BundleSpec],
        visible: &'a VisibleLibraries,
        cluster: &'a Cluster,
    ) -> Check<'a> {
        let Self { fetches: earlier_fetches, origins } = std::mem::take(self);
        let just_verified = fetched.iter().filter_map(|(remote, state)| {
            Some(Origin::new(remote, Some(&state.as_ref()?.as_ref().ok()?.signer)))
        });
        let trusted = origins.into_values().flatten().filter(|it| it.is_trusted(cluster));
        Check {
            tracer: Tracer::new(cluster, visible, trusted.chain(just_verified).collect()),
            in_force: in_force(bundles),
            signers: self,
            cluster,
            visible,
            earlier_fetches,
            fetched,
        }
    }

    /// Call it once the revisions are stored. One that can't be annotated holds up no other.
    pub async fn record(&self, cluster: &Cluster) -> kube::Result<()> {
        let mut result = Ok(());
        for (revision, origins) in &self.origins {
            result = result.and(origin::record(cluster, revision, origins).await);
        }
        result
    }
}

impl Check<'_> {
    /// The candidate, with a finding for each artefact that is in doubt.
    pub fn policy(
        &mut self,
        policy: &Stored,
        imports: &[Import],
        mut candidate: Arc<CompiledPolicy>,
    ) -> Arc<CompiledPolicy> {
        let (mut active, mut held_digests) = (Vec::new(), Vec::new());
        for revision in self.revisions_in_force(policy, &candidate) {
            let imports = origin::imports_in(&revision);
            for dependency in self.tracer.dependencies(&imports) {
                active.push((self.doubt(&dependency, revision.name(), false), dependency));
            }
            held_digests.extend(imports.into_iter().map(|import| import.digest));
        }
        let held_libraries = self.tracer.closure(held_digests);

        let (wanted, mut findings) = (self.tracer.dependencies(imports), Vec::new());
        for dependency in &wanted {
            let is_missing = self.visible.all().get(&dependency.library).is_none();
            // Only a direct import is fetched. Lint reports any other that is missing.
            if is_missing && !dependency.is_direct() {
                continue;
            }
            let Some(doubt) = self.doubt(dependency, &candidate.revision.name, is_missing) else {
                continue;
            };
            let is_in_force = !is_missing
                && held_libraries.contains(&dependency.library)
                && active.iter().any(|(_, it)| !it.remotes.is_disjoint(&dependency.remotes));
            if is_in_force {
                findings.extend(doubt.warning(findings::place(dependency), policy));
            } else {
                findings.push(doubt.error(dependency));
            }
        }
        // The newest generation has dropped these, but may be broken, waiting or on trial.
        for (doubt, dependency) in active {
            if wanted.iter().all(|it| it.remotes.is_disjoint(&dependency.remotes)) {
                findings.extend(
                    doubt.and_then(|it| it.warning(Place::default().key("imports"), policy)),
                );
            }
        }
        for finding in findings.into_iter().rev() {
            let all = &mut Arc::make_mut(&mut candidate).findings;
            let is_replaced = |other: &Finding| {
                *other == finding
                    || other.code == Code::ImportUnfetched && other.place == finding.place
            };
            all.retain(|other| !is_replaced(other));
            all.insert(0, finding);
        }
        candidate
    }

    /// `None` if a trusted key signed it. Otherwise, or if the library `is_missing`, the registry is asked.
    fn doubt(
        &mut self,
        dependency: &Dependency,
        revision: &str,
        is_missing: bool,
    ) -> Option<Doubt> {
        let Dependency { library, remotes, origins, .. } = dependency;
        let best =
            origins.iter().max_by_key(|it| (it.is_trusted(self.cluster), it.signer.is_some()));
        if let Some(best) = best {
            let origin = Origin { library: library.clone(), ..best.clone() };
            self.signers.origins.entry(revision.to_owned()).or_default().insert(origin);
        }
        let is_trusted = best.is_some_and(|it| it.is_trusted(self.cluster));
        let is_settled = is_trusted && !is_missing;
        let mut is_waiting = false;
        for remote in remotes {
            let state = self.fetched.get(remote).and_then(Option::as_ref);
            is_waiting |= state.is_none();
            // A fetch that has succeeded is kept, because its libraries may not be stored yet.
            if !is_settled || matches!(state, Some(Ok(_))) {
                self.keep_fetching(remote);
            }
        }
        if is_settled {
            return None;
        }
        let remote = best.map(Origin::remote).or_else(|| remotes.iter().next().cloned())?;
        let refusal = self.fetched.get(&remote).cloned().flatten().and_then(Result::err);
        Some(Doubt {
            oci: remote.reference,
            is_signer_removed: !is_trusted && best.is_some_and(|it| it.signer.is_some()),
            refusal: refusal.filter(|_| !is_waiting),
        })
    }

    fn keep_fetching(&mut self, remote: &Remote) {
        let Cluster { fetcher, detectors, .. } = self.cluster;
        let start = || {
            fetcher.start(
                remote.clone(),
                self.visible.namespace().map(str::to_owned),
                detectors.clone(),
            )
        };
        let fetch = || self.earlier_fetches.remove(remote).unwrap_or_else(start);
        self.signers.fetches.entry(remote.clone()).or_insert_with(fetch);
    }

    fn revisions_in_force(&self, policy: &Stored, candidate: &CompiledPolicy) -> Vec<Arc<Stored>> {
        let mut names = self.in_force.get(policy.name()).cloned().unwrap_or_default();
        // A library is in no layer. The nearest thing is to have been accepted, and so stored.
        if candidate.revision.source.is_library {
            names.extend(policy.status().and_then(|status| status.revision));
            names.push(candidate.revision.name.clone());
            names.dedup();
        }
        let Cluster { revisions, home, .. } = self.cluster;
        names.iter().filter_map(|name| revisions.cache.get(home, name)).collect()
    }
}

/// The names of the revisions that decide for some caller, by policy name.
fn in_force(bundles: &[BundleSpec]) -> HashMap<String, Vec<String>> {
    let mut revisions: HashMap<_, Vec<_>> = HashMap::new();
    for BundleSpec { sources, previous, candidate, .. } in bundles {
        let canary = candidate.iter().filter(|it| it.rollout.stage == Stage::Canary);
        let in_force = sources.iter().chain(previous.iter().flatten());
        for pointer in in_force.chain(canary.map(|it| &it.source)) {
            revisions.entry(pointer.name.clone()).or_default().push(pointer.revision.clone());
        }
    }
    revisions
}
