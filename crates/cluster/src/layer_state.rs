//! A bundle to a layer, trusting nothing that can't be verified.

use std::collections::HashMap;
use std::sync::Arc;

use kuberein_crds::{BundleSpec, CandidateSpec, Pointer};
use kuberein_decision::policy::{Candidate, EffectivePolicy, LoadedLayer, ObjectRef};
use kuberein_engine::Layer;
use kuberein_engine::Scope;
use kuberein_engine::text::{listed, printable};

use crate::revision::Revision;
use crate::revisions::Revisions;
use crate::stored::Stored;

const MAX_NAMED: usize = 10;

/// Rules to decide with, or why callers are refused.
pub type Resolved = Result<Arc<EffectivePolicy>, String>;

/// What this process has of one layer.
#[derive(Default)]
pub struct LayerState {
    /// The newest state that was verified.
    verified: Option<VerifiedLayer>,
    /// What is wrong with the layer. Callers see it as `degraded` if there is a verified state, and
    /// as a 503 if not.
    problems: Vec<String>,
    /// Notes on policies that could not be stored. They appear in `degraded`, and never cause a
    /// 503.
    unstored: Vec<String>,
    /// The bundle is ahead of `verified`, and a revision may yet arrive.
    pub is_behind: bool,
}

struct VerifiedLayer {
    /// The bundle's sources, and then each of its previous states.
    states: Vec<Vec<Pointer>>,
    candidate_spec: Option<CandidateSpec>,
    revisions: RevisionsByName,
    layer: Arc<LoadedLayer>,
    candidate: Option<Arc<Candidate>>,
}

type RevisionsByName = HashMap<String, Arc<Revision>>;

impl LayerState {
    /// Returns whether the rules have changed.
    pub async fn update(&mut self, scope: &Scope, bundle: &Stored, revisions: &Revisions) -> bool {
        let Some(spec) = bundle.spec_as::<BundleSpec>() else {
            self.problems = vec![format!("the bundle of {scope} can't be read")];
            return false;
        };
        self.is_behind = false;
        self.problems = spec.broken.iter().take(MAX_NAMED).map(|name| label(scope, name)).collect();
        if spec.is_refused() {
            self.verified = None;
            self.problems = vec![format!("{scope} has never compiled: {}", listed(&self.problems))];
            return false;
        }
        let mut states: Vec<_> = [spec.sources].into_iter().chain(spec.previous).collect();
        if self.has(&states, spec.candidate.as_ref()) {
            return false;
        }

        let mut opened = RevisionsByName::new();
        for pointer in states.iter().flatten() {
            if !self.open(scope, pointer, revisions, &mut opened).await {
                return false;
            }
        }
        // A candidate that can't be loaded must not hold the stable rules back.
        if let Some(candidate_spec) = &spec.candidate {
            self.open(scope, &candidate_spec.source, revisions, &mut opened).await;
        }
        opened.retain(|_, revision| revision.scope() == *scope && !revision.source.is_library);
        let is_own = |pointer: &Pointer| opened.contains_key(&pointer.revision);
        let candidate_spec = spec.candidate.filter(|candidate_spec| is_own(&candidate_spec.source));
        if !states.iter().flatten().all(is_own) {
            self.problems.push(format!("the bundle of {scope} points to another scope's revision"));
            if self.verified.is_some() {
                return false;
            }
            for state in &mut states {
                state.retain(is_own);
            }
        }
        if self.has(&states, candidate_spec.as_ref()) {
            return false;
        }
        let link =
            || VerifiedLayer::new(scope, states, candidate_spec, opened, self.verified.as_ref());
        self.verified = Some(tokio::task::block_in_place(link));
        true
    }

    /// Notes that the bundle is missing although a policy's status says it is in force. The last
    /// rules stay.
    pub fn note_missing_bundle(&mut self, scope: &Scope) {
        self.problems = vec![format!("the bundle of {scope} is missing")];
    }

    pub fn note_unstored(&mut self, scope: &Scope, names: &[String]) {
        let note =
            |name: &String| format!("{} could not be stored; see its status", label(scope, name));
        self.unstored = names.iter().take(MAX_NAMED).map(note).collect();
    }

    fn has(&self, states: &[Vec<Pointer>], candidate_spec: Option<&CandidateSpec>) -> bool {
        self.verified.as_ref().is_some_and(|verified| {
            verified.states == states && verified.candidate_spec.as_ref() == candidate_spec
        })
    }

    /// Adds the pointer's revision to `opened`. False if it can't be loaded.
    async fn open(
        &mut self,
        scope: &Scope,
        pointer: &Pointer,
        revisions: &Revisions,
        opened: &mut RevisionsByName,
    ) -> bool {
        let name = &pointer.revision;
        let known = opened.get(name).or_else(|| self.verified.as_ref()?.revisions.get(name));
        let revision = match known {
            Some(known) => Ok(Arc::clone(known)),
            None => revisions.open(name).await.map(Arc::new),
        };
        match revision {
            Ok(revision) => {
                opened.insert(name.clone(), revision);
            }
            Err(problem) => {
                self.problems
                    .push(format!("the revision of {} {problem}", label(scope, &pointer.name)));
                self.is_behind = true;
            }
        }
        opened.contains_key(name)
    }

    pub fn layer(&self) -> Option<&Arc<LoadedLayer>> {
        self.verified.as_ref().map(|verified| &verified.layer)
    }

    pub fn candidate(&self) -> Option<&Arc<Candidate>> {
        self.verified.as_ref()?.candidate.as_ref()
    }

    pub fn link_under(&self, parents: &Resolved) -> Resolved {
        let parents = parents.as_ref().map_err(String::clone)?;
        let degraded = [&*self.problems, &*self.unstored].concat();
        match &self.verified {
            Some(verified) => Ok(parents
                .with(Arc::clone(&verified.layer), &degraded, verified.candidate.clone())
                .into()),
            None if self.problems.is_empty() => Ok(parents.degraded_by(&degraded).into()),
            None => Err(degraded.join("; ")),
        }
    }
}

impl VerifiedLayer {
    fn new(
        scope: &Scope,
        states: Vec<Vec<Pointer>>,
        candidate_spec: Option<CandidateSpec>,
        revisions: RevisionsByName,
        before: Option<&Self>,
    ) -> Self {
        let layer = load(scope, &states, &revisions, before.map(|it| &*it.layer));
        let candidate = candidate_spec.as_ref().map(|CandidateSpec { source, rollout }| {
            let mut with_candidate = states.clone();
            let mut has_stable = false;
            if let Some(sources) = with_candidate.first_mut() {
                has_stable = sources.iter().any(|it| it.name == source.name);
                sources.retain(|it| it.name != source.name);
                sources.push(source.clone());
            }
            let same = before.and_then(|it| it.candidate.as_ref()).filter(|it| it.revision == source.revision);
            Arc::new(Candidate {
                layer: load(scope, &with_candidate, &revisions, Some(&layer)),
                policy: reference(scope, source),
                revision: source.revision.clone(),
                rollout: *rollout,
                unenforced: (!has_stable).then(|| {
                    let policy = label(scope, &source.name);
                    format!("{policy} has `rollout` and no stable revision, so none of its rules are enforced for this caller")
                }),
                outcomes: same.map(|it| Arc::clone(&it.outcomes)).unwrap_or_default(),
            })
        });
        Self { states, candidate_spec, revisions, layer, candidate }
    }
}

fn load(
    scope: &Scope,
    states: &[Vec<Pointer>],
    revisions: &RevisionsByName,
    replaces: Option<&LoadedLayer>,
) -> Arc<LoadedLayer> {
    let named = |it: &Pointer| Some((it.name.clone(), &*revisions.get(&it.revision)?.source));
    let mut sources = states.iter().map(|state| state.iter().filter_map(named).collect::<Vec<_>>());
    let (current, previous) = (sources.next().unwrap_or_default(), sources.collect::<Vec<_>>());
    let (layer, _) = Layer::new(scope.layer(), &current, &previous);
    let policies = states.iter().flatten().map(|pointer| reference(scope, pointer)).collect();
    Arc::new(LoadedLayer::new(scope.clone(), layer, policies, replaces))
}

fn reference(scope: &Scope, pointer: &Pointer) -> Arc<ObjectRef> {
    Arc::new(ObjectRef {
        kind: scope.source_kind(),
        namespace: scope.namespace().map(str::to_owned),
        name: pointer.name.clone(),
        uid: pointer.uid.clone(),
    })
}

fn label(scope: &Scope, name: &str) -> String {
    printable(&scope.source_label(name)).into_owned()
}
