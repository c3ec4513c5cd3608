//! A spec to a `Source`, reporting every mistake in one pass.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::cases;
use crate::action::caller::Caller;
use crate::compile::heading::{self, Owner};
use crate::compile::reader::{Lint, Object};
use crate::compile::{amendment, counting, profiles, rule, rule_id};
use crate::detect::ExternalDetectors;
use crate::facts::offline::OfflineContext;
use crate::finding::{Code, Finding};
use crate::json;
use crate::link::{Linked, Stack};
use crate::load::testing::{Case, run_cases};
use crate::model::library::Libraries;
use crate::model::source::{Entry, Source};
use crate::place::Place;
use crate::text::quoted;
use crate::vocabulary::LayerKind;

/// All that a compilation depends on, besides the spec.
#[derive(Clone, Copy)]
pub struct CompileOptions<'a> {
    pub owner: Owner,
    /// The libraries that this owner may import.
    pub libraries: &'a Libraries,
    pub purpose: Purpose<'a>,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// Judging a spec for the first time: its tests run, and its detectors must exist.
    Admit(&'a ExternalDetectors),
    /// Loading one that has been admitted, perhaps by a release whose lint was less strict.
    Reopen,
    /// Loading one that is part of this release, whose own tests have linted it. The digest is that of its whole text.
    Builtin { digest: &'a str },
}

/// The source holds whatever could be read. It may be enforced only if no finding is an error.
pub fn compile(spec: Value, options: CompileOptions<'_>) -> (Source, Vec<Finding>) {
    Compiler { options, depth: 0, broken: HashMap::new() }.compile(spec)
}

/// One compilation, and those of the libraries that it needs.
pub(super) struct Compiler<'a> {
    pub options: CompileOptions<'a>,
    pub depth: usize,
    /// The first error of each library that has one, by digest.
    pub broken: HashMap<String, Finding>,
}

impl Compiler<'_> {
    pub fn compile(&mut self, mut spec: Value) -> (Source, Vec<Finding>) {
        let is_admitting = matches!(self.options.purpose, Purpose::Admit(_)) && self.depth == 0;
        let is_builtin = matches!(self.options.purpose, Purpose::Builtin { .. });
        let mut lint = Lint { is_admitting, is_builtin, ..Lint::default() };
        let is_tenants = self.options.owner == Owner::Tenant && self.depth == 0;
        lint.regex_allowance = is_tenants.then_some(crate::pattern::MAX_TENANT_SIZE);
        let rollout = spec.as_object_mut().and_then(|spec| spec.remove("rollout"));
        let digest = match self.options.purpose {
            Purpose::Builtin { digest } => digest.to_owned(),
            _ => json::digest(&spec),
        };
        let mut source = Source { digest, ..Source::default() };
        let Some(mut spec) = Object::open(spec, Place::default(), Code::InvalidRule, &mut lint)
        else {
            return (source, lint.findings);
        };
        if spec.is_empty() {
            lint.report(
                Code::InvalidRule,
                &spec.place,
                "the policy is empty",
                "put its rules under `rules`, or write `rules: []`",
            );
        }
        heading::read(&mut spec, self.options.owner, &mut source, &mut lint);
        source.is_incomplete = !self.import(&mut spec, &mut source, &mut lint);
        let entries: Vec<Value> = spec.list("rules", &mut lint).unwrap_or_default();
        for (index, entry) in entries.into_iter().enumerate() {
            self.read_entry(entry, Entry::Rule(index), &mut source, &mut lint);
            lint.rule_id = None;
        }
        let knows_all_rules = !source.is_incomplete;
        profiles::read(&mut spec, &mut source, knows_all_rules, &mut lint);
        let tests =
            spec.take("tests").filter(|_| matches!(self.options.purpose, Purpose::Admit(_)));
        let cases = tests.map(|tests| cases::read(tests, spec.place.key("tests"), &mut lint));
        // `rollout` was removed above. Taking it again marks it as known, so that a misspelling
        // gets a suggestion.
        spec.take("rollout");
        heading::rollout(rollout, &mut source, &mut lint);
        spec.close(&mut lint);

        if source.is_library {
            apply_library_overrides(&mut source, &mut lint);
        } else {
            apply_profile(&mut source);
        }
        counting::check_by_namespace(&source, &mut lint);
        if let Some(cases) = cases.filter(|_| lint.errors == 0) {
            test(cases, &mut source, &mut lint);
        }
        (source, lint.findings)
    }

    fn read_entry(&self, written: Value, entry: Entry, source: &mut Source, lint: &mut Lint) {
        let Some(mut object) = Object::open(written, entry.place(), Code::InvalidRule, lint) else {
            return;
        };
        let errors_before = lint.errors;
        let id = rule_id::read(&mut object, lint);
        if amendment::is_amendment(&object) {
            let amendment =
                amendment::read(id, object, lint).filter(|_| lint.errors == errors_before);
            source.amendments.extend(amendment.map(|amendment| (entry, amendment)));
            return;
        }
        let detectors = if let Purpose::Admit(detectors) = self.options.purpose {
            Some(detectors)
        } else {
            None
        };
        match rule::read(id.clone(), object, detectors, lint)
            .filter(|_| lint.errors == errors_before)
        {
            Some(mut rule) => {
                rule.library = source.is_library.then(|| source.digest.clone());
                source.rules.push((entry, rule.into()));
            }
            None => source.unreadable.extend(id.map(|id| (entry, id))),
        }
    }
}

/// A library is in no layer, so its overrides are applied and judged here.
fn apply_library_overrides(source: &mut Source, lint: &mut Lint) {
    let linked = link_alone(source);
    for found in linked.findings() {
        lint.add(found.finding.clone());
    }
    (source.rules, source.amendments) = (linked.layer.entries().collect(), Vec::new());
}

fn link_alone(source: &Source) -> Linked {
    Stack::default().link(LayerKind::Platform, &[(String::new(), source)], &[])
}

/// A rule that the profile leaves out takes its override with it.
fn apply_profile(source: &mut Source) {
    let selected = source.select(source.profile.as_deref());
    let mut left_out: HashSet<&String> =
        source.rules.iter().map(|(_, rule)| &rule.rule_id).collect();
    for (_, rule) in &selected {
        left_out.remove(&rule.rule_id);
    }
    source.amendments.retain(|(_, amendment)| !left_out.contains(&amendment.rule_id));
    source.rules = selected;
}

/// Runs a policy's tests against that policy alone, so that no other policy's change can fail them.
fn test(cases: Vec<Case>, source: &mut Source, lint: &mut Lint) {
    let rules = if source.is_library {
        source.select(source.profile.as_deref())
    } else {
        source.rules.clone()
    };
    let alone = Source {
        rules,
        amendments: source.amendments.clone(),
        default_verdict: source.default_verdict,
        ..Source::default()
    };
    let stack = link_alone(&alone).stack;
    let caller = Caller {
        service_account: source.service_account.clone().unwrap_or_default(),
        ..Caller::default()
    };
    source.test_results = run_cases(cases.into_iter().map(|case| {
        let caller = case.envelope.given.caller().unwrap_or(&caller).clone();
        (case, &stack, OfflineContext { caller, ..OfflineContext::default() })
    }));
    for result in &source.test_results {
        if let Some(failure) = &result.failure {
            let message = format!("the test {} failed: {failure}", quoted(&result.id));
            lint.report(
                Code::TestFailed,
                &result.place.key("expect"),
                message,
                "correct the rules or the case",
            );
        }
    }
}
