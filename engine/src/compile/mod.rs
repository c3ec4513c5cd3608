//! A spec to a `Source`, reporting every mistake in one pass.

mod adapter_names;
mod amendment;
mod blanks;
mod cases;
mod check;
mod globs;
mod heading;
mod imports;
mod mandate;
mod operand;
mod parameters;
mod profiles;
mod reader;
mod rule;
mod schema_inclusion;
mod spelling;
mod typing;
mod when;

use std::collections::{HashMap, HashSet};

use serde_json::Value;

pub use blanks::{NonNullKey, policy_nulls};
pub use cases::compile_tests;
pub use mandate::compile_mandate;
pub use parameters::{Parameter, Template};
use reader::{Lint, Object};
pub use spelling::check_spellings;

use crate::cel::Caller;
use crate::detect::ExternalDetectors;
use crate::finding::{Code, Finding};
use crate::json;
use crate::library::Libraries;
use crate::link::{Layer, LayerKind, Stack};
use crate::offline::OfflineContext;
use crate::place::Place;
use crate::source::{Entry, Source};
use crate::testing::{Case, run_cases};
use crate::text::quoted;
use crate::verdict::Builtin;

/// Who wrote a policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// A ClusterPolicy or a plain file.
    Platform,
    /// A Policy.
    Tenant,
}

/// All that a compilation depends on, besides the spec.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub owner: Owner,
    /// Those that this owner may import.
    pub libraries: &'a Libraries,
    pub purpose: Purpose<'a>,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// Judging a spec for the first time: its tests run, and its detectors must exist.
    Admit(&'a ExternalDetectors),
    /// Loading one that has been admitted, perhaps by a release whose lint was less strict.
    Reopen,
}

/// The source holds whatever could be read. It may be enforced only if no finding is an error.
pub fn compile(spec: Value, setting: Setting<'_>) -> (Source, Vec<Finding>) {
    Compiler { setting, depth: 0, broken: HashMap::new() }.compile(spec)
}

/// One compilation, and those of the libraries that it needs.
struct Compiler<'a> {
    setting: Setting<'a>,
    depth: usize,
    /// The first error of each library that has one, by digest.
    broken: HashMap<String, Finding>,
}

impl Compiler<'_> {
    fn compile(&mut self, mut spec: Value) -> (Source, Vec<Finding>) {
        let is_admitting = matches!(self.setting.purpose, Purpose::Admit(_)) && self.depth == 0;
        let mut lint = Lint { is_admitting, ..Lint::default() };
        let is_tenants = self.setting.owner == Owner::Tenant && self.depth == 0;
        lint.regex_allowance = is_tenants.then_some(crate::pattern::MAX_TENANT_SIZE);
        let rollout = spec.as_object_mut().and_then(|spec| spec.remove("rollout"));
        let mut source = Source { digest: json::digest(&spec), ..Source::default() };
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
        heading::read(&mut spec, self.setting.owner, &mut source, &mut lint);
        source.is_incomplete = !self.import(&mut spec, &mut source, &mut lint);
        let entries: Vec<Value> = spec.list("rules", &mut lint).unwrap_or_default();
        for (index, entry) in entries.into_iter().enumerate() {
            self.read_entry(entry, Entry::Rule(index), &mut source, &mut lint);
            lint.rule_id = None;
        }
        let knows_all_rules = !source.is_incomplete;
        profiles::read(&mut spec, &mut source, knows_all_rules, &mut lint);
        let tests =
            spec.take("tests").filter(|_| matches!(self.setting.purpose, Purpose::Admit(_)));
        let cases = tests.map(|tests| cases::read(tests, spec.place.key("tests"), &mut lint));
        // It is gone by now, but a misspelling of it should still get its suggestion.
        spec.take("rollout");
        heading::rollout(rollout, &mut source, &mut lint);
        spec.close(&mut lint);

        if source.is_library {
            settle_library(&mut source, &mut lint);
        } else {
            apply_profile(&mut source);
        }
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
        let id = rule_id(&mut object, lint);
        if amendment::is_one(&object) {
            let amendment =
                amendment::read(id, object, lint).filter(|_| lint.errors == errors_before);
            source.amendments.extend(amendment.map(|amendment| (entry, amendment)));
            return;
        }
        let detectors = if let Purpose::Admit(detectors) = self.setting.purpose {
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
fn settle_library(source: &mut Source, lint: &mut Lint) {
    let (layer, within) = Layer::new(LayerKind::Platform, &[(String::new(), source)]);
    let (_, across) = Stack::default().with(&layer);
    within.into_iter().chain(across).for_each(|blamed| lint.add(blamed.finding));
    (source.rules, source.amendments) = (layer.entries().collect(), Vec::new());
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

/// Against the source alone, so that no other policy's change can fail it.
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
    let (stack, _) =
        Stack::default().with(&Layer::new(LayerKind::Platform, &[(String::new(), &alone)]).0);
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

fn rule_id(entry: &mut Object, lint: &mut Lint) -> Option<String> {
    const FIX: &str =
        "write 2 to 6 capitals, then groups of 2 to 8 capitals or digits: `DB-001`, `SEC-NET-02`";
    if !entry.has("rule_id") {
        lint.report(
            Code::MissingRuleId,
            &entry.place,
            "this entry has no `rule_id`",
            "add one, such as `rule_id: DB-001`",
        );
    }
    let id: String = entry.optional("rule_id", lint)?;
    lint.rule_id = Some(crate::text::clip(&id, 80).into_owned());
    if !is_rule_id(&id) {
        let fix = nearest_rule_id(&id).map_or_else(
            || FIX.to_owned(),
            |near| format!("did you mean `{near}`? Otherwise {FIX}"),
        );
        entry.report("rule_id", format!("{} is not a valid rule id", quoted(&id)), fix, lint);
    } else if Builtin::from_id(&id).is_some() {
        entry.report(
            "rule_id",
            format!("{id} is built in, and can't be defined or changed"),
            "choose another id",
            lint,
        );
    }
    Some(id)
}

/// A valid id that keeps as much of this one as it can.
fn nearest_rule_id(id: &str) -> Option<String> {
    let id = id.to_ascii_uppercase();
    let mut groups: Vec<&str> =
        id.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    if let [only] = groups.as_slice() {
        let letters = only.trim_end_matches(|c: char| c.is_ascii_digit());
        let (letters, number) = only.split_at_checked(letters.len())?;
        groups = vec![letters, number];
    }
    let padded = |group: &&str| match group.parse::<u8>() {
        _ if group.is_empty() => "001".to_owned(),
        Ok(number) if group.len() == 1 => format!("{number:03}"),
        _ => (*group).to_owned(),
    };
    let joined = groups.iter().map(padded).collect::<Vec<_>>().join("-");
    // Only the first group may not have digits, so `K8S` can stay as the second.
    let prefixed = format!("ORG-{joined}");
    [joined, prefixed].into_iter().find(|id| is_rule_id(id))
}

fn is_rule_id(id: &str) -> bool {
    let Some((head, groups)) = id.split_once('-') else { return false };
    let is_group = |group: &str| {
        (2..=8).contains(&group.len())
            && group.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit())
    };
    id.len() <= 128
        && (2..=6).contains(&head.len())
        && head.bytes().all(|b| b.is_ascii_uppercase())
        && groups.split('-').all(is_group)
}
