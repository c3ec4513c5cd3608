//! The libraries that one namespace can import: its own and the platform's.

use std::collections::HashSet;
use std::sync::Arc;

use kuberein_engine::{CompileOptions, Libraries, Library, Owner, Purpose};

#[derive(Clone, Debug, Default)]
pub struct VisibleLibraries {
    /// `None` for the platform.
    namespace: Option<String>,
    all: Libraries,
    /// The digests of the libraries that the namespace itself owns.
    own: HashSet<String>,
}

impl VisibleLibraries {
    /// Copies the platform's libraries as the starting set for a namespace.
    pub fn for_namespace(&self, namespace: Option<&str>) -> Self {
        Self { namespace: namespace.map(str::to_owned), ..self.clone() }
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub fn all(&self) -> &Libraries {
        &self.all
    }

    /// Adds a library that currently exists as one of this owner's policies.
    pub fn offer(&mut self, library: Arc<Library>) {
        if !self.all.is_current(&library.digest) {
            self.own.insert(library.digest.clone());
        }
        self.all.offer(library);
    }

    /// Adds a library that exists only as a stored revision or a fetched artefact.
    pub fn retain(&mut self, library: Arc<Library>, is_own: bool) {
        if is_own {
            self.own.insert(library.digest.clone());
        }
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
