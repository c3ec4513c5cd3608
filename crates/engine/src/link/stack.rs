//! The layers that govern one caller.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::amend::{Author, amend};
use super::hash::{self, HashedLayer};
use super::layer::{Layer, LinkedRule, NamedSources};
use super::origin::{Origin, SourceFinding};
use super::work::WorkLimit;
use crate::action::proposal::Proposal;
use crate::facts::View;
use crate::finding::Code;
use crate::json;
use crate::limits::READING_WEIGHT;
use crate::model::rule::{Amendment, Rule};
use crate::model::scope::LayerKind;
use crate::model::source::Source;
use crate::text::closest;
use crate::vocabulary::Decision;

/// Layers are shared between stacks, so a thousand tenants hold one copy of the platform's rules.
#[derive(Clone, Debug, Default)]
pub struct Stack {
    layers: Vec<LinkedLayer>,
    hash: OnceLock<String>,
}

/// A layer as the layers below have changed it.
#[derive(Clone, Debug)]
pub(crate) struct LinkedLayer {
    layer: Arc<Layer>,
    /// By position in the layer.
    overlay: BTreeMap<usize, Arc<LinkedRule>>,
    /// It is here only for an earlier state of a layer, and comes after the current tier of its kind.
    pub(super) is_previous: bool,
}

/// A rule in force, and where it is from.
#[derive(Clone, Copy, Debug)]
pub struct RuleRef<'a> {
    pub rule: &'a Rule,
    pub layer: LayerKind,
    /// The position of its source among those that the layer was made from.
    pub source: usize,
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
            let found = linked_layer.amend(amendment, origin);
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
                || linked_layer.overlay.values().any(|linked| linked.rule.reads_history())
        })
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
        let (weight, list_weight) =
            rules.fold((0, 0), |(one, other), it| (one + it.weight, other + it.list_weight));
        weight + list_weight + if list_weight > 0 { READING_WEIGHT } else { 0 }
    }

    /// Whether any rule has a check by one of the operator's own detectors.
    pub fn has_external_checks(&self) -> bool {
        self.layers.iter().any(LinkedLayer::has_external_checks)
    }

    pub(crate) fn layers(&self) -> &[LinkedLayer] {
        &self.layers
    }
}

impl LinkedLayer {
    pub fn kind(&self) -> LayerKind {
        self.layer.kind
    }

    pub fn default_verdict(&self) -> Decision {
        self.layer.default_verdict
    }

    pub fn has_external_checks(&self) -> bool {
        self.layer.has_external_checks
    }

    /// The enabled rules whose `applies_to` holds, by id.
    pub fn in_scope<'a>(&'a self, proposal: &Proposal) -> impl Iterator<Item = RuleRef<'a>> {
        applying(self.candidates(proposal), proposal).map(|linked| self.refer(linked))
    }

    /// As `in_scope`, without some of those whose `when` is sure to be false. It stops short once `limit` is passed.
    pub fn may_fire<'a>(
        &'a self,
        view: &View<'_>,
        limit: Option<&WorkLimit>,
    ) -> impl Iterator<Item = RuleRef<'a>> {
        let lists_costing = move |weight: u64| {
            let is_affordable = limit.is_none_or(|limit| {
                (view.has_read_lists() || limit.spend(READING_WEIGHT * limit.bytes as u64))
                    && limit.spend(weight.saturating_mul(view.lists().size as u64))
            });
            is_affordable.then(|| view.lists())
        };
        let is_affordable = move |linked: &&LinkedRule| {
            limit.is_none_or(|limit| limit.spend(linked.work(limit.bytes, || view.is_ascii())))
        };
        let are_lists_affordable = move |linked: &&LinkedRule| {
            limit.is_none()
                || linked.list_weight == 0
                || lists_costing(linked.list_weight).is_some()
        };
        let (index, proposal) = (&self.layer.index, view.facts.proposal());
        let positions = match view.facts.unseen {
            // What is missing from the parameters can't rule anything out.
            Some(_) => index.candidates(proposal),
            None => {
                index.filtered_candidates(proposal, &view.slots, || lists_costing(READING_WEIGHT))
            }
        };
        let rules = applying(self.at(positions).take_while(is_affordable), proposal);
        rules.take_while(are_lists_affordable).map(|linked| self.refer(linked))
    }

    pub fn enabled(&self) -> impl Iterator<Item = RuleRef<'_>> {
        self.all().filter(|linked| !linked.rule.disabled).map(|linked| self.refer(linked))
    }

    fn defines(&self, rule_id: &str) -> bool {
        self.layer.position(rule_id).is_some() || self.layer.unreadable.contains_key(rule_id)
    }

    fn is_same(&self, other: &Self) -> bool {
        fn changes(linked_layer: &LinkedLayer) -> impl Iterator<Item = (&usize, &str)> {
            linked_layer.overlay.iter().map(|(position, linked)| (position, linked.canonical()))
        }
        Arc::ptr_eq(&self.layer, &other.layer) && changes(self).eq(changes(other))
    }

    /// Applies a lower layer's change, if the rule is here.
    fn amend(
        &mut self,
        Amendment { rule_id: id, change }: &Amendment,
        origin: Origin,
    ) -> Vec<SourceFinding> {
        let target = self.layer.position(id).and_then(|position| {
            Some((position, self.linked(position)?, self.layer.rules.get(position)?))
        });
        let Some((position, linked, shipped)) = target else { return Vec::new() };
        if !linked.rule.overridable {
            let message = format!(
                "{id} belongs to the {} layer, which has not marked it overridable",
                self.kind().as_str()
            );
            let fix = "remove this entry, or ask the rule's owners for `overridable: true`";
            return vec![origin.blame(Code::NotOverridable, id, &["rule_id"], message, fix)];
        }
        let mut findings = Vec::new();
        if let Some(amended) =
            amend(&linked.rule, &shipped.rule, change, Author::LowerLayer, origin, &mut findings)
        {
            let amended = Arc::new(LinkedRule::new(Arc::new(amended), linked.origin));
            self.overlay.insert(position, amended);
        }
        findings
    }

    pub(super) fn is_empty(&self) -> bool {
        self.layer.rules.is_empty() && self.default_verdict() == Decision::Allow
    }

    pub fn all(&self) -> impl Iterator<Item = &LinkedRule> {
        (0..self.layer.rules.len()).filter_map(|position| self.linked(position))
    }

    fn candidates<'a>(
        &'a self,
        proposal: &Proposal,
    ) -> impl Iterator<Item = &'a LinkedRule> + use<'a> {
        self.at(self.layer.index.candidates(proposal))
    }

    fn at(&self, mut positions: Vec<usize>) -> impl Iterator<Item = &LinkedRule> {
        // A lower layer can enable a rule, or replace a parameter, which the index never saw.
        positions.extend(self.overlay.keys());
        positions.sort_unstable();
        positions.dedup();
        positions.into_iter().filter_map(|position| self.linked(position))
    }

    fn linked(&self, position: usize) -> Option<&LinkedRule> {
        self.overlay.get(&position).map(Arc::as_ref).or_else(|| self.layer.rules.get(position))
    }

    fn refer<'a>(&self, linked: &'a LinkedRule) -> RuleRef<'a> {
        RuleRef {
            rule: &linked.rule,
            layer: self.kind(),
            source: self.layer.source_offset + linked.origin.source,
        }
    }
}

fn applying<'a>(
    candidates: impl Iterator<Item = &'a LinkedRule>,
    proposal: &Proposal,
) -> impl Iterator<Item = &'a LinkedRule> {
    candidates.filter(|it| !it.rule.disabled && it.rule.applies_to.first_miss(proposal).is_none())
}
