//! From a verdict's entry back to what the engine can decide again.

use std::sync::Arc;

use kuberein_engine::replay::Recorded;
use kuberein_engine::{
    Action, BlastRadiusHints, Caller, CostEstimate, Proposal, Reading, Subject, Time,
};
use serde_json::Value;

use crate::entry::{
    ActionEntry, CallerEntry, CostEntry, HintsEntry, ProposalEntry, ReadingEntry, Text,
    VerdictEntry,
};

/// It fails on any other kind of entry.
pub fn read_verdict(entry: &str) -> serde_json::Result<Recorded> {
    let entry: VerdictEntry<'_> = serde_json::from_str(entry)?;
    let params = parse(entry.params)?;
    let reading = |it: ReadingEntry<'_>| {
        let own_params = if it.own_params { parse(it.params)? } else { params.clone() };
        let (action, adapter) = (action(it.action, own_params), it.adapter.into_owned());
        Ok((Reading { action, adapter, unseen: it.unseen }, it.blast_radius))
    };
    let CallerEntry { namespace, namespace_labels, service_account } = entry.caller;
    Ok(Recorded {
        subject: if entry.of_result { Subject::Result } else { Subject::Action },
        caller: Caller {
            namespace: namespace.into(),
            service_account: service_account.into(),
            namespace_labels,
        },
        readings: entry.readings.into_iter().map(reading).collect::<serde_json::Result<_>>()?,
        proposal: proposal(entry.proposal, params),
        incomplete: owned(entry.redacted),
        claimed_environment: entry.claimed.environment,
        also_in: entry.derived.also_in.map(|it| (it.environment, it.blast_radius)),
        blast_radius: entry.derived.blast_radius,
        budget: entry.derived.budget,
        history: entry.derived.history,
        has_mandates: entry.derived.mandate_present,
        is_from_adapter: entry.derived.from_adapter,
        unseen: entry.derived.unseen,
        decision: entry.decision,
        hits: entry.hits.into_iter().map(|hit| (hit.rule_id.into(), hit.layer)).collect(),
        policy_hash: entry.policy_hash.into(),
        time: Time(entry.time),
    })
}

fn parse(params: Option<String>) -> serde_json::Result<Option<Arc<Value>>> {
    params.map(|text| serde_json::from_str(&text)).transpose()
}

fn owned(texts: Vec<Text<'_>>) -> Vec<String> {
    texts.into_iter().map(Text::into_owned).collect()
}

fn action(entry: ActionEntry<'_>, params_redacted: Option<Arc<Value>>) -> Action {
    Action {
        kind: entry.kind,
        name: entry.name.into(),
        target: entry.target.into(),
        params_hash: entry.params_hash.map(Text::into_owned),
        params_redacted,
        method: entry.method.map(Text::into_owned),
    }
}

fn proposal(entry: ProposalEntry<'_>, params: Option<Arc<Value>>) -> Proposal {
    let mut proposal = Proposal::of(action(entry.action, params));
    (proposal.id, proposal.ts) = (entry.id.into(), entry.ts.into());
    if let Some(version) = entry.schema_version {
        proposal.schema_version = version.into();
    }

    let (principal, recorded) = (&mut proposal.principal, entry.principal);
    principal.agent_chain = owned(recorded.agent_chain);
    principal.client_fingerprint = recorded.client_fingerprint.map(Text::into_owned);
    principal.human_hash = recorded.human_hash.map(Text::into_owned);
    principal.mandate_id = recorded.mandate_id.map(Text::into_owned);
    principal.token_jti = recorded.token_jti.map(Text::into_owned);

    let (context, recorded) = (&mut proposal.context, entry.context);
    context.adapter = recorded.adapter.into();
    context.adapter_id = recorded.adapter_id.map(Text::into_owned);
    if let Some(HintsEntry { deletes, scope, writes }) = recorded.blast_radius_hints {
        context.blast_radius_hints = BlastRadiusHints { writes, deletes, scope };
    }
    if let Some(CostEntry { currency, known, money_cents, tokens }) = recorded.cost_estimate {
        context.cost_estimate =
            CostEstimate { tokens, money_cents, currency: currency.into(), known };
    }
    (context.enforcement, context.environment) = (recorded.enforcement, recorded.environment);
    context.intent = recorded.intent.map(Text::into_owned);
    context.mode = recorded.mode;
    context.summary = recorded.summary.unwrap_or_default().into();
    context.tags = owned(recorded.tags);
    context.workspace = recorded.workspace.map(Text::into_owned);
    proposal
}
