//! The limit on the size of one policy.

use kuberein_e2e::*;
use serde_json::{Value, json};

const LIMIT: usize = 1280 << 10;

/// Its spec is this many bytes as the API server stores it, which is six for each `<`.
fn policy_of_size(bytes: usize) -> Value {
    let rule =
        |n: usize| with(blocks(&format!("BIG-{n:04}"), "big"), json!({"message": "<".repeat(200)}));
    let stored =
        |rules: &[Value]| json!({"rules": rules}).to_string().replace('<', "\\u003c").len();
    let mut rules: Vec<Value> = (0..bytes / stored(&[rule(0)])).map(rule).collect();
    let (count, missing) = (rules.len(), bytes - stored(&rules));
    for (index, rule) in rules.iter_mut().enumerate() {
        let share = missing / count + usize::from(index < missing % count);
        rule["name"] = format!("Test{}", "s".repeat(share)).into();
    }
    assert_eq!(stored(&rules), bytes);
    policy("default", "big", &rules)
}

#[test]
fn lint_and_the_operator_agree_on_the_largest_spec() {
    let cluster = Cluster::start();
    let _operator = cluster.operator();
    let lint_and_apply = |bytes: usize| {
        let (file, manifest) = (cluster.path("big.json"), policy_of_size(bytes).to_string());
        std::fs::write(&file, &manifest).unwrap();
        cluster.kubectl_with("apply --server-side -f -", &manifest);
        try_run(kuberein().arg("lint").arg(file), "")
    };
    lint_and_apply(LIMIT).unwrap();
    let hash = cluster.await_reason("kpol big", "Active")["status"]["policyHash"].clone();

    let said = lint_and_apply(LIMIT + 1).unwrap_err();
    assert!(said.contains("policy_too_large") && said.contains("1310721 bytes"), "{said}");
    let object = cluster.await_reason("kpol big", "PolicyTooLarge");
    assert_eq!(condition(&object, "Serving")["reason"], "LastGood");
    assert_eq!(object["status"]["policyHash"], hash);
}

#[test]
fn a_larger_revision_that_was_stored_before_the_limit_stays_in_force() {
    let cluster = Cluster::start();
    let policy = policy_of_size(LIMIT + 1);
    std::fs::write(cluster.path("plain.json"), policy["spec"].to_string()).unwrap();
    let digest = &run(kuberein().arg("compile").arg(cluster.path("plain.json")), "")[..71];
    let identity = json!({"digest": digest, "format": 1, "namespace": "default"});
    let name = &run(&mut command("sha256sum"), &identity.to_string())[..64];
    let object = |kind: &str, namespace: &str, name: &str, spec: Value| {
        let metadata = json!({"namespace": namespace, "name": name});
        json!({"apiVersion": policy["apiVersion"], "kind": kind, "metadata": metadata, "spec": spec})
    };
    let revision = with(identity.clone(), json!({"source": "big", "policy": policy["spec"]}));
    let pointer = json!({"name": "big", "uid": "", "generation": 1, "revision": name});
    for object in [
        object("PolicyRevision", "kuberein-system", name, revision),
        object("PolicyBundle", "default", "tenant", json!({"sources": [pointer]})),
        policy.clone(),
    ] {
        cluster.kubectl_with("create -f -", &object.to_string());
    }

    let (_operator, webhook) = (cluster.operator(), cluster.webhook(&[]));
    let stored = cluster.await_reason("kpol big", "PolicyTooLarge");
    assert_eq!(condition(&stored, "Serving")["reason"], "Current");
    webhook.await_ready();
    let reply = cluster.agent(&webhook, "default", "bot").propose(&action("big"));
    assert_eq!((reply.decision(), reply.hash()), ("BLOCK", text(&stored["status"]["policyHash"])));
}
