//! Following a policy's imports to the artefacts that they draw on.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use kuberein_cluster::VisibleLibraries;
use kuberein_crds::revision_name;
use kuberein_engine::{MAX_LIBRARIES, Remote, remotes};
use serde_json::Value;

use super::origin::{Origin, imports_in};
use crate::cluster::Cluster;

/// One entry of a spec's `imports`, read leniently: lint comes later.
#[derive(Clone, PartialEq)]
pub struct Import {
    pub index: usize,
    pub digest: String,
    pub remote: Option<Remote>,
}

/// A library that a policy draws on, and that only an artefact's signature can vouch for.
pub struct Dependency {
    /// The policy's own import that leads to it.
    pub via: Import,
    pub library: String,
    /// The artefacts that could vouch for it. Any one will do.
    pub remotes: HashSet<Remote>,
    /// The recorded origins of those artefacts. Empty if none has ever been verified.
    pub origins: BTreeSet<Origin>,
}

pub struct Tracer<'a> {
    cluster: &'a Cluster,
    visible: &'a VisibleLibraries,
    /// The origins already known to be trusted, which usually saves reading the revisions.
    trusted: BTreeSet<Origin>,
    stored: OnceCell<BTreeSet<Origin>>,
    /// The origins of each library by digest, including the libraries that an artefact imports.
    by_library: OnceCell<HashMap<String, BTreeSet<Origin>>>,
}

impl Import {
    pub fn all_in(spec: &Value) -> Vec<Self> {
        let mut remotes: HashMap<usize, Remote> = remotes(spec).collect();
        let entries = spec.get("imports").and_then(Value::as_array).into_iter().flatten();
        let import = |(index, entry): (usize, &Value)| {
            let digest = entry.get("digest")?.as_str()?.to_owned();
            Some(Self { index, digest, remote: remotes.remove(&index) })
        };
        entries.take(MAX_LIBRARIES).enumerate().filter_map(import).collect()
    }
}

impl Dependency {
    /// Whether the policy itself names the artefact, with `oci`.
    pub fn is_direct(&self) -> bool {
        self.via.remote.is_some()
    }
}

impl<'a> Tracer<'a> {
    pub fn new(
        cluster: &'a Cluster,
        visible: &'a VisibleLibraries,
        trusted: BTreeSet<Origin>,
    ) -> Self {
        Self { cluster, visible, trusted, stored: OnceCell::new(), by_library: OnceCell::new() }
    }

    /// The artefacts that these imports lead to. The search stops at each one, because its
    /// signature covers all that is in it.
    pub fn dependencies(&self, imports: &[Import]) -> Vec<Dependency> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        for via in imports {
            let mut waiting = vec![via.clone()];
            while let Some(Import { digest, remote, .. }) = waiting.pop() {
                let origins = match &remote {
                    // An `oci` import must come from its artefact, even if a library with that
                    // digest is in the cluster.
                    Some(remote) => self.origins_of_artefact(remote),
                    None if !seen.insert(digest.clone()) => continue,
                    None => self.origins_of_library(&digest),
                };
                let remotes: HashSet<_> =
                    origins.iter().map(Origin::remote).chain(remote).collect();
                if remotes.is_empty() {
                    waiting.extend(self.imports_of(&digest));
                } else {
                    found.push(Dependency { via: via.clone(), library: digest, remotes, origins });
                }
            }
        }
        found
    }

    /// These digests, and those of every library that they lead to.
    pub fn transitive_imports(&self, mut waiting: Vec<String>) -> HashSet<String> {
        let mut seen = HashSet::new();
        while let Some(digest) = waiting.pop() {
            if seen.insert(digest.clone()) {
                waiting.extend(self.imports_of(&digest).into_iter().map(|import| import.digest));
            }
        }
        seen
    }

    fn imports_of(&self, digest: &str) -> Vec<Import> {
        if let Some(library) = self.visible.all().get(digest) {
            return Import::all_in(&library.spec);
        }
        let stored = |owner| {
            self.cluster
                .revisions
                .cache
                .get(&self.cluster.operator_namespace, &revision_name(owner, digest))
        };
        let revision = stored(None).or_else(|| stored(self.visible.namespace()));
        revision.map(|revision| imports_in(&revision)).unwrap_or_default()
    }

    fn origins_of_artefact(&self, remote: &Remote) -> BTreeSet<Origin> {
        let among = |all: &BTreeSet<Origin>| -> BTreeSet<Origin> {
            all.iter()
                .filter(|it| it.oci == remote.reference && it.digest == remote.digest)
                .cloned()
                .collect()
        };
        let trusted = among(&self.trusted);
        if trusted.is_empty() { among(self.stored()) } else { trusted }
    }

    /// Empty for a library that is an object in the cluster: whoever wrote that vouches for it.
    fn origins_of_library(&self, digest: &str) -> BTreeSet<Origin> {
        if self.visible.all().is_current(digest) {
            return BTreeSet::new();
        }
        let by_library = self.by_library.get_or_init(|| {
            let mut by_library: HashMap<_, BTreeSet<_>> = HashMap::new();
            for origin in self.trusted.union(self.stored()) {
                for library in self.transitive_imports(vec![origin.library.clone()]) {
                    by_library.entry(library).or_default().insert(origin.clone());
                }
            }
            by_library
        });
        by_library.get(digest).cloned().unwrap_or_default()
    }

    fn stored(&self) -> &BTreeSet<Origin> {
        self.stored.get_or_init(|| Origin::stored(self.cluster, self.visible.namespace()))
    }
}
