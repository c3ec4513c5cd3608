use kuberein_e2e::*;
use serde_json::{Value, json};

fn events_on(cluster: &Cluster, namespace: &str, name: &str) -> Vec<Value> {
    cluster.items(&format!(
        "events.events.k8s.io -n {namespace} --field-selector regarding.name={name}"
    ))
}

fn total(events: &[Value]) -> u64 {
    events.iter().map(|event| event["series"]["count"].as_u64().unwrap_or(1)).sum()
}

#[test]
fn verdicts_and_activations_show_in_kubectl_events_and_describe() {
    let (cluster, operator, webhook) = Cluster::running();
    let agent = cluster.agent(&webhook, "shop", "bot");
    let ask = json!({"verdict": "REQUIRE_APPROVAL", "approval": {"approvers": ["leads"]}});
    let unknowable =
        json!({"match": "derived.budget.steps_remaining < 3", "on_error": "continue_unjudged"});
    let off = json!({"disabled": true, "reason": "Too noisy.", "disabled_by": "shop-team"});
    let mut rules = vec![
        with(blocks("SHOP-001", "ask"), ask),
        with(blocks("SHOP-002", "watch"), json!({"mode": "shadow"})),
        with(blocks("SHOP-003", "skip"), unknowable),
        blocks("SHOP-004", "gone"),
    ];
    cluster.apply(&[
        cluster_policy("top", &[blocks("TOP-001", "drop*")]),
        policy("shop", "rules", &rules),
    ]);
    cluster.await_reason("kpol rules -n shop", "Active");
    rules[3] = with(blocks("SHOP-005", "off"), off);
    cluster.apply(&[policy("shop", "rules", &rules)]);
    let hash = cluster.await_reason("kpol rules -n shop", "Active")["status"]["policyHash"].clone();
    eventually(|| agent.propose(&action("fine")), |reply| reply.hash() == hash);

    let secrets = json!({"action": {"target": "pg://app:hunter2@db/orders?key=hunter2", "params_redacted": {"sql": "hunter2"}}});
    for name in ["drop\u{1b}[2J", "ask", "watch", "skip"] {
        agent.propose(&with(action(name), secrets.clone()));
    }
    let reasons = ["Allowed", "Blocked", "ApprovalRequired", "ShadowHit", "RuleSkipped"];
    let listing = eventually(
        || cluster.kubectl("events -n shop --for serviceaccount/bot"),
        |text| reasons.iter().all(|reason| text.contains(reason)),
    );
    let note = format!(
        r#"BLOCK for mcp_tool "drop\u{{1b}}[2J" on "pg://db/orders"; rules TOP-001; policy hash {}"#,
        text(&hash)
    );
    assert!(listing.contains(&note), "{listing}");
    assert!(cluster.kubectl("describe serviceaccount bot -n shop").contains(&note));

    let described = eventually(
        || cluster.kubectl("describe kpol rules -n shop"),
        |text| text.contains("SHOP-003 was skipped"),
    );
    assert!(
        described.contains(r#"SHOP-001 fired for mcp_tool "ask" on "pg://db/orders" by shop/bot"#),
        "{described}"
    );
    assert!(
        described.contains(
            r#"Disabled SHOP-005 by shop-team: "Too noisy.". Removed SHOP-004. Added SHOP-005."#
        ),
        "{described}"
    );
    let platform = cluster.kubectl("describe kcpol top");
    assert!(platform.contains("TOP-001 fired") && !platform.contains("orders"), "{platform}");

    assert_eq!(webhook.ops().metric(r#"kuberein_rule_hits_total{layer="tenant",policy_namespace="shop",service_account="",rule_id="SHOP-001"}"#), 1.0);
    assert_eq!(webhook.ops().metric("kuberein_decisions_rule_skipped_total"), 1.0);
    for output in [
        cluster.kubectl("get events -A -o json"),
        webhook.ops().get("/metrics").text,
        webhook.process.log(),
        operator.log(),
    ] {
        assert!(!output.contains("hunter2"), "{output}");
    }
}

#[test]
fn a_flood_is_counted_whole_in_few_events_even_across_a_shutdown() {
    let (cluster, _operator, mut webhook) = Cluster::running();
    let agent = cluster.account(&webhook, "shop", "bot");
    for number in 0..1000 {
        agent.propose(&action(&format!("tool{number}")));
    }
    assert_eq!(webhook.ops().metric("kuberein_events_dropped_total"), 0.0);
    eventually(|| total(&events_on(&cluster, "shop", "bot")), |total| *total == 1000);

    (0..7).for_each(|_| drop(agent.propose(&action("tool0"))));
    webhook.process.signal("TERM");
    assert!(webhook.process.exit_status().success());
    let events = events_on(&cluster, "shop", "bot");
    assert_eq!(total(&events), 1007);
    assert!(events.len() < 60, "{} Events", events.len());
}
