use kuberein_e2e::*;
use serde_json::{Value, json};

#[test]
fn the_last_good_state_survives_a_restart_and_still_gets_the_platforms_new_rules() {
    let (cluster, operator, webhook) = Cluster::running();
    let agent = cluster.agent(&webhook, "shop", "bot");
    cluster.apply(&[policy("shop", "rules", &[blocks("SHOP-001", "old")])]);
    let good = agent.await_hits(&action("old"), &["SHOP-001"]);
    assert_eq!(good.json["degraded"], json!([]));

    cluster.apply(&[policy("shop", "rules", &[broken_rule()])]);
    let object = cluster.await_reason("kpol rules -n shop", "InvalidRegex");
    assert_eq!(
        condition(&object, "Serving")["message"],
        "Generation 1 is in force in the tenant layer of shop."
    );
    assert_eq!(object["status"]["policyHash"], good.hash());

    drop((operator, webhook));
    let webhook = cluster.webhook(&[]);
    webhook.await_ready();
    let agent = webhook.for_caller(&agent);
    let first = agent.propose(&action("old"));
    assert_eq!((first.hits(), first.hash()), (vec!["SHOP-001"], good.hash()));
    assert_eq!(first.json["degraded"], json!(["Policy shop/rules"]));

    let _operator = cluster.operator();
    cluster.apply(&[cluster_policy("urgent", &[blocks("TOP-001", "new")])]);
    let newer = agent.await_hits(&action("new"), &["TOP-001"]);
    assert_eq!(agent.propose(&action("old")).hits(), ["SHOP-001"]);
    eventually(
        || cluster.get("kpol rules -n shop"),
        |object| object["status"]["policyHash"] == newer.hash(),
    );
}

#[test]
fn beside_a_broken_sibling_a_dropped_rule_stays() {
    let (cluster, _operator, webhook) = Cluster::running();
    let (agent, neighbour) =
        (cluster.agent(&webhook, "shop", "bot"), cluster.agent(&webhook, "lab", "bot"));

    cluster.apply(&[policy("shop", "bad", &[broken_rule()])]);
    let refused = eventually(|| agent.propose(&action("a")), |reply| reply.status == 503);
    assert_eq!(refused.detail(), "the tenant layer of shop has never compiled: Policy shop/bad");
    assert_eq!(neighbour.propose(&action("a")).json["degraded"], json!(["no rules are in force"]));

    cluster.apply(&[policy("shop", "good", &[blocks("SHOP-001", "a")])]);
    agent.await_hits(&action("a"), &["SHOP-001"]);
    cluster.apply(&[policy("shop", "good", &[blocks("SHOP-002", "b")])]);
    let waiting = cluster.await_reason("kpol good -n shop", "SiblingBroken");
    assert!(condition(&waiting, "Stalled").is_null());
    assert!(text(&condition(&waiting, "Ready")["message"]).contains("SHOP-001"), "{waiting}");
    assert_eq!(
        waiting["status"]["policyHash"],
        agent.await_hits(&action("b"), &["SHOP-002"]).hash()
    );
    assert_eq!(agent.propose(&action("a")).hits(), ["SHOP-001"]);

    cluster.kubectl("delete kpol bad -n shop");
    assert_eq!(agent.await_hits(&action("a"), &["AG-DEF-001"]).json["degraded"], json!([]));
}

/// Applies a platform rule that blocks `top`, and returns the entry with which a tenant disables it.
fn overridable_rule(cluster: &Cluster) -> Value {
    let rule = with(blocks("TOP-001", "top"), json!({"overridable": true}));
    cluster.apply(&[cluster_policy("top", &[rule])]);
    cluster.await_reason("kcpol top", "Active");
    json!({"rule_id": "TOP-001", "disabled": true, "reason": "For now."})
}

#[test]
fn a_broken_sibling_holds_back_no_tightening() {
    let (cluster, _operator, webhook) = Cluster::running();
    let agent = cluster.agent(&webhook, "shop", "bot");
    let lifted = overridable_rule(&cluster);
    cluster.apply(&[policy("shop", "good", &[blocks("SHOP-001", "pay.send"), lifted])]);
    cluster.await_reason("kpol good -n shop", "Active");
    cluster.apply(&[policy("shop", "bad", &[broken_rule()])]);
    eventually(
        || agent.propose(&action("top")),
        |it| it.decision() == "ALLOW" && it.degraded().contains("shop/bad"),
    );

    let wider = policy("shop", "good", &[blocks("SHOP-001", "pay.*")]);
    cluster.apply(std::slice::from_ref(&wider));
    agent.await_hits(&action("pay.refund"), &["SHOP-001"]);
    assert_eq!(agent.propose(&action("top")).hits(), ["TOP-001"]);

    cluster.apply(&[with(wider, json!({"spec": {"default_verdict": "BLOCK"}}))]);
    let stricter = eventually(|| agent.propose(&action("other")), |it| it.decision() == "BLOCK");
    for what in ["kpol good", "kpol bad", "kbun tenant"] {
        eventually(
            || cluster.get(&format!("{what} -n shop")),
            |it| it["status"]["policyHash"] == stricter.hash(),
        );
    }
}

#[test]
fn an_override_that_loses_its_target_does_not_break_its_policy() {
    let (cluster, _operator, webhook) = Cluster::running();
    let agent = cluster.agent(&webhook, "shop", "bot");
    let lifted = overridable_rule(&cluster);
    cluster.apply(&[
        policy("shop", "lifts", std::slice::from_ref(&lifted)),
        policy("shop", "own", &[blocks("SHOP-001", "a")]),
    ]);
    cluster.await_reason("kpol lifts -n shop", "Active");
    agent.await_hits(&action("a"), &["SHOP-001"]);

    cluster.apply(&[cluster_policy("top", &[blocks("TOP-002", "top")])]);
    eventually(
        || cluster.get("kpol lifts -n shop"),
        |it| it["status"]["findings"][0]["code"] == "override_target_missing",
    );
    cluster.apply(&[
        policy("shop", "own", &[]),
        policy("shop", "lifts", &[lifted, blocks("SHOP-002", "b")]),
    ]);
    agent.await_hits(&action("b"), &["SHOP-002"]);
    assert_eq!(agent.await_hits(&action("a"), &["AG-DEF-001"]).json["degraded"], json!([]));
}
