//! Deciding one action.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ptr;
use std::sync::Arc;

use serde_json::Value;

use crate::counts::CountUse;
use crate::detect::{Detector, Masks};
use crate::eval::evaluator::RuleEvaluator;
use crate::eval::pass::{Asking, Pass, Run, Skipped};
use crate::eval::result;
use crate::eval::verdict::{Hit, Verdict};
use crate::facts::Facts;
use crate::link::{Stack, WorkLimit};
use crate::model::builtin::Builtin;
use crate::text::{clip, printable};
use crate::vocabulary::{Decision, Mode, OnError, Subject};

/// A rule's own regex travels in the reason, and the verdict travels far.
const REASON_CHARS: usize = 120;
/// Masking can make another REDACT rule fire. An action that keeps doing so is blocked.
const MAX_MASKINGS: usize = 4;

#[derive(Debug)]
pub struct Evaluation<'a> {
    pub verdict: Verdict<'a>,
    pub skipped: Vec<Skipped<'a>>,
    /// Each once: highest layer first, and in a layer by severity and then id, both descending.
    pub asking: Vec<Asking<'a>>,
    /// The further readings in which a rule asks that had not asked before, by position.
    pub asking_readings: BTreeSet<usize>,
    /// The counts that were tested, and those that the action adds to if it goes ahead.
    pub uses: Vec<CountUse>,
    /// A further reading has something to mask in parameters of its own, which `masked_params` leaves as they are.
    pub is_masking_partial: bool,
}

impl<'a> Evaluation<'a> {
    /// For an action that is stopped before any rule runs.
    pub fn stopped(stack: &'a Stack, facts: &Facts<'_>, cause: Builtin, message: String) -> Self {
        Self::of_hit(stack, facts, cause.hit(Decision::Block, message))
    }

    fn of_hit(stack: &'a Stack, facts: &Facts<'_>, hit: Hit<'static>) -> Self {
        Self {
            verdict: Verdict { hits: vec![hit], ..blocked(stack, facts) },
            skipped: Vec::new(),
            asking: Vec::new(),
            asking_readings: BTreeSet::new(),
            uses: Vec::new(),
            is_masking_partial: false,
        }
    }
}

pub fn evaluate<'a>(stack: &'a Stack, facts: &Facts<'_>) -> Evaluation<'a> {
    evaluate_both(stack, facts, None).0
}

/// Decides one action in its own environment and maybe a second, and says whose verdict stands: the
/// stricter. What either masks is masked, and whoever either asks for approval is asked.
pub fn evaluate_both<'a, 'f>(
    stack: &'a Stack,
    own: &'f Facts<'f>,
    other: Option<&'f Facts<'f>>,
) -> (Evaluation<'a>, &'f Facts<'f>) {
    run(stack, own, other, None)
}

/// As [`evaluate_both`]. `None` if its rules could take more work than `limit` has left.
pub fn evaluate_within<'a, 'f>(
    stack: &'a Stack,
    own: &'f Facts<'f>,
    other: Option<&'f Facts<'f>>,
    limit: &WorkLimit,
) -> Option<(Evaluation<'a>, &'f Facts<'f>)> {
    Some(run(stack, own, other, Some(limit))).filter(|_| !limit.is_passed())
}

/// The result is worthless if `limit` is passed, since rules have then been left out.
fn run<'a, 'f>(
    stack: &'a Stack,
    own: &'f Facts<'f>,
    other: Option<&'f Facts<'f>>,
    limit: Option<&WorkLimit>,
) -> (Evaluation<'a>, &'f Facts<'f>) {
    if let Some((hit, facts)) =
        [own].into_iter().chain(other).find_map(|facts| Some((gate(facts)?, facts)))
    {
        return (Evaluation::of_hit(stack, facts, hit), facts);
    }
    let nothing = Masks::default();
    let first =
        |facts| (Pass::new(stack, &RuleEvaluator::new(facts, facts, &nothing), limit), facts);
    let (mut own, mut other) = (first(own), other.map(first));
    let (mut asking, mut asking_readings, mut uses) = (Vec::new(), BTreeSet::new(), Vec::new());
    let mut is_masking_partial = false;
    for (pass, facts) in [&mut own].into_iter().chain(&mut other) {
        for (position, reading) in facts.further_readings().iter().enumerate() {
            let later =
                Pass::new(stack, &RuleEvaluator::of_reading(reading, facts, &nothing), limit);
            if later.masks != nothing && reading.shares_params_with(facts) {
                pass.masks = std::mem::take(&mut pass.masks).union(&later.masks);
            } else {
                is_masking_partial |= later.masks != nothing;
            }
            if pass.absorb_reading(later, reading) {
                asking_readings.insert(position);
            }
        }
    }
    let (masked_params, masked_result) = match own.1.subject() {
        Subject::Action => (mask(stack, &mut own, other.as_mut(), limit), None),
        Subject::Result => (None, result::mask(&mut own, other.as_mut())),
    };
    for (pass, facts) in [&mut own].into_iter().chain(&mut other) {
        if let Some(why) = &pass.unreadable {
            let hit = Hit {
                fix: Some("Correct it, or split it into smaller actions.".into()),
                ..Builtin::Unreadable
                    .hit(Decision::Block, format!("This action can't be judged: {why}."))
            };
            return (Evaluation::of_hit(stack, facts, hit), facts);
        }
        asking.append(&mut pass.asking);
        uses.append(&mut pass.uses);
    }
    let environments = [Some(own.1), other.as_ref().map(|it| it.1)].into_iter().flatten();
    let rank = |(pass, _): &Run<'_, '_>| (pass.decision(), pass.would_decision, pass.skipped.len());
    let (pass, facts) = other.filter(|other| rank(other) > rank(&own)).unwrap_or(own);
    let (mut verdict, skipped) = conclude(pass, stack, facts);
    verdict.masked_params = masked_params.filter(|_| verdict.decision != Decision::Block);
    result::withhold_unreadable(stack, environments, &mut verdict);
    verdict.masked_result = masked_result.filter(|_| verdict.decision != Decision::Block);
    let asking = in_order(asking);
    (Evaluation { verdict, skipped, asking, asking_readings, uses, is_masking_partial }, facts)
}

fn in_order(mut asking: Vec<Asking<'_>>) -> Vec<Asking<'_>> {
    let rank = |it: &Asking<'_>| {
        let rule =
            it.rule.map(|it| (it.rule.severity, it.rule.rule_id.clone(), ptr::from_ref(it.rule)));
        (it.layer, Reverse(rule))
    };
    asking.sort_by_cached_key(rank);
    asking.dedup_by_key(|it| rank(it));
    asking
}

fn blocked<'a>(stack: &'a Stack, facts: &Facts<'_>) -> Verdict<'a> {
    Verdict {
        proposal_id: facts.proposal.id.clone(),
        decision: Decision::Block,
        would_decision: Decision::Block,
        blast_radius: facts.derived.blast_radius.get(),
        policy_hash: stack.hash(),
        engine_version: env!("CARGO_PKG_VERSION"),
        default_applied: false,
        approval_id: None,
        via_approval: None,
        unjudged: false,
        hits: Vec::new(),
        masked_params: None,
        masked_result: None,
        findings: Vec::new(),
        coverage: Vec::new(),
    }
}

fn conclude<'a>(
    pass: Pass<'a>,
    stack: &'a Stack,
    facts: &Facts<'_>,
) -> (Verdict<'a>, Vec<Skipped<'a>>) {
    let decision = pass.decision();
    let Pass {
        layers, would_decision, mut hits, mut skipped, mut coverage, further_findings, ..
    } = pass;
    let default_applied = facts.subject() == Subject::Action
        && hits.iter().filter(|hit| hit.mode == Mode::Enforce).map(|hit| hit.verdict).max()
            < Some(decision);
    if default_applied {
        let layer =
            layers.iter().find(|(_, decided)| *decided == decision && decision != Decision::Allow);
        let message: Cow<'static, str> = match layer {
            Some((layer, _)) => format!(
                "No enforced rule of the {} layer decided, so its default verdict applies.",
                layer.as_str()
            )
            .into(),
            None => "No enforced rule decided, so the default verdict applies.".into(),
        };
        hits.push(Builtin::Default.hit(decision, message));
    }
    // A rule can run in several readings, and in several states of a layer that has a broken policy.
    skipped.sort_by_key(|skipped| (&skipped.origin.rule.rule_id, skipped.origin.layer));
    skipped.dedup_by_key(|skipped| (&skipped.origin.rule.rule_id, skipped.origin.layer));
    hits.extend(report(&skipped));
    let identity = |hit: &Hit<'a>| (hit.rule_id, hit.origin.map(|origin| origin.layer));
    hits.sort_by_key(|hit| (identity(hit), Reverse((hit.mode, hit.verdict))));
    hits.dedup_by_key(|hit| (identity(hit), hit.verdict));
    coverage.sort_by_key(|entry| entry.rule_id);
    let mut findings =
        facts.scan().report(coverage.iter().map(|entry| entry.detector), facts.scanned());
    for finding in further_findings {
        if !findings.contains(&finding) {
            findings.push(finding);
        }
    }
    let unjudged =
        skipped.iter().any(|skipped| skipped.origin.rule.on_error == Some(OnError::AllowUnjudged));
    (
        Verdict {
            decision,
            would_decision,
            default_applied,
            unjudged,
            hits,
            findings,
            coverage,
            ..blocked(stack, facts)
        },
        skipped,
    )
}

/// The external detectors whose answers `evaluate` will look for, each with the reading that it
/// must be shown. There may be repeats.
pub fn external_detectors<'a, 'f>(
    stack: &'a Stack,
    facts: &'f Facts<'f>,
) -> impl Iterator<Item = (&'a str, &'f Facts<'f>)> {
    let layers =
        stack.layers().iter().filter(|layer| layer.has_external_checks() && gate(facts).is_none());
    let runs = layers.flat_map(|layer| facts.all_readings().map(move |reading| (layer, reading)));
    runs.flat_map(|(layer, reading)| {
        let checks = layer
            .in_scope(&reading.proposal, reading.subject(), reading.now())
            .flat_map(|origin| &origin.rule.check);
        checks.filter_map(move |check| match &check.detector {
            Detector::External(name) => Some((name.as_str(), reading)),
            Detector::Builtin(_) => None,
        })
    })
}

/// Whether a REDACT rule that applies to this action could hide something in `other`.
pub fn could_mask(stack: &Stack, facts: &Facts<'_>, other: &Value) -> bool {
    let texts = crate::detect::texts(Some(other));
    let in_scope = stack
        .layers()
        .iter()
        .flat_map(|it| it.in_scope(&facts.proposal, Subject::Action, facts.now()));
    let masking =
        in_scope.filter(|it| (it.rule.verdict, it.rule.mode) == (Decision::Redact, Mode::Enforce));
    masking.flat_map(|it| &it.rule.check).any(|check| match check.detector {
        Detector::Builtin(builtin) => {
            builtin.find(&texts).iter().any(|it| check.counts(it, || &texts))
        }
        // It has seen only the action.
        Detector::External(_) => true,
    })
}

/// What would really be done is the masked action, so that must pass the rules too.
fn mask<'a, 'f>(
    stack: &'a Stack,
    own: &mut Run<'a, 'f>,
    mut other: Option<&mut Run<'a, 'f>>,
    limit: Option<&WorkLimit>,
) -> Option<Arc<Value>> {
    let params = own.1.params()?;
    let (mut applied, mut masked) = (Masks::default(), None);
    for round in 0.. {
        let wanted =
            other.iter().fold(own.0.masks.clone(), |masks, (pass, _)| masks.union(&pass.masks));
        if wanted == applied || own.0.decision() == Decision::Block {
            break;
        }
        applied = wanted;
        let masked = masked.insert(Arc::new(applied.apply(params)));
        for (pass, facts) in [&mut *own].into_iter().chain(other.as_deref_mut()) {
            if round == MAX_MASKINGS {
                pass.block_for(Decision::Redact);
            } else {
                let seen = facts.with_params(Arc::clone(masked));
                pass.absorb_masked(Pass::new(
                    stack,
                    &RuleEvaluator::new(facts, &seen, &applied),
                    limit,
                ));
            }
        }
    }
    masked
}

/// What stops an action before any rule runs.
pub(crate) fn gate(facts: &Facts<'_>) -> Option<Hit<'static>> {
    let Facts { proposal, derived, decision_context, .. } = facts;
    let now = decision_context.now;
    if let Some(stop) = decision_context.stop {
        let message =
            format!("The Stop {} blocks {}: {}", printable(&stop.id), stop.describe(), stop.reason);
        return Some(Builtin::Stopped.hit(Decision::Block, message));
    }
    // The action has been done, and may itself have used the last of the budget.
    if facts.subject() == Subject::Result {
        return None;
    }
    if let Some(axis) = decision_context.budget.and_then(|budget| budget.exhausted(now)) {
        return Some(
            Builtin::BudgetExhausted
                .hit(Decision::Block, format!("The budget has run out of {axis}.")),
        );
    }
    if facts.is_unattended() {
        return Some(
            Builtin::Unattended
                .hit(Decision::Block, "No human is attending, and the agent has no mandate."),
        );
    }
    if derived.mandate.within {
        return None;
    }
    let objections: Vec<String> = (decision_context.mandates.iter().take(5))
        .filter_map(|mandate| {
            Some(format!("{} {}", printable(&mandate.id), mandate.objection(proposal, now)?))
        })
        .collect();
    let message = format!("No mandate covers this action: {}.", objections.join("; "));
    Some(Builtin::OutsideMandate.hit(Decision::Block, message))
}

fn report(skipped: &[Skipped<'_>]) -> Option<Hit<'static>> {
    let name = |Skipped { origin, reason }: &Skipped<'_>| {
        format!("{} ({})", origin.rule.rule_id, clip(&printable(reason), REASON_CHARS))
    };
    let names: Vec<String> = skipped.iter().map(name).collect();
    (!names.is_empty()).then(|| {
        Builtin::RuleSkipped
            .hit(Decision::Allow, format!("Could not be evaluated: {}", names.join("; ")))
    })
}
