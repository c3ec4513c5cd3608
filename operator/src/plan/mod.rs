//! From the policies as they are now and the bundles as they were, to the bundles as they should be.

mod layer;
mod loosening;
mod restored;
mod rollout;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use kuberein_cluster::{Revision, Stored, VisibleLibraries};
use kuberein_crds::{BundleSpec, CandidateSpec, Pointer};
use kuberein_engine::Scope;
use kuberein_engine::detect::ExternalDetectors;
use kuberein_engine::{Code, Finding, Place, Rollout, Source, Stack, has_errors};

use loosening::Waiting;
pub use restored::Restored;
pub use rollout::Trial;

const MAX_BROKEN_NAMED: usize = 100;

/// The newest generation of a policy, compiled by itself.
#[derive(Clone, Debug)]
pub struct CompiledPolicy {
    pub pointer: Pointer,
    pub revision: Arc<Revision>,
    pub findings: Vec<Finding>,
    pub rollout: Option<Rollout>,
}

/// A policy's generation in force.
#[derive(Clone, Debug)]
pub struct ActiveRevision {
    pub pointer: Pointer,
    /// `None` if it is lost. The pointer stays, so that the layer is refused and not served short.
    pub revision: Option<Arc<Revision>>,
}

/// The revisions that one layer enforces.
#[derive(Clone, Debug, Default)]
pub struct InForce {
    /// One for each policy.
    pub sources: Vec<ActiveRevision>,
    /// Earlier `sources` that an action must pass too, while a policy is broken.
    pub previous: Vec<Vec<ActiveRevision>>,
}

/// What a layer is linked under.
#[derive(Clone, Debug)]
pub struct ParentLayers {
    pub stack: Arc<Stack>,
    /// Why callers are refused, if they are.
    pub refusal: Option<String>,
    /// The platform's libraries.
    pub visible: Arc<VisibleLibraries>,
}

#[derive(Debug)]
pub struct LayerPlan {
    pub scope: Scope,
    pub in_force: InForce,
    pub waiting: BTreeSet<Waiting>,
    /// By name.
    pub outcomes: Vec<PolicyOutcome>,
    /// This layer and those above it.
    pub linked: ParentLayers,
    /// With the hash that it gives.
    pub trial: Option<(Trial, String)>,
}

/// What became of a candidate.
#[derive(Debug)]
pub struct PolicyOutcome {
    pub candidate: Arc<CompiledPolicy>,
    /// Its own and those from linking it.
    pub findings: Vec<Finding>,
    /// Errors in a new policy, but only warnings in one that was accepted with these overrides.
    pub stale_overrides: Vec<Finding>,
    pub is_broken: bool,
}

/// The bundles of the platform or of one namespace, as they were.
#[derive(Clone, Debug, Default)]
pub struct Before {
    pub layers: BTreeMap<Scope, InForce>,
    pub trials: BTreeMap<Scope, Trial>,
    /// The layers whose bundle can't be written.
    pub frozen: BTreeSet<Scope>,
}

impl CompiledPolicy {
    pub fn new(policy: &Stored, visible: &VisibleLibraries, detectors: &ExternalDetectors) -> Self {
        let (revision, findings) = Revision::of(policy, visible, detectors);
        let pointer = Pointer {
            name: policy.name().to_owned(),
            uid: policy.uid().to_owned(),
            generation: policy.generation(),
            revision: revision.name.clone(),
        };
        Self { pointer, rollout: revision.source.rollout, revision: Arc::new(revision), findings }
    }

    pub fn active(&self) -> ActiveRevision {
        ActiveRevision { pointer: self.pointer.clone(), revision: Some(Arc::clone(&self.revision)) }
    }

    /// The same, with the error that the API server refused to store it. `what` is the object refused.
    pub fn not_stored(&self, what: &str, cause: &str) -> Self {
        let message = format!("the API server refused to store {what}: {cause}");
        let fix = "remove the cause, such as a ResourceQuota; it is tried again";
        let finding = Finding::new(Code::NotStored, Place::default(), message, fix);
        Self { findings: [vec![finding], self.findings.clone()].concat(), ..self.clone() }
    }

    pub fn is_not_stored(&self) -> bool {
        self.findings.iter().any(|finding| finding.code == Code::NotStored)
    }
}

impl ActiveRevision {
    pub fn source(&self) -> Option<&Source> {
        self.revision.as_ref().map(|revision| revision.source.as_ref())
    }

    fn key(&self) -> (&str, &str) {
        (&self.pointer.name, &self.pointer.revision)
    }
}

impl InForce {
    pub fn source(&self, name: &str) -> Option<&ActiveRevision> {
        self.sources.iter().find(|active| active.pointer.name == name)
    }

    pub fn all(&self) -> impl Iterator<Item = &ActiveRevision> {
        self.sources.iter().chain(self.previous.iter().flatten())
    }

    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }
}

impl Before {
    /// The layer that has the policy in force, and its revision there.
    pub fn source(&self, name: &str) -> Option<(&Scope, &ActiveRevision)> {
        self.layers.iter().find_map(|(scope, layer)| Some((scope, layer.source(name)?)))
    }
}

impl PolicyOutcome {
    /// Whether callers are refused if its layer has nothing else to go by. They are not for a
    /// rollout, which must be safe to try, or for a policy that is valid and could not be stored.
    fn refuses_callers(&self) -> bool {
        self.is_broken && self.candidate.rollout.is_none() && !self.candidate.is_not_stored()
    }
}

impl ParentLayers {
    pub fn top() -> Self {
        Self { stack: Arc::default(), refusal: None, visible: Arc::default() }
    }

    pub fn same_as(&self, other: &Self) -> bool {
        let identity = |above: &Self| {
            (above.refusal.clone(), above.stack.digest(), above.visible.all().fingerprint())
        };
        identity(self) == identity(other)
    }

    pub fn hash(&self) -> Option<String> {
        self.refusal.is_none().then(|| self.stack.hash().to_owned())
    }
}

impl LayerPlan {
    pub fn bundle(&self) -> BundleSpec {
        // A bundle that names a broken policy and has no sources refuses every caller.
        let counts =
            |outcome: &&PolicyOutcome| outcome.refuses_callers() || !self.in_force.is_empty();
        let broken = self.outcomes.iter().filter(|outcome| outcome.is_broken).filter(counts);
        let pointers = |state: &Vec<ActiveRevision>| {
            state.iter().map(|active| active.pointer.clone()).collect()
        };
        let candidate = |(Trial { active, rollout }, _): &(Trial, String)| CandidateSpec {
            source: active.pointer.clone(),
            rollout: *rollout,
        };
        BundleSpec {
            sources: pointers(&self.in_force.sources),
            previous: self.in_force.previous.iter().map(pointers).collect(),
            broken: broken
                .take(MAX_BROKEN_NAMED)
                .map(|outcome| outcome.candidate.pointer.name.clone())
                .collect(),
            candidate: self.trial.as_ref().map(candidate),
            retired: Vec::new(),
        }
    }

    pub fn active(&self, name: &str) -> Option<&ActiveRevision> {
        self.in_force.source(name)
    }

    /// The changes that wait, of one policy or of all.
    pub fn waiting_changes(&self, policy: Option<&str>) -> Vec<&str> {
        let waiting = self.waiting.iter();
        let own = waiting.filter(|it| policy.is_none_or(|name| it.policies.contains(name)));
        let mut changes: Vec<&str> = own.map(|it| it.change.as_str()).collect();
        changes.dedup();
        changes
    }

    /// The platform always has a bundle, so that its absence can mean "not ready".
    pub fn needs_bundle(&self) -> bool {
        self.scope == Scope::Platform || !self.outcomes.is_empty()
    }
}

/// Plans the platform layer, or all the layers of one namespace, highest first.
pub fn plan(
    namespace: Option<&str>,
    candidates: &[Arc<CompiledPolicy>],
    before: &Before,
    above: &ParentLayers,
) -> Vec<LayerPlan> {
    let (stable, tried) = rollout::split(candidates, before);
    let mut before = before.clone();
    for scope in tried.iter().map(|it| it.revision.scope()).chain(before.trials.keys().cloned()) {
        before.layers.entry(scope).or_default();
    }
    let mut plans = plan_stable(namespace, &stable, &before, above);
    let mut highest: Option<Arc<Stack>> = None;
    for plan in &mut plans {
        let last = before.trials.get(&plan.scope);
        rollout::add(plan, &tried, last, highest.as_ref().unwrap_or(&above.stack));
        highest.get_or_insert_with(|| Arc::clone(&plan.linked.stack));
    }
    plans
}

fn plan_stable(
    namespace: Option<&str>,
    candidates: &[Arc<CompiledPolicy>],
    before: &Before,
    above: &ParentLayers,
) -> Vec<LayerPlan> {
    let was_in: HashMap<&str, &Scope> = (before.layers.iter())
        .flat_map(|(scope, layer)| layer.sources.iter().map(move |it| (&*it.pointer.name, scope)))
        .collect();
    let place = |candidate: &Arc<CompiledPolicy>| {
        if !candidate.revision.source.is_library {
            return Some(layer::Placed::where_it_asks(candidate));
        }
        // A library is in no layer, unless a failed edit was to make it one.
        let scope = was_in
            .get(candidate.pointer.name.as_str())
            .filter(|_| has_errors(&candidate.findings))?;
        Some(layer::Placed {
            candidate: Arc::clone(candidate),
            scope: (*scope).clone(),
            stranded: Some(candidate.findings.clone()),
        })
    };
    let mut placed: Vec<layer::Placed> = candidates.iter().filter_map(place).collect();

    // An edit that moves a policy to another layer, and fails there, must not take it out of this one.
    // Putting it back breaks this one, which can fail another move in turn.
    loop {
        let plans = plan_placed(namespace, &placed, before, above);
        let mut stranded = HashMap::new();
        for plan in &plans {
            for PolicyOutcome { candidate, findings, .. } in &plan.outcomes {
                let name = candidate.pointer.name.as_str();
                if let Some(old) = was_in
                    .get(name)
                    .filter(|old| ***old != plan.scope && plan.active(name).is_none())
                {
                    stranded.insert(name.to_owned(), ((*old).clone(), findings.clone()));
                }
            }
        }
        if stranded.is_empty() {
            return plans;
        }
        for placed in &mut placed {
            if let Some((scope, findings)) = stranded.remove(&placed.candidate.pointer.name) {
                (placed.scope, placed.stranded) = (scope, Some(findings));
            }
        }
    }
}

fn plan_placed(
    namespace: Option<&str>,
    placed: &[layer::Placed],
    before: &Before,
    above: &ParentLayers,
) -> Vec<LayerPlan> {
    let mut members: BTreeMap<&Scope, Vec<&layer::Placed>> = BTreeMap::new();
    for placed in placed {
        members.entry(&placed.scope).or_default().push(placed);
    }
    let nothing = InForce::default();
    let plan = |scope: &Scope, above: &ParentLayers| {
        let members = members.get(scope).map_or(&[][..], Vec::as_slice);
        let in_force = before.layers.get(scope).unwrap_or(&nothing);
        layer::plan(scope, members, in_force, before.frozen.contains(scope), above)
    };
    let highest = plan(&Scope::new(namespace, None), above);
    let scopes: BTreeSet<&Scope> = members.keys().copied().chain(before.layers.keys()).collect();
    let applications: Vec<_> = scopes
        .into_iter()
        .filter(|scope| **scope != highest.scope)
        .map(|scope| plan(scope, &highest.linked))
        .collect();
    [highest].into_iter().chain(applications).collect()
}
