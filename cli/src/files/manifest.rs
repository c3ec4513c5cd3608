//! Telling what each document in a file is.

use std::sync::Arc;

use kuberein_crds::{API_VERSION, GROUP};
use kuberein_engine::document::{self, Document, Spelling};
use kuberein_engine::text::{closest, quoted, suggestion};
use kuberein_engine::{Finding, Place, UNKNOWN_KEY};
use serde_json::{Map, Value, json};

use super::File;
use super::core_manifests::CoreManifests;
use super::diagnostic::{Findings, Site};

const KINDS: [&str; 4] = ["ClusterPolicy", "Policy", "Mandate", "Stop"];
/// What the operator and webhook write, and `kubectl get kuberein` prints beside the sources.
const DERIVED_KINDS: [&str; 6] =
    ["PolicyRevision", "PolicyBundle", "Approval", "Usage", "Counter", "History"];
/// A plain policy has at least one of these.
const POLICY_KEYS: [&str; 3] = ["rules", "default_verdict", "imports"];
const MANIFEST_KEYS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
const METADATA_KEYS: [&str; 15] = [
    "name",
    "namespace",
    "labels",
    "annotations",
    "generateName",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "ownerReferences",
    "finalizers",
    "managedFields",
    "selfLink",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Plain,
    /// A file of test cases.
    Tests,
    ClusterPolicy,
    Policy,
    Mandate,
    Stop,
}

#[derive(Debug)]
pub struct Manifest {
    pub kind: Kind,
    /// The object's name, or the file's name for a plain policy.
    pub name: String,
    pub namespace: Option<String>,
    pub spec: Value,
    /// Where the spec is in its file.
    pub site: Site,
    /// Places start at the top of the spec.
    pub spellings: Vec<(Place, Spelling)>,
}

/// All that the files hold.
#[derive(Default)]
pub struct Found {
    pub manifests: Vec<Manifest>,
    pub core_manifests: CoreManifests,
}

pub fn read(file: &Arc<File>, found: &mut Found, findings: &mut Findings) {
    match file.text.as_deref().map(|text| document::parse(text, file.syntax)) {
        Err(problem) => findings.whole_file(
            file,
            format!("can't read {}: {problem}", file.name),
            "name a folder of policies, or a file saved as UTF-8",
        ),
        // An empty file is an error, because a failed `render > file` leaves one.
        Ok(_) if file.text.as_ref().is_ok_and(|text| text.trim().is_empty()) => {
            findings.whole_file(
                file,
                format!("{} is empty", file.name),
                "write `rules: []` in it if it is meant to have no rules",
            );
        }
        Ok(Err(error)) => findings.syntax_error(file, error),
        Ok(Ok(documents)) => {
            for (document, Document { value, ambiguities, spellings }) in
                documents.into_iter().enumerate()
            {
                let top = Site::top(file, document);
                let first = found.manifests.len();
                classify(value, &top, found, findings);
                for manifest in found.manifests.iter_mut().skip(first) {
                    let within = |(place, spelling): &(Place, Spelling)| {
                        Some((manifest.site.within(place)?, spelling.clone()))
                    };
                    manifest.spellings = spellings.iter().filter_map(within).collect();
                }
                // Only the specs of Kuberein's own kinds are checked for ambiguous YAML.
                let specs: Vec<&Place> = found
                    .manifests
                    .iter()
                    .skip(first)
                    .map(|manifest| &manifest.site.place)
                    .collect();
                let matters = |found: &Finding| {
                    specs.iter().any(|spec| {
                        found.place.0.starts_with(&spec.0) || spec.0.starts_with(&found.place.0)
                    })
                };
                for finding in ambiguities.into_iter().filter(matters) {
                    findings.add(&top, finding);
                }
            }
        }
    }
}

fn classify(value: Value, site: &Site, found: &mut Found, findings: &mut Findings) {
    let plain = |spec, is_bare| Manifest {
        kind: Kind::Plain,
        name: site.file.name.clone(),
        namespace: None,
        spec,
        site: Site { is_bare, ..site.clone() },
        spellings: Vec::new(),
    };
    match value {
        Value::Null => {}
        Value::Object(object)
            if ["apiVersion", "kind", "spec"].iter().any(|key| object.contains_key(*key)) =>
        {
            classify_manifest(object, site, found, findings);
        }
        Value::Object(object) if site.place.is_top() && object.contains_key("cases") => {
            found.manifests.push(Manifest { kind: Kind::Tests, ..plain(object.into(), false) });
        }
        Value::Object(mut object) if site.place.is_top() && object.keys().eq(["tests"]) => {
            let tests = object.remove("tests").unwrap_or_default();
            found.manifests.push(Manifest {
                kind: Kind::Tests,
                site: site.at(Place::default().key("tests")),
                ..plain(tests, false)
            });
        }
        Value::Object(object)
            if site.place.is_top()
                && object.keys().any(|key| closest(key, POLICY_KEYS).is_some()) =>
        {
            found.manifests.push(plain(object.into(), false));
        }
        Value::Array(steps) if !steps.is_empty() && steps.iter().all(is_json_patch_step) => {}
        Value::Array(rules) if site.place.is_top() => {
            found.manifests.push(plain(json!({"rules": rules}), true))
        }
        Value::Object(object) if object.contains_key("rule_id") => {
            findings.invalid(
                site,
                &[],
                "this is one rule, not a list of them".to_owned(),
                "start it with `- `, and indent the rest to match",
            );
        }
        _ => findings.invalid(
            site,
            &[],
            "this is not a manifest, a policy or a list of rules".to_owned(),
            "move the file out of the policy folder, or put its rules under `rules`",
        ),
    }
}

/// Recognises Kustomize's JSON patches, which would otherwise be read as lists of rules.
fn is_json_patch_step(step: &Value) -> bool {
    step.get("op").is_some() && step.get("path").is_some() && step.get("rule_id").is_none()
}

fn classify_manifest(
    mut object: Map<String, Value>,
    site: &Site,
    found: &mut Found,
    findings: &mut Findings,
) {
    let text = |key| object.get(key).and_then(Value::as_str).map(str::to_owned);
    let (Some(api_version), Some(kind)) = (text("apiVersion"), text("kind")) else {
        return findings.invalid(
            site,
            &[],
            "a manifest needs both `apiVersion` and `kind`".to_owned(),
            format!("start it with `apiVersion: {API_VERSION}` and `kind: Policy`"),
        );
    };
    if let Some(Value::Array(items)) = object.remove("items").filter(|_| kind.ends_with("List")) {
        for (index, item) in items.into_iter().enumerate() {
            classify(item, &site.at(Place::default().key("items").index(index)), found, findings);
        }
        return;
    }
    if api_version == "v1" {
        found.core_manifests.add(&kind, &object, site, findings);
    }
    if api_version != API_VERSION {
        let group = api_version.split_once('/').map(|(group, _)| group);
        let is_meant_for_us = group.map_or(KINDS.contains(&kind.as_str()), |group| {
            strsim::osa_distance(&group.to_lowercase(), GROUP) <= 2 || group.starts_with("kuberein")
        });
        if is_meant_for_us {
            findings.invalid(
                site,
                &["apiVersion"],
                format!("{} is not Kuberein's API version", quoted(&api_version)),
                format!("write `{API_VERSION}`"),
            );
        }
        return;
    }
    let kind = match kind.as_str() {
        "ClusterPolicy" => Kind::ClusterPolicy,
        "Policy" => Kind::Policy,
        "Mandate" => Kind::Mandate,
        "Stop" => Kind::Stop,
        derived if DERIVED_KINDS.contains(&derived) || derived.ends_with("List") => return,
        other => {
            return findings.invalid(
                site,
                &["kind"],
                format!("{} is not a kind that Kuberein reads", quoted(other)),
                suggestion(other, &KINDS),
            );
        }
    };
    found.manifests.extend(read_kuberein_manifest(kind, object, site, findings));
}

fn read_kuberein_manifest(
    kind: Kind,
    mut object: Map<String, Value>,
    site: &Site,
    findings: &mut Findings,
) -> Option<Manifest> {
    let metadata = object.get("metadata").and_then(Value::as_object).cloned().unwrap_or_default();
    for (parent, keys, known) in [
        (&[][..], object.keys(), &MANIFEST_KEYS[..]),
        (&["metadata"], metadata.keys(), &METADATA_KEYS),
    ] {
        for key in keys.filter(|key| !known.contains(&key.as_str())) {
            let guess = closest(key, known.iter().copied());
            let fix = guess.map_or_else(
                || "check the indentation: a policy's own keys go under `spec`".to_owned(),
                |key| format!("did you mean `{key}`?"),
            );
            findings.invalid(
                site,
                &[parent, &[key]].concat(),
                format!("{UNKNOWN_KEY} {}", quoted(key)),
                fix,
            );
        }
    }
    let mut text =
        |key: &str, is_required: bool| match metadata.get(key).filter(|value| !value.is_null()) {
            Some(Value::String(text)) => Some(text.clone()).filter(|text| !text.is_empty()),
            None if !is_required => None,
            _ => {
                findings.invalid(
                    site,
                    &["metadata", key],
                    format!("`metadata.{key}` must be a string"),
                    "add it, or put it in quotes",
                );
                None
            }
        };
    let name = text("name", true).unwrap_or_default();
    let namespace = text("namespace", false).filter(|_| kind != Kind::ClusterPolicy);
    let Some(spec) = object.remove("spec").filter(|spec| !spec.is_null()) else {
        findings.invalid(site, &[], "`spec` is missing".to_owned(), "add `spec`");
        return None;
    };
    Some(Manifest {
        kind,
        name,
        namespace,
        spec,
        site: site.at(Place::default().key("spec")),
        spellings: Vec::new(),
    })
}
