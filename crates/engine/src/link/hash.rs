//! The policy hash: SHA-256 of the RFC 8785 form of `{default_verdict, rules}`, with
//! `layers` too where the layering can change a decision.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::layer::LinkedRule;
use crate::json::canonical;
use crate::vocabulary::Decision;

/// What the hash covers of one layer that is not empty.
pub struct HashedLayer<'a> {
    pub default_verdict: Decision,
    pub is_previous: bool,
    pub rules: Vec<&'a LinkedRule>,
}

/// Writes the outer object by hand, keys in order, so that each rule's text is made only once.
pub fn of(layers: &[HashedLayer<'_>]) -> String {
    let default_verdict =
        layers.iter().map(|layer| layer.default_verdict).max().unwrap_or_default();
    let mut hash = Sha256::new_with_prefix(format!(r#"{{"default_verdict":"{default_verdict}","#));

    // With a stricter default, it matters to the decision which layer a rule is in.
    let has_previous = layers.iter().any(|layer| layer.is_previous);
    if has_previous || layers.len() > 1 && default_verdict != Decision::Allow {
        let describe = |layer: &HashedLayer<'_>| {
            let ids: Vec<&str> =
                layer.rules.iter().map(|linked| linked.rule.rule_id.as_str()).collect();
            json!({"default_verdict": layer.default_verdict, "rules": ids})
        };
        hash.update(format!(
            r#""layers":{},"#,
            canonical(&layers.iter().map(describe).collect::<Vec<_>>())
        ));
    }

    let mut rules: Vec<&LinkedRule> =
        layers.iter().flat_map(|layer| layer.rules.iter().copied()).collect();
    rules.sort_by_key(|linked| &linked.rule.rule_id);
    hash.update(r#""rules":["#);
    for (position, linked) in rules.iter().enumerate() {
        hash.update(if position == 0 { "" } else { "," });
        hash.update(linked.canonical());
    }
    hex::encode(hash.chain_update("]}").finalize())
}
