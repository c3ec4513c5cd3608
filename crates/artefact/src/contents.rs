//! The files in an artefact, and checking that they belong together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kuberein_engine::detect::ExternalDetectors;
use kuberein_engine::json::{self, canonical, sha256_hex};
use kuberein_engine::text::quoted;
use kuberein_engine::{Code, Library, MAX_LIBRARIES, Source, document};
use serde_json::{Value, json};

use crate::ArtefactError;
use crate::repository::{OciLayer, TITLE};

pub const ARTEFACT_TYPE: &str = "application/vnd.kuberein.library";
pub const MAX_FILES: usize = MAX_LIBRARIES + 4;
const FORMAT: u64 = 1;
const STATEMENT: &str = "https://in-toto.io/Statement/v1";
const PROVENANCE: &str = "https://slsa.dev/provenance/v1";

/// File contents, by file name.
pub type Files = BTreeMap<String, Vec<u8>>;

pub struct Contents(Files);

impl Contents {
    /// `texts` has the canonical text of the library and of its imports, by digest. `inputs` are the
    /// files that they were compiled from, each with its text.
    pub fn new<'a>(
        library: &Source,
        texts: &BTreeMap<&str, &str>,
        inputs: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let text = |digest: &str| texts.get(digest).copied().unwrap_or_default().to_owned();
        let inputs: Vec<Value> = inputs
            .map(|(name, text)| json!({"name": name, "digest": {"sha256": sha256_hex(text)}}))
            .collect();
        let provenance = json!({
            "_type": STATEMENT,
            "subject": [{"name": "bundle.json", "digest": {"sha256": hex(&library.digest)}}],
            "predicateType": PROVENANCE,
            "predicate": {
                "buildDefinition": {
                    "buildType": "https://kuberein.io/push/v1",
                    "externalParameters": {"name": library.name, "version": library.version},
                    "resolvedDependencies": inputs,
                },
                "runDetails": {"builder": {"id": "https://kuberein.io/cli", "version": {"kuberein": env!("CARGO_PKG_VERSION")}}},
            },
        });
        let own = [
            (
                "artefact.json",
                canonical(&json!({"format": FORMAT, "capabilities": library.capabilities()})),
            ),
            ("bundle.json", text(&library.digest)),
            ("lock.json", canonical(&json!({"digest": library.digest, "imports": library.lock}))),
            ("provenance.json", canonical(&provenance)),
        ];
        let imports = library.lock.values().map(|it| (import_file(&it.digest), text(&it.digest)));
        let files = own.map(|(name, text)| (name.to_owned(), text)).into_iter().chain(imports);
        Self(files.map(|(name, text)| (name, text.into_bytes())).collect())
    }

    pub(super) fn layers(&self) -> Vec<OciLayer> {
        let layer = |(name, bytes): (&String, &Vec<u8>)| OciLayer {
            media_type: "application/json",
            annotation: (TITLE, name.clone()),
            bytes: bytes.clone(),
        };
        self.0.iter().map(layer).collect()
    }
}

pub fn open(
    files: &Files,
    digest: &str,
    detectors: &ExternalDetectors,
) -> Result<Vec<Arc<Library>>, ArtefactError> {
    let read = |name: &str| {
        let bytes = files
            .get(name)
            .ok_or_else(|| ArtefactError::tampered(format!("the artefact has no {name}")))?;
        json::parse(bytes, document::MAX_DEPTH)
            .map_err(|_| ArtefactError::tampered(format!("the artefact's {name} is not JSON")))
    };
    check_requirements(&read("artefact.json")?, detectors)?;
    let library = |name: &str, digest: &str| {
        let library = Library::of(&read(name)?)
            .ok_or_else(|| ArtefactError::tampered(format!("{name} is not a library")))?;
        if library.digest != digest {
            return Err(ArtefactError::tampered(format!(
                "{name} has the digest {}, and not the pinned one",
                library.digest
            )));
        }
        Ok(library)
    };
    let mut libraries = vec![library("bundle.json", digest)?];

    let (provenance, lock) = (read("provenance.json")?, read("lock.json")?);
    let says = |document: &Value, path: &str, text: &str| {
        document.pointer(path).and_then(Value::as_str) == Some(text)
    };
    if !(says(&provenance, "/_type", STATEMENT)
        && says(&provenance, "/predicateType", PROVENANCE)
        && says(&provenance, "/subject/0/digest/sha256", hex(digest)))
    {
        return Err(ArtefactError::tampered("the artefact's provenance is not of this library"));
    }
    if !says(&lock, "/digest", digest) {
        return Err(ArtefactError::tampered("the artefact's lockfile is not of this library"));
    }
    let locked = lock.get("imports").and_then(Value::as_object).into_iter().flatten();
    for digest in locked.filter_map(|(_, it)| it.get("digest")?.as_str()).collect::<BTreeSet<_>>() {
        libraries.push(library(&import_file(digest), digest)?);
    }
    Ok(libraries)
}

fn check_requirements(about: &Value, detectors: &ExternalDetectors) -> Result<(), ArtefactError> {
    let too_new = |message: String| Err(ArtefactError::new(Code::ArtefactTooNew, message));
    let format = about.get("format").and_then(Value::as_u64).unwrap_or(0);
    if format != FORMAT {
        return too_new(format!(
            "the artefact is in format {format}, and this version reads only {FORMAT}"
        ));
    }
    let needed = about.get("capabilities").and_then(Value::as_array).into_iter().flatten();
    match needed
        .map(|it| it.as_str().unwrap_or_default())
        .find(|it| !kuberein_engine::has_capability(it, detectors))
    {
        Some(lacking) => {
            too_new(format!("the artefact needs {}, which this install lacks", quoted(lacking)))
        }
        None => Ok(()),
    }
}

fn hex(digest: &str) -> &str {
    digest.trim_start_matches("sha256:")
}

fn import_file(digest: &str) -> String {
    format!("import-{}.json", hex(digest).replace(|c: char| !c.is_ascii_hexdigit(), ""))
}
