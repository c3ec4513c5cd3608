//! The stored revisions, and opening one with all that it imports.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use kube::{Api, Client};
use kuberein_crds::{PolicyRevision, revision_name};
use kuberein_engine::{Library, MAX_LIBRARIES, Purpose, compile, imported};
use parking_lot::Mutex;

use crate::api::{api, with_timeout};
use crate::libraries::VisibleLibraries;
use crate::revision::{Revision, verified};
use crate::stored::Stored;
use crate::watch_cache::{Change, WatchCache};

pub struct Revisions {
    pub cache: WatchCache,
    api: Api<Stored>,
    operator_namespace: String,
    /// Compiled libraries by revision name, so that all importers share one copy.
    libraries: Mutex<HashMap<String, Weak<Library>>>,
}

impl Revisions {
    pub fn new(client: &Client, operator_namespace: &str) -> Self {
        let api = api::<PolicyRevision>(client, Some(operator_namespace));
        Self {
            cache: WatchCache::default(),
            api,
            operator_namespace: operator_namespace.to_owned(),
            libraries: Mutex::default(),
        }
    }

    pub async fn follow(&self, changed: impl Fn(Change<'_>)) {
        self.cache
            .follow::<PolicyRevision>(
                &self.api.clone().into_client(),
                Some(&self.operator_namespace),
                changed,
            )
            .await;
    }

    /// Compiles a stored revision, or says why it can't be trusted.
    pub async fn open(&self, name: &str) -> Result<Revision, String> {
        let stored = self.get(name).await.ok_or("is missing")?;
        let (spec, policy) = tokio::task::block_in_place(|| verified(&stored))?;
        let mut visible = VisibleLibraries::default().for_namespace(spec.namespace.as_deref());
        self.add_stored_libraries(
            &mut visible,
            imported(&policy, "digest").map(str::to_owned).collect(),
        )
        .await;
        let (source, findings) = tokio::task::block_in_place(|| {
            compile(policy, visible.compile_options(Purpose::Reopen))
        });
        match findings.iter().find(|finding| finding.is_error()) {
            Some(error) => Err(format!("does not compile: {}", error.message)),
            None => Ok(Revision::new(spec, source, &visible)),
        }
    }

    /// Adds to `visible` the stored libraries with the `wanted` digests, and all that they import.
    pub async fn add_stored_libraries(
        &self,
        visible: &mut VisibleLibraries,
        mut wanted: Vec<String>,
    ) {
        let (mut seen, mut misses) = (HashSet::new(), 0);
        while let Some(digest) = wanted.pop().filter(|_| misses < MAX_LIBRARIES) {
            if !seen.insert(digest.clone()) {
                continue;
            }
            if visible.all().get(&digest).is_none() {
                let own =
                    visible.namespace().map(|namespace| revision_name(Some(namespace), &digest));
                match (self.library(&revision_name(None, &digest)).await, own) {
                    (Some(library), _) => visible.retain(library, false),
                    (None, Some(own)) if let Some(library) = self.library(&own).await => {
                        visible.retain(library, true)
                    }
                    _ => misses += 1,
                }
            }
            let spec = visible.all().get(&digest).map(|library| &library.spec);
            wanted.extend(
                spec.into_iter().flat_map(|spec| imported(spec, "digest")).map(str::to_owned),
            );
        }
    }

    /// Keeps a library findable while it is in memory, even if its revision is deleted.
    pub fn remember(&self, namespace: Option<&str>, library: &Arc<Library>) {
        let mut libraries = self.libraries.lock();
        libraries.retain(|_, library| library.strong_count() > 0);
        libraries.insert(revision_name(namespace, &library.digest), Arc::downgrade(library));
    }

    async fn library(&self, name: &str) -> Option<Arc<Library>> {
        if let Some(known) = self.libraries.lock().get(name).and_then(Weak::upgrade) {
            return Some(known);
        }
        let (spec, policy) = verified(self.get(name).await?.as_ref()).ok()?;
        Library::of(&policy).inspect(|library| self.remember(spec.namespace.as_deref(), library))
    }

    /// Falls back to the API server, because a bundle's watch can be ahead of the revisions' watch
    /// and callers would get 503 meanwhile.
    async fn get(&self, name: &str) -> Option<Arc<Stored>> {
        if let Some(known) = self.cache.get(&self.operator_namespace, name) {
            return Some(known);
        }
        let is_digest = name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        with_timeout(is_digest.then(|| self.api.get(name))?).await.ok().map(Arc::new)
    }
}
