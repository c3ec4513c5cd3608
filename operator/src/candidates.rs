//! Compiling one owner's policies, each only when it or a library that it could import has changed.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use kuberein_crds::{Shelf, Stored};
use kuberein_engine::{Code, Finding, Library, NonNullKey, Place, Remote, imported, remotes};

use crate::cluster::Cluster;
use crate::fetch::{Fetch, State, verified_before};
use crate::plan::Candidate;

const MAX_POLICIES: usize = 1000;
const MAX_POLICY_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Candidates {
    /// By uid.
    known: HashMap<String, Known>,
    fetches: HashMap<Remote, Fetch>,
}

struct Known {
    generation: i64,
    applied_nulls: Vec<&'static NonNullKey>,
    library: Option<Arc<Library>>,
    imports: Vec<String>,
    /// Each with its position among the imports.
    remotes: Vec<(usize, Remote)>,
    /// With the fingerprint of the libraries that it was compiled against, if it imports any.
    compiled: Option<(String, Arc<Candidate>)>,
}

impl Candidates {
    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    /// Returns the candidates, and `shelf` with this owner's libraries on it.
    pub async fn compile(
        &mut self,
        policies: Vec<Arc<Stored>>,
        mut shelf: Shelf,
        cluster: &Cluster,
    ) -> (Vec<Arc<Candidate>>, Shelf) {
        let (policies, excess) = within_quota(policies, shelf.namespace());
        let mut before = std::mem::take(&mut self.known);
        let outline = |policy: &Arc<Stored>| {
            let current = before.remove(policy.uid()).filter(|known| {
                known.generation == policy.generation()
                    && known.applied_nulls == policy.applied_nulls
            });
            current.unwrap_or_else(|| Known::new(policy))
        };
        let mut known: Vec<Known> =
            tokio::task::block_in_place(|| policies.iter().map(outline).collect());
        for library in known.iter().flat_map(|known| &known.library) {
            cluster.revisions.remember(shelf.namespace(), library);
            shelf.offer(Arc::clone(library));
        }
        let current = shelf.clone();
        cluster
            .revisions
            .complete(&mut shelf, known.iter().flat_map(|known| known.imports.clone()).collect())
            .await;

        let fetched = self.fetch(&known, &mut shelf, cluster);
        let fingerprint = shelf.libraries().fingerprint();
        let compile = |(policy, known): (&Arc<Stored>, &mut Known)| {
            known.compiled.take_if(|(seen, _)| !known.imports.is_empty() && *seen != fingerprint);
            let new = || {
                (fingerprint.clone(), Arc::new(Candidate::new(policy, &shelf, &cluster.detectors)))
            };
            let candidate = Arc::clone(&known.compiled.get_or_insert_with(new).1);
            unless_unverified(candidate, &known.remotes, &fetched)
        };
        let mut candidates: Vec<_> =
            tokio::task::block_in_place(|| policies.iter().zip(&mut known).map(compile).collect());
        self.known = policies.iter().map(|policy| policy.uid().to_owned()).zip(known).collect();
        candidates.extend(excess.iter().map(|policy| unread(policy, &shelf, cluster)));
        (candidates, current)
    }

    /// Starts and stops fetches to suit the policies, and shelves what has been verified.
    fn fetch(
        &mut self,
        known: &[Known],
        shelf: &mut Shelf,
        cluster: &Cluster,
    ) -> HashMap<Remote, State> {
        let (mut before, stored) = (std::mem::take(&mut self.fetches), OnceCell::new());
        for (_, remote) in known.iter().flat_map(|known| &known.remotes) {
            let is_stored = || {
                let verified =
                    stored.get_or_init(|| verified_before(&cluster.revisions, shelf.namespace()));
                verified.contains(remote) && shelf.libraries().get(&remote.digest).is_some()
            };
            let start = || {
                cluster.fetcher.start(
                    remote.clone(),
                    shelf.namespace().map(str::to_owned),
                    cluster.detectors.clone(),
                )
            };
            self.fetches.entry(remote.clone()).or_insert_with(|| {
                before
                    .remove(remote)
                    .unwrap_or_else(|| if is_stored() { Fetch::needless() } else { start() })
            });
        }
        let states: HashMap<_, _> =
            self.fetches.iter().map(|(remote, fetch)| (remote.clone(), fetch.state())).collect();
        for library in states.values().flatten().flatten().flatten() {
            if shelf.libraries().get(&library.digest).is_none() {
                shelf.retain(Arc::clone(library), true);
            }
        }
        states
    }
}

/// A namespace's oldest Policies that fit, and the rest. The platform has no quota.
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

fn unread(policy: &Stored, shelf: &Shelf, cluster: &Cluster) -> Arc<Candidate> {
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
    Arc::new(Candidate {
        findings,
        ..Candidate::new(&policy.without_spec(), shelf, &cluster.detectors)
    })
}

/// Even if a library with the digest is at hand: the policy says where it must come from.
fn unless_unverified(
    mut candidate: Arc<Candidate>,
    remotes: &[(usize, Remote)],
    fetched: &HashMap<Remote, State>,
) -> Arc<Candidate> {
    for (index, remote) in remotes {
        let place = Place::default().key("imports").index(*index).key("oci");
        let finding = match fetched.get(remote) {
            Some(Some(Ok(_))) => continue,
            Some(Some(Err(refusal))) => refusal.finding(*index),
            _ => Finding::new(
                Code::ImportUnfetched,
                place,
                "the artefact is being fetched",
                "wait a moment",
            ),
        };
        let findings = &mut Arc::make_mut(&mut candidate).findings;
        findings
            .retain(|other| other.code != Code::ImportUnfetched || other.place != finding.place);
        findings.insert(0, finding);
    }
    candidate
}

impl Known {
    fn new(policy: &Stored) -> Self {
        let spec = policy.spec_value().unwrap_or_default();
        let imports = imported(&spec, "digest").map(str::to_owned).collect();
        Self {
            generation: policy.generation(),
            applied_nulls: policy.applied_nulls.clone(),
            library: Library::of(&spec),
            imports,
            remotes: remotes(&spec).collect(),
            compiled: None,
        }
    }
}
