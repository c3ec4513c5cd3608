//! The rules in force for one caller.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::ensure;
use jiff::Timestamp;
use kube::Client;
use kuberein_decision::policy::{ComparisonPolicy, EffectivePolicy};
use kuberein_engine::text::{listed, quoted};
use kuberein_engine::{AppliedAmendment, Caller, Decision, LayerKind, Rule, RuleRef, Scope, Time};
use serde::Serialize;
use serde_json::json;

use crate::callers::{is_name, missing_kind};
use crate::linking::{CallerLayers, link};
use crate::rule_words;

#[derive(Serialize)]
pub struct RulesInForce {
    pub namespace: String,
    pub service_account: Option<String>,
    /// The one in this caller's verdicts.
    pub policy_hash: String,
    pub layers: Vec<LayerDefault>,
    /// Disabled ones too, layer by layer.
    pub rules: Vec<RuleInForce>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct LayerDefault {
    pub layer: LayerKind,
    /// For an action on which none of the layer's rules fires.
    pub default_verdict: Decision,
}

#[derive(Serialize)]
pub struct RuleInForce {
    pub layer: LayerKind,
    /// The Policy or ClusterPolicy that defines it.
    pub policy: String,
    /// As its overrides have left it.
    #[serde(flatten)]
    pub rule: Rule,
    pub overridable: bool,
    pub overrides: Vec<Override>,
    /// It has since been loosened or removed, and holds until a broken policy is mended.
    pub is_held: bool,
}

#[derive(Serialize)]
pub struct Override {
    pub layer: LayerKind,
    pub policy: Option<String>,
    /// Such as `verdict REQUIRE_APPROVAL`.
    pub change: String,
    pub until: Option<Time>,
}

impl RulesInForce {
    /// `shop/bot`, or words for any account of the namespace.
    pub fn caller(&self) -> String {
        match &self.service_account {
            Some(account) => format!("{}/{account}", self.namespace),
            None => format!("every agent in {}", self.namespace),
        }
    }

    pub fn of_layer(&self, layer: LayerKind) -> impl Iterator<Item = &RuleInForce> {
        self.rules.iter().filter(move |it| it.layer == layer)
    }
}

impl RuleInForce {
    /// Phrases that say whose it is, where it applies and who approves.
    pub fn terms(&self) -> Vec<String> {
        let overridable = self.overridable.then(|| "overridable".to_owned());
        [self.policy.clone()]
            .into_iter()
            .chain(overridable)
            .chain(rule_words::terms(&self.rule))
            .collect()
    }

    /// A phrase for each thing that has made it other than its policy first defined it, or switched it off.
    pub fn changes(&self) -> Vec<String> {
        let mut changes: Vec<_> = self.overrides.iter().map(Override::to_string).collect();
        let shipped_off =
            self.rule.reason.as_ref().filter(|_| self.rule.disabled && changes.is_empty());
        changes.extend(shipped_off.map(|reason| format!("disabled ({reason})")));
        changes.extend(
            self.is_held
                .then(|| "an earlier version, which holds while a policy is broken".to_owned()),
        );
        changes
    }
}

impl std::fmt::Display for Override {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.policy {
            Some(policy) => write!(f, "changed by {policy}")?,
            None => write!(f, "changed by the {} layer", self.layer)?,
        }
        self.until.map_or(Ok(()), |until| write!(f, " until {until}"))?;
        write!(f, ": {}", self.change)
    }
}

/// It needs a runtime with several threads, because it compiles in place.
pub async fn read(
    client: &Client,
    operator_namespace: &str,
    namespace: &str,
    service_account: Option<&str>,
) -> anyhow::Result<RulesInForce> {
    for name in [namespace].into_iter().chain(service_account) {
        ensure!(is_name(name), "{} is not a name that Kubernetes allows", quoted(name));
    }
    let CallerLayers { policy, other_accounts } =
        link(client, operator_namespace, namespace, service_account).await?;
    let caller = Caller {
        namespace: namespace.to_owned(),
        service_account: service_account.unwrap_or_default().to_owned(),
        ..Caller::default()
    };
    let (own_policy, comparisons) = Arc::clone(&policy).for_caller(&caller);
    // Which side of a canary a caller is on depends on its account.
    let policy = if service_account.is_some() { own_policy } else { policy };

    let missing = missing_kind(client, namespace, service_account).await;
    let mut notes =
        Vec::from_iter(missing.map(|kind| format!("there is no such {kind}; check the name")));
    notes.extend(policy.degraded.iter().map(|it| format!("not in force as last written: {it}")));
    notes.extend(comparisons.iter().map(|it| rollout_note(it, service_account.is_some())));
    if service_account.is_none() && !other_accounts.is_empty() {
        let accounts = listed(other_accounts);
        notes.push(format!("these ServiceAccounts have more rules of their own: {accounts}"));
    }
    Ok(RulesInForce {
        namespace: caller.namespace,
        service_account: service_account.map(str::to_owned),
        policy_hash: policy.hash().to_owned(),
        layers: defaults(&policy),
        rules: rules(&policy, Timestamp::now()),
        notes,
    })
}

fn rollout_note(
    ComparisonPolicy { candidate, candidate_decides, .. }: &ComparisonPolicy,
    is_of_account: bool,
) -> String {
    let policy = candidate.layer.scope.source_label(&candidate.policy.name);
    let shown = if *candidate_decides && is_of_account {
        "it decides for this caller, and its rules are shown"
    } else {
        "the stable rules are shown"
    };
    format!("a new revision of {policy} is {}; {shown}", candidate.rollout)
}

/// The strictest of each layer's states, since an action must pass them all.
fn defaults(policy: &EffectivePolicy) -> Vec<LayerDefault> {
    let of_layer = |layer: &LayerKind| {
        let own = policy.stack.default_verdicts().filter(|(kind, _)| kind == layer);
        own.max().map(|(layer, default_verdict)| LayerDefault { layer, default_verdict })
    };
    LayerKind::ALL.iter().filter_map(of_layer).collect()
}

fn rules(policy: &EffectivePolicy, now: Timestamp) -> Vec<RuleInForce> {
    let current = policy.stack.current_rules().map(|it| (it.at(now), false));
    let held = policy.stack.rules().map(|it| (it.at(now), true)).filter(|it| !it.0.rule.disabled);
    let mut seen = HashSet::new();
    let mut rules: Vec<_> = (current.chain(held))
        .filter(|(it, _)| {
            !it.rule.is_over(now) && seen.insert((it.layer, json!(it.rule).to_string()))
        })
        .map(|(origin, is_held)| describe(policy, origin, is_held))
        .collect();
    rules.sort_by(|one, other| {
        (one.layer, &one.rule.rule_id).cmp(&(other.layer, &other.rule.rule_id))
    });
    rules
}

fn describe(policy: &EffectivePolicy, origin: RuleRef<'_>, is_held: bool) -> RuleInForce {
    let label = |origin| {
        let source = policy.policy_of(origin)?;
        Some(Scope::new(source.namespace.as_deref(), None).source_label(&source.name))
    };
    let override_of = |applied: &Arc<AppliedAmendment>| {
        let AppliedAmendment { layer, source, ref amendment } = **applied;
        Override {
            layer,
            // Its position is among the sources of an earlier state, which may not be these.
            policy: label(RuleRef { layer, source, ..origin }).filter(|_| !is_held),
            change: rule_words::change(&amendment.change),
            until: amendment.until,
        }
    };
    RuleInForce {
        layer: origin.layer,
        policy: label(origin).unwrap_or_default(),
        rule: Rule { reverts: None, ..origin.rule.clone() },
        overridable: origin.rule.overridable,
        overrides: origin.rule.amendments.iter().map(override_of).collect(),
        is_held,
    }
}
