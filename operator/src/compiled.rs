//! Compiling one owner's policies, each only when it or a library that it could import has changed.

use std::collections::HashMap;
use std::sync::Arc;

use kuberein_cluster::{Stored, VisibleLibraries};
use kuberein_crds::BundleSpec;
use kuberein_engine::{Code, Finding, Library, NonNullKey, Place};

use crate::cluster::Cluster;
use crate::plan::CompiledPolicy;
use crate::signers::{Import, Signers};

const MAX_POLICIES: usize = 1000;
const MAX_POLICY_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct CompiledPolicies {
    /// What is cached of each policy, by its uid.
    known: HashMap<String, CacheEntry>,
    pub signers: Signers,
}

struct CacheEntry {
    generation: i64,
    applied_nulls: Vec<&'static NonNullKey>,
    library: Option<Arc<Library>>,
    imports: Vec<Import>,
    /// The compiled policy, with the fingerprint of the libraries that it was compiled against.
    compiled: Option<(String, Arc<CompiledPolicy>)>,
}

impl CompiledPolicies {
    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    /// Returns the compiled policies, and `visible` with this owner's libraries added.
    pub async fn compile(
        &mut self,
        policies: Vec<Arc<Stored>>,
        bundles: &[BundleSpec],
        mut visible: VisibleLibraries,
        cluster: &Cluster,
    ) -> (Vec<Arc<CompiledPolicy>>, VisibleLibraries) {
        let (policies, excess) = within_quota(policies, visible.namespace());
        let mut before = std::mem::take(&mut self.known);
        let outline = |policy: &Arc<Stored>| {
            let current = before.remove(policy.uid()).filter(|known| {
                known.generation == policy.generation()
                    && known.applied_nulls == policy.applied_nulls
            });
            current.unwrap_or_else(|| CacheEntry::new(policy))
        };
        let mut known: Vec<CacheEntry> =
            tokio::task::block_in_place(|| policies.iter().map(outline).collect());
        for library in known.iter().flat_map(|known| &known.library) {
            cluster.revisions.remember(visible.namespace(), library);
            visible.offer(Arc::clone(library));
        }
        let current = visible.clone();
        let imports = || known.iter().flat_map(|known| &known.imports);
        cluster
            .revisions
            .add_stored_libraries(&mut visible, imports().map(|it| it.digest.clone()).collect())
            .await;
        let fetched = self.signers.add_fetched(imports(), &mut visible);

        let fingerprint = visible.all().fingerprint();
        let compile = |(policy, known): (&Arc<Stored>, &mut CacheEntry)| {
            known.compiled.take_if(|(seen, _)| !known.imports.is_empty() && *seen != fingerprint);
            let new = || {
                (
                    fingerprint.clone(),
                    Arc::new(CompiledPolicy::new(policy, &visible, &cluster.detectors)),
                )
            };
            Arc::clone(&known.compiled.get_or_insert_with(new).1)
        };
        let mut compiled_policies: Vec<_> = tokio::task::block_in_place(|| {
            let compiled: Vec<_> = policies.iter().zip(&mut known).map(compile).collect();
            let mut check = self.signers.check(fetched, bundles, &visible, cluster);
            let checked = policies.iter().zip(&known).zip(compiled);
            checked.map(|((policy, known), it)| check.policy(policy, &known.imports, it)).collect()
        });
        self.known = policies.iter().map(|policy| policy.uid().to_owned()).zip(known).collect();
        compiled_policies.extend(excess.iter().map(|policy| over_quota(policy, &visible, cluster)));
        (compiled_policies, current)
    }
}

/// Splits a namespace's Policies into the oldest that fit its quota, and the rest. The platform has
/// no quota.
fn within_quota(
    mut policies: Vec<Arc<Stored>>,
    namespace: Option<&str>,
) -> (Vec<Arc<Stored>>, Vec<Arc<Stored>>) {
    policies.sort_by(|one, other| {
        one.metadata.creation_timestamp.cmp(&other.metadata.creation_timestamp)
    });
    let (mut count, mut bytes) = (0, 0);
    policies.into_iter().partition(|policy| {
        (count, bytes) =
            (count + 1, bytes + policy.spec.as_ref().map_or(0, |spec| spec.get().len()));
        namespace.is_none() || count <= MAX_POLICIES && bytes <= MAX_POLICY_BYTES
    })
}

fn over_quota(
    policy: &Stored,
    visible: &VisibleLibraries,
    cluster: &Cluster,
) -> Arc<CompiledPolicy> {
    let message = format!(
        "a namespace may have {MAX_POLICIES} Policies, of {} MiB in all",
        MAX_POLICY_BYTES >> 20
    );
    let findings = vec![Finding::new(
        Code::TooManyPolicies,
        Place::default(),
        message,
        "merge or delete some",
    )];
    Arc::new(CompiledPolicy {
        findings,
        ..CompiledPolicy::new(&policy.without_spec(), visible, &cluster.detectors)
    })
}

impl CacheEntry {
    fn new(policy: &Stored) -> Self {
        let spec = policy.spec_value().unwrap_or_default();
        Self {
            generation: policy.generation(),
            applied_nulls: policy.applied_nulls.clone(),
            library: Library::of(&spec),
            imports: Import::all_in(&spec),
            compiled: None,
        }
    }
}
