//! A verdict's entry. `kuberein_engine::replay` reads it back.

use std::borrow::Cow;

use kuberein_engine::detect::Masking;
use kuberein_engine::{
    Action, BlastRadiusHints, ClaimedFields, CostEstimate, DecisionContext, Facts, Proposal,
};
use kuberein_record::sorted::{Object, object};
use serde_json::json;

use crate::decided::Decided;
use crate::prepared::PreparedAction;

const PARAMS: &str = "action.params_redacted";

/// Masks the caller's texts, and remembers which fields it changed.
#[derive(Default)]
struct Masker {
    incomplete: Vec<&'static str>,
}

impl Masker {
    fn text<'a>(&mut self, path: &'static str, text: &'a str) -> Cow<'a, str> {
        let masked = Masking::Whole.text(text);
        if matches!(masked, Cow::Owned(_)) {
            self.mark(path);
        }
        masked
    }

    /// As text, which no log store will take apart or round.
    fn params(&mut self, facts: &Facts<'_>, is_wanted: bool) -> Option<String> {
        let params = facts.params()?;
        let masked = is_wanted.then(|| Masking::Whole.params(params));
        if !matches!(masked, Some(Cow::Borrowed(_))) {
            self.mark(PARAMS);
        }
        masked.map(|params| params.to_string())
    }

    fn mark(&mut self, path: &'static str) {
        if !self.incomplete.contains(&path) {
            self.incomplete.push(path);
        }
    }

    fn optional<'a>(
        &mut self,
        path: &'static str,
        text: Option<&'a String>,
    ) -> Option<Cow<'a, str>> {
        text.map(|text| self.text(path, text))
    }

    fn list<'a>(&mut self, path: &'static str, texts: &'a [String]) -> Option<Vec<Cow<'a, str>>> {
        (!texts.is_empty()).then(|| texts.iter().map(|text| self.text(path, text)).collect())
    }
}

pub fn entry(decided: &Decided<'_>, with_params: bool) -> Vec<u8> {
    let PreparedAction { facts: own, elsewhere: other, claimed, shared, .. } = decided.prepared;
    let DecisionContext { now, caller, budget, mandates, history } = own.decision_context();
    let (verdict, mut masker) = (&decided.evaluation.verdict, Masker::default());
    let mut out = Vec::with_capacity(1024);
    object(&mut out, |entry| {
        entry.optional("approval_id", verdict.approval_id.as_ref());
        entry.field("bundle_digest", &shared.context.policy.digest);
        entry.object("caller", |it| {
            it.field("namespace", &caller.namespace);
            it.optional(
                "namespace_labels",
                Some(&caller.namespace_labels).filter(|it| !it.is_empty()),
            );
            it.field("service_account", &caller.service_account);
        });
        entry.object("claimed", |it| write_claimed(it, claimed));
        entry.field("decision", verdict.decision);
        entry.object("derived", |it| {
            if let Some(other) = other {
                it.field("also_in", json!({"blast_radius": other.blast_radius(), "environment": other.proposal().context.environment}));
            }
            it.field("blast_radius", own.blast_radius());
            it.optional("budget", budget.map(|budget| json!(budget)));
            it.optional("from_adapter", own.is_from_adapter().then_some(true));
            it.optional("history", history.map(|history| json!(history)));
            it.field("mandate_present", !mandates.is_empty());
            it.optional("unseen", own.unseen());
        });
        entry.optional("dry_run", shared.is_dry_run.then_some(true));
        entry.field("effective_decision", decided.effective_decision());
        entry.objects("hits", &verdict.hits, |it, hit| {
            it.optional("layer", hit.origin.map(|origin| origin.layer));
            // No policy has these hits' words, so the record must say what went wrong.
            let cause =
                hit.origin.is_none().then(|| decided.prepared.unreadable().or(shared.unresolved));
            it.optional("message", cause.flatten().map(|why| Masking::Whole.text(why)));
            it.field("mode", hit.mode);
            it.field("rule_id", hit.rule_id);
            it.field("severity", hit.severity);
            it.field("verdict", hit.verdict);
        });
        entry.optional("params", masker.params(own, with_params));
        entry.field("policy_hash", verdict.policy_hash);
        entry.object("proposal", |it| write_proposal(it, own.proposal(), &mut masker));
        if !own.further_readings().is_empty() {
            entry.objects("readings", own.further_readings(), |it, reading| {
                write_reading(it, reading, own, with_params, &mut masker);
            });
        }
        entry.optional("redacted", Some(&masker.incomplete).filter(|it| !it.is_empty()));
        entry.optional("retry", decided.is_retry.then_some(true));
        if !decided.comparisons.is_empty() {
            entry.objects("rollouts", &decided.comparisons, |it, compared| {
                it.field(
                    "arm",
                    if compared.with.candidate_decides { "candidate" } else { "stable" },
                );
                it.field("candidate", compared.candidate);
                it.field("layer", compared.with.candidate.layer.scope.layer());
                it.field("other_policy_hash", compared.with.policy.hash());
                it.field("stable", compared.stable);
            });
        }
        if !decided.evaluation.skipped.is_empty() {
            entry.field(
                "skipped",
                decided
                    .evaluation
                    .skipped
                    .iter()
                    .map(|it| &it.origin.rule.rule_id)
                    .collect::<Vec<_>>(),
            );
        }
        entry.field("time", now);
        entry.field("type", "verdict");
        entry.optional("via_approval", verdict.via_approval.as_ref());
        entry.field("would_decision", verdict.would_decision);
    });
    out
}

fn write_claimed(it: &mut Object<'_>, claimed: &ClaimedFields) {
    let ClaimedFields { adapter_id, environment, human_hash, mandate_id, mode, token_jti, ts } =
        claimed;
    let masked = |text| Option::as_deref(text).map(|text| Masking::Whole.text(text));
    it.optional("adapter_id", masked(adapter_id));
    it.optional("environment", *environment);
    it.optional("human_hash", masked(human_hash));
    it.optional("mandate_id", masked(mandate_id));
    it.optional("mode", *mode);
    it.optional("token_jti", masked(token_jti));
    it.optional("ts", ts.as_ref());
}

/// What is absent or has its default is left out.
fn write_proposal(it: &mut Object<'_>, proposal: &Proposal, masker: &mut Masker) {
    let Proposal { id, ts, schema_version, principal, action, context } = proposal;
    it.object("action", |it| write_action(it, action, masker));
    it.object("context", |it| {
        it.field("adapter", masker.text("context.adapter", &context.adapter));
        it.optional(
            "adapter_id",
            masker.optional("context.adapter_id", context.adapter_id.as_ref()),
        );
        if context.blast_radius_hints != BlastRadiusHints::default() {
            let BlastRadiusHints { writes, deletes, scope } = context.blast_radius_hints;
            it.object("blast_radius_hints", |it| {
                it.field("deletes", deletes);
                it.field("scope", scope);
                it.field("writes", writes);
            });
        }
        let CostEstimate { tokens, money_cents, currency, known } = &context.cost_estimate;
        if (*tokens, *money_cents, currency.as_str(), *known) != (0, 0, "USD", true) {
            it.object("cost_estimate", |it| {
                it.field("currency", masker.text("context.cost_estimate.currency", currency));
                it.field("known", known);
                it.field("money_cents", money_cents);
                it.field("tokens", tokens);
            });
        }
        it.field("enforcement", context.enforcement);
        it.field("environment", context.environment);
        it.optional("intent", masker.optional("context.intent", context.intent.as_ref()));
        it.optional("mode", context.mode);
        it.optional(
            "summary",
            masker.optional("context.summary", Some(&context.summary).filter(|it| !it.is_empty())),
        );
        it.optional("tags", masker.list("context.tags", &context.tags));
    });
    it.field("id", masker.text("id", id));
    it.object("principal", |it| {
        it.optional("agent_chain", masker.list("principal.agent_chain", &principal.agent_chain));
        for (key, path, text) in [
            ("client_fingerprint", "principal.client_fingerprint", &principal.client_fingerprint),
            ("human_hash", "principal.human_hash", &principal.human_hash),
            ("mandate_id", "principal.mandate_id", &principal.mandate_id),
            ("token_jti", "principal.token_jti", &principal.token_jti),
        ] {
            it.optional(key, masker.optional(path, text.as_ref()));
        }
    });
    it.optional(
        "schema_version",
        masker.optional("schema_version", Some(schema_version).filter(|it| *it != "1.0")),
    );
    it.field("ts", ts);
}

fn write_action(it: &mut Object<'_>, action: &Action, masker: &mut Masker) {
    it.field("kind", action.kind);
    it.optional("method", masker.optional("action.method", action.method.as_ref()));
    it.field("name", masker.text("action.name", &action.name));
    it.optional("params_hash", masker.optional("action.params_hash", action.params_hash.as_ref()));
    it.field("target", masker.text("action.target", &action.target));
}

fn write_reading(
    it: &mut Object<'_>,
    reading: &Facts<'_>,
    first: &Facts<'_>,
    with_params: bool,
    masker: &mut Masker,
) {
    let Proposal { action, context, .. } = reading.proposal();
    it.object("action", |it| write_action(it, action, masker));
    it.field("adapter", &context.adapter);
    it.field("blast_radius", reading.blast_radius());
    if !reading.shares_params_with(first) {
        it.field("own_params", true);
        it.optional("params", masker.params(reading, with_params));
    }
    it.optional("unseen", reading.unseen());
}
