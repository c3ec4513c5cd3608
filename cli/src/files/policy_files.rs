//! All the files, linked into the layers that a cluster would make of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::bail;
use kuberein_engine::Scope;
use kuberein_engine::text::listed;
use kuberein_engine::{
    Case, Code, Finding, Labels, Library, Linked, Mandate, Place, SourceFinding, Stack, Stop,
    has_errors,
};
use serde_json::Value;

use super::core_manifests::CoreManifests;
use super::diagnostic::Findings;
use super::manifest::{self, Found, Kind, Manifest};
use super::sources::{Sources, compile_all};
use super::{CompiledPolicy, ContextArgs, Diagnostic, File, artefacts};

pub struct PolicyFiles {
    pub sources: Vec<CompiledPolicy>,
    /// The linked layers. The platform's is always present.
    pub layers: BTreeMap<Scope, Linked>,
    /// By the scope of their account, and sorted by name.
    pub mandates: BTreeMap<Scope, Vec<Mandate>>,
    pub mandate_digests: BTreeMap<(Scope, String), String>,
    pub stops: Vec<Stop>,
    /// The labels of each Namespace manifest.
    pub namespaces: BTreeMap<String, Labels>,
    pub test_files: Vec<(String, Vec<Case>)>,
    pub fetched: Vec<Arc<Library>>,
    pub diagnostics: Vec<Diagnostic>,
}

impl PolicyFiles {
    pub fn new(files: Vec<Arc<File>>, args: &ContextArgs) -> anyhow::Result<Self> {
        Self::read(files, args, false)
    }

    /// Like `new`, but also keeps each source's `canonical_text`.
    pub fn keeping_texts(files: Vec<Arc<File>>, args: &ContextArgs) -> anyhow::Result<Self> {
        Self::read(files, args, true)
    }

    fn read(files: Vec<Arc<File>>, args: &ContextArgs, keeps_texts: bool) -> anyhow::Result<Self> {
        let mut findings = Findings::default();
        let mut found = Found::default();
        for file in &files {
            manifest::read(file, &mut found, &mut findings);
        }
        let Found { mut manifests, core_manifests } = found;
        let namespace = default_namespace(&manifests, &core_manifests, args);
        for manifest in manifests
            .iter_mut()
            .filter(|manifest| matches!(manifest.kind, Kind::Policy | Kind::Mandate | Kind::Stop))
        {
            manifest.namespace.get_or_insert_with(|| namespace.clone());
            let account = manifest.spec.get("service_account").and_then(Value::as_str);
            let named = manifest.spec.get("namespace").and_then(Value::as_str);
            let namespace = named.or(manifest.namespace.as_deref());
            if let Some(finding) =
                account.and_then(|it| core_manifests.check_account(namespace, it))
            {
                findings.add(&manifest.site, finding);
            }
        }
        let detectors = args.detectors.declared()?;
        let fetched = args
            .registries
            .read()?
            .map(|it| artefacts::fetch(&manifests, &it, &detectors, &mut findings))
            .transpose()?;
        let Sources { policies, mandates, mandate_digests, stops, test_files } =
            compile_all(manifests, &detectors, fetched.as_deref(), keeps_texts, &mut findings);
        let layers = link(&policies, &mut findings);
        if let Some(file) = files.first().filter(|_| policies.is_empty() && !findings.has_errors())
        {
            findings.whole_file(
                file,
                "there is no policy in these files".to_owned(),
                "add a ClusterPolicy, a Policy or a list of rules",
            );
        }
        Ok(Self {
            sources: policies,
            layers,
            mandates: mandates
                .into_iter()
                .map(|(scope, it)| (scope, it.into_values().collect()))
                .collect(),
            namespaces: core_manifests.namespaces,
            mandate_digests,
            stops,
            test_files,
            fetched: fetched.unwrap_or_default(),
            diagnostics: findings.into_diagnostics(),
        })
    }

    /// Prints the errors for which `matters` is true, and fails if there are any. Warnings are left
    /// to `lint`.
    pub fn fail_on_errors(mut self, matters: impl Fn(Code) -> bool) -> anyhow::Result<Self> {
        self.diagnostics
            .retain(|diagnostic| diagnostic.finding.is_error() && matters(diagnostic.finding.code));
        if self.has_errors() {
            super::snippets::write_diagnostics(&mut anstream::stderr().lock(), &self.diagnostics)?;
            let files: BTreeSet<_> =
                self.diagnostics.iter().map(|diagnostic| &diagnostic.file.name).collect();
            bail!("there are errors in {}", listed(files));
        }
        Ok(self)
    }

    pub fn has_errors(&self) -> bool {
        has_errors(self.diagnostics.iter().map(|diagnostic| &diagnostic.finding))
    }

    /// What governs callers in this scope. There is always the platform's layer.
    pub fn stack(&self, scope: &Scope) -> Option<(&Scope, &Stack)> {
        governing(&self.layers, scope).last().map(|(scope, linked)| (scope, &linked.stack))
    }

    /// Sorted by name.
    pub fn mandates_of(&self, scope: &Scope) -> &[Mandate] {
        self.mandates.get(scope).map(Vec::as_slice).unwrap_or_default()
    }
}

/// Scopes sort from highest to lowest, so each finds the one above it already linked.
fn link(policies: &[CompiledPolicy], findings: &mut Findings) -> BTreeMap<Scope, Linked> {
    let mut sources: BTreeMap<&Scope, Vec<&CompiledPolicy>> =
        BTreeMap::from([(&Scope::Platform, Vec::new())]);
    for policy in policies.iter().filter(|policy| !policy.source.is_library) {
        sources.entry(&policy.scope).or_default().push(policy);
    }
    let mut layers = BTreeMap::new();
    for (scope, members) in sources {
        let mut candidates = members.iter().filter(|member| member.source.rollout.is_some());
        if let Some(first) = candidates.next() {
            let message = format!("{} is being rolled out in this layer already", first.label);
            let finding = Finding::new(
                Code::InvalidRollout,
                Place::default().key("rollout"),
                message,
                "promote or revert that one first",
            );
            for member in candidates {
                findings.add(&member.site, finding.clone());
            }
        }
        let named: Vec<_> =
            members.iter().map(|member| (member.label.clone(), &member.source)).collect();
        let parents = governing(&layers, scope).last().map(|(_, parents)| &parents.stack);
        let linked = parents.unwrap_or(&Stack::default()).link(scope.layer(), &named, &[]);
        for SourceFinding { source, finding } in linked.findings() {
            if let Some(member) = members.get(*source) {
                findings.add(&member.site, finding.clone());
            }
        }
        layers.insert(scope.clone(), linked);
    }
    layers
}

/// The layers that a caller in `scope` is under, highest first.
pub(super) fn governing<'a>(
    layers: &'a BTreeMap<Scope, Linked>,
    scope: &Scope,
) -> impl Iterator<Item = (&'a Scope, &'a Linked)> + use<'a> {
    let scopes =
        BTreeSet::from([Scope::Platform, Scope::new(scope.namespace(), None), scope.clone()]);
    scopes.into_iter().filter_map(|scope| layers.get_key_value(&scope))
}

/// The namespace for manifests that leave it to `kubectl -n` or Kustomize.
fn default_namespace(
    manifests: &[Manifest],
    core_manifests: &CoreManifests,
    args: &ContextArgs,
) -> String {
    let mut named: BTreeSet<&String> =
        manifests.iter().filter_map(|manifest| manifest.namespace.as_ref()).collect();
    if named.is_empty() {
        named.extend(core_manifests.namespaces.keys());
    }
    args.namespace.as_deref().or(only(named.into_iter())).unwrap_or("default").to_owned()
}

/// The name, if there is exactly one.
fn only<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<&'a str> {
    names.next().filter(|_| names.next().is_none()).map(String::as_str)
}
