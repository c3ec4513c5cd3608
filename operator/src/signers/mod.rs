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

use findings::TrustProblem;
pub use findings::announce;
use origin::Origin;
pub use trace::Import;
use trace::{Dependency, Tracer};

use crate::cluster::Cluster;
use crate::fetch::{Fetch, FetchState};
use crate::plan::CompiledPolicy;

/// What is remembered between passes.
#[derive(Default)]
pub struct Signers {
    fetches: HashMap<Remote, Fetch>,
    /// What each revision should record, by its name.
    origins: BTreeMap<String, BTreeSet<Origin>>,
}

/// One pass over the policies. Dropping it cancels the fetches that none of them needed.
pub struct SignerCheck<'a> {
    signers: &'a mut Signers,
    cluster: &'a Cluster,
    visible: &'a VisibleLibraries,
    tracer: Tracer<'a>,
    earlier_fetches: HashMap<Remote, Fetch>,
    /// The state of each fetch at the time of `add_fetched`.
    fetched: HashMap<Remote, FetchState>,
    /// Revision names, by policy name.
    in_force: HashMap<String, Vec<String>>,
}

impl Signers {
    /// Adds the libraries fetched for these imports to `visible`, and returns the state of every
    /// fetch.
    pub fn add_fetched<'a>(
        &self,
        imports: impl Iterator<Item = &'a Import>,
        visible: &mut VisibleLibraries,
    ) -> HashMap<Remote, FetchState> {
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
        fetched: HashMap<Remote, FetchState>,
        bundles: &[BundleSpec],
        visible: &'a VisibleLibraries,
        cluster: &'a Cluster,
    ) -> SignerCheck<'a> {
        let Self { fetches: earlier_fetches, origins } = std::mem::take(self);
        let just_verified = fetched.iter().filter_map(|(remote, state)| {
            Some(Origin::new(remote, Some(&state.as_ref()?.as_ref().ok()?.signer)))
        });
        let trusted = origins.into_values().flatten().filter(|it| it.is_trusted(cluster));
        SignerCheck {
            tracer: Tracer::new(cluster, visible, trusted.chain(just_verified).collect()),
            in_force: in_force(bundles),
            signers: self,
            cluster,
            visible,
            earlier_fetches,
            fetched,
        }
    }

    /// Annotates the revisions with their origins, so they must be stored first. One failure holds
    /// up no other.
    pub async fn record(&self, cluster: &Cluster) -> kube::Result<()> {
        let mut result = Ok(());
        for (revision, origins) in &self.origins {
            result = result.and(origin::record(cluster, revision, origins).await);
        }
        result
    }
}

impl SignerCheck<'_> {
    /// Adds a finding to the compiled policy for each artefact that is not known to be trusted.
    pub fn policy(
        &mut self,
        policy: &Stored,
        imports: &[Import],
        mut compiled: Arc<CompiledPolicy>,
    ) -> Arc<CompiledPolicy> {
        let (mut active, mut active_digests) = (Vec::new(), Vec::new());
        for revision in self.revisions_in_force(policy, &compiled) {
            let imports = origin::imports_in(&revision);
            for dependency in self.tracer.dependencies(&imports) {
                active.push((self.trust_problem(&dependency, revision.name(), false), dependency));
            }
            active_digests.extend(imports.into_iter().map(|import| import.digest));
        }
        let active_libraries = self.tracer.transitive_imports(active_digests);

        let (wanted, mut findings) = (self.tracer.dependencies(imports), Vec::new());
        for dependency in &wanted {
            let is_missing = self.visible.all().get(&dependency.library).is_none();
            // Only a direct import is fetched. Lint reports any other that is missing.
            if is_missing && !dependency.is_direct() {
                continue;
            }
            let Some(trust_problem) =
                self.trust_problem(dependency, &compiled.revision.name, is_missing)
            else {
                continue;
            };
            let is_in_force = !is_missing
                && active_libraries.contains(&dependency.library)
                && active.iter().any(|(_, it)| !it.remotes.is_disjoint(&dependency.remotes));
            if is_in_force {
                findings.extend(trust_problem.warning(findings::place(dependency), policy));
            } else {
                findings.push(trust_problem.error(dependency));
            }
        }
        // An artefact that the newest generation dropped is still in force if that generation is
        // broken, waiting or only a candidate.
        for (trust_problem, dependency) in active {
            if wanted.iter().all(|it| it.remotes.is_disjoint(&dependency.remotes)) {
                findings.extend(
                    trust_problem
                        .and_then(|it| it.warning(Place::default().key("imports"), policy)),
                );
            }
        }
        for finding in findings.into_iter().rev() {
            let all = &mut Arc::make_mut(&mut compiled).findings;
            let is_replaced = |other: &Finding| {
                *other == finding
                    || other.code == Code::ImportUnfetched && other.place == finding.place
            };
            all.retain(|other| !is_replaced(other));
            all.insert(0, finding);
        }
        compiled
    }

    /// `None` if a trusted key signed the dependency. If not, or if the library `is_missing`, a
    /// fetch is started.
    fn trust_problem(
        &mut self,
        dependency: &Dependency,
        revision: &str,
        is_missing: bool,
    ) -> Option<TrustProblem> {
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
        let fetch_error = self.fetched.get(&remote).cloned().flatten().and_then(Result::err);
        Some(TrustProblem {
            oci: remote.reference,
            is_signer_removed: !is_trusted && best.is_some_and(|it| it.signer.is_some()),
            fetch_error: fetch_error.filter(|_| !is_waiting),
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

    fn revisions_in_force(&self, policy: &Stored, compiled: &CompiledPolicy) -> Vec<Arc<Stored>> {
        let mut names = self.in_force.get(policy.name()).cloned().unwrap_or_default();
        // A library is in no layer, so it counts as in force once it has been accepted and stored.
        if compiled.revision.source.is_library {
            names.extend(policy.status().and_then(|status| status.revision));
            names.push(compiled.revision.name.clone());
            names.dedup();
        }
        let Cluster { revisions, operator_namespace, .. } = self.cluster;
        names.iter().filter_map(|name| revisions.cache.get(operator_namespace, name)).collect()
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
