//! What the targets share. A panic is a finding.

use std::sync::LazyLock;

use jiff::Timestamp;
use kuberein_engine::*;
use kuberein_readers::{ActionKind, List};
use serde_json::{Value, json};

/// Rules that read every kind of value, and a detector that masks.
pub static RULES: LazyLock<Stack> = LazyLock::new(|| {
    let field = "action.params_redacted.sql";
    let rules = [
        json!({"when": {"field": field, "regex": r"(?i)\bdrop\b"}}),
        json!({"when": {"not": {"field": field, "in": [1, "a", [2]]}}, "mode": "shadow"}),
        json!({"when": {"field": "derived.blast_radius", "gt": 90}}),
        json!({"match": "content.bytes > 500 && action.target.endsWith('x')"}),
    ];
    let checks = detect::BuiltinDetector::ALL
        .iter()
        .map(|it| json!({"verdict": "REDACT", "check": {"detector": it.as_str()}}));
    let (stack, findings) = link(policy(rules.into_iter().chain(checks)));
    assert!(!has_errors(&findings), "{findings:?}");
    stack
});

/// Fills in the keys that every rule needs.
pub fn policy(rules: impl IntoIterator<Item = Value>) -> Value {
    let whole = |(n, more): (usize, Value)| {
        let mut rule = json!({"rule_id": format!("EX-{n:03}"), "name": "n", "message": "m", "verdict": "BLOCK"});
        rule.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        rule
    };
    json!({"rules": rules.into_iter().enumerate().map(whole).collect::<Value>()})
}

pub fn link(spec: Value) -> (Stack, Vec<Finding>) {
    let (libraries, detectors) = Default::default();
    let options = CompileOptions {
        owner: Owner::Tenant,
        libraries: &libraries,
        purpose: Purpose::Admit(&detectors),
    };
    let (source, findings) = compile(spec, options);
    let (layer, _) = Layer::new(LayerKind::Platform, &[("fuzz".to_owned(), &source)], &[]);
    (Stack::default().with(&layer).0, findings)
}

/// `explain` must come to the same verdict.
pub fn decide(stack: &Stack, claim: Claim) {
    let (now, caller) = (Timestamp::UNIX_EPOCH, Caller::default());
    let decision_context = DecisionContext {
        now,
        caller: &caller,
        budget: None,
        mandates: &[],
        history: None,
        stop: None,
    };
    let facts = Facts::new(claim.believe(now, String::new), decision_context);
    assert_eq!(json!(evaluate(stack, &facts).verdict), json!(explain(stack, &facts).verdict));
    if let Some(params) = facts.params() {
        detect::Masking::Whole.params(params);
    }
    detect::Masking::Whole.text(&facts.proposal().action.target);
}

/// A proposal with `text` wherever a rule may look.
pub fn about(text: &str) -> Claim {
    let action =
        json!({"kind": "http", "name": "POST", "target": text, "params_redacted": {"sql": text}});
    let proposal =
        json!({"principal": {"human_hash": "h"}, "action": action, "context": {"tags": [text]}});
    Claim::parse(proposal.to_string().as_bytes()).unwrap()
}

/// Reads the five lists, which must stay within their limits.
pub fn read(kind: ActionKind, name: &str, params: &Value) {
    let (target, method, workspace) = ("cwd:/work", None, None);
    let action =
        kuberein_readers::Action { kind, name, target, method, params, tags: &[], workspace };
    let lists = kuberein_readers::read(action);
    assert!(List::ALL.iter().all(|list| lists.count(*list) <= 10_000) && lists.size <= 17 << 20);
}
