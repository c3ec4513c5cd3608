//! Restoring `kubectl get kuberein -A -o yaml` into a fresh cluster, with the operator running.

use std::collections::BTreeSet;

use kuberein_e2e::*;
use serde_json::{Value, json};

use crate::usage::funded;

const RESTORER: &str = "restorer";
/// The API server refuses a new object that has either of these.
const STRIP: &str = r#"patch --local -f - -o json --type merge -p {"metadata":{"uid":null,"resourceVersion":null}}"#;

/// Every Kuberein object of a cluster, and the namespaces and accounts that they are about.
pub struct Backup {
    pub objects: Vec<Value>,
    accounts: Vec<Value>,
}

/// A guarded cluster with Kuberein running in it.
pub struct Fresh {
    pub webhook: Webhook,
    _operator: Daemon,
    pub cluster: Cluster,
}

impl Backup {
    pub fn of(cluster: &Cluster) -> Self {
        Self {
            objects: cluster.items("kuberein -A"),
            accounts: cluster.items("serviceaccounts -A"),
        }
    }

    /// Follows the manual: a fresh install, then every object in one command.
    pub fn restore(&self) -> Fresh {
        let fresh = self.fresh_cluster();
        fresh.create(&self.objects);
        fresh
    }

    /// With the namespaces and accounts, which have new uids, but none of the objects.
    pub fn fresh_cluster(&self) -> Fresh {
        let cluster = Cluster::start();
        cluster.guard_with(&["--set", &format!("guard.exemptUsers={{{RESTORER}}}")]);
        let (operator, webhook) = (cluster.operator(), cluster.webhook(&[]));
        webhook.await_ready();
        for account in &self.accounts {
            let [namespace, name] = ["namespace", "name"].map(|it| text(&account["metadata"][it]));
            if namespace != "kuberein-system" {
                cluster.account(&webhook, namespace, name);
            }
        }
        Fresh { webhook, _operator: operator, cluster }
    }

    pub fn of_kinds(&self, kinds: &[&str]) -> Vec<Value> {
        self.objects.iter().filter(|it| kinds.contains(&text(&it["kind"]))).cloned().collect()
    }
}

impl Fresh {
    /// As the exempt user. Only a bundle or revision that the operator has made already may be refused.
    pub fn create(&self, objects: &[Value]) {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
        let list = self.cluster.kubectl_with(STRIP, &list);
        let apply = format!(
            "apply --server-side --field-manager restore -f - --as {RESTORER} --as-group system:masters"
        );
        let said = self.cluster.try_kubectl(&apply, &list).unwrap_or_else(|said| said);
        let applied =
            |kind: &str| said.lines().filter(|it| it.starts_with(&format!("{kind}."))).count();
        for kind in ["ClusterPolicy", "Policy", "Mandate", "Usage", "Approval"] {
            let sent = objects.iter().filter(|it| it["kind"] == kind).count();
            assert_eq!(applied(&kind.to_lowercase()), sent, "{said}");
        }
    }

    pub fn agent(&self, namespace: &str, name: &str) -> Agent {
        self.cluster.account(&self.webhook, namespace, name)
    }
}

/// Each action, named after what a restore must keep, and the rule that decides it.
const EXPECTED: [(&str, &str); 5] = [
    ("platform.last-good", "TOP-001"),
    ("tenant.last-good", "SHOP-001"),
    ("app.stable", "APP-001"),
    ("library.old", "LIB-001"),
    ("app.candidate", "AG-DEF-001"),
];

fn answers(agent: &Agent) -> Vec<Value> {
    let answer = |(name, _): &(&str, &str)| {
        let reply = agent.propose(&action(name));
        json!({"hits": reply.hits(), "hash": reply.hash(), "degraded": reply.json["degraded"]})
    };
    EXPECTED.iter().map(answer).collect()
}

/// The revisions of each state of the tenant layer, the current one last, and the hash that they give.
fn tenant_layer(cluster: &Cluster) -> Value {
    let bundle = cluster.get("kbun tenant -n shop");
    let revisions = |state: &Value| {
        let pointers = state.as_array().into_iter().flatten();
        pointers.map(|it| text(&it["revision"]).to_owned()).collect::<BTreeSet<_>>()
    };
    let previous = bundle["spec"]["previous"].as_array().into_iter().flatten();
    let states: Vec<_> = previous.chain([&bundle["spec"]["sources"]]).map(revisions).collect();
    json!({"states": states, "hash": bundle["status"]["policyHash"]})
}

fn enforced(cluster: &Cluster, agent: &Agent) -> Value {
    json!({"answers": answers(agent), "tenant": tenant_layer(cluster)})
}

fn in_app_layer(rules: &[Value], more: Value) -> Value {
    with(
        policy("shop", "app", rules),
        json!({"spec": with(more, json!({"service_account": "bot"}))}),
    )
}

/// A backup in which no layer can be worked out from its policies, and what its cluster enforced.
fn troubled_backup() -> (Backup, Value) {
    let (cluster, _operator, webhook) = Cluster::running();
    let agent = cluster.agent(&webhook, "shop", "bot");
    let library = |action: &str| {
        let heading = json!({"library": true, "name": "com.example.shared", "version": "1.0.0"});
        with(cluster_policy("shared", &[blocks("LIB-001", action)]), json!({"spec": heading}))
    };
    cluster.apply(&[library("library.old")]);
    let digest = &cluster.await_reason("kcpol shared", "Library")["status"]["digest"];
    let imports = json!({"spec": {"imports": [{"name": "com.example.shared", "digest": digest}]}});
    cluster.apply(&[
        cluster_policy("top", &[blocks("TOP-001", "platform.last-good")]),
        with(cluster_policy("importer", &[]), imports),
        policy("shop", "broken", &[blocks("SHOP-001", "tenant.last-good")]),
        policy("shop", "sibling", &[blocks("SHOP-002", "tenant.previous")]),
        in_app_layer(&[blocks("APP-001", "app.stable")], json!({})),
    ]);
    let await_expected =
        || EXPECTED.iter().for_each(|(name, id)| drop(agent.await_hits(&action(name), &[id])));
    await_expected();
    agent.await_hits(&action("tenant.previous"), &["SHOP-002"]);

    let shadow = json!({"rollout": {"stage": "shadow"}});
    cluster.apply(&[
        library("library.new"),
        cluster_policy("top", &[broken_rule()]),
        policy("shop", "broken", &[broken_rule()]),
        in_app_layer(&[blocks("APP-002", "app.candidate")], shadow),
    ]);
    cluster.await_reason("kpol broken -n shop", "InvalidRegex");
    cluster.apply(&[policy("shop", "sibling", &[blocks("SHOP-003", "tenant.new")])]);
    let sibling = cluster.await_reason("kpol sibling -n shop", "SiblingBroken");
    let hash = sibling["status"]["policyHash"].clone();
    cluster.await_reason("kcpol top", "InvalidRegex");
    cluster.await_reason("kpol app -n shop", "Shadow");
    agent.await_hits(&action("tenant.new"), &["SHOP-003"]);
    await_expected();
    let is_settled = |enforced: &Value| {
        let degraded = enforced["answers"][0]["degraded"].to_string();
        ["ClusterPolicy top", "Policy shop/broken"].iter().all(|name| degraded.contains(name))
            && enforced["tenant"]["hash"] == hash
    };
    let enforced = eventually(|| enforced(&cluster, &agent), is_settled);
    assert_eq!(enforced["tenant"]["states"].as_array().unwrap().len(), 2);
    (Backup::of(&cluster), enforced)
}

#[track_caller]
fn await_enforced(fresh: &Fresh, wanted: &Value) -> Agent {
    let agent = fresh.agent("shop", "bot");
    eventually(|| enforced(&fresh.cluster, &agent), |enforced| enforced == wanted);
    let status = &fresh.cluster.await_reason("kpol app -n shop", "Shadow")["status"];
    assert!(status["revision"].is_string() && status["revision"] != status["rollout"]["revision"]);
    agent
}

/// Returns once the operator has had its chance to delete every revision that nothing points to.
fn await_collection(fresh: &Fresh, revision: &Value) {
    fresh.create(&[with(revision.clone(), json!({"metadata": {"name": "forged"}}))]);
    eventually(|| fresh.cluster.get("krev forged -n kuberein-system"), Value::is_null);
}

const POLICIES: &[&str] = &["ClusterPolicy", "Policy", "Mandate"];

#[test]
fn last_good_stable_and_waiting_states_survive_in_any_order() {
    let (backup, wanted) = troubled_backup();
    let [policies, bundles, revisions] =
        [POLICIES, &["PolicyBundle"], &["PolicyRevision"]].map(|kinds| backup.of_kinds(kinds));

    // The operator makes bundles of its own first, which have nothing good to go back to.
    let fresh = backup.fresh_cluster();
    fresh.create(&policies);
    fresh.cluster.await_reason("kpol broken -n shop", "InvalidRegex");
    fresh.cluster.await_reason("kpol app -n shop", "CallersRefused");
    fresh.create(&bundles);
    let serving = || condition(&fresh.cluster.get("kcpol top"), "Serving")["reason"].clone();
    eventually(serving, |reason| reason == "RevisionLost");
    fresh.create(&revisions);
    await_enforced(&fresh, &wanted);
    drop(fresh);

    // The revisions look unused, and the bundles look as if their policies had been deleted.
    let fresh = backup.fresh_cluster();
    fresh.create(&revisions);
    await_collection(&fresh, &revisions[0]);
    fresh.create(&bundles);
    eventually(|| fresh.cluster.get("kbun tenant -n shop"), Value::is_null);
    for policy in policies.iter().rev() {
        fresh.create(std::slice::from_ref(policy));
    }
    await_enforced(&fresh, &wanted);
}

#[test]
fn a_restored_cluster_can_be_restored_again_and_edits_outrank_the_backup() {
    let (backup, wanted) = troubled_backup();
    let first = backup.restore();
    await_enforced(&first, &wanted);
    let backup = Backup::of(&first.cluster);
    drop(first);
    let fresh = backup.restore();
    let (cluster, agent) = (&fresh.cluster, await_enforced(&fresh, &wanted));

    cluster.apply(&[cluster_policy("top", &[blocks("TOP-002", "platform.fixed")])]);
    agent.await_hits(&action("platform.fixed"), &["TOP-002"]);
    cluster.apply(&[cluster_policy("top", &[broken_rule()])]);
    let serving = condition(&cluster.await_reason("kcpol top", "InvalidRegex"), "Serving");
    assert_eq!(serving["message"], "Generation 2 is in force in the platform layer.");

    // A layer that is put right needs no copy of its bundle.
    let copy = format!("copy.{}", text(&cluster.get("kbun tenant -n shop")["metadata"]["uid"]));
    let copy = || cluster.get(&format!("kbun {copy} -n kuberein-system"));
    eventually(copy, Value::is_object);
    cluster.apply(&[policy("shop", "broken", &[])]);
    cluster.await_reason("kpol sibling -n shop", "Active");
    eventually(copy, Value::is_null);
}

#[test]
fn what_was_spent_stays_spent_and_a_denial_still_holds() {
    let office =
        Office::open(&[asks("TOP-001", "work.ask*", json!({"approvers": ["leads"]}))], &[]);
    let [agent, _] = funded(&office, "saver", json!({"steps": 4}));
    for (name, ruling) in [("work.ask.no", "deny"), ("work.ask.yes", "approve")] {
        let opened = agent.propose(&action(name));
        office.run_as("lee leads", &[ruling, opened.approval_id(), "--reason", "So."]).unwrap();
    }
    agent.await_hits(&action("work.ask.no"), &["KR-APR-001", "TOP-001"]);
    for name in ["work.ask.yes", "work"] {
        assert_eq!(agent.propose(&action(name)).decision(), "ALLOW");
    }
    // After client-side apply, the blank is only in an annotation.
    office.cluster.account(&office.replicas[0], "shop", "blank");
    office.cluster.apply(&[mandate("shop", "blank", "blank", json!({"name_globs": null}))]);
    let mut backup = Backup::of(&office.cluster);
    drop(office);

    // Each cluster spends one more step, and hands its own backup to the next.
    for steps in [3, 4] {
        let fresh = backup.restore();
        fresh.cluster.await_reason("kman blank -n shop", "InvalidMandate");
        let agent = fresh.agent("shop", "saver");
        agent.await_hits(&action("work.ask.no"), &["KR-APR-001", "TOP-001"]);
        assert_eq!(agent.propose(&action("work.ask.yes")).decision(), "REQUIRE_APPROVAL");
        let counts = || -> Vec<_> {
            let usages = fresh.cluster.items("usages -n shop");
            usages.iter().map(|it| it["spec"]["steps"].clone()).collect()
        };
        assert_eq!(agent.propose(&action("work")).decision(), "ALLOW");
        eventually(counts, |counts| *counts == [steps]);
        if steps == 4 {
            assert_eq!(agent.propose(&action("work")).hits(), ["AG-BUD-001"]);
        }
        backup = Backup::of(&fresh.cluster);
    }
}
