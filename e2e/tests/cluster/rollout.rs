use std::collections::BTreeSet;

use kuberein_e2e::*;
use serde_json::{Value, json};

#[test]
fn a_change_goes_through_shadow_canaries_promotion_and_rollback_under_load() {
    let stable = cluster_policy(
        "top",
        &[
            blocks("TOP-001", "old"),
            with(blocks("TOP-009", "n"), json!({"name": "yes", "message": "017"})),
        ],
    );
    let candidate = cluster_policy(
        "top",
        &[blocks("TOP-002", "new"), asks("TOP-003", "ask", json!({"approvers": ["lee"]}))],
    );
    let office = Office::open(stable["spec"]["rules"].as_array().unwrap(), &[]);
    let cluster = &office.cluster;
    let agents: Vec<Agent> = (0..20)
        .map(|n| cluster.agent(&office.replicas[n % 2], "shop", &format!("worker-{n}")))
        .collect();
    let stage = |rollout: Value, reason: &str| {
        cluster.apply(&[with(candidate.clone(), json!({"spec": {"rollout": rollout}}))]);
        cluster.await_reason("kcpol top", reason)["status"].clone()
    };
    let on_candidate = || -> BTreeSet<usize> {
        (0..20).filter(|n| agents[*n].propose(&action("new")).decision() == "BLOCK").collect()
    };
    let loaded = |words: &str| {
        office
            .replicas
            .iter()
            .for_each(|it| drop(eventually(|| it.process.log(), |log| log.contains(words))))
    };
    let mut hashes = [BTreeSet::new(), BTreeSet::new()];
    let mut remember = |status: &Value| {
        hashes[0].insert(text(&status["policyHash"]).to_owned());
        hashes[1].insert(text(&status["rollout"]["policyHash"]).to_owned());
    };

    let replies = under_load(
        |n| agents[n % 20].propose(&action("new")),
        || {
            let shadow = stage(json!({"stage": "shadow"}), "Shadow");
            remember(&shadow);
            loaded(r#""stage":"shadow""#);
            eventually(
                || office.agents[0].propose(&action("old")),
                |_| office.replicas[0].process.log().contains(r#""candidate":"ALLOW""#),
            );
            assert_eq!((on_candidate().len(), agents[0].propose(&action("ask")).status), (0, 200));
            assert_eq!(cluster.items("approvals -A").len(), 0);
            assert!(office.replicas[0].ops().metric(r#"kuberein_rollout_decisions_total{policy_namespace="",policy="top",candidate="stricter"}"#) > 0.0);
            let status = || run(cluster.aim(kuberein()).arg("status"), "");
            let said = eventually(status, |said| {
                !said.contains("stricter in 0") && !said.contains("looser in 0")
            });
            assert!(said.contains("is in shadow, hash") && said.contains("stricter in"), "{said}");

            let mut shares = Vec::new();
            for percent in [10, 50] {
                stage(json!({"stage": "canary", "percent": percent}), "Canary");
                loaded(&format!(r#""percent":{percent},"#));
                shares.push(eventually(on_candidate, |share| *share == on_candidate()));
            }
            assert!(
                !shares[0].is_empty()
                    && shares[0].is_subset(&shares[1])
                    && (shares[0].len() + 1..20).contains(&shares[1].len()),
                "{shares:?}"
            );

            cluster.apply(&[cluster_policy("urgent", &[blocks("URG-001", "urgent")])]);
            agents.iter().for_each(|agent| drop(agent.await_hits(&action("urgent"), &["URG-001"])));
            remember(&eventually(
                || cluster.get("kcpol top")["status"].clone(),
                |it| it["policyHash"] != shadow["policyHash"],
            ));
            assert_eq!(on_candidate(), shares[1]);

            let promoted = stage(Value::Null, "Active");
            assert_eq!(promoted["revision"], shadow["rollout"]["revision"]);
            eventually(on_candidate, |share| share.len() == 20);

            let history = |flags: &[&str]| {
                run(cluster.aim(kuberein()).args(["history", "top"]).args(flags), "")
            };
            let old = &text(&shadow["revision"])[..12];
            assert!(
                history(&[]).contains(&format!("{old}  retired    top generation 1")),
                "{}",
                history(&[])
            );
            cluster.kubectl_with("apply -f -", &history(&["--revision", old]));
            assert_eq!(
                cluster.await_reason("kcpol top", "Active")["status"]["revision"],
                shadow["revision"]
            );
            eventually(on_candidate, BTreeSet::is_empty);
        },
    );
    for reply in &replies {
        let arm = usize::from(reply.decision() == "BLOCK");
        assert!(reply.status == 200 && hashes[arm].contains(reply.hash()), "{reply:?}");
    }
    assert!(replies.iter().any(|reply| reply.decision() == "BLOCK"));
}
