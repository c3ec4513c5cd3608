//! The sources of one layer, joined. A layer knows nothing of those above or below it.

use std::collections::btree_map::{self, BTreeMap};
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use super::amend::{Author, amend};
use super::index::Index;
use super::origin::{Origin, SourceFinding};
use crate::counts::{By, CountKey, CountKind};
use crate::detect::Detector;
use crate::finding::Code;
use crate::json::canonical;
use crate::model::counting::Limit;
use crate::model::rule::{Amendment, Change, Rule};
use crate::model::source::{Entry, Source};
use crate::pattern::{MAX_TENANT_SIZE, Pattern, TOO_COSTLY_FIX};
use crate::text::printable;
use crate::time::Duration;
use crate::vocabulary::{Decision, LayerKind, Subject};

/// One object holds all of a caller's counts, and must stay well below what etcd takes.
const MAX_COUNTING_RULES: usize = 150;

/// Each source with the name by which findings call it.
pub type NamedSources<'a> = [(String, &'a Source)];

#[derive(Debug)]
pub struct Layer {
    pub(super) kind: LayerKind,
    pub(super) default_verdict: Decision,
    /// Sorted by id, with the layer's own overrides applied.
    pub(super) rules: Vec<LinkedRule>,
    /// Amendments whose targets are not in this layer.
    pub(super) overrides_above: Vec<(Origin, Amendment)>,
    pub(super) unreadable: BTreeMap<String, Origin>,
    pub(super) index: Index,
    /// The positions of the rules with an `after`.
    pub(super) with_after: Vec<usize>,
    pub(super) digests: Vec<String>,
    pub(super) has_external_checks: bool,
    pub(super) checks_results: bool,
    pub(super) reads_history: bool,
    pub(super) depends_on_earlier_actions: bool,
    /// Earlier states of this layer that must pass an action too.
    pub(super) previous: Vec<Arc<Self>>,
    /// For an earlier state: how many sources the states before it in the list have.
    pub(super) source_offset: usize,
}

#[derive(Debug)]
pub struct LinkedRule {
    pub rule: Arc<Rule>,
    pub(super) origin: Origin,
    pub weight: u64,
    pub list_weight: u64,
    /// Matches the actions that its `after` describes.
    pub trigger: Option<Box<Self>>,
    /// Its regexes that take long enough to build to hold up a thread.
    large: Vec<Arc<Pattern>>,
    /// Kept, because each scope under this layer hashes it again.
    canonical: OnceLock<String>,
}

impl LinkedRule {
    pub(super) fn new(rule: Arc<Rule>, origin: Origin) -> Self {
        let patterns = rule.variants().flat_map(Rule::patterns);
        let large = patterns.filter(|pattern| pattern.size() > 2000).cloned().collect();
        let [weight, list_weight] =
            [Rule::weight, Rule::list_weight].map(|of| rule.variants().map(of).max().unwrap_or(0));
        let trigger = rule.trigger().map(|it| Box::new(Self::new(it.into(), origin)));
        Self { weight, list_weight, trigger, large, rule, origin, canonical: OnceLock::new() }
    }

    /// The most steps that it can take on an action of this size.
    pub fn work(&self, bytes: usize, is_ascii: impl Fn() -> bool) -> u64 {
        let building = self.large.iter().map(|pattern| pattern.work_to_build(&is_ascii));
        building.fold(self.weight.saturating_mul(bytes as u64), u64::saturating_add)
    }

    /// As `Rule::same_as`, from the texts that are kept.
    pub fn is_same(&self, other: &Self) -> bool {
        self.canonical() == other.canonical() && self.rule.same_beyond_hash(&other.rule)
    }

    pub fn canonical(&self) -> &str {
        self.canonical.get_or_init(|| canonical(&self.rule))
    }
}

impl Layer {
    /// Of two sources that clash, the later gets the finding.
    ///
    /// The `previous` states decide beside the layer, so that none of its loosening takes effect.
    /// Sources are numbered on through those states, and findings are only about `sources`.
    pub fn new(
        kind: LayerKind,
        sources: &NamedSources<'_>,
        previous: &[Vec<(String, &Source)>],
    ) -> (Arc<Self>, Vec<SourceFinding>) {
        let (mut layer, findings) = Self::join(kind, sources);
        let mut source_offset = sources.len();
        for state in previous {
            layer.previous.push(Arc::new(Self { source_offset, ..Self::join(kind, state).0 }));
            source_offset += state.len();
        }
        (Arc::new(layer), findings)
    }

    fn join(kind: LayerKind, sources: &NamedSources<'_>) -> (Self, Vec<SourceFinding>) {
        let mut findings = Vec::new();
        let mut rules = define(sources, &mut findings);
        let mut overrides_above = Vec::new();
        for (origin, amendment) in amendments(sources, &mut findings) {
            match rules.get_mut(amendment.rule_id.as_str()) {
                Some((_, Some(rule))) => {
                    let amended = amend(
                        rule,
                        rule,
                        amendment,
                        Author::SameLayer(kind),
                        origin,
                        &mut findings,
                    );
                    *rule = amended.map_or_else(|| Arc::clone(rule), Arc::new);
                }
                Some((_, None)) => {}
                None if sources
                    .get(origin.source)
                    .is_some_and(|(_, source)| source.is_incomplete) => {}
                None => overrides_above.push((origin, amendment.clone())),
            }
        }

        let unreadable = rules
            .iter()
            .filter(|(_, (_, rule))| rule.is_none())
            .map(|(id, (origin, _))| ((*id).to_owned(), *origin))
            .collect();
        let rules: Vec<LinkedRule> = rules
            .into_values()
            .filter_map(|(origin, rule)| Some(LinkedRule::new(rule?, origin)))
            .collect();
        if kind != LayerKind::Platform {
            findings.extend(too_costly(&rules));
        }
        let mut index = Index::default();
        for (position, linked) in rules.iter().enumerate() {
            linked
                .rule
                .variants()
                .filter(|it| !it.disabled)
                .for_each(|it| index.insert(position, it));
        }
        let counting: Vec<_> =
            (0..).zip(&rules).filter(|(_, it)| it.rule.depends_on_earlier_actions()).collect();
        findings.extend(counting.get(MAX_COUNTING_RULES).map(
            |(_, LinkedRule { rule, origin, .. })| {
                let message = format!(
                    "a layer may have {MAX_COUNTING_RULES} rules with `limit` or `after` at most"
                );
                origin.blame(Code::TooCostly, &rule.rule_id, &[], message, "merge some of them")
            },
        ));
        let depends_on_earlier_actions = !counting.is_empty();
        let with_after =
            counting.iter().filter(|(_, it)| it.trigger.is_some()).map(|(at, _)| *at).collect();
        let default_verdict =
            sources.iter().map(|(_, source)| source.default_verdict).max().unwrap_or_default();
        let mut digests: Vec<String> =
            sources.iter().map(|(_, source)| source.digest.clone()).collect();
        digests.sort();
        let mut checks = rules.iter().flat_map(|linked| &linked.rule.check);
        let has_external_checks =
            checks.any(|check| matches!(check.detector, Detector::External(_)));
        let reads_history = rules.iter().flat_map(|it| it.rule.variants()).any(Rule::reads_history);
        let layer = Self {
            kind,
            default_verdict,
            reads_history,
            checks_results: rules.iter().any(|it| it.rule.judges(Subject::Result)),
            with_after,
            depends_on_earlier_actions,
            rules,
            overrides_above,
            unreadable,
            index,
            digests,
            has_external_checks,
            previous: Vec::new(),
            source_offset: 0,
        };
        (layer, findings)
    }

    /// Of its sources, sorted.
    pub fn digests(&self) -> &[String] {
        &self.digests
    }

    /// Each rule that it has or makes disabled, with the reason and who gave it.
    pub fn disabled(&self) -> impl Iterator<Item = (&str, Option<&str>, Option<&str>)> {
        let own = self.rules().filter(|rule| rule.disabled);
        let above =
            self.overrides_above.iter().filter_map(|(_, amendment)| match &amendment.change {
                Change::Disable { reason, by } => {
                    Some((amendment.rule_id.as_str(), Some(reason.as_str()), by.as_deref()))
                }
                Change::Override { .. } => None,
            });
        own.map(|rule| (rule.rule_id.as_str(), rule.reason.as_deref(), rule.disabled_by.as_deref()))
            .chain(above)
    }

    pub fn kind(&self) -> LayerKind {
        self.kind
    }

    /// By id.
    pub fn rules(&self) -> impl ExactSizeIterator<Item = &Rule> {
        self.rules.iter().map(|linked| linked.rule.as_ref())
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (Entry, Arc<Rule>)> {
        self.rules.iter().map(|linked| (linked.origin.entry, Arc::clone(&linked.rule)))
    }

    /// The window of the rule that keeps this count, if that is here.
    pub fn window_of(&self, key: &CountKey, by: By) -> Option<&Duration> {
        let rule =
            &self.rules.get(self.position(&key.rule_id).filter(|_| self.kind == key.layer)?)?.rule;
        match key.kind {
            CountKind::After => rule.after.as_ref().filter(|it| it.by == by).map(|it| &it.within),
            CountKind::Limit => {
                let is_it = |it: &&Arc<Limit>| {
                    it.by == by && it.sum.as_ref().map(|it| &it.text) == key.sum.as_ref()
                };
                rule.limit.as_ref().filter(is_it).map(|it| &it.per)
            }
        }
    }

    /// Where among `rules` this one is.
    pub fn position(&self, rule_id: &str) -> Option<usize> {
        self.rules.binary_search_by(|linked| linked.rule.rule_id.as_str().cmp(rule_id)).ok()
    }
}

/// A tenant's regexes are built in every replica, which all tenants share. The last source is blamed first.
fn too_costly(rules: &[LinkedRule]) -> Option<SourceFinding> {
    let mut rules: Vec<&LinkedRule> = rules.iter().collect();
    rules.sort_by_key(|linked| linked.origin.source);
    let (mut seen, mut size) = (HashSet::new(), 0);
    let first_over = rules.into_iter().find(|linked| {
        size += linked
            .rule
            .variants()
            .flat_map(Rule::patterns)
            .filter(|pattern| seen.insert(Arc::as_ptr(pattern)))
            .map(|pattern| pattern.size())
            .sum::<u64>();
        size > MAX_TENANT_SIZE
    })?;
    let message = "this layer's regexes are together too large for a tenant".to_owned();
    Some(first_over.origin.blame(
        Code::TooCostly,
        &first_over.rule.rule_id,
        &[],
        message,
        TOO_COSTLY_FIX,
    ))
}

/// Every id that is defined, with its rule if that could be read.
type Definitions<'a> = BTreeMap<&'a str, (Origin, Option<Arc<Rule>>)>;

fn define<'a>(sources: &NamedSources<'a>, findings: &mut Vec<SourceFinding>) -> Definitions<'a> {
    let mut rules = Definitions::new();
    for (source, (_, compiled)) in sources.iter().enumerate() {
        let readable = compiled
            .rules
            .iter()
            .map(|(entry, rule)| (*entry, rule.rule_id.as_str(), Some(Arc::clone(rule))));
        let unreadable = compiled.unreadable.iter().map(|(entry, id)| (*entry, id.as_str(), None));
        for (entry, id, rule) in readable.chain(unreadable) {
            let origin = Origin { source, entry };
            match rules.entry(id) {
                btree_map::Entry::Vacant(free) => drop(free.insert((origin, rule))),
                btree_map::Entry::Occupied(taken)
                    if taken
                        .get()
                        .1
                        .as_ref()
                        .zip(rule.as_ref())
                        .is_some_and(|(first, again)| first.is_same_import(again)) => {}
                btree_map::Entry::Occupied(taken) => {
                    let message = format!(
                        "{} is also defined {}",
                        printable(id),
                        whereabouts(taken.get().0, origin, sources)
                    );
                    let fix = "give it another id; to change a rule, write an `override`";
                    findings.push(origin.blame(
                        Code::DuplicateRuleId,
                        id,
                        &["rule_id"],
                        message,
                        fix,
                    ));
                }
            }
        }
    }
    rules
}

/// At most one for each rule, so that their order can't matter.
fn amendments<'a>(
    sources: &NamedSources<'a>,
    findings: &mut Vec<SourceFinding>,
) -> Vec<(Origin, &'a Amendment)> {
    let mut first: HashMap<&str, Origin> = HashMap::new();
    let mut kept = Vec::new();
    for (source, (_, compiled)) in sources.iter().enumerate() {
        for (entry, amendment) in &compiled.amendments {
            let (origin, id) = (Origin { source, entry: *entry }, &amendment.rule_id);
            if let Some(earlier) = first.get(id.as_str()) {
                let message = format!(
                    "{id} is also overridden or disabled {}",
                    whereabouts(*earlier, origin, sources)
                );
                findings.push(origin.blame(
                    Code::InvalidOverride,
                    id,
                    &["rule_id"],
                    message,
                    "merge the two into one entry",
                ));
            } else {
                first.insert(id, origin);
                kept.push((origin, amendment));
            }
        }
    }
    kept
}

fn whereabouts(other: Origin, seen_from: Origin, sources: &NamedSources<'_>) -> String {
    match sources.get(other.source).filter(|_| other.source != seen_from.source) {
        Some((name, _)) => format!("in {}", printable(name)),
        None => format!("at {}", other.entry.place()),
    }
}
