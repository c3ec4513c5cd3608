//! The policies' rules, and which of them a record shows to have fired.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use kuberein_engine::{LayerKind, Rule, Scope};
use kuberein_record::entry::{CallerEntry, HitEntry};
use serde::Serialize;

use crate::agents::Agents;
use crate::files::PolicyFiles;

pub struct KnownRules<'a> {
    /// Two tenants can use one id. With each rule is whether it has fired.
    by_scope: BTreeMap<&'a Scope, BTreeMap<&'a str, (&'a Rule, bool)>>,
    unknown: BTreeSet<String>,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct UnusedRule {
    pub rule_id: String,
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub scope: String,
}

impl<'a> KnownRules<'a> {
    /// Those that govern `callers`, or else all.
    pub fn new(policy_files: &'a PolicyFiles, callers: Option<&Agents>) -> Self {
        let governs = |scope: &Scope| match (callers, scope.namespace(), scope.service_account()) {
            (Some(callers), Some(namespace), Some(account)) => callers.include(namespace, account),
            (Some(callers), Some(namespace), None) => callers.namespace == namespace,
            _ => true,
        };
        let layers = policy_files.layers.iter().filter(|(scope, _)| governs(scope));
        let by_scope = layers.map(|(scope, linked)| {
            let own = linked.stack.rules().filter(|it| it.layer == scope.layer());
            (scope, own.map(|it| (it.rule.rule_id.as_str(), (it.rule, false))).collect())
        });
        Self { by_scope: by_scope.collect(), unknown: BTreeSet::new() }
    }

    /// Returns the hit's rule, unless it is built in or not in the policies.
    pub fn note_fired(&mut self, caller: &CallerEntry<'_>, hit: &HitEntry<'_>) -> Option<&'a Rule> {
        let scope = match hit.layer? {
            LayerKind::Platform => Scope::Platform,
            LayerKind::Tenant => Scope::new(Some(&caller.namespace), None),
            LayerKind::Application => {
                Scope::new(Some(&caller.namespace), Some(&caller.service_account))
            }
        };
        let found = self.by_scope.get_mut(&scope).and_then(|it| it.get_mut(&*hit.rule_id));
        let Some((rule, has_fired)) = found else {
            self.unknown.insert(hit.rule_id.to_string());
            return None;
        };
        *has_fired = true;
        Some(rule)
    }

    /// The rules in force that never fired, and the ids that fired and are not in the policies.
    pub fn finish(self) -> (Vec<UnusedRule>, BTreeSet<String>) {
        let (now, mut unused) = (Timestamp::now(), Vec::new());
        for (scope, rules) in self.by_scope {
            let silent = rules.into_values().filter(|(_, has_fired)| !has_fired);
            let in_force =
                silent.map(|(it, _)| it.at(now)).filter(|it| !it.disabled && !it.is_over(now));
            unused.extend(in_force.map(|it| UnusedRule {
                rule_id: it.rule_id.clone(),
                name: it.name.clone(),
                scope: scope.key(),
            }));
        }
        (unused, self.unknown)
    }
}
