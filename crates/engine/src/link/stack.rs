//! The layers that govern one caller.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::hash::{self, HashedLayer};
use super::layer::{Layer, NamedSources};
use super::linked_layer::{LinkedLayer, RuleRef};
use super::origin::{Origin, SourceFinding};
use crate::action::proposal::Proposal;
use crate::counts::{By, CountKey};
use crate::finding::Code;
use crate::json;
use crate::limits::READING_WEIGHT;
use crate::model::rule::{Amendment, Rule};
use crate::model::source::Source;
use crate::text::closest;
use crate::time::Duration;
use crate::vocabulary::{Decision, LayerKind};

/// Layers are shared between stacks, so a thousand tenants hold one copy of the platform's rules.
#[derive(Clone, Debug, Default)]
pub struct Stack {
    layers: Vec<LinkedLayer>,
    hash: OnceLock<String>,
}

/// A layer that has been joined from its sources, and put below a stack.
pub struct Linked {
    pub layer: Arc<Layer>,
    /// The layer and those above it.
    pub stack: Stack,
    /// About the sources among themselves.
    pub within: Vec<SourceFinding>,
    /// About them and the layers above.
    pub across: Vec<SourceFinding>,
}

impl Linked {
    pub fn findings(&self) -> impl Iterator<Item = &SourceFinding> {
        self.within.iter().chain(&self.across)
    }
}

impl Stack {
    /// Joins `sources` in a layer below this stack. The arguments are those of [`Layer::new`].
    pub fn link(
        &self,
        kind: LayerKind,
        sources: &NamedSources<'_>,
        previous: &[Vec<(String, &Source)>],
    ) -> Linked {
        let (layer, within) = Layer::new(kind, sources, previous);
        let (stack, across) = self.with(&layer);
        Linked { layer, stack, within, across }
    }

    /// This stack with `layer` below it. The findings are all about that layer's sources.
    pub fn with(&self, layer: &Arc<Layer>) -> (Self, Vec<SourceFinding>) {
        let (mut stack, findings) = self.with_state(layer);
        // An earlier state can have other overrides, so it can bring its own view of a higher layer.
        for linked_layer in layer.previous.iter().flat_map(|state| self.with_state(state).0.layers)
        {
            if !stack.layers.iter().any(|known| known.is_same(&linked_layer)) {
                stack.layers.push(LinkedLayer { is_previous: true, ..linked_layer });
            }
        }
        stack.layers.sort_by_key(|linked_layer| (linked_layer.kind(), linked_layer.is_previous));
        (stack, findings)
    }

    fn with_state(&self, layer: &Arc<Layer>) -> (Self, Vec<SourceFinding>) {
        let mut stack = Self { layers: self.layers.clone(), hash: OnceLock::new() };
        let mut findings = Vec::new();
        let readable = layer.rules.iter().map(|linked| (&linked.rule.rule_id, &linked.origin));
        for (id, origin) in readable.chain(&layer.unreadable) {
            let defines =
                |linked_layer: &&LinkedLayer| !linked_layer.is_previous && linked_layer.defines(id);
            if let Some(above) = self.layers.iter().find(defines) {
                let message =
                    format!("{id} is also defined in the {} layer", above.kind().as_str());
                findings.push(origin.blame(
                    Code::DuplicateRuleId,
                    id,
                    &["rule_id"],
                    message,
                    "give it another id",
                ));
            }
        }
        for (origin, amendment) in &layer.overrides_above {
            stack.override_above(amendment, *origin, layer, &mut findings);
        }
        stack.layers.push(LinkedLayer {
            layer: Arc::clone(layer),
            overlay: BTreeMap::new(),
            is_previous: false,
        });
        (stack, findings)
    }

    fn override_above(
        &mut self,
        amendment: &Amendment,
        origin: Origin,
        from: &Layer,
        findings: &mut Vec<SourceFinding>,
    ) {
        let id = &amendment.rule_id;
        let nearest = self
            .layers
            .iter()
            .rev()
            .find(|linked_layer| !linked_layer.is_previous && linked_layer.defines(id));
        let nearest = nearest.map(LinkedLayer::kind);
        for linked_layer in
            self.layers.iter_mut().filter(|it| nearest.is_none_or(|kind| it.kind() == kind))
        {
            let found = linked_layer.amend(amendment, origin, from.kind);
            findings.extend(found.into_iter().filter(|_| !linked_layer.is_previous));
        }
        if nearest.is_some() {
            return;
        }
        let layers =
            self.layers.iter().map(|linked_layer| linked_layer.layer.as_ref()).chain([from]);
        let ids = layers.flat_map(|layer| &layer.rules).map(|linked| linked.rule.rule_id.as_str());
        // Each guess reads every id, so a policy with thousands of these gets only a few.
        let guess = closest(id, ids.take(if findings.len() < 20 { usize::MAX } else { 0 }));
        let fix = guess.map_or_else(
            || "remove this entry, or correct its id".to_owned(),
            |id| format!("did you mean `{id}`?"),
        );
        findings.push(origin.blame(
            Code::OverrideTargetMissing,
            id,
            &["rule_id"],
            format!("there is no rule {id} to change"),
            &fix,
        ));
    }

    /// The `policy_hash` of every verdict that this stack gives.
    pub fn hash(&self) -> &str {
        self.hash.get_or_init(|| {
            let layers = self.layers.iter().filter(|linked_layer| !linked_layer.is_empty()).map(
                |linked_layer| HashedLayer {
                    default_verdict: linked_layer.default_verdict(),
                    is_previous: linked_layer.is_previous,
                    rules: linked_layer.all().collect(),
                },
            );
            hash::of(&layers.collect::<Vec<_>>())
        })
    }

    /// Every rule, disabled ones too: layer by layer, and by id within each.
    pub fn rules(&self) -> impl Iterator<Item = RuleRef<'_>> {
        self.layers
            .iter()
            .flat_map(|linked_layer| linked_layer.all().map(|linked| linked_layer.refer(linked)))
    }

    /// As `rules`, for the layers as they are now, without the earlier states that still hold.
    pub fn current_rules(&self) -> impl Iterator<Item = RuleRef<'_>> {
        let current = self.layers.iter().filter(|it| !it.is_previous);
        current.flat_map(|layer| layer.all().map(|linked| layer.refer(linked)))
    }

    /// Each layer's default, and that of each earlier state that still holds.
    pub fn default_verdicts(&self) -> impl Iterator<Item = (LayerKind, Decision)> {
        self.layers.iter().map(|it| (it.kind(), it.default_verdict()))
    }

    pub(crate) fn default_verdict(&self, layer: LayerKind) -> Decision {
        let linked_layer = self.layers.iter().find(|linked_layer| linked_layer.kind() == layer);
        linked_layer.map(LinkedLayer::default_verdict).unwrap_or_default()
    }

    /// Whether it has neither a rule nor a default that restricts.
    pub fn is_empty(&self) -> bool {
        self.layers.iter().all(LinkedLayer::is_empty)
    }

    /// Whether any enabled rule needs `derived.history`.
    pub fn reads_history(&self) -> bool {
        self.layers.iter().any(|linked_layer| {
            linked_layer.layer.reads_history
                || linked_layer
                    .overlay
                    .values()
                    .flat_map(|it| it.rule.variants())
                    .any(Rule::reads_history)
        })
    }

    /// Whether any rule has a `limit` or an `after`.
    pub fn depends_on_earlier_actions(&self) -> bool {
        self.layers.iter().any(LinkedLayer::depends_on_earlier_actions)
    }

    /// The longest window in which a rule needs this count. `None` if none does.
    pub fn window_of(&self, key: &CountKey, by: By) -> Option<&Duration> {
        let layers = self.layers.iter().map(|it| &*it.layer);
        layers.filter_map(|it| it.window_of(key, by)).max_by_key(|it| it.length)
    }

    /// Names the exact sources, where the hash names what they come to.
    pub fn digest(&self) -> String {
        let with_sources = self.layers.iter().filter(|it| !it.layer.digests.is_empty());
        let entry = |(position, linked_layer): (usize, &LinkedLayer)| {
            let kind = linked_layer.kind().as_str();
            // An earlier state needs a key of its own, or it would replace the current one.
            let key = if linked_layer.is_previous {
                format!("{kind}.{position}")
            } else {
                kind.to_owned()
            };
            (key, linked_layer.layer.digests.clone())
        };
        json::digest(&with_sources.enumerate().map(entry).collect())
    }

    /// The most steps that one byte of this proposal can cause.
    pub(crate) fn weight(&self, proposal: &Proposal) -> u64 {
        let rules = self.layers.iter().flat_map(|it| it.candidates(proposal));
        let with_after = self
            .layers
            .iter()
            .flat_map(|it| it.layer.with_after.iter().filter_map(|at| it.layer.rules.get(*at)));
        let rules = rules.chain(with_after.filter_map(|it| it.trigger.as_deref()));
        let (weight, list_weight) =
            rules.fold((0, 0), |(one, other), it| (one + it.weight, other + it.list_weight));
        weight + list_weight + if list_weight > 0 { READING_WEIGHT } else { 0 }
    }

    /// Whether any rule has a check by one of the external detectors.
    pub fn has_external_checks(&self) -> bool {
        self.layers.iter().any(LinkedLayer::has_external_checks)
    }

    pub(crate) fn layers(&self) -> &[LinkedLayer] {
        &self.layers
    }
}
