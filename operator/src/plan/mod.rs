//! From the policies as they are now and the bundles as they were, to the bundles as they should be.

mod layer;
mod link;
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
pub use rollout::Candidate;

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
    /// `None` if the revision is lost. The pointer stays, so that callers are refused instead of
    /// being served with rules missing.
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

/// The linked layers above the one being planned.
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
    /// One for each policy, sorted by name.
    pub outcomes: Vec<PolicyOutcome>,
    /// This layer and those above it.
    pub linked: ParentLayers,
    /// The revision being rolled out, with the policy hash of its verdicts.
    pub candidate: Option<(Candidate, String)>,
}

/// The result of planning for one policy.
#[derive(Debug)]
pub struct PolicyOutcome {
    pub compiled: Arc<CompiledPolicy>,
    /// The findings from compiling the policy and from linking it.
    pub findings: Vec<Finding>,
    /// Overrides that no longer fit their target. They are only warnings, because the policy was
    /// accepted with them before.
    pub stale_overrides: Vec<Finding>,
    pub is_broken: bool,
}

/// The bundles of the platform or of one namespace, as they were.
#[derive(Clone, Debug, Default)]
pub struct PriorState {
    pub layers: BTreeMap<Scope, InForce>,
    pub candidates: BTreeMap<Scope, Candidate>,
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

    /// Adds the finding that the API server refused to store this policy. `what` is the object
    /// refused.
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

impl PriorState {
    /// The layer that has the policy in force, and its revision there.
    pub fn source(&self, name: &str) -> Option<(&Scope, &ActiveRevision)> {
        self.layers.iter().find_map(|(scope, layer)| Some((scope, layer.source(name)?)))
    }
}

impl PolicyOutcome {
    /// Whether this policy makes a layer with nothing in force refuse its callers. A rollout does
    /// not, because it must be safe to try, and nor does a valid policy that could not be stored.
    fn refuses_callers(&self) -> bool {
        self.is_broken && self.compiled.rollout.is_none() && !self.compiled.is_not_stored()
    }
}

impl ParentLayers {
    pub fn top() -> Self {
        Self { stack: Arc::default(), refusal: None, visible: Arc::default() }
    }

    pub fn same_as(&self, other: &Self) -> bool {
        let identity = |parents: &Self| {
            (parents.refusal.clone(), parents.stack.digest(), parents.visible.all().fingerprint())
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
        let to_spec = |(Candidate { active, rollout }, _): &(Candidate, String)| CandidateSpec {
            source: active.pointer.clone(),
            rollout: *rollout,
        };
        BundleSpec {
            sources: pointers(&self.in_force.sources),
            previous: self.in_force.previous.iter().map(pointers).collect(),
            broken: broken
                .take(MAX_BROKEN_NAMED)
                .map(|outcome| outcome.compiled.pointer.name.clone())
                .collect(),
            candidate: self.candidate.as_ref().map(to_spec),
            retired: Vec::new(),
        }
    }

    pub fn active(&self, name: &str) -> Option<&ActiveRevision> {
        self.in_force.source(name)
    }

    /// The loosening changes that are held back, for one policy or for all.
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
    compiled_policies: &[Arc<CompiledPolicy>],
    before: &PriorState,
    parents: &ParentLayers,
) -> Vec<LayerPlan> {
    let (stable, rolling_out) = rollout::split(compiled_policies, before);
    let mut before = before.clone();
    for scope in
        rolling_out.iter().map(|it| it.revision.scope()).chain(before.candidates.keys().cloned())
    {
        before.layers.entry(scope).or_default();
    }
    let mut plans = plan_stable(namespace, &stable, &before, parents);
    let mut highest: Option<Arc<Stack>> = None;
    for plan in &mut plans {
        let last = before.candidates.get(&plan.scope);
        rollout::add(plan, &rolling_out, last, highest.as_ref().unwrap_or(&parents.stack));
        highest.get_or_insert_with(|| Arc::clone(&plan.linked.stack));
    }
    plans
}

fn plan_stable(
    namespace: Option<&str>,
    compiled_policies: &[Arc<CompiledPolicy>],
    before: &PriorState,
    parents: &ParentLayers,
) -> Vec<LayerPlan> {
    let was_in: HashMap<&str, &Scope> = (before.layers.iter())
        .flat_map(|(scope, layer)| layer.sources.iter().map(move |it| (&*it.pointer.name, scope)))
        .collect();
    let place = |compiled: &Arc<CompiledPolicy>| {
        if !compiled.revision.source.is_library {
            return Some(layer::LayerMember::in_requested_layer(compiled));
        }
        // A library is in no layer, but a policy stays in its layer if the edit that makes it a
        // library has errors.
        let scope = was_in
            .get(compiled.pointer.name.as_str())
            .filter(|_| has_errors(&compiled.findings))?;
        Some(layer::LayerMember {
            compiled: Arc::clone(compiled),
            scope: (*scope).clone(),
            failed_move: Some(compiled.findings.clone()),
        })
    };
    let mut all_members: Vec<layer::LayerMember> =
        compiled_policies.iter().filter_map(place).collect();

    // An edit that moves a policy to another layer, and fails there, must not take it out of this one.
    // Putting it back marks this layer as broken, which can fail another move, so plan again until
    // none fails.
    loop {
        let plans = plan_layers(namespace, &all_members, before, parents);
        let mut failed_moves = HashMap::new();
        for plan in &plans {
            for PolicyOutcome { compiled, findings, .. } in &plan.outcomes {
                let name = compiled.pointer.name.as_str();
                if let Some(old) = was_in
                    .get(name)
                    .filter(|old| ***old != plan.scope && plan.active(name).is_none())
                {
                    failed_moves.insert(name.to_owned(), ((*old).clone(), findings.clone()));
                }
            }
        }
        if failed_moves.is_empty() {
            return plans;
        }
        for member in &mut all_members {
            if let Some((scope, findings)) = failed_moves.remove(&member.compiled.pointer.name) {
                (member.scope, member.failed_move) = (scope, Some(findings));
            }
        }
    }
}

fn plan_layers(
    namespace: Option<&str>,
    all_members: &[layer::LayerMember],
    before: &PriorState,
    parents: &ParentLayers,
) -> Vec<LayerPlan> {
    let mut members: BTreeMap<&Scope, Vec<&layer::LayerMember>> = BTreeMap::new();
    for member in all_members {
        members.entry(&member.scope).or_default().push(member);
    }
    let nothing = InForce::default();
    let plan = |scope: &Scope, parents: &ParentLayers| {
        let members = members.get(scope).map_or(&[][..], Vec::as_slice);
        let in_force = before.layers.get(scope).unwrap_or(&nothing);
        layer::plan(scope, members, in_force, before.frozen.contains(scope), parents)
    };
    let highest = plan(&Scope::new(namespace, None), parents);
    let scopes: BTreeSet<&Scope> = members.keys().copied().chain(before.layers.keys()).collect();
    let applications: Vec<_> = scopes
        .into_iter()
        .filter(|scope| **scope != highest.scope)
        .map(|scope| plan(scope, &highest.linked))
        .collect();
    [highest].into_iter().chain(applications).collect()
}
