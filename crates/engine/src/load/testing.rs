//! Running a policy's test cases.

use std::collections::BTreeSet;
use std::fmt::Display;

use jiff::Timestamp;
use schemars::JsonSchema;

use crate::eval::evaluate::{evaluate_both, external_detectors};
use crate::eval::verdict::Verdict;
use crate::facts::claim::Claim;
use crate::facts::envelope::{Envelope, SuppliedContext};
use crate::facts::offline::OfflineContext;
use crate::link::Stack;
use crate::model::builtin::Builtin;
use crate::model::source::CaseResult;
use crate::pattern::BUDGET;
use crate::place::Place;
use crate::text::listed;
use crate::vocabulary::Decision;

/// 2026-06-01T12:00:00Z, unless a case has its own `now`.
pub(super) const CLOCK: Timestamp = Timestamp::constant(1_780_315_200, 0);
/// The limit on the worst-case work of all of a policy's cases together.
const MAX_WORK: u64 = 25 * BUDGET;

#[derive(Debug)]
pub struct Case {
    pub id: String,
    pub place: Place,
    pub bytes: usize,
    pub envelope: Envelope,
    pub expect: Expect,
}

#[derive(Debug, JsonSchema)]
pub struct Expect {
    /// The decision.
    pub decision: Option<Decision>,
    /// Exactly the rules that hit, shadow and built-in ones too. AG-DEF-001 may be left out.
    pub rules: Option<Vec<String>>,
    /// The decision with every shadow rule enforced.
    pub would: Option<Decision>,
    /// The blast radius.
    pub blast_radius: Option<u64>,
    /// Whether a default_verdict decided.
    pub default_applied: Option<bool>,
}

/// Runs each case against the stack and context given with it. External detectors are not called,
/// and find nothing.
pub fn run_cases<'a>(
    cases: impl IntoIterator<Item = (Case, &'a Stack, OfflineContext)>,
) -> Vec<CaseResult> {
    let mut work = 0_u64;
    let run = |(case, stack, context): (Case, &Stack, OfflineContext)| {
        let Case { id, place, bytes, envelope: Envelope { claim, given }, expect } = case;
        work = work.saturating_add(most_work(stack, &context, &given, &claim, bytes));
        if work > MAX_WORK {
            let failure =
                "it was not run, because the cases before it took all the work that tests may take"
                    .to_owned();
            return CaseResult { id, place, failure: Some(failure), hits: Vec::new() };
        }
        let (facts, other) = context.facts(stack, &given, claim, CLOCK, || "test".to_owned());
        facts.scan().supply(
            [&facts]
                .into_iter()
                .chain(&other)
                .flat_map(|facts| external_detectors(stack, facts))
                .map(|(name, _)| (name.to_owned(), Ok(Vec::new())))
                .collect(),
        );
        let verdict = evaluate_both(stack, &facts, other.as_ref()).0.verdict;
        CaseResult {
            id,
            place,
            failure: expect.failure(&verdict),
            hits: verdict.hits.iter().map(|hit| hit.rule_id.to_owned()).collect(),
        }
    };
    cases.into_iter().map(run).collect()
}

fn most_work(
    stack: &Stack,
    context: &OfflineContext,
    given: &SuppliedContext,
    claim: &Claim,
    bytes: usize,
) -> u64 {
    let weight = |claim: &Claim| {
        stack.weight(context.facts_at(given, claim.clone(), CLOCK, String::new).0.proposal())
    };
    let claims = given.earlier.iter().map(|it| &it.claim).chain([claim]);
    claims.map(weight).max().unwrap_or(0).saturating_mul(bytes as u64)
}

impl Expect {
    fn failure(&self, verdict: &Verdict<'_>) -> Option<String> {
        let wanted: Option<BTreeSet<&str>> =
            self.rules.as_ref().map(|ids| ids.iter().map(String::as_str).collect());
        let mut hit: BTreeSet<&str> = verdict.hits.iter().map(|hit| hit.rule_id).collect();
        let all_hits = listed(&hit);
        hit.retain(|id| {
            *id != Builtin::Default.id()
                || wanted.as_ref().is_some_and(|wanted| wanted.contains(id))
        });
        let set = |ids: &BTreeSet<&str>| format!("[{}]", listed(ids));
        let differences = [
            difference("decision", self.decision, verdict.decision),
            difference("rules", wanted.as_ref().map(set), set(&hit)),
            difference("would", self.would, verdict.would_decision),
            difference("blast_radius", self.blast_radius, verdict.blast_radius.into()),
            difference("default_applied", self.default_applied, verdict.default_applied),
        ];
        let differences: Vec<String> = differences.into_iter().flatten().collect();
        let hits = if wanted.is_none() { format!(" (hits: {all_hits})") } else { String::new() };
        (!differences.is_empty()).then(|| differences.join(", and ") + &hits)
    }
}

fn difference<T: PartialEq + Display>(key: &str, wanted: Option<T>, got: T) -> Option<String> {
    wanted
        .filter(|wanted| *wanted != got)
        .map(|wanted| format!("expected {key} {wanted} but got {got}"))
}
