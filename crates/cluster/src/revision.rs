//! A revision, compiled from a policy or checked against what is stored.

use std::sync::Arc;

use kuberein_crds::{REVISION_FORMAT, RevisionSpec, check_size};
use kuberein_engine::detect::ExternalDetectors;
use kuberein_engine::{
    Finding, Library, Purpose, Scope, Source, compile, document, json, without_rollout,
};
use serde_json::Value;

use crate::libraries::VisibleLibraries;
use crate::stored::Stored;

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
        visible: &VisibleLibraries,
        detectors: &ExternalDetectors,
    ) -> (Self, Vec<Finding>) {
        let (source, findings) = match policy.spec_value() {
            Ok(spec) => {
                let nulls = kuberein_engine::policy_nulls(&spec);
                let too_large = check_size(&spec);
                let (source, findings) =
                    compile(spec, visible.compile_options(Purpose::Admit(detectors)));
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
        (Self::new(spec, source, visible), findings)
    }

    pub(crate) fn new(spec: RevisionSpec, source: Source, visible: &VisibleLibraries) -> Self {
        let imports =
            source.lock.values().filter_map(|locked| visible.owned(&locked.digest)).collect();
        Self { name: spec.name(), spec, source: Arc::new(source), imports }
    }

    /// Whether a stored revision's content is what its name says.
    pub fn is_intact(stored: &Stored) -> bool {
        verified(stored).is_ok()
    }

    pub fn scope(&self) -> Scope {
        Scope::new(self.spec.namespace.as_deref(), self.source.service_account.as_deref())
    }

    /// The revisions that must be stored for this one to be opened again: its libraries, then
    /// itself.
    pub fn specs_to_store(&self) -> impl Iterator<Item = RevisionSpec> {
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

/// A stored revision and its policy, if they are what its name says.
pub fn verified(stored: &Stored) -> Result<(RevisionSpec, Value), String> {
    let spec: RevisionSpec = stored.spec_as().ok_or("can't be read")?;
    if spec.format != REVISION_FORMAT {
        return Err(format!("is in format {}, which this version does not know", spec.format));
    }
    let policy = json::parse(spec.policy.get().as_bytes(), document::MAX_DEPTH)
        .map_err(|_| "can't be read")?;
    if spec.name() != stored.name() || json::digest(&policy) != spec.digest {
        return Err("does not match its digest".to_owned());
    }
    Ok((spec, policy))
}
