//! When the rules in force are not those that were written, callers are told or refused.

use kuberein_e2e::*;
use serde_json::{Value, json};

#[test]
fn a_replica_that_cannot_watch_says_so_and_then_refuses() {
    let cluster = Cluster::start();
    let (_operator, webhook) = (cluster.operator(), cluster.webhook(&["--outage-grace", "40s"]));
    webhook.await_ready();
    let agent = cluster.agent(&webhook, "shop", "bot");
    let rights = cluster.get("clusterrole kuberein-webhook");
    let mut blind = rights.clone();
    for rule in blind["rules"].as_array_mut().unwrap() {
        let verbs =
            rule["verbs"].as_array().unwrap().iter().filter(|it| *it != "list" && *it != "watch");
        rule["verbs"] = verbs.cloned().chain([json!("get")]).collect();
    }
    let grant = |role: &Value| {
        cluster.kubectl(&format!(
            "patch clusterrole kuberein-webhook -p {}",
            json!({"rules": role["rules"]})
        ))
    };
    grant(&blind);

    let told = eventually(
        || agent.propose(&action("x")),
        |it| it.degraded().contains("not been able to watch"),
    );
    assert_eq!((told.decision(), webhook.stranger.get("/readyz").status), ("ALLOW", 200));
    cluster.apply(&[cluster_policy("top", &[blocks("TOP-001", "x")])]);
    let refused = eventually(|| agent.propose(&action("x")), |it| it.status == 503);
    assert!(refused.detail().contains("PolicyBundle"), "{refused:?}");
    assert_eq!(webhook.stranger.get("/readyz").status, 503);

    grant(&rights);
    eventually(
        || agent.propose(&action("x")),
        |it| it.hits() == ["TOP-001"] && it.degraded() == "[]",
    );
    webhook.await_ready();
}

#[test]
fn a_policy_that_cannot_be_stored_says_why_and_holds_up_no_other() {
    let (cluster, _operator, webhook) = Cluster::running();
    let (agent, other) =
        (cluster.agent(&webhook, "shop", "bot"), cluster.agent(&webhook, "shop", "other"));
    cluster.apply(&[policy("shop", "small", &[blocks("SHOP-001", "a")])]);
    agent.await_hits(&action("a"), &["SHOP-001"]);

    // An application layer needs a bundle of its own.
    cluster.exhaust_quota("shop", "policybundles");
    let own = with(
        policy("shop", "own", &[blocks("APP-001", "c")]),
        json!({"spec": {"service_account": "bot"}}),
    );
    cluster.apply(&[own, policy("shop", "small", &[blocks("SHOP-001", "b")])]);
    let stalled = condition(&cluster.await_reason("kpol own -n shop", "NotStored"), "Stalled");
    assert!(text(&stalled["message"]).contains("exceeded quota"), "{stalled}");
    eventually(
        || cluster.kubectl("events -n shop --for policy/own"),
        |it| it.contains("exceeded quota"),
    );
    eventually(
        || agent.propose(&action("b")),
        |it| {
            it.hits() == ["SHOP-001"]
                && it.degraded().contains("Policy shop/own could not be stored")
        },
    );
    assert_eq!(other.propose(&action("b")).degraded(), "[]");
    cluster.kubectl("delete quota none -n shop");
    eventually(
        || agent.propose(&action("c")),
        |it| it.hits() == ["APP-001"] && it.degraded() == "[]",
    );

    cluster.exhaust_quota("kuberein-system", "policyrevisions");
    cluster.apply(&[policy("shop", "small", &[blocks("SHOP-001", "d")])]);
    cluster.await_reason("kpol small -n shop", "NotStored");
    eventually(
        || other.propose(&action("b")),
        |it| {
            it.hits() == ["SHOP-001"]
                && it.degraded().contains("Policy shop/small could not be stored")
        },
    );
}

#[test]
fn a_deleted_bundle_or_namespace_lifts_no_rule() {
    let (cluster, operator, webhook) = Cluster::running();
    let agent = cluster.agent(&webhook, "shop", "bot");
    cluster.apply(&[policy("shop", "rules", &[blocks("SHOP-001", "x")])]);
    cluster.await_reason("kpol rules -n shop", "Active");
    agent.await_hits(&action("x"), &["SHOP-001"]);

    drop(operator);
    cluster.kubectl("delete kbun tenant -n shop");
    let kept = eventually(|| agent.propose(&action("x")), |it| it.degraded() != "[]");
    assert!(kept.hits() == ["SHOP-001"] && kept.degraded().contains("is missing"), "{kept:?}");
    let fresh = cluster.webhook(&[]);
    fresh.await_ready();
    assert_eq!(
        fresh.for_caller(&agent).propose(&action("x")).detail(),
        "the bundle of the tenant layer of shop is missing"
    );

    // No controller runs, so the test empties the namespace as one would.
    let _operator = cluster.operator();
    eventually(|| agent.propose(&action("x")), |it| it.degraded() == "[]");
    cluster.kubectl("delete namespace shop --wait=false");
    let refused = eventually(|| agent.propose(&action("x")), |it| it.status == 503);
    assert!(refused.detail().contains("shop is being deleted"), "{refused:?}");
    cluster.kubectl("delete kpol,kbun --all -n shop");
    let finalized = with(cluster.get("namespace shop"), json!({"spec": {"finalizers": []}}));
    cluster.kubectl_with(
        "replace --raw /api/v1/namespaces/shop/finalize -f -",
        &finalized.to_string(),
    );
    eventually(|| cluster.get("namespace shop"), Value::is_null);
    // Watches keep their order, so the replica has seen the deletion once it has seen this.
    let later = cluster.agent(&webhook, "lab", "bot");
    cluster.kubectl("label namespace lab kuberein.io/environment=dev");
    eventually(|| later.propose(&action("x")), |it| it.json["environment"] == "dev");
    assert!(matches!(agent.propose(&action("x")).status, 401 | 503));
}

#[test]
fn a_rollout_with_no_stable_revision_is_degraded_and_metrics_are_not_for_agents() {
    let (cluster, _operator, webhook) = Cluster::running();
    let agent = cluster.agent(&webhook, "shop", "bot");
    cluster.apply(&[cluster_policy("top", &[blocks("TOP-001", "y")])]);
    let canary = |percent: u8| {
        let rollout = json!({"spec": {"rollout": {"stage": "canary", "percent": percent}}});
        cluster.apply(&[with(policy("shop", "new", &[blocks("SHOP-001", "x")]), rollout)]);
    };
    canary(0);
    let outside =
        eventually(|| agent.propose(&action("x")), |it| it.degraded().contains("Policy shop/new"));
    assert!(
        outside.decision() == "ALLOW" && outside.degraded().contains("no stable revision"),
        "{outside:?}"
    );
    canary(100);
    assert_eq!(agent.await_hits(&action("x"), &["SHOP-001"]).degraded(), "[]");

    assert_eq!(agent.get("/metrics").status, 404);
    assert!(webhook.ops().get("/metrics").text.contains("kuberein_decisions_total"));
}

#[test]
fn shadow_mode_records_a_caller_whose_rules_cannot_be_had_and_lets_it_through() {
    let cluster = Cluster::start();
    let (_operator, webhook) = (cluster.operator(), cluster.webhook(&["--mode", "shadow"]));
    webhook.await_ready();
    let agent = cluster.agent(&webhook, "shop", "bot");
    cluster.apply(&[policy("shop", "bad", &[broken_rule()])]);
    let reply = agent.await_hits(&action("x"), &["KR-ERR-001"]);
    assert!(
        reply.decision() == "ALLOW" && reply.degraded().contains("has never compiled"),
        "{reply:?}"
    );
}
