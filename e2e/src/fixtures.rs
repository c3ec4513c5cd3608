//! Short ways to write objects, rules and proposals.

use serde_json::{Value, json};

const API_VERSION: &str = "kuberein.io/v1alpha1";

/// A rule that blocks the actions with this name.
pub fn blocks(rule_id: &str, action: &str) -> Value {
    json!({"rule_id": rule_id, "name": "Test", "message": "No.", "verdict": "BLOCK", "applies_to": {"name_globs": [action]}})
}

/// A rule whose regex does not compile.
pub fn broken_rule() -> Value {
    with(blocks("BAD-001", "*"), json!({"when": {"field": "action.target", "regex": "("}}))
}

/// `base` with the keys of `more`, maps being merged.
pub fn with(mut base: Value, more: Value) -> Value {
    let (Value::Object(entries), Value::Object(more)) = (&mut base, &more) else { return more };
    for (key, value) in more {
        let merged = with(entries.remove(key).unwrap_or_default(), value.clone());
        entries.insert(key.clone(), merged);
    }
    base
}

pub fn cluster_policy(name: &str, rules: &[Value]) -> Value {
    json!({"apiVersion": API_VERSION, "kind": "ClusterPolicy", "metadata": {"name": name}, "spec": {"rules": rules}})
}

pub fn policy(namespace: &str, name: &str, rules: &[Value]) -> Value {
    with(
        cluster_policy(name, rules),
        json!({"kind": "Policy", "metadata": {"namespace": namespace}}),
    )
}

pub fn mandate(namespace: &str, name: &str, account: &str, allowed: Value) -> Value {
    let spec = json!({"service_account": account, "allowed": allowed, "valid": {"until": "2099-01-01T00:00:00Z"}});
    json!({"apiVersion": API_VERSION, "kind": "Mandate", "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

pub fn action(name: &str) -> Value {
    json!({"action": {"kind": "mcp_tool", "name": name, "target": "thing"}})
}

pub fn attended(proposal: Value) -> Value {
    with(proposal, json!({"principal": {"human_hash": "h"}}))
}

/// Null if the object does not have it.
pub fn condition(object: &Value, name: &str) -> Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == name).cloned().unwrap_or_default()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A rule that asks about the actions with this name.
pub fn asks(rule_id: &str, action: &str, approval: Value) -> Value {
    with(blocks(rule_id, action), json!({"verdict": "REQUIRE_APPROVAL", "approval": approval}))
}

pub fn tool_call(name: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
}

/// The Approval that an adapter's refusal says is waiting.
#[track_caller]
pub fn approval_named_in(refusal: &str) -> &str {
    let (_, rest) = refusal.split_once("Approval ").unwrap_or_else(|| panic!("{refusal}"));
    rest.split(' ').next().unwrap()
}
