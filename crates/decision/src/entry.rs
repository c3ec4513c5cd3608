//! A decision as an entry for the record, with credentials masked.

use std::borrow::Cow;
use std::sync::Arc;

use kuberein_engine::detect::Masking;
use kuberein_engine::{
    Action, BlastRadiusHints, Builtin, ClaimedFields, CostEstimate, DecisionContext, Evaluation,
    Facts, Hit, Kind, Proposal, Subject,
};
use kuberein_record::entry::{
    ActionEntry, CallerEntry, ClaimedEntry, ContextEntry, CostEntry, DerivedEntry, HintsEntry,
    HitEntry, IfMandatedEntry, PrincipalEntry, ProposalEntry, ReadingEntry, RolloutEntry,
    SecondEnvironment, Text, VerdictEntry,
};

use crate::decided::{Comparison, Decided};
use crate::prepared::PreparedAction;

const PARAMS: &str = "action.params_redacted";
/// A larger action is not read for its summary alone.
const MAX_SUMMARISED_BYTES: usize = 64 << 10;

pub fn entry<'a>(decided: &'a Decided<'_>, with_params: bool) -> VerdictEntry<'a> {
    let PreparedAction { facts, elsewhere, claimed, shared, .. } = decided.prepared;
    let DecisionContext { now, caller, budget, mandates, history, .. } = *facts.decision_context();
    let (verdict, skipped) = (&decided.evaluation.verdict, &decided.evaluation.skipped);
    let cause = decided.prepared.unreadable().or(shared.unresolved);
    let read = decided.if_mandated.as_ref().map_or(facts, |it| it.1);
    let summary =
        read.summary(decided.prepared.bytes <= MAX_SUMMARISED_BYTES && may_hold_code(read));
    let mut masker = Masker { with_params, changed: Vec::new() };
    VerdictEntry {
        approval_id: verdict.approval_id.as_deref().map(Text::from),
        bundle_digest: shared.context.policy.digest.as_str().into(),
        caller: CallerEntry {
            namespace: caller.namespace.as_str().into(),
            namespace_labels: Arc::clone(&caller.namespace_labels),
            service_account: caller.service_account.as_str().into(),
        },
        claimed: claimed_entry(claimed),
        decision: verdict.decision,
        derived: DerivedEntry {
            also_in: elsewhere.as_ref().map(|it| SecondEnvironment {
                blast_radius: it.blast_radius(),
                environment: it.proposal().context.environment,
            }),
            blast_radius: facts.blast_radius(),
            budget,
            from_adapter: facts.is_from_adapter(),
            history,
            mandate_present: !mandates.is_empty(),
            unseen: facts.unseen(),
        },
        dry_run: shared.is_dry_run,
        effective_decision: decided.effective_decision(),
        hits: verdict.hits.iter().map(|hit| hit_entry(hit, cause)).collect(),
        if_mandated: decided.if_mandated.as_ref().map(|it| if_mandated_entry(&it.0)),
        of_result: facts.subject() == Subject::Result,
        params: masker.params(facts),
        policy_hash: verdict.policy_hash.into(),
        proposal: masker.proposal(facts.proposal()),
        readings: facts.further_readings().iter().map(|it| masker.reading(it, facts)).collect(),
        redacted: masker.changed,
        retry: decided.is_retry,
        rollouts: decided.comparisons.iter().map(rollout_entry).collect(),
        skipped: skipped.iter().map(|it| it.origin.rule.rule_id.as_str().into()).collect(),
        summary: summary.iter().map(|it| it.text()).collect(),
        time: now,
        kind_of_entry: "verdict".into(),
        via_approval: verdict.via_approval.as_deref().map(Text::from),
        would_decision: verdict.would_decision,
    }
}

/// Searching every other action for commands and queries would add a third to its cost.
fn may_hold_code(facts: &Facts<'_>) -> bool {
    const KEYS: [&str; 5] = ["command", "cmd", "script", "sql", "query"];
    facts.is_from_adapter() && facts.proposal().action.kind != Kind::Http
        || facts.params().is_some_and(|params| KEYS.iter().any(|it| params.get(it).is_some()))
}

fn if_mandated_entry<'a>(Evaluation { verdict, .. }: &'a Evaluation<'_>) -> IfMandatedEntry<'a> {
    IfMandatedEntry {
        decision: verdict.decision,
        hits: verdict.hits.iter().map(|hit| hit_entry(hit, None)).collect(),
        would_decision: verdict.would_decision,
    }
}

/// `cause` is why the action could not be judged, if it could not.
fn hit_entry<'a>(hit: &'a Hit<'_>, cause: Option<&'a str>) -> HitEntry<'a> {
    let says_its_cause =
        [Builtin::Unreadable, Builtin::Stopped].iter().any(|it| it.id() == hit.rule_id);
    let cause = cause.or(says_its_cause.then_some(&hit.message));
    HitEntry {
        layer: hit.origin.map(|origin| origin.layer),
        message: cause.filter(|_| hit.origin.is_none()).map(|why| Masking::Whole.text(why)),
        mode: hit.mode,
        rule_id: hit.rule_id.into(),
        severity: hit.severity,
        verdict: hit.verdict,
    }
}

fn rollout_entry<'a>(
    Comparison { with, stable, candidate, .. }: &Comparison<'a>,
) -> RolloutEntry<'a> {
    RolloutEntry {
        arm: if with.candidate_decides { "candidate" } else { "stable" }.into(),
        candidate: *candidate,
        layer: with.candidate.layer.scope.layer(),
        other_policy_hash: with.policy.hash().into(),
        stable: *stable,
    }
}

fn claimed_entry(claimed: &ClaimedFields) -> ClaimedEntry<'_> {
    let masked = |text| Option::as_deref(text).map(|text| Masking::Whole.text(text));
    ClaimedEntry {
        adapter_id: masked(&claimed.adapter_id),
        environment: claimed.environment,
        human_hash: masked(&claimed.human_hash),
        mandate_id: masked(&claimed.mandate_id),
        mode: claimed.mode,
        token_jti: masked(&claimed.token_jti),
        ts: claimed.ts.as_deref().map(Text::from),
    }
}

/// Masks the caller's texts, and remembers which fields it has changed or left out.
struct Masker {
    with_params: bool,
    changed: Vec<Text<'static>>,
}

impl Masker {
    fn proposal<'a>(&mut self, proposal: &'a Proposal) -> ProposalEntry<'a> {
        let Proposal { id, ts, schema_version, principal, action, context } = proposal;
        let BlastRadiusHints { writes, deletes, scope } = context.blast_radius_hints;
        let has_hints = context.blast_radius_hints != BlastRadiusHints::default();
        let CostEstimate { tokens, money_cents, ref currency, known } = context.cost_estimate;
        let has_cost = (tokens, money_cents, currency.as_str(), known) != (0, 0, "USD", true);
        ProposalEntry {
            action: self.action(action),
            context: ContextEntry {
                adapter: self.text("context.adapter", &context.adapter),
                adapter_id: self.optional("context.adapter_id", &context.adapter_id),
                blast_radius_hints: has_hints.then_some(HintsEntry { deletes, scope, writes }),
                cost_estimate: has_cost.then(|| {
                    let currency = self.text("context.cost_estimate.currency", currency);
                    CostEntry { currency, known, money_cents, tokens }
                }),
                enforcement: context.enforcement,
                environment: context.environment,
                intent: self.optional("context.intent", &context.intent),
                mode: context.mode,
                summary: (!context.summary.is_empty())
                    .then(|| self.text("context.summary", &context.summary)),
                tags: self.list("context.tags", &context.tags),
                workspace: self.optional("context.workspace", &context.workspace),
            },
            // Most ids are the server's own, and a UUID is no credential.
            id: if uuid::Uuid::try_parse(id).is_ok() { id.into() } else { self.text("id", id) },
            principal: PrincipalEntry {
                agent_chain: self.list("principal.agent_chain", &principal.agent_chain),
                client_fingerprint: self
                    .optional("principal.client_fingerprint", &principal.client_fingerprint),
                human_hash: self.optional("principal.human_hash", &principal.human_hash),
                mandate_id: self.optional("principal.mandate_id", &principal.mandate_id),
                token_jti: self.optional("principal.token_jti", &principal.token_jti),
            },
            schema_version: (schema_version != "1.0")
                .then(|| self.text("schema_version", schema_version)),
            ts: ts.into(),
        }
    }

    fn action<'a>(&mut self, action: &'a Action) -> ActionEntry<'a> {
        ActionEntry {
            kind: action.kind,
            method: self.optional("action.method", &action.method),
            name: self.text("action.name", &action.name),
            params_hash: self.optional("action.params_hash", &action.params_hash),
            target: self.text("action.target", &action.target),
        }
    }

    fn reading<'a>(&mut self, reading: &'a Facts<'_>, first: &Facts<'_>) -> ReadingEntry<'a> {
        let own_params = !reading.shares_params_with(first);
        ReadingEntry {
            action: self.action(&reading.proposal().action),
            adapter: reading.proposal().context.adapter.as_str().into(),
            blast_radius: reading.blast_radius(),
            own_params,
            params: own_params.then(|| self.params(reading)).flatten(),
            unseen: reading.unseen(),
        }
    }

    fn params(&mut self, facts: &Facts<'_>) -> Option<String> {
        let params = facts.params()?;
        let masked = self.with_params.then(|| Masking::Whole.params(params));
        if !matches!(masked, Some(Cow::Borrowed(_))) {
            self.note(PARAMS);
        }
        masked.map(|params| params.to_string())
    }

    fn text<'a>(&mut self, path: &'static str, text: &'a str) -> Text<'a> {
        let masked = Masking::Whole.text(text);
        if matches!(masked, Cow::Owned(_)) {
            self.note(path);
        }
        masked
    }

    fn optional<'a>(&mut self, path: &'static str, text: &'a Option<String>) -> Option<Text<'a>> {
        text.as_ref().map(|text| self.text(path, text))
    }

    fn list<'a>(&mut self, path: &'static str, texts: &'a [String]) -> Vec<Text<'a>> {
        texts.iter().map(|text| self.text(path, text)).collect()
    }

    fn note(&mut self, path: &'static str) {
        if !self.changed.iter().any(|known| known == path) {
            self.changed.push(path.into());
        }
    }
}
