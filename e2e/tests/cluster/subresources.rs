//! Calls to the Kubernetes API that do the same thing by another route, or differ each time.

use std::sync::atomic::{AtomicBool, Ordering};

use kuberein_e2e::*;
use serde_json::{Value, json};

use crate::agents::Governed;

fn on_field(rule_id: &str, action: &str, path: &str, value: Value) -> Value {
    let when = json!({"field": format!("action.params_redacted.{path}"), "equals": value});
    with(blocks(rule_id, action), json!({"when": when}))
}

fn asks_leads(action: &str) -> Value {
    asks("TOP-009", action, json!({"approvers": ["leads"]}))
}

impl Governed {
    /// The path of a new file that holds `object`.
    fn file(&self, object: &Value) -> String {
        let path = self.office.cluster.path("object.json");
        std::fs::write(&path, object.to_string()).unwrap();
        path.display().to_string()
    }

    #[track_caller]
    fn assert_stopped(&self, arguments: &str, why: &str) {
        let said = self.kubectl(arguments).unwrap_err();
        assert!(said.contains(why), "{arguments}: {said}");
    }
}

#[test]
fn an_eviction_is_a_delete_and_a_scale_is_an_update() {
    let it = Governed::start(&[
        on_field("TOP-001", "k8s.delete.pods", "metadata.labels.run", json!("db")),
        on_field("TOP-002", "k8s.update.deployments", "spec.replicas", json!(0)),
        on_field("TOP-003", "k8s.update.deployments", "metadata.labels.app", json!("db")),
        asks_leads("k8s.delete.deployments"),
    ]);
    let cluster = &it.office.cluster;
    cluster.kubectl("create serviceaccount default -n shop");
    for name in ["db", "web"] {
        cluster.kubectl(&format!("run {name} --image a -n shop"));
        cluster.kubectl(&format!("create deployment {name} --image a -n shop"));
    }
    let evict = |name: &str| {
        let eviction =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
        format!(
            "create --raw /api/v1/namespaces/shop/pods/{name}/eviction -f {}",
            it.file(&eviction)
        )
    };
    it.assert_stopped(&evict("db"), "TOP-001");
    it.kubectl(&evict("web")).unwrap();
    it.assert_stopped("scale deployment web --replicas 0", "TOP-002");
    it.assert_stopped("scale deployment db --replicas 2", "TOP-003");
    it.kubectl("scale deployment web --replicas 2").unwrap();

    let said = it.kubectl("delete deployment web").unwrap_err();
    it.office.run_as("lee leads", &["approve", approval_named_in(&said)]).unwrap();
    it.assert_stopped(
        "delete deployment web --force --cascade=orphan --wait=false",
        "is waiting for leads",
    );
    it.kubectl("delete deployment web").unwrap();

    // Without the right to read the object, a rule on what is in it can't be ruled out.
    cluster.kubectl("delete rolebinding all -n shop");
    let rules = cluster.get("clusterrole kuberein-webhook")["rules"].as_array().unwrap().len();
    cluster.kubectl(&format!(r#"patch clusterrole kuberein-webhook --type json -p [{{"op":"remove","path":"/rules/{}"}}]"#, rules - 1));
    eventually(
        || it.kubectl("scale deployment db --replicas 3").unwrap_err(),
        |said| said.contains("could not read the object"),
    );
}

#[test]
fn the_baseline_sees_every_container_and_the_api_group() {
    let it = Governed::start(&[]);
    it.office.enforce_baseline();
    let pod = |more: Value| {
        let spec =
            json!({"serviceAccountName": "bot", "containers": [{"name": "a", "image": "a"}]});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "own"}, "spec": with(spec, more)})
    };
    let privileged = json!([{"name": "b", "image": "b", "securityContext": {"privileged": true}}]);
    it.assert_stopped(
        &format!("create -f {}", it.file(&pod(json!({"initContainers": privileged})))),
        "KB-KUBE-002",
    );
    it.kubectl(&format!("create -f {}", it.file(&pod(json!({}))))).unwrap();
    let patch = json!({"spec": {"ephemeralContainers": privileged}});
    let debug = format!(
        "--raw /api/v1/namespaces/shop/pods/own/ephemeralcontainers -f {}",
        it.file(&with(it.office.cluster.get("pod own -n shop"), patch))
    );
    it.assert_stopped(&format!("replace {debug}"), "KB-KUBE-002");

    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    it.office.cluster.apply(&[json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "policies.example.com"},
        "spec": {
            "group": "example.com", "scope": "Namespaced", "names": {"kind": "Policy", "plural": "policies"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })]);
    it.office.cluster.kubectl("wait crd policies.example.com --for condition=Established");
    let theirs =
        json!({"apiVersion": "example.com/v1", "kind": "Policy", "metadata": {"name": "a"}});
    it.kubectl(&format!(
        "create --raw /apis/example.com/v1/namespaces/shop/policies -f {}",
        it.file(&theirs)
    ))
    .unwrap();
    it.assert_stopped(&format!("create -f {}", it.file(&policy("shop", "a", &[]))), "KB-SELF-001");
}

#[test]
fn an_approved_restart_a_retried_patch_and_a_large_delete_pass() {
    let names =
        json!({"applies_to": {"name_globs": ["k8s.update.deployments", "k8s.delete.configmaps"]}});
    let it = Governed::start(&[with(asks_leads(""), names)]);
    let cluster = &it.office.cluster;
    cluster.kubectl("create deployment web --image a -n shop");
    let approve = |arguments: &str| {
        let said = it.kubectl(arguments).unwrap_err();
        it.office.run_as("lee leads", &["approve", approval_named_in(&said)]).unwrap();
    };

    let clock = || jiff::Timestamp::now().as_second();
    approve("rollout restart deployment web");
    let asked = clock();
    eventually(clock, |now| *now != asked);
    it.kubectl("rollout restart deployment web").unwrap();
    let restarted = clock();
    eventually(clock, |now| *now != restarted);
    it.assert_stopped("rollout restart deployment web", "is waiting for leads");

    // Each write of status makes a patch that is under way start again, admission included.
    let server = cluster.kubectl("config view -o jsonpath={.clusters[0].cluster.server}");
    cluster.kubectl("create serviceaccount controller -n shop");
    let token = cluster.kubectl("create token controller -n shop");
    let client = http_client(Some(&std::fs::read(cluster.path("ca.crt")).unwrap()));
    let is_done = AtomicBool::new(false);
    let write_status = |replicas: u32| {
        let request =
            client.patch(format!("{server}/apis/apps/v1/namespaces/shop/deployments/web/status"));
        let request = request
            .bearer_auth(token.trim())
            .header("content-type", "application/merge-patch+json");
        request
            .body(json!({"status": {"replicas": replicas}}).to_string())
            .send()
            .unwrap()
            .error_for_status()
            .unwrap();
    };
    let label = |n| {
        let arguments = format!("label deployment web round={n} --overwrite");
        approve(&arguments);
        it.kubectl(&arguments)
    };
    let patched: Vec<_> = std::thread::scope(|threads| {
        threads.spawn(|| {
            (0..).take_while(|_| !is_done.load(Ordering::Relaxed)).for_each(write_status)
        });
        let patching = threads.spawn(|| {
            let is_retried = || {
                it.office.replicas[0]
                    .process
                    .recorded("verdict")
                    .iter()
                    .any(|entry| entry["retry"] == true)
            };
            (0..20).take_while(|_| !is_retried()).map(label).collect()
        });
        let patched = patching.join();
        is_done.store(true, Ordering::Relaxed);
        patched.unwrap()
    });
    assert!(patched.len() < 20 && patched.iter().all(Result::is_ok), "{patched:#?}");

    let large = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "large"}, "data": {"a": "\"a\"\n".repeat(240_000)}});
    it.kubectl(&format!("create -f {}", it.file(&large))).unwrap();
    it.with_approval("delete configmap large --wait=false");
}
