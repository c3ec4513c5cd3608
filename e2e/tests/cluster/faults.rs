//! Things break while callers ask, and every verdict must be the one that its hash stands for.

use std::collections::HashMap;

use kuberein_e2e::*;
use serde_json::{Value, json};

const VERSIONS: usize = 6;

/// A platform rule that blocks `a0`, and a tenant's policy whose version `k` blocks `ak`.
struct Drill {
    /// Each hash, as the command line computes it, with its version. 0 is the platform's layer alone.
    versions: HashMap<String, usize>,
    agent: Agent,
    webhook: Webhook,
    cluster: Cluster,
}

fn platform() -> Value {
    cluster_policy("top", &[blocks("VER-000", "a0")])
}

fn tenant(version: usize) -> Value {
    policy("shop", "own", &[blocks(&format!("VER-{version:03}"), &format!("a{version}"))])
}

fn hash_of(cluster: &Cluster, policies: &[Value]) -> String {
    let file = cluster.path("policies.json");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": policies});
    std::fs::write(&file, list.to_string()).unwrap();
    run(kuberein().arg("lint").arg(file), "").lines().nth(policies.len() - 1).unwrap()[..64]
        .to_owned()
}

impl Drill {
    /// With version 1 in force.
    fn start(cluster: Cluster) -> (Self, Daemon) {
        let (operator, webhook) = (cluster.operator(), cluster.webhook(&[]));
        webhook.await_ready();
        let agent = cluster.agent(&webhook, "shop", "bot");
        let mut versions = HashMap::from([(hash_of(&cluster, &[platform()]), 0)]);
        versions.extend((1..=VERSIONS).map(|k| (hash_of(&cluster, &[platform(), tenant(k)]), k)));
        cluster.apply(&[platform()]);
        let drill = Self { versions, agent, webhook, cluster };
        drill.enforce(1);
        (drill, operator)
    }

    fn enforce(&self, version: usize) {
        self.cluster.apply(&[tenant(version)]);
        self.await_version(version);
    }

    fn await_version(&self, version: usize) {
        let is_it = |reply: &Reply| self.versions.get(reply.hash()) == Some(&version);
        eventually(|| self.agent.propose(&action("a0")), is_it);
    }

    /// Checks every verdict given during `fault`. Returns the version behind each, or the status of a refusal.
    #[must_use]
    fn survive(&self, fault: impl FnOnce()) -> Vec<Result<usize, u16>> {
        let ask = |number| {
            let asked = number % (VERSIONS + 1);
            (asked, self.agent.propose(&action(&format!("a{asked}"))))
        };
        let check = |(asked, reply): (usize, Reply)| {
            if reply.status != 200 {
                return Err(reply.status);
            }
            let version = *self.versions.get(reply.hash()).unwrap_or_else(|| panic!("{reply:?}"));
            let expected = match reply.hits()[..] {
                // A namespace's Mandate goes with it.
                ["AG-IDN-007"] => "BLOCK",
                _ if asked == 0 || asked == version => "BLOCK",
                _ => "ALLOW",
            };
            assert_eq!(reply.decision(), expected, "a{asked} under version {version}: {reply:?}");
            Ok(version)
        };
        let seen: Vec<_> = under_load(ask, fault).into_iter().map(check).collect();
        assert!(seen.len() > VERSIONS, "there was no load");
        seen
    }

    /// No caller may be refused, or go without the tenant's rules.
    fn survive_whole(&self, fault: impl FnOnce()) {
        let seen = self.survive(fault);
        assert_eq!(seen.iter().find(|version| !matches!(version, Ok(1..))), None);
    }

    fn revision(&self) -> String {
        let policy = self.cluster.await_reason("kpol own -n shop", "Active");
        format!("krev {} -n kuberein-system", text(&policy["status"]["revision"]))
    }
}

#[test]
fn the_api_server_is_killed_and_comes_back() {
    let (drill, _operator) = Drill::start(Cluster::start());
    let newcomer = drill.cluster.account(&drill.webhook, "shop", "new");
    drill.survive_whole(|| {
        drill.cluster.apply(&[tenant(2)]);
        drill.cluster.signal_api_server("KILL");
        assert_eq!(newcomer.propose(&action("a0")).status, 503);
        drill.cluster.revive_api_server();
        drill.await_version(2);
        drill.enforce(3);
    });
    eventually(|| newcomer.propose(&action("a0")), |reply| reply.hits() == ["AG-IDN-007"]);
}

#[test]
fn etcd_is_compacted_under_the_watches() {
    // With its cache, the API server would resume the watches from memory.
    let cluster = Cluster::start_with(&["--watch-cache=false"]);
    let relay = cluster.relay();
    let (drill, operator) = Drill::start(cluster);
    let revoked = drill.cluster.agent(&drill.webhook, "shop", "revoked");
    drill.survive_whole(|| {
        relay.cut(|| {
            drill.cluster.apply(&[tenant(2)]);
            drill.cluster.kubectl("delete kman revoked -n shop");
            drill.cluster.kubectl("create configmap later");
            drill.cluster.compact_etcd();
        });
        drill.await_version(2);
        revoked.await_hits(&action("x"), &["AG-IDN-007"]);
    });
    assert!(
        [operator.log(), drill.webhook.process.log()].iter().all(|log| log.contains("too old"))
    );
}

#[test]
fn every_connection_to_the_api_server_goes_silent() {
    let cluster = Cluster::start();
    let relay = cluster.relay();
    let (drill, _operator) = Drill::start(cluster);
    drill.survive_whole(|| {
        relay.silence();
        drill.enforce(2);
    });
}

#[test]
fn the_operator_is_killed_in_the_middle_of_activations() {
    let (drill, mut operator) = Drill::start(Cluster::start());
    let cluster = &drill.cluster;
    let restrict = |resource: &str| {
        let rule = json!({"apiGroups": ["kuberein.io"], "apiVersions": ["*"], "operations": ["*"], "resources": [resource]});
        let own = json!([{"name": "operator", "expression": "request.userInfo.username.endsWith('kuberein-operator')"}]);
        let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "matchConditions": own, "validations": [{"expression": "false", "message": format!("stop at {resource}")}]});
        let object = |kind: &str, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "stop"}, "spec": spec});
        let binding = json!({"policyName": "stop", "validationActions": ["Deny"]});
        cluster.apply(&[
            object("ValidatingAdmissionPolicy", spec),
            object("ValidatingAdmissionPolicyBinding", binding),
        ]);
    };
    drill.survive_whole(|| {
        // The API server refuses one of an activation's writes, which holds the operator at that step.
        for (resource, versions) in [("policybundles", [2, 3]), ("policies/status", [4, 5])] {
            restrict(resource);
            let mut turns = versions.into_iter().cycle();
            let change = || {
                cluster.apply(&[tenant(turns.next().unwrap())]);
                operator.log()
            };
            eventually(change, |log| log.contains(&format!("stop at {resource}")));
            operator.signal("KILL");
            cluster.kubectl("delete validatingadmissionpolicy stop");
            operator = cluster.operator();
            let policy = cluster.await_reason("kpol own -n shop", "Active");
            let version = drill.versions[text(&policy["status"]["policyHash"])];
            assert_eq!(policy["spec"], tenant(version)["spec"]);
            drill.await_version(version);
        }
    });
}

#[test]
fn a_bundle_or_revision_that_is_deleted_or_edited_heals() {
    let (drill, operator) = Drill::start(Cluster::start());
    let (cluster, bundle) = (&drill.cluster, "kbun tenant -n shop");
    let (revision, spec) = (drill.revision(), |what: &str| cluster.get(what)["spec"].clone());
    let (pointers, stored) = (spec(bundle), cluster.get(&revision));
    let forgery = json!({"apiVersion": stored["apiVersion"], "kind": stored["kind"], "metadata": {"name": stored["metadata"]["name"], "namespace": "kuberein-system"}, "spec": stored["spec"]});
    let forgery = forgery.to_string().replace(r#""a1""#, r#""zz""#);
    assert!(forgery.contains("zz"));

    drill.survive_whole(|| {
        cluster.kubectl(&format!("delete {revision}"));
        eventually(|| spec(&revision), |now| *now == stored["spec"]);
        let nowhere =
            json!([{"op": "replace", "path": "/spec/sources/0/revision", "value": "0".repeat(64)}]);
        cluster.kubectl(&format!("patch {bundle} --type json -p {nowhere}"));
        eventually(|| spec(bundle), |now| now["sources"] == pointers["sources"]);

        drop(operator);
        cluster.kubectl_with("replace --force -f -", &forgery);
        let fresh = cluster.webhook(&[]);
        fresh.await_ready();
        let there = fresh.for_caller(&drill.agent);
        assert_eq!(there.propose(&action("a1")).status, 503);
        let _operator = cluster.operator();
        there.await_hits(&action("a1"), &["VER-001"]);
    });

    let _operator = cluster.operator();
    let seen = drill.survive(|| {
        for bundle in [bundle, "kbun platform -n kuberein-system"] {
            let before = spec(bundle)["sources"].clone();
            cluster.kubectl(&format!("delete {bundle} --wait=false"));
            eventually(|| spec(bundle), |now| now["sources"] == before);
        }
        drill.enforce(2);
    });
    // Callers may be refused while the platform has no bundle, but none goes without the tenant's rules.
    assert_eq!(seen.iter().find(|it| !matches!(it, Ok(1 | 2) | Err(503))), None);
}

#[test]
fn a_namespace_is_deleted_and_made_again() {
    let (drill, _operator) = Drill::start(Cluster::start());
    let (cluster, revision) = (&drill.cluster, drill.revision());
    cluster.guard();
    let _controllers = Daemon::start(command("kube-controller-manager").args([
        &format!("--kubeconfig={}", cluster.path("kubeconfig").display()),
        "--controllers=namespace",
        "--leader-elect=false",
        "--secure-port=0",
    ]));
    let neighbour = cluster.agent(&drill.webhook, "default", "bot");
    let seen = drill.survive(|| {
        cluster.kubectl("delete namespace shop");
        eventually(|| cluster.get(&revision), Value::is_null);
        assert_eq!(neighbour.propose(&action("a0")).hits(), ["VER-000"]);
    });
    assert_eq!(seen.iter().find(|it| !matches!(it, Ok(1) | Err(401 | 503))), None);
    assert!(!drill.webhook.process.log().contains("can't write an Event"));
    let successor = cluster.agent(&drill.webhook, "shop", "bot");
    assert_eq!(successor.propose(&action("a1")).decision(), "ALLOW");
}
