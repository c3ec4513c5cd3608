//! The stop switch.

use kuberein_e2e::*;
use serde_json::{Value, json};

use crate::agents::Governed;

const STOPPED: [&str; 1] = ["KR-STOP-001"];

/// As `who`, or else as the cluster's administrator.
fn cli(cluster: &Cluster, arguments: &str, who: Option<&str>) -> Result<String, String> {
    let impersonation = who.map(|it| format!("--as={it}"));
    try_run(cluster.aim(kuberein()).args(arguments.split(' ')).args(impersonation), "")
}

fn stop(namespace: &str, spec: Value) -> String {
    json!({"apiVersion": "kuberein.io/v1alpha1", "kind": "Stop", "metadata": {"name": "own", "namespace": namespace}, "spec": spec}).to_string()
}

#[test]
fn a_stop_holds_on_every_integration_against_approvals_and_with_no_operator() {
    let governed = Governed::start(&[asks("TOP-001", "pay", json!({"approvers": ["lee"]}))]);
    let office @ Office { cluster, agents, replicas, .. } = &governed.office;
    let other = cluster.agent(&replicas[0], "shop", "other");
    office
        .run_as(
            "lee",
            &["approve", agents[0].propose(&action("pay")).approval_id(), "--window", "10m"],
        )
        .unwrap();
    assert_eq!(agents[0].propose(&action("pay")).decision(), "ALLOW");
    office.operator.signal("KILL");

    cli(cluster, "stop shop/bot --reason Looping.", None).unwrap();
    for agent in agents {
        assert!(
            agent
                .await_hits(&action("pay"), &STOPPED)
                .text
                .contains("The Stop shop/account.bot blocks shop/bot: Looping.")
        );
    }
    assert_eq!(other.propose(&action("read")).decision(), "ALLOW");
    let hook = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}, "cwd": "/work"});
    for refusal in [
        agents[1].post_via_gateway("https://a.example/mcp", &tool_call("read", json!({}))).text,
        agents[1]
            .send(
                agents[1]
                    .client
                    .post(format!("{}/v1/hooks/claude-code", agents[1].url))
                    .json(&hook),
            )
            .unwrap()
            .text,
        governed.kubectl("create configmap a").unwrap_err(),
    ] {
        assert!(refusal.contains("KR-STOP-001") && refusal.contains("Looping."), "{refusal}");
    }
    let lifting = governed.kubectl("delete stop account.bot");
    assert!(lifting.unwrap_err().contains("may not change or lift its own Stop"));

    let status = cli(cluster, "status", None).unwrap_or_else(|it| it);
    assert!(
        status.starts_with("Stopped shop/bot, by the Stop shop/account.bot: Looping."),
        "{status}"
    );
    eventually(
        || cluster.kubectl("get events -n shop --field-selector reason=Stopped"),
        |it| it.contains("Looping."),
    );
    assert_eq!(replicas[1].process.recorded("stop")[0]["reason"], "Looping.");
    assert!(
        text(&replicas[1].process.recorded("verdict").pop().unwrap()["hits"][0]["message"])
            .contains("Looping.")
    );

    cli(cluster, "resume shop/bot", None).unwrap();
    eventually(|| agents[1].propose(&action("pay")), |reply| reply.decision() == "ALLOW");
    assert!(cli(cluster, "resume shop/bot", None).unwrap_err().contains("there is no Stop"));
}

#[test]
fn a_stop_holds_in_shadow_mode_and_beside_a_broken_policy_and_ends_by_itself() {
    let (cluster, _operator, enforcing) = Cluster::running();
    let agent = cluster.agent(&enforcing, "shop", "bot");
    cluster.apply(&[policy("shop", "own", &[broken_rule()])]);
    eventually(|| agent.propose(&action("a")), |reply| reply.status == 503);
    cli(&cluster, "stop shop --reason Incident --for 1h", None).unwrap();

    let shadow = cluster.webhook(&["--mode", "shadow"]);
    shadow.await_ready();
    let watched = shadow.for_caller(&agent);
    for reply in [watched.propose(&action("a")), agent.await_hits(&action("a"), &STOPPED)] {
        assert!(
            reply.hits() == STOPPED
                && reply.decision() == "BLOCK"
                && reply.json["enforced"] == true,
            "{reply:?}"
        );
    }
    assert_eq!(
        watched.send(watched.via_gateway("/v1/authz", "GET", "https://a.example/")).unwrap().status,
        403
    );

    let shorter = || cli(&cluster, "stop shop --reason Incident --for 2s", None).unwrap();
    assert!(shorter().contains("lasts longer, and is left as it is. It stops every agent in shop"));
    cli(&cluster, "resume shop", None).unwrap();
    shorter();
    eventually(|| watched.propose(&action("a")), |reply| reply.decision() == "ALLOW");
    assert!(
        cli(&cluster, "status", None)
            .unwrap_err()
            .starts_with("No longer stopped every agent in shop until")
    );
}

#[test]
fn only_the_platform_stops_other_namespaces_and_tenants_cannot_lift_that() {
    let office = Office::open(&[], &[]);
    let Office { cluster, agents, replicas, .. } = &office;
    let elsewhere = cluster.agent(&replicas[0], "bank", "bot");
    for spec in [json!({"reason": "r", "all": true}), json!({"reason": "r", "namespace": "bank"})] {
        let create = || {
            cluster
                .try_kubectl("create --dry-run=server --as eve -f -", &stop("shop", spec.clone()))
        };
        assert!(
            eventually(create, Result::is_err)
                .unwrap_err()
                .contains("only a Stop in kuberein-system may")
        );
    }
    for (spec, words) in [
        (json!({"service_account": "bot"}), "spec.reason"),
        (json!({"reason": "r", "until": "tomorrow"}), "spec.until"),
        (json!({"reason": "r", "all": true, "namespace": "shop"}), "`all` stops every account"),
    ] {
        let said = cluster.try_kubectl("create -f -", &stop("kuberein-system", spec)).unwrap_err();
        assert!(said.contains(words), "{said}");
    }

    cluster.kubectl(
        "create rolebinding stopper -n kuberein-system --clusterrole kuberein-stopper --user sam",
    );
    eventually(|| cli(cluster, "stop shop --platform --reason Audit", Some("sam")), Result::is_ok)
        .unwrap();
    agents[1].await_hits(&action("a"), &STOPPED);
    assert_eq!(elsewhere.propose(&action("a")).decision(), "ALLOW");
    assert!(cli(cluster, "resume shop --platform", Some("eve")).unwrap_err().contains("forbidden"));
    assert!(
        cli(cluster, "resume shop", None)
            .unwrap_err()
            .contains("still in force: kuberein-system/in.shop.namespace")
    );
    cli(cluster, "stop --all --reason Everything", Some("sam")).unwrap();
    elsewhere.await_hits(&action("a"), &STOPPED);
    assert!(
        cli(cluster, "resume shop --platform", Some("sam"))
            .unwrap_err()
            .contains("kuberein-system/all on every agent")
    );
    cli(cluster, "resume --all", Some("sam")).unwrap();

    // Even with the API server's check gone, a tenant's Stop reaches no further than its namespace.
    cluster.kubectl("delete validatingadmissionpolicybinding kuberein-stops");
    elsewhere.await_hits(&action("a"), &["AG-DEF-001"]);
    eventually(
        || {
            cluster.try_kubectl(
                "create --as eve -f -",
                &stop("shop", json!({"reason": "Mine", "all": true})),
            )
        },
        Result::is_ok,
    )
    .unwrap();
    eventually(|| agents[0].propose(&action("a")), |reply| reply.text.contains("Mine"));
    assert_eq!(elsewhere.propose(&action("a")).decision(), "ALLOW");
}
