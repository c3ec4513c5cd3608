//! The language, through the crate's public interface.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "helpers fail a test by panicking"
)]

mod cases;
mod checks;
mod conditions;
mod counting;
mod detectors;
mod imports;
mod layers;
mod lint;
mod list_lint;
mod lists;
mod matches;
mod parameters;
mod properties;
mod proposals;
mod regexes;
mod results;
mod times;
mod unevaluable;

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use kuberein_engine::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// `base` with the keys of `more` added or replaced.
fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn rule(id: &str, more: Value) -> Value {
    with(json!({"rule_id": id, "name": "n", "message": "m", "verdict": "BLOCK"}), more)
}

/// A policy whose one rule has this condition on the parameter `x`, unless it names another field.
fn on_x(condition: Value) -> Value {
    when(with(json!({"field": "action.params_redacted.x"}), condition))
}

fn when(condition: Value) -> Value {
    json!({"rules": [rule("EX-001", json!({"when": condition}))]})
}

fn compile_for(owner: Owner, spec: &Value, libraries: &[Value]) -> (Source, Vec<Finding>) {
    let mut visible = Libraries::default();
    libraries.iter().filter_map(Library::of).for_each(|library| visible.offer(library));
    let detectors = [("acme.tone".to_owned(), vec!["rude".to_owned()])].into();
    compile(
        spec.clone(),
        CompileOptions { owner, libraries: &visible, purpose: Purpose::Admit(&detectors) },
    )
}

/// Links layers of specs, highest first. Any of them may import the libraries among them.
fn link(layers: &[&[Value]]) -> (Stack, Vec<Finding>) {
    let (mut stack, mut findings) = (Stack::default(), Vec::new());
    for (specs, kind) in
        layers.iter().zip([LayerKind::Platform, LayerKind::Tenant, LayerKind::Application])
    {
        let (mut sources, own): (Vec<_>, Vec<_>) =
            specs.iter().map(|spec| compile_for(Owner::Tenant, spec, &layers.concat())).unzip();
        sources.retain(|source| !source.is_library);
        let named: Vec<_> = sources.iter().map(|source| ("other".to_owned(), source)).collect();
        let linked = stack.link(kind, &named, &[]);
        findings.extend(
            own.into_iter().flatten().chain(linked.findings().map(|it| it.finding.clone())),
        );
        stack = linked.stack;
    }
    (stack, findings)
}

fn findings(spec: Value) -> Vec<Finding> {
    link(&[&[spec]]).1
}

#[track_caller]
fn clean(layers: &[&[Value]]) -> Stack {
    let (stack, findings) = link(layers);
    assert!(!has_errors(&findings), "{findings:#?}");
    stack
}

fn facts(action: Value) -> Facts<'static> {
    facts_of(json!({"action": action}))
}

/// For the caller shop/bot, in a namespace with the label `team: pay`.
fn facts_of(proposal: Value) -> Facts<'static> {
    static CALLER: LazyLock<Caller> = LazyLock::new(|| Caller {
        namespace: "shop".to_owned(),
        service_account: "bot".to_owned(),
        namespace_labels: Arc::new([("team".to_owned(), "pay".to_owned())].into()),
    });
    let action = with(
        json!({"kind": "http", "name": "n", "target": "t"}),
        proposal.get("action").cloned().unwrap_or(json!({})),
    );
    let body = with(proposal, json!({"principal": {"human_hash": "h"}, "action": action}));
    let claim = Claim::parse(body.to_string().as_bytes()).unwrap();
    let now = Timestamp::UNIX_EPOCH;
    Facts::new(
        claim.believe(now, || "p".to_owned()),
        DecisionContext {
            now,
            caller: &CALLER,
            budget: None,
            mandates: &[],
            history: None,
            stop: None,
        },
    )
}

/// Decides what `kuberein check` would read: a proposal with what stands beside it.
fn decide(stack: &Stack, envelope: &Value) -> Value {
    let Envelope { claim, given } = Envelope::parse(envelope.to_string().as_bytes()).unwrap();
    let context = OfflineContext::default();
    let (facts, _) = context.facts(stack, &given, claim, Timestamp::UNIX_EPOCH, String::new);
    json!(explain(stack, &facts))
}

fn proposal(name: &str, params: Value) -> Value {
    json!({"principal": {"human_hash": "h"}, "action": {"kind": "mcp_tool", "name": name, "target": "t", "params_redacted": params}})
}

/// Each difference's direction and words.
fn differences(from: &[Value], to: &[Value]) -> Vec<(Direction, String)> {
    let [from, to] = [from, to].map(|rules| clean(&[&[json!({"rules": rules})]]));
    from.differences(&to, jiff::Timestamp::UNIX_EPOCH)
        .into_iter()
        .map(|it| (it.direction, it.what))
        .collect()
}

fn seeded(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |it| it.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Up to `most` of these pieces, joined.
fn pieces(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    proptest::collection::vec(proptest::sample::select(pieces), 0..=most)
        .prop_map(String::from_iter)
}

fn library(name: &str, more: Value) -> Value {
    with(
        json!({"library": true, "name": format!("com.example.{name}"), "version": "1.0.0", "rules": []}),
        more,
    )
}

fn pin(library: &Value) -> Value {
    json!({"name": library["name"], "digest": json::digest(library)})
}

fn x_is(value: Value) -> Facts<'static> {
    facts(json!({"params_redacted": {"x": value}}))
}

fn fires(stack: &Stack, x: Value) -> bool {
    evaluate(stack, &x_is(x)).verdict.decision == Decision::Block
}

fn ids<'a>(verdict: &Verdict<'a>) -> Vec<&'a str> {
    verdict.hits.iter().map(|hit| hit.rule_id).collect()
}

/// Asserts one finding, with this code and with `words` in its message or fix.
#[track_caller]
fn assert_only(findings: &[Finding], code: &str, words: &str) {
    let is_it =
        matches!(findings, [only] if only.code.as_str() == code && only.sentence().contains(words));
    assert!(is_it, "wanted {code} with {words:?}, got {findings:#?}");
}
