//! One policy as it once compiled, kept so that it can outlive an edit that breaks it.

use std::sync::Arc;

use kube::CustomResource;
use kuberein_engine::detect::ExternalDetectors;
use kuberein_engine::{
    Finding, Library, Purpose, Source, compile, document, json, without_rollout,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::Scope;
use crate::shelf::Shelf;
use crate::size::check_size;
use crate::stored::Stored;

const FORMAT: i64 = 1;

/// The content. The object's name is a digest of it.
#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kuberein.io",
    version = "v1alpha1",
    kind = "PolicyRevision",
    shortname = "krev",
    category = "kuberein",
    namespaced,
    doc = "One compiled policy, immutable and named by its digest. Only the operator writes it."
)]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "a PolicyRevision is immutable"}]))]
pub struct RevisionSpec {
    /// The version of this format.
    pub format: i64,
    /// The namespace of the Policy; absent for a ClusterPolicy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The name of the policy or library that it was first stored for.
    pub source: String,
    /// SHA-256 of `policy` in canonical JSON.
    pub digest: String,
    /// The policy's spec.
    #[schemars(schema_with = "crate::definitions::described::<Map<String, Value>>")]
    pub policy: Box<RawValue>,
}

/// A revision, compiled.
#[derive(Debug)]
pub struct Revision {
    pub name: String,
    pub spec: RevisionSpec,
    pub source: Arc<Source>,
    /// Every library that it draws on, each with the namespace that owns it.
    pub imports: Vec<(Option<String>, Arc<Library>)>,
}

impl Revision {
    /// Compiles a Policy or ClusterPolicy. The result may be stored only if no finding is an error.
    pub fn of(
        policy: &Stored,
        shelf: &Shelf,
        detectors: &ExternalDetectors,
    ) -> (Self, Vec<Finding>) {
        let (source, findings) = match policy.spec_value() {
            Ok(spec) => {
                let nulls = kuberein_engine::policy_nulls(&spec);
                let too_large = check_size(&spec);
                let (source, findings) = compile(spec, shelf.setting(Purpose::Admit(detectors)));
                (source, too_large.into_iter().chain(nulls).chain(findings).collect())
            }
            Err(finding) => (Source::default(), vec![finding]),
        };
        let mut text = policy.spec.clone().unwrap_or_default();
        if let Some(spec) =
            text.get().contains("\"rollout\"").then(|| policy.spec_value().ok()).flatten()
        {
            text = serde_json::value::to_raw_value(&without_rollout(spec)).unwrap_or_default();
        }
        let spec = RevisionSpec::new(
            policy.metadata.namespace.clone(),
            policy.name(),
            &source.digest,
            text,
        );
        (Self::new(spec, source, shelf), findings)
    }

    pub(crate) fn new(spec: RevisionSpec, source: Source, shelf: &Shelf) -> Self {
        let imports =
            source.lock.values().filter_map(|locked| shelf.owned(&locked.digest)).collect();
        Self { name: spec.name(), spec, source: Arc::new(source), imports }
    }

    /// Whether a stored revision's content is what its name says.
    pub fn is_intact(stored: &Stored) -> bool {
        verified(stored).is_ok()
    }

    pub fn scope(&self) -> Scope {
        Scope::new(self.spec.namespace.as_deref(), self.source.service_account.as_deref())
    }

    /// All that must be stored for it to be opened again, itself last.
    pub fn closure(&self) -> impl Iterator<Item = RevisionSpec> {
        let library = |(namespace, library): &(Option<String>, Arc<Library>)| {
            let text = serde_json::value::to_raw_value(&library.spec).unwrap_or_default();
            RevisionSpec::new(
                namespace.clone(),
                library.name().unwrap_or_default(),
                &library.digest,
                text,
            )
        };
        self.imports.iter().map(library).chain([self.spec.clone()])
    }
}

impl RevisionSpec {
    fn new(namespace: Option<String>, source: &str, digest: &str, policy: Box<RawValue>) -> Self {
        Self {
            format: FORMAT,
            namespace,
            source: source.to_owned(),
            digest: digest.to_owned(),
            policy,
        }
    }

    pub fn name(&self) -> String {
        revision_name(self.namespace.as_deref(), &self.digest)
    }
}

/// It covers the owner too, so that no other scope can pass the revision off as its own.
pub fn revision_name(namespace: Option<&str>, digest: &str) -> String {
    json::sha256_hex(&json::canonical(
        &json!({"format": FORMAT, "namespace": namespace, "digest": digest}),
    ))
}

/// A stored revision and its policy, if they are what its name says.
pub fn verified(stored: &Stored) -> Result<(RevisionSpec, Value), String> {
    let spec: RevisionSpec = stored.spec_as().ok_or("can't be read")?;
    if spec.format != FORMAT {
        return Err(format!("is in format {}, which this version does not know", spec.format));
    }
    let policy = json::parse(spec.policy.get().as_bytes(), document::MAX_DEPTH)
        .map_err(|_| "can't be read")?;
    if spec.name() != stored.name() || json::digest(&policy) != spec.digest {
        return Err("does not match its digest".to_owned());
    }
    Ok((spec, policy))
}
