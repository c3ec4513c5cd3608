//! The libraries open to one owner: its own and the platform's.

use std::collections::HashSet;
use std::sync::Arc;

use kuberein_engine::{CompileOptions, Libraries, Library, Owner, Purpose};

#[derive(Clone, Debug, Default)]
pub struct VisibleLibraries {
    /// `None` for the platform's own shelf.
    namespace: Option<String>,
    all: Libraries,
    /// The digests of those that are the namespace's own.
    own: HashSet<String>,
}

impl VisibleLibraries {
    /// What a namespace starts from, if this is the platform's shelf.
    pub fn for_namespace(&self, namespace: Option<&str>) -> Self {
        Self { namespace: namespace.map(str::to_owned), ..self.clone() }
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub fn all(&self) -> &Libraries {
        &self.all
    }

    /// Adds a library that a policy of this owner's is now.
    pub fn offer(&mut self, library: Arc<Library>) {
        if !self.all.is_current(&library.digest) {
            self.own.insert(library.digest.clone());
        }
        self.all.offer(library);
    }

    /// Adds one that is only stored, or fetched.
    pub fn retain(&mut self, library: Arc<Library>, is_own: bool) {
        self.own.extend(is_own.then(|| library.digest.clone()));
        self.all.retain(library);
    }

    /// A library, with the namespace that owns it.
    pub(crate) fn owned(&self, digest: &str) -> Option<(Option<String>, Arc<Library>)> {
        Some((
            self.namespace.clone().filter(|_| self.own.contains(digest)),
            Arc::clone(self.all.get(digest)?),
        ))
    }

    pub(crate) fn compile_options<'a>(&'a self, purpose: Purpose<'a>) -> CompileOptions<'a> {
        let owner = if self.namespace.is_some() { Owner::Tenant } else { Owner::Platform };
        CompileOptions { owner, libraries: &self.all, purpose }
    }
}
