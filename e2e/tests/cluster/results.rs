//! `POST /v1/results`.

use kuberein_e2e::*;
use serde_json::{Value, json};

use crate::proxy_sdks::{CARD, masks_cards};

#[test]
fn a_result_is_masked_or_withheld_and_costs_nothing() {
    let asking = with(
        masks_cards("TOP-002", "strict", "both"),
        json!({"verdict": "REQUIRE_APPROVAL", "approval": {"approvers": ["lee"]}}),
    );
    let limit = with(blocks("TOP-003", "get"), json!({"limit": {"max": 1, "per": "1h"}}));
    let office = Office::open(
        &[masks_cards("TOP-001", "get", "result"), asking, limit],
        &["--record-params"],
    );
    let Office { cluster, agents: [agent, _], replicas, .. } = &office;
    let post = |agent: &Agent, body: Value| {
        agent.send(agent.client.post(format!("{}/v1/results", agent.url)).json(&body)).unwrap()
    };
    let check =
        |name, result: Value| post(agent, json!({"proposal": action(name), "result": result}));

    let masked = check("get", json!({"rows": [CARD, 1]}));
    assert_eq!((masked.decision(), masked.hits()), ("REDACT", vec!["TOP-001"]));
    assert_eq!(masked.json["verdict"]["masked_result"], json!({"rows": ["[REDACTED]", 1]}));
    assert_eq!(check("get", Value::Null).decision(), "ALLOW");
    let withheld = check("strict", CARD.into());
    assert_eq!((withheld.status, withheld.decision()), (200, "BLOCK"));
    assert_eq!(cluster.items("approvals,counters -n shop"), [Value::Null; 0]);
    assert_eq!(
        agent
            .propose(&with(action("get"), json!({"action": {"params_redacted": {"a": CARD}}})))
            .decision(),
        "ALLOW"
    );

    assert_eq!(post(agent, json!({"proposal": action("get")})).status, 422);
    assert_eq!(agent.propose(&json!({"proposal": action("get"), "result": CARD})).status, 422);
    assert_eq!(check("get", "x".repeat(4 << 20).into()).status, 413);
    assert_eq!(
        post(&agent.with_token(None), json!({"proposal": action("get"), "result": 1})).status,
        401
    );

    let of_results =
        replicas[0].process.recorded("verdict").into_iter().filter(|it| it["of_result"] == true);
    assert_eq!(
        of_results.map(|it| it["decision"].clone()).collect::<Vec<_>>(),
        ["REDACT", "ALLOW", "BLOCK"]
    );
    let events = eventually(
        || cluster.kubectl("events -n shop"),
        |it| it.contains("REDACT for the result of"),
    );
    assert!(!events.contains(CARD));
}
