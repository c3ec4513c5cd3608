//! One compiled policy.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::model::rollout::Rollout;
use crate::model::rule::{Amendment, Rule};
use crate::place::Place;
use crate::vocabulary::{Decision, Mode};

#[derive(Debug, Default)]
pub struct Source {
    /// Of the spec as written, unlike the policy hash, which is of the rules in force.
    pub digest: String,
    pub name: Option<String>,
    pub version: Option<String>,
    /// It is in no layer. Its rules are those of all its profiles, with its overrides applied.
    pub is_library: bool,
    /// Its own and those that it imports.
    pub rules: Vec<(Entry, Arc<Rule>)>,
    pub amendments: Vec<(Entry, Amendment)>,
    /// The ids of rules with errors, so that one mistake does not show as several.
    pub(crate) unreadable: Vec<(Entry, String)>,
    /// An import failed, so an override may be of a rule that can't be seen.
    pub(crate) is_incomplete: bool,
    pub default_verdict: Decision,
    pub service_account: Option<String>,
    pub rollout: Option<Rollout>,
    pub(crate) profiles: BTreeMap<String, Profile>,
    pub(crate) profile: Option<String>,
    /// Every library that it draws on, directly or not, by name.
    pub lock: BTreeMap<String, Locked>,
    pub test_results: Vec<CaseResult>,
}

/// Where in its spec something came from, for findings.
#[derive(Clone, Copy, Debug)]
pub enum Entry {
    Rule(usize),
    Import(usize),
}

#[derive(Clone, Debug, Serialize)]
pub struct Locked {
    pub version: String,
    pub digest: String,
    /// It comes from a registry, so no object in the cluster need hold it.
    #[serde(skip)]
    pub(crate) is_remote: bool,
}

#[derive(Debug, JsonSchema)]
pub struct Profile {
    /// Rule ids. Absent means all.
    pub rules: Option<Vec<String>>,
    /// The mode of every rule selected. Absent leaves each its own.
    pub mode: Option<Mode>,
}

#[derive(Clone, Debug)]
pub struct CaseResult {
    pub id: String,
    pub place: Place,
    /// What was not as expected.
    pub failure: Option<String>,
    pub hits: Vec<String>,
}

/// What a digest is of, so that a revision stays the same one through every stage.
pub fn without_rollout(mut spec: Value) -> Value {
    spec.as_object_mut().map(|spec| spec.remove("rollout"));
    spec
}

impl Entry {
    pub(crate) fn place(self) -> Place {
        match self {
            Self::Rule(index) => Place::default().key("rules").index(index),
            Self::Import(index) => Place::default().key("imports").index(index),
        }
    }
}

impl Source {
    /// The rules of a profile, in its mode; with none, all as they are.
    pub(crate) fn select(&self, profile: Option<&str>) -> Vec<(Entry, Arc<Rule>)> {
        let Some(Profile { rules, mode }) = profile.and_then(|name| self.profiles.get(name)) else {
            return self.rules.clone();
        };
        let chosen: Option<HashSet<&String>> = rules.as_ref().map(|ids| ids.iter().collect());
        let selected = self
            .rules
            .iter()
            .filter(|(_, rule)| chosen.as_ref().is_none_or(|ids| ids.contains(&rule.rule_id)));
        let in_mode = |rule: &Arc<Rule>| match mode
            .filter(|mode| rule.variants().any(|it| it.mode != *mode))
        {
            Some(mode) => Arc::new(rule.in_mode(mode)),
            None => Arc::clone(rule),
        };
        selected.map(|(entry, rule)| (*entry, in_mode(rule))).collect()
    }
}
