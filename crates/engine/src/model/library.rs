//! The libraries that a policy may import, by digest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::json;
use crate::model::source::Source;

/// The most libraries that one policy can draw on, directly or not.
pub const MAX_LIBRARIES: usize = 64;

/// A spec that says `library: true`. It may yet have errors.
#[derive(Debug)]
pub struct Library {
    pub digest: String,
    pub spec: Value,
    /// The digest covers the imports' digests, so one good result holds for every importer.
    pub(crate) compiled: OnceLock<Arc<Source>>,
}

#[derive(Clone, Debug, Default)]
pub struct Libraries {
    /// What some policy's spec is now.
    current: BTreeMap<String, Arc<Library>>,
    /// What only a cluster still remembers.
    retained: BTreeMap<String, Arc<Library>>,
}

impl Library {
    pub fn of(spec: &Value) -> Option<Arc<Self>> {
        let is_library = spec.get("library")?.as_bool()?;
        is_library.then(|| {
            Arc::new(Self {
                digest: json::digest(spec),
                spec: spec.clone(),
                compiled: OnceLock::new(),
            })
        })
    }

    pub fn name(&self) -> Option<&str> {
        self.spec.get("name")?.as_str()
    }
}

/// One key of each of a spec's imports, read leniently: lint comes later.
pub fn imported<'a>(spec: &'a Value, key: &'a str) -> impl Iterator<Item = &'a str> {
    spec.get("imports")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(move |import| import.get(key)?.as_str())
}

/// An import that names an artefact.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Remote {
    pub reference: String,
    pub digest: String,
}

/// Each with its position among the spec's imports, read as leniently.
pub fn remotes(spec: &Value) -> impl Iterator<Item = (usize, Remote)> {
    let imports = spec.get("imports").and_then(Value::as_array).into_iter().flatten();
    imports.take(MAX_LIBRARIES).enumerate().filter_map(|(index, import)| {
        let text = |key| Some(import.get(key)?.as_str()?.to_owned());
        Some((index, Remote { reference: text("oci")?, digest: text("digest")? }))
    })
}

impl Libraries {
    pub fn offer(&mut self, library: Arc<Library>) {
        self.current.entry(library.digest.clone()).or_insert(library);
    }

    pub fn retain(&mut self, library: Arc<Library>) {
        self.retained.insert(library.digest.clone(), library);
    }

    pub fn get(&self, digest: &str) -> Option<&Arc<Library>> {
        self.current.get(digest).or_else(|| self.retained.get(digest))
    }

    pub fn is_current(&self, digest: &str) -> bool {
        self.current.contains_key(digest)
    }

    /// Changes whenever an import could resolve differently.
    pub fn fingerprint(&self) -> String {
        json::sha256_hex(&format!("{:?}{:?}", self.current.keys(), self.retained.keys()))
    }

    pub(crate) fn current(&self) -> impl Iterator<Item = &Library> {
        self.current.values().map(Arc::as_ref)
    }

    /// Whether the current libraries called `from` lead, by the names that they import, to `to`.
    pub(crate) fn leads(&self, from: &str, to: &str) -> bool {
        let (mut seen, mut waiting) = (BTreeSet::new(), vec![from]);
        while let Some(name) = waiting.pop() {
            if seen.insert(name) {
                waiting.extend(
                    self.current()
                        .filter(|library| library.name() == Some(name))
                        .flat_map(|library| imported(&library.spec, "name")),
                );
            }
        }
        seen.contains(to)
    }
}
