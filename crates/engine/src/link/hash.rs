//! The policy hash: SHA-256 of the RFC 8785 form of `{default_verdict, rules}`.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::layer::LinkedRule;
use super::stack::LinkedLayer;
use crate::json::canonical;
use crate::vocabulary::Decision;

/// Writes the outer object by hand, keys in order, so that each rule's text is made only once.
pub fn of(tiers: &[LinkedLayer]) -> String {
    let tiers: Vec<&LinkedLayer> = tiers.iter().filter(|tier| !tier.is_empty()).collect();
    let default_verdict = tiers.iter().map(|tier| tier.default_verdict()).max().unwrap_or_default();
    let mut hash = Sha256::new_with_prefix(format!(r#"{{"default_verdict":"{default_verdict}","#));

    // With a stricter default, it matters to the decision which layer a rule is in.
    let has_previous = tiers.iter().any(|tier| tier.is_previous);
    if has_previous || tiers.len() > 1 && default_verdict != Decision::Allow {
        let layer = |tier: &&LinkedLayer| {
            let ids: Vec<&str> = tier.all().map(|linked| linked.rule.rule_id.as_str()).collect();
            json!({"default_verdict": tier.default_verdict(), "rules": ids})
        };
        hash.update(format!(
            r#""layers":{},"#,
            canonical(&tiers.iter().map(layer).collect::<Vec<_>>())
        ));
    }

    let mut rules: Vec<&LinkedRule> = tiers.iter().flat_map(|tier| tier.all()).collect();
    rules.sort_by_key(|linked| &linked.rule.rule_id);
    hash.update(r#""rules":["#);
    for (position, linked) in rules.iter().enumerate() {
        hash.update(if position == 0 { "" } else { "," });
        hash.update(linked.canonical());
    }
    hex::encode(hash.chain_update("]}").finalize())
}
