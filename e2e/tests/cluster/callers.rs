use kuberein_e2e::*;
use serde_json::{Value, json};

fn paste(cluster: &Cluster, reply: &Reply) {
    let fix = text(&reply.json["verdict"]["hits"][0]["fix"]);
    run(&mut cluster.aim(command("sh")), &fix[fix.find("kubectl apply").unwrap()..]);
}

fn claiming(environment: &str, proposal: Value) -> Value {
    with(proposal, json!({"context": {"environment": environment}}))
}

#[test]
fn only_a_service_account_token_for_our_audience_gets_a_verdict() {
    let (cluster, _operator, webhook) = Cluster::running();
    let agent = cluster.agent(&webhook, "shop", "bot");
    let for_the_api = cluster.kubectl("create token bot -n shop");
    let for_another = cluster.kubectl("create token bot -n shop --audience vault");
    let tampered = format!(
        "{}AAAA",
        &agent.token.as_ref().unwrap()[..agent.token.as_ref().unwrap().len() - 4]
    );
    for token in [
        None,
        Some("nonsense"),
        Some(for_the_api.trim()),
        Some(for_another.trim()),
        Some(&tampered),
    ] {
        let reply = agent.with_token(token).propose(&attended(action("x")));
        assert_eq!(
            (reply.status, &*reply.content_type),
            (401, "application/problem+json"),
            "{reply:?}"
        );
        assert!(reply.detail().contains("audience `kuberein`"));
    }

    // Many first requests at once make one review of each kind.
    let reviews = || {
        cluster.writes().into_iter().filter(|write| write.ends_with("reviews")).collect::<Vec<_>>()
    };
    cluster.kubectl(
        "create clusterrolebinding all --clusterrole cluster-admin --serviceaccount shop:bot",
    );
    let (fresh, before) = (cluster.account(&webhook, "shop", "bot"), reviews().len());
    std::thread::scope(|threads| {
        for _ in 0..16 {
            threads.spawn(|| {
                (0..5).for_each(|_| assert_eq!(fresh.propose(&attended(action("x"))).status, 200))
            });
        }
    });
    assert_eq!(reviews()[before..], ["create tokenreviews", "create subjectaccessreviews"]);
}

#[test]
fn lies_about_the_environment_or_identity_change_nothing() {
    let (cluster, _operator, webhook) = Cluster::running();
    let agent = cluster.agent(&webhook, "shop", "bot");
    let only_in = |id, environment| {
        with(blocks(id, environment), json!({"applies_to": {"environments": [environment]}}))
    };
    let as_told = json!({"when": {"all": [
        {"field": "context.adapter_id", "equals": "system:serviceaccount:shop:bot"},
        {"field": "context.mode", "equals": "enforce"},
        {"field": "principal.token_jti", "glob": "????????-????-*"},
        {"field": "principal.mandate_id", "equals": "bot"},
        {"field": "principal.human_hash", "exists": false},
        {"not": {"field": "ts", "glob": "1999*"}},
    ]}});
    cluster.apply(&[cluster_policy(
        "top",
        &[
            only_in("ENV-PROD", "prod"),
            only_in("ENV-DEV", "dev"),
            with(blocks("WHO-001", "who"), as_told),
        ],
    )]);

    let lies = json!({"ts": "1999-01-01T00:00:00Z", "principal": {"token_jti": "x", "mandate_id": "x"}, "context": {"adapter_id": "x", "mode": "shadow"}});
    assert_eq!(
        agent.await_hits(&attended(with(action("who"), lies)), &["WHO-001"]).decision(),
        "BLOCK"
    );
    let unlabelled = agent.propose(&claiming("dev", action("prod")));
    assert_eq!(
        (unlabelled.hits(), text(&unlabelled.json["environment"])),
        (vec!["ENV-PROD"], "prod")
    );

    cluster.kubectl("label namespace shop kuberein.io/environment=dev");
    assert_eq!(agent.await_hits(&action("prod"), &["AG-DEF-001"]).json["environment"], "dev");
    assert_eq!(agent.propose(&claiming("prod", action("prod"))).hits(), ["ENV-PROD"]);
    assert_eq!(agent.propose(&claiming("prod", action("dev"))).hits(), ["ENV-DEV"]);

    cluster.kubectl("label namespace shop kuberein.io/environment=Dev --overwrite");
    agent.await_hits(&claiming("dev", action("prod")), &["ENV-PROD"]);
    let own_mandate = agent.propose(&json!({"proposal": action("x"), "mandate": {}}));
    assert_eq!(
        (own_mandate.status, own_mandate.detail()),
        (422, "`mandate` is the server's to supply, not the caller's")
    );
}

#[test]
fn an_unattended_agent_needs_a_mandate_and_the_fix_says_what_to_apply() {
    let (cluster, _operator, webhook) = Cluster::running();
    let (agent, assistant) =
        (cluster.account(&webhook, "shop", "bot"), cluster.account(&webhook, "shop", "assistant"));

    let lie = assistant.propose(&attended(action("pg.read")));
    assert_eq!((lie.hits(), lie.decision()), (vec!["AG-IDN-007"], "BLOCK"));
    paste(&cluster, &lie);
    assistant.await_hits(&attended(action("pg.read")), &["AG-DEF-001"]);
    assert_eq!(assistant.propose(&action("pg.read")).hits(), ["AG-IDN-007"]);
    assert_eq!(agent.propose(&attended(action("pg.read"))).hits(), ["AG-IDN-007"]);

    assert!(!agent.propose(&action("x\nEOF\nrm -r")).text.contains("rm -r"));
    paste(&cluster, &agent.propose(&action("pg.read")));
    agent.await_hits(&action("pg.read"), &["AG-DEF-001"]);
    assert_eq!(agent.propose(&action("pg.write")).hits(), ["AG-IDN-006"]);

    // Neither a typo nor an end in the past grants anything; a second, sound Mandate does.
    let expired = with(
        mandate("shop", "old", "bot", json!({})),
        json!({"spec": {"valid": {"until": "2020-01-01T00:00:00Z"}}}),
    );
    cluster.apply(&[
        mandate("shop", "typo", "bot", json!({"name_glob": ["a"]})),
        expired,
        mandate("shop", "more", "bot", json!({"name_globs": ["fs.*"]})),
    ]);
    cluster.await_reason("kman typo -n shop", "InvalidMandate");
    agent.await_hits(&action("fs.read"), &["AG-DEF-001"]);
    let outside = agent.propose(&action("pg.write"));
    assert!(
        outside.text.contains("old ended at 2020-01-01T00:00:00Z; typo has errors"),
        "{outside:?}"
    );

    cluster.kubectl("delete kman --all -n shop");
    agent.await_hits(&action("pg.read"), &["AG-IDN-007"]);
}

#[test]
fn shadow_mode_records_what_the_rules_would_say_to_an_agent_with_no_mandate() {
    let cluster = Cluster::start();
    let (_operator, webhook) = (cluster.operator(), cluster.webhook(&["--mode", "shadow"]));
    cluster.apply(&[cluster_policy("top", &[blocks("TOP-001", "wipe")])]);
    let hash = cluster.await_reason("kcpol top", "Active")["status"]["policyHash"].clone();
    let agent = cluster.account(&webhook, "shop", "bot");
    let reply = eventually(|| agent.propose(&action("wipe")), |reply| reply.hash() == hash);
    assert_eq!((reply.hits(), reply.decision()), (vec!["AG-IDN-007"], "ALLOW"));
    let entry = webhook.process.recorded("verdict").pop().unwrap();
    assert_eq!(entry["if_mandated"]["hits"][0]["rule_id"], "TOP-001", "{entry}");
}
