//! Reading `imports`, and taking in the rules of the libraries that they pin.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::compiler::Compiler;
use crate::compile::reader::{Lint, Object};
use crate::finding::{Code, Finding};
use crate::model::library::{Library, MAX_LIBRARIES};
use crate::model::source::{Entry, Locked, Source};
use crate::place::Place;
use crate::text::{listed, quoted, suggestion};

struct Import {
    name: String,
    version: Option<String>,
    digest: String,
    profile: Option<String>,
    oci: Option<String>,
    place: Place,
}

/// A code, the key at fault, a message and a fix.
type ImportError = (Code, &'static str, String, String);

impl Compiler<'_> {
    /// Adds the imported rules and the lock to `source`. False if some import could not be taken in.
    pub(super) fn import(
        &mut self,
        spec: &mut Object,
        source: &mut Source,
        lint: &mut Lint,
    ) -> bool {
        let errors_before = lint.errors;
        let mut entries: Vec<Value> = spec.list("imports", lint).unwrap_or_default();
        if entries.len() > MAX_LIBRARIES {
            lint.report(
                Code::InvalidImport,
                &spec.place.key("imports"),
                format!("there are more than {MAX_LIBRARIES} imports"),
                "merge some libraries",
            );
            entries.clear();
        }
        let mut taken = HashMap::new();
        for (index, entry) in entries.into_iter().enumerate() {
            let Some(import) = read(entry, spec.place.key("imports").index(index), lint) else {
                continue;
            };
            let result = self.resolve(&import, source).and_then(|library| {
                let rules = library.select(profile(&import, &library)?);
                self.lock(&library, &import, &mut source.lock, lint)?;
                Ok(rules)
            });
            match result {
                // A rule that arrives unchanged through two imports is taken once.
                Ok(rules) => source.rules.extend(rules.into_iter().filter_map(|(_, rule)| {
                    let is_repeat = taken
                        .insert(rule.rule_id.clone(), Arc::clone(&rule))
                        .is_some_and(|first| rule.is_same_import(&first));
                    (!is_repeat).then_some((Entry::Import(index), rule))
                })),
                Err((code, key, message, fix)) => {
                    lint.report(code, &import.place.key(key), message, fix)
                }
            }
        }
        lint.errors == errors_before
    }

    fn resolve(&mut self, import: &Import, importer: &Source) -> Result<Arc<Source>, ImportError> {
        let (libraries, name) = (self.options.libraries, quoted(&import.name));
        let cycle = || {
            (
                Code::ImportCycle,
                "name",
                format!("importing {name} leads back to this policy"),
                "move the shared rules to a third library".to_owned(),
            )
        };
        let Some(library) = libraries.get(&import.digest) else {
            if importer.name.as_ref().is_some_and(|own| libraries.leads(&import.name, own)) {
                return Err(cycle());
            }
            if import.oci.is_some() {
                let fix =
                    "pass --registries, or put the library's own file beside this one".to_owned();
                return Err((
                    Code::ImportUnfetched,
                    "oci",
                    format!("{name} has not been fetched"),
                    fix,
                ));
            }
            let same_name: Vec<&str> = libraries
                .current()
                .filter(|library| library.name() == Some(&import.name))
                .map(|library| library.digest.as_str())
                .collect();
            let fix = match same_name.as_slice() {
                [] => "add the library, with `library: true`, as a ClusterPolicy or as a Policy in the same namespace".to_owned(),
                digests => format!("keep each version of a library as an object of its own, or pin what {name} is now: {}", listed(digests.iter().take(3))),
            };
            return Err((
                Code::ImportMissing,
                "digest",
                format!("no library has the digest that pins {name}"),
                fix,
            ));
        };
        let library = self.library(library).map_err(|error| {
            let code = if matches!(error.code, Code::ImportMissing | Code::ImportCycle) {
                error.code
            } else {
                Code::InvalidImport
            };
            (
                code,
                "digest",
                format!(
                    "the library {name} has an error: {}",
                    crate::text::clip(&error.message, 300)
                ),
                "correct the library, and pin its new digest".to_owned(),
            )
        })?;
        for (key, wanted, actual) in [
            ("name", Some(&import.name), &library.name),
            ("version", import.version.as_ref(), &library.version),
        ] {
            if let Some((wanted, actual)) =
                wanted.zip(actual.as_ref()).filter(|(wanted, actual)| wanted != actual)
            {
                let message = format!(
                    "the library with this digest has the {key} {}, not {}",
                    quoted(actual),
                    quoted(wanted)
                );
                return Err((
                    Code::ImportMismatch,
                    key,
                    message,
                    format!("correct the {key} or the digest"),
                ));
            }
        }
        let is_own = |name: &String| importer.name.as_ref() == Some(name);
        if is_own(&import.name) || library.lock.keys().any(is_own) {
            return Err(cycle());
        }
        Ok(library)
    }

    fn library(&mut self, library: &Library) -> Result<Arc<Source>, Finding> {
        // A library compiled for another importer is reused only if this one can see all of its
        // imports too.
        let is_visible = |source: &&Arc<Source>| {
            source.lock.values().all(|locked| self.options.libraries.get(&locked.digest).is_some())
        };
        if let Some(compiled) = library.compiled.get().filter(is_visible) {
            return Ok(Arc::clone(compiled));
        }
        if let Some(error) = self.broken.get(&library.digest) {
            return Err(error.clone());
        }
        if self.depth >= MAX_LIBRARIES {
            return Err(Finding::new(
                Code::InvalidImport,
                Place::default(),
                "its imports nest too deep",
                "",
            ));
        }
        self.depth += 1;
        let (source, findings) = self.compile(library.spec.clone());
        self.depth -= 1;
        match findings.into_iter().find(Finding::is_error) {
            Some(error) => Err(self.broken.entry(library.digest.clone()).or_insert(error).clone()),
            None => Ok(Arc::clone(library.compiled.get_or_init(|| Arc::new(source)))),
        }
    }

    fn lock(
        &self,
        library: &Source,
        import: &Import,
        lock: &mut BTreeMap<String, Locked>,
        lint: &mut Lint,
    ) -> Result<(), ImportError> {
        let direct = Locked {
            version: library.version.clone().unwrap_or_default(),
            digest: library.digest.clone(),
            is_remote: false,
        };
        for (name, locked) in library.lock.iter().chain([(&import.name, &direct)]) {
            let is_remote = locked.is_remote || import.oci.is_some();
            match lock.insert(name.clone(), Locked { is_remote, ..locked.clone() }) {
                Some(other) if other.digest != locked.digest => {
                    let message = format!(
                        "{} comes in twice with different digests, as versions {} and {}",
                        quoted(name),
                        other.version,
                        locked.version
                    );
                    return Err((
                        Code::ImportMismatch,
                        "digest",
                        message,
                        "pin one digest of it everywhere".to_owned(),
                    ));
                }
                None if !is_remote && !self.options.libraries.is_current(&locked.digest) => {
                    let message = format!(
                        "no library is {} {} any more; the pinned rules hold, but a rebuild of the cluster would fail",
                        quoted(name),
                        locked.version
                    );
                    lint.report(
                        Code::ImportStale,
                        &import.place.key("digest"),
                        message,
                        "restore that version as an object of its own, or pin a current one",
                    );
                }
                _ => {}
            }
        }
        if lock.len() > MAX_LIBRARIES {
            return Err((
                Code::InvalidImport,
                "digest",
                format!("this draws on more than {MAX_LIBRARIES} libraries"),
                "merge some".to_owned(),
            ));
        }
        Ok(())
    }
}

fn read(entry: Value, place: Place, lint: &mut Lint) -> Option<Import> {
    let mut object = Object::open(entry, place.clone(), Code::InvalidImport, lint)?;
    let (name, version) = (object.required("name", lint), object.optional("version", lint));
    let (digest, profile): (Option<String>, _) =
        (object.required("digest", lint), object.optional("profile", lint));
    let is_digest = |digest: &String| {
        digest.strip_prefix("sha256:").is_some_and(|hex| {
            hex.len() == 64 && hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
        })
    };
    if digest.as_ref().is_some_and(|digest| !is_digest(digest)) {
        object.report(
            "digest",
            "a digest is `sha256:` and 64 lower-case hex digits",
            "copy it from `kuberein compile`, or from the library's status.digest",
            lint,
        );
    }
    let oci = object.optional("oci", lint);
    object.close(lint);
    Some(Import { name: name?, version, digest: digest.filter(is_digest)?, profile, oci, place })
}

/// The import's choice, or else the library's own.
fn profile<'a>(import: &'a Import, library: &'a Source) -> Result<Option<&'a str>, ImportError> {
    match import.profile.as_ref().filter(|name| !library.profiles.contains_key(*name)) {
        Some(unknown) => {
            let names: Vec<&str> = library.profiles.keys().map(String::as_str).collect();
            let fix = if names.is_empty() {
                "remove `profile`".to_owned()
            } else {
                suggestion(unknown, &names)
            };
            Err((
                Code::InvalidProfile,
                "profile",
                format!("{} has no profile {}", quoted(&import.name), quoted(unknown)),
                fix,
            ))
        }
        None => Ok(import.profile.as_deref().or(library.profile.as_deref())),
    }
}
