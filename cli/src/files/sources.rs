//! Compiling each manifest by itself.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kuberein_crds::check_size;
use kuberein_engine::Scope;
use kuberein_engine::detect::ExternalDetectors;
use kuberein_engine::json::canonical_without_nulls;
use kuberein_engine::text::quoted;
use kuberein_engine::{
    Case, Code, CompileOptions, Finding, Libraries, Library, Mandate, Owner, Purpose, Source, Stop,
    check_spellings, compile, compile_mandate, compile_stop, compile_tests, policy_nulls,
    without_rollout,
};

use super::diagnostic::{Findings, Site};
use super::manifest::{Kind, Manifest};

pub struct CompiledPolicy {
    /// The policy's name in messages.
    pub label: String,
    /// Its object's name, or its file's without the folders.
    pub name: String,
    /// The name of its folder under `kuberein compile --out`.
    pub id: String,
    pub scope: Scope,
    pub source: Source,
    /// The canonical JSON that the digest covers. Empty unless it was asked for.
    pub canonical_text: String,
    pub(super) site: Site,
}

#[derive(Default)]
pub struct Sources {
    pub policies: Vec<CompiledPolicy>,
    /// By the scope of their account, then by name.
    pub mandates: BTreeMap<Scope, BTreeMap<String, Mandate>>,
    /// The digest of each Mandate's spec, by scope and name.
    pub mandate_digests: BTreeMap<(Scope, String), String>,
    pub stops: Vec<Stop>,
    /// Each test file's name and cases.
    pub test_files: Vec<(String, Vec<Case>)>,
}

/// Each manifest of a namespaced kind must have its namespace by now.
pub fn compile_all(
    manifests: Vec<Manifest>,
    detectors: &ExternalDetectors,
    fetched: Option<&[Arc<Library>]>,
    keeps_texts: bool,
    findings: &mut Findings,
) -> Sources {
    let manifests = without_repeats(manifests, findings);
    let libraries = libraries(&manifests, fetched.unwrap_or_default());
    let none = Libraries::default();
    let mut sources = Sources::default();
    for Manifest { kind, name, namespace, spec, site, spellings } in manifests {
        let mut misspelt = check_spellings(&spec, &spellings);
        let is_policy_object = matches!(kind, Kind::ClusterPolicy | Kind::Policy);
        let nulls = if is_policy_object { policy_nulls(&spec) } else { Vec::new() };
        let mut own;
        match kind {
            Kind::Tests => {
                let cases;
                (cases, own) = compile_tests(spec);
                sources.test_files.push((name, cases));
            }
            Kind::Stop => {
                let order;
                (order, own) = compile_stop(spec);
                // Files don't say where Kuberein is installed, so each Stop is taken at its word.
                sources.stops.extend(Stop::new(
                    namespace.as_deref().unwrap_or_default(),
                    &name,
                    order,
                    true,
                ));
            }
            Kind::Mandate => {
                let (mandate, digest);
                digest = kuberein_engine::json::digest(&spec);
                (mandate, own) = compile_mandate(spec);
                if let Some(mandate) = mandate {
                    let scope = Scope::new(namespace.as_deref(), Some(&mandate.service_account));
                    sources.mandate_digests.insert((scope.clone(), name.clone()), digest);
                    sources
                        .mandates
                        .entry(scope)
                        .or_default()
                        .insert(name.clone(), Mandate::new(&name, Some(mandate)));
                }
            }
            Kind::Plain | Kind::ClusterPolicy | Kind::Policy => {
                let canonical_text = if keeps_texts {
                    canonical_without_nulls(&without_rollout(spec.clone()))
                } else {
                    String::new()
                };
                let owner = if kind == Kind::Policy { Owner::Tenant } else { Owner::Platform };
                let libraries = libraries.get(&namespace).or(libraries.get(&None)).unwrap_or(&none);
                let purpose = site
                    .file
                    .builtin_digest
                    .map_or(Purpose::Admit(detectors), |digest| Purpose::Builtin { digest });
                if let Some(too_large) = (kind != Kind::Plain).then(|| check_size(&spec)).flatten()
                {
                    findings.add(&site, too_large);
                }
                let source;
                (source, own) = compile(spec, CompileOptions { owner, libraries, purpose });
                own.extend(source.expired(jiff::Timestamp::now()));
                let scope = Scope::new(namespace.as_deref(), source.service_account.as_deref());
                let short = if kind == Kind::Plain { file_stem(&name) } else { &name }.to_owned();
                let id = id(&source, namespace.as_deref(), &short);
                let label = if kind == Kind::Plain {
                    name
                } else {
                    format!("{} ({})", scope.source_label(&name), site.file.name)
                };
                sources.policies.push(CompiledPolicy {
                    label,
                    name: short,
                    id,
                    scope,
                    source,
                    canonical_text,
                    site: site.clone(),
                });
            }
        }
        own.extend(nulls);
        // One error for each place is enough.
        misspelt.retain(|one| !own.iter().any(|it| it.is_error() && it.place == one.place));
        own.extend(misspelt);
        // If fetching was tried, its own finding says what went wrong.
        let is_unreported =
            |finding: &Finding| fetched.is_none() || finding.code != Code::ImportUnfetched;
        for finding in own.into_iter().filter(is_unreported) {
            findings.add(&site, finding);
        }
    }
    sources
}

fn without_repeats(mut manifests: Vec<Manifest>, findings: &mut Findings) -> Vec<Manifest> {
    let mut first_file = HashMap::new();
    manifests.retain(|Manifest { kind, name, namespace, site, .. }| {
        let other =
            first_file.insert((*kind, namespace.clone(), name.clone()), site.file.name.clone());
        let Some(other) = other.filter(|_| !matches!(kind, Kind::Plain | Kind::Tests)) else {
            return true;
        };
        let message = format!(
            "{kind:?} {} is also in {other}, and a cluster would keep only one",
            quoted(name)
        );
        findings.invalid(site, &[], message, "rename one, or merge the two");
        false
    });
    manifests
}

/// The libraries that the platform can import, and those of each namespace that has its own too.
fn libraries(
    manifests: &[Manifest],
    fetched: &[Arc<Library>],
) -> BTreeMap<Option<String>, Libraries> {
    let mut found: Vec<_> = manifests
        .iter()
        .filter_map(|manifest| Some((&manifest.namespace, Library::of(&manifest.spec)?)))
        .collect();
    found.sort_by_key(|(namespace, _)| *namespace);
    let mut all: BTreeMap<Option<String>, Libraries> = BTreeMap::new();
    for library in fetched {
        all.entry(None).or_default().retain(Arc::clone(library));
    }
    for (namespace, library) in found {
        let platform = all.get(&None).cloned().unwrap_or_default();
        all.entry(namespace.clone()).or_insert(platform).offer(library);
    }
    all
}

/// A folder name for a policy, safe to use as one path component.
fn id(source: &Source, namespace: Option<&str>, fallback: &str) -> String {
    let parts =
        [namespace, Some(source.name.as_deref().unwrap_or(fallback)), source.version.as_deref()];
    let id = parts.into_iter().flatten().collect::<Vec<_>>().join("_");
    id.trim_start_matches('.').replace(|c: char| !c.is_alphanumeric() && !".-+".contains(c), "_")
}

fn file_stem(path: &str) -> &str {
    std::path::Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or(path)
}
