//! What release 0.1.0 wrote means the same today. See `e2e/tests/released`.

use kuberein_e2e::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::artefacts::Registry;

const RELEASED: Released = Released("0.1.0");

fn assert_same_answers(cluster: &Cluster, webhook: &Webhook) {
    webhook.await_ready();
    for line in RELEASED.lines("answers.jsonl") {
        let (namespace, name) = text(&line["caller"]).split_once('/').unwrap();
        let agent = cluster.account(webhook, namespace, name);
        // The first answer counts: a budget that had been refilled would soon be spent again.
        let reply = agent.propose(&line["proposal"]);
        let answer = json!({
            "decision": reply.decision(),
            "hits": reply.hits(),
            "policy_hash": reply.hash(),
            "bundle_digest": reply.json["bundle_digest"],
        });
        assert_eq!(answer, line["answer"], "{}: {}", line["proposal"], reply.text);
    }
}

fn released(kind: &str) -> Vec<Value> {
    RELEASED.lines("objects.jsonl").into_iter().filter(|it| it["kind"] == kind).collect()
}

#[test]
fn a_cluster_gives_the_same_answers_before_and_after_the_new_operator_starts() {
    let cluster = Cluster::start();
    RELEASED.load(&cluster);
    cluster.guard();
    let listed = run(cluster.aim(kuberein()).args(["approvals", "--all"]), "");
    for approval in released("Approval") {
        let (name, phase) = (&approval["metadata"]["name"], &approval["status"]["phase"]);
        let heading = format!("{} -n shop  {}", text(name), text(phase).to_lowercase());
        assert!(listed.contains(&heading), "{heading}: {listed}");
    }

    let webhook = cluster.webhook(&[]);
    assert_same_answers(&cluster, &webhook);
    let denied = released("Approval").into_iter().find(|it| it["status"]["phase"] == "Denied");
    let poll = format!("/v1/approvals/{}", text(&denied.unwrap()["metadata"]["name"]));
    assert_eq!(cluster.account(&webhook, "shop", "bot").get(&poll).json["status"], "denied");
    drop(webhook);

    // With the statuses gone, it shows when the operator has been over every layer.
    let bundles = released("PolicyBundle");
    let what = |bundle: &Value| {
        let [name, namespace] = ["name", "namespace"].map(|key| text(&bundle["metadata"][key]));
        format!("kbun {name} -n {namespace}")
    };
    let clear = r#"--subresource status --type merge -p {"status":{"policyHash":null}}"#;
    let exempt =
        "--as system:serviceaccount:kuberein-system:kuberein-operator --as-group system:masters";
    for bundle in &bundles {
        cluster.kubectl(&format!("patch {} {exempt} {clear}", what(bundle)));
    }
    let _operator = cluster.operator();
    let identity = |it: &Value| json!([it["status"]["policyHash"], it["status"]["digest"]]);
    for bundle in &bundles {
        let now =
            eventually(|| cluster.get(&what(bundle)), |it| it["status"]["policyHash"].is_string());
        assert_eq!(identity(&now), identity(bundle), "{now}");
    }
    assert_same_answers(&cluster, &cluster.webhook(&[]));
}

#[test]
fn the_record_verifies_and_replays() {
    let record = RELEASED.path("record.jsonl");
    let said =
        run(kuberein().args(["verify", "--key"]).arg(RELEASED.path("record.pub")).arg(&record), "");
    assert!(said.contains("ok   chain"), "{said}");

    let folder = TempDir::new().unwrap();
    let write = |name: &str, more: &[Value]| {
        let mut items = [released("ClusterPolicy").as_slice(), more].concat();
        items.retain(|it| it["metadata"]["name"] != "kuberein-baseline");
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        std::fs::write(folder.path().join(name), list.to_string()).unwrap();
        folder.path().join(name)
    };
    let dear = json!({"when": {"field": "action.params_redacted.amount", "gt": 200}});
    let rules = [blocks("NEW-001", "candidate"), with(blocks("NEW-002", "work"), dear)];
    let (from, to) = (write("from.json", &[]), write("to.json", &[cluster_policy("new", &rules)]));
    let mut diff = kuberein();
    diff.args(["diff", "-o", "json", "--from"]).arg(from).arg("--to").arg(to).arg(&record);
    let impact: Value = serde_json::from_str(&run(&mut diff, "")).unwrap();

    let lines = RELEASED.lines("record.jsonl");
    assert_eq!(
        impact["replayed"],
        lines.iter().filter(|it| it["entry"]["type"] == "verdict").count()
    );
    let changes = impact["decisions"].as_array().unwrap().iter();
    let changes: Value = changes.map(|it| json!([it["count"], it["rule_id"], it["to"]])).collect();
    assert_eq!(changes, json!([[1, "NEW-001", "BLOCK"]]), "{impact}");
}

#[test]
fn an_artefact_still_verifies() {
    let registry = Registry::start();
    let (layout, key) = (RELEASED.path("artefact"), RELEASED.path("artefact.pub"));
    registry.sh(&format!(
        "cp -r '{}' layout; cp '{}' released.pub
         for tag in $(oras repo tags --oci-layout layout); do
           oras cp --from-oci-layout --to-plain-http layout:$tag $R/signed:$tag
         done",
        layout.display(),
        key.display()
    ));
    let mut importer =
        released("Policy").into_iter().find(|it| it["metadata"]["name"] == "importer").unwrap();
    importer["spec"]["imports"][0]["oci"] =
        format!("{}/policies/signed:v1", registry.address).into();
    registry.write("importer.json", &importer);
    registry.allow(&registry.address, "released");
    registry.write("proposal.json", &attended(action("signed")));
    let said = registry.sh("$KUBEREIN check -p importer.json --registries registries.json proposal.json || echo exit $?");
    assert!(said.contains("OCI-001") && said.ends_with("exit 2\n"), "{said}");
}
