//! One layer: each valid policy's newest generation, and each broken one's last good.

use std::sync::Arc;

use kuberein_engine::Scope;
use kuberein_engine::json::canonical;
use kuberein_engine::text::listed;
use kuberein_engine::{Amendment, Change, Code, Finding, Source, SourceFinding, Stack, has_errors};

use super::link::link;
use super::{
    ActiveRevision, CompiledPolicy, InForce, LayerPlan, ParentLayers, PolicyOutcome, loosening,
};

/// A compiled policy, and the layer that it is judged in.
pub struct LayerMember {
    pub compiled: Arc<CompiledPolicy>,
    pub scope: Scope,
    /// Set if the policy stays in this layer because it could not move to the one that it asks for.
    /// Holds the findings from that attempt.
    pub failed_move: Option<Vec<Finding>>,
}

impl LayerMember {
    pub fn in_requested_layer(compiled: &Arc<CompiledPolicy>) -> Self {
        Self { compiled: Arc::clone(compiled), scope: compiled.revision.scope(), failed_move: None }
    }
}

/// Plans one layer. If `is_frozen`, its bundle can't be written, so it stays as it was.
pub fn plan(
    scope: &Scope,
    members: &[&LayerMember],
    before: &InForce,
    is_frozen: bool,
    parents: &ParentLayers,
) -> LayerPlan {
    let outcomes = judge(scope, members, before, &parents.stack);
    let mut in_force = InForce { sources: sources(&outcomes, before), previous: Vec::new() };
    if is_frozen {
        in_force = before.clone();
    } else if outcomes.iter().any(|outcome| outcome.is_broken) {
        in_force.previous =
            loosening::states_to_keep(scope, before, &in_force.sources, &parents.stack);
    }
    let stack = link(scope, &in_force.sources, &in_force.previous, &parents.stack).stack;
    let waiting = loosening::waiting(scope, &in_force, &parents.stack);
    let linked = ParentLayers {
        stack: Arc::new(stack),
        refusal: parents.refusal.clone().or_else(|| refusal(scope, &in_force, &outcomes)),
        visible: Arc::clone(&parents.visible),
    };
    LayerPlan { scope: scope.clone(), in_force, waiting, outcomes, linked, candidate: None }
}

/// The revisions to enforce. Valid policies come first, so that a broken one's old rule never
/// displaces theirs.
fn sources(outcomes: &[PolicyOutcome], before: &InForce) -> Vec<ActiveRevision> {
    let (broken, valid): (Vec<_>, Vec<_>) = outcomes.iter().partition(|it| it.is_broken);
    let last_good = broken.into_iter().filter_map(|PolicyOutcome { compiled, .. }| {
        let mut active = before.source(&compiled.pointer.name)?.clone();
        if active.pointer.revision == compiled.pointer.revision {
            active.pointer = compiled.pointer.clone();
        }
        // A policy that was restored or made again has a new uid, which its Events need.
        active.pointer.uid.clone_from(&compiled.pointer.uid);
        Some(active)
    });
    valid.into_iter().map(|it| it.compiled.active()).chain(last_good).collect()
}

fn refusal(scope: &Scope, in_force: &InForce, outcomes: &[PolicyOutcome]) -> Option<String> {
    let label = |name: &String| scope.source_label(name);
    let mut errors = outcomes.iter().filter(|it| it.refuses_callers()).take(10).peekable();
    if in_force.is_empty() && errors.peek().is_some() {
        let names = listed(errors.map(|outcome| label(&outcome.compiled.pointer.name)));
        return Some(format!("{scope} has never compiled: {names}"));
    }
    let lost = in_force.all().filter(|active| active.revision.is_none());
    let lost: std::collections::BTreeSet<_> = lost.map(|it| label(&it.pointer.name)).collect();
    (!lost.is_empty())
        .then(|| format!("{scope} has lost the last good revision of {}", listed(lost)))
}

/// Links the newest generation of every policy. In a clash, the policy that changed is the one at
/// fault.
fn judge(
    scope: &Scope,
    members: &[&LayerMember],
    before: &InForce,
    parents: &Stack,
) -> Vec<PolicyOutcome> {
    let mut members = members.to_vec();
    members.sort_by_cached_key(|member| {
        let pointer = &member.compiled.pointer;
        let active = before.source(&pointer.name);
        (
            active.is_none_or(|active| active.pointer.revision != pointer.revision),
            active.is_none(),
            pointer.name.clone(),
        )
    });
    let wanted: Vec<ActiveRevision> =
        members.iter().map(|member| member.compiled.active()).collect();
    let mut link_findings = vec![Vec::new(); members.len()];
    for SourceFinding { source, finding } in link(scope, &wanted, &[], parents).findings().cloned()
    {
        if let Some(findings) = link_findings.get_mut(source) {
            findings.push(finding);
        }
    }
    let outcome = |(member, link_findings): (&&LayerMember, Vec<Finding>)| {
        let outcome = PolicyOutcome::new(&member.compiled, link_findings, before);
        match member.failed_move.clone() {
            Some(findings) => PolicyOutcome { findings, is_broken: true, ..outcome },
            None => outcome,
        }
    };
    let mut outcomes: Vec<PolicyOutcome> = members.iter().zip(link_findings).map(outcome).collect();
    outcomes.sort_by(|one, other| one.compiled.pointer.name.cmp(&other.compiled.pointer.name));
    outcomes
}

impl PolicyOutcome {
    pub(super) fn new(
        compiled: &Arc<CompiledPolicy>,
        link_findings: Vec<Finding>,
        before: &InForce,
    ) -> Self {
        let accepted = before.source(&compiled.pointer.name).and_then(ActiveRevision::source);
        let is_stale = |finding: &Finding| {
            accepted.is_some_and(|old| is_stale_override(finding, old, &compiled.revision.source))
                && !before
                    .all()
                    .filter_map(ActiveRevision::source)
                    .any(|it| defines_target(it, finding))
        };
        let (stale_overrides, others): (_, Vec<_>) = link_findings.into_iter().partition(is_stale);
        let findings = [compiled.findings.clone(), others].concat();
        Self {
            compiled: Arc::clone(compiled),
            is_broken: has_errors(&findings),
            findings,
            stale_overrides,
        }
    }
}

/// Whether the finding is about an override that was accepted as it stands, and that no longer fits
/// because a higher layer has changed its target. It has no effect, which can only be stricter.
fn is_stale_override(finding: &Finding, accepted: &Source, now: &Source) -> bool {
    let [before, after] = [accepted, now].map(|source| {
        let amendments = source.amendments.iter().map(|(_, amendment)| amendment);
        amendments.filter(|it| finding.rule_id.as_ref() == Some(&it.rule_id)).collect::<Vec<_>>()
    });
    // New values or `enabled` can tighten a rule, so their loss matters while the rule is there.
    let may_tighten = |amendment: &&Amendment| matches!(&amendment.change, Change::Override { enables, keys } if *enables || !keys.parameters.is_empty());
    let is_harmless = match finding.code {
        Code::OverrideTargetMissing => true,
        Code::NotOverridable | Code::OverrideHardening | Code::InvalidOverride => {
            !after.iter().any(may_tighten)
        }
        _ => false,
    };
    is_harmless && canonical(&before) == canonical(&after) && !defines_target(now, finding)
}

fn defines_target(source: &Source, finding: &Finding) -> bool {
    source.rules.iter().any(|(_, rule)| finding.rule_id.as_ref() == Some(&rule.rule_id))
}
