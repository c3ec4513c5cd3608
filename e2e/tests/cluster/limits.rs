//! One caller or tenant takes all that it can, and the others go on.

use std::io::{self, Read};
use std::sync::{Arc, OnceLock};

use kuberein_e2e::*;
use reqwest::blocking::Body;
use serde_json::{Value, json};

/// A body that does not come until it is told to end.
struct Stalled(Arc<OnceLock<()>>);

impl Read for Stalled {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.wait();
        Ok(0)
    }
}

fn unharmed(bystander: &Agent, abuse: impl FnOnce()) {
    let replies = under_load(|_| bystander.propose(&action("x")), abuse);
    assert!(!replies.is_empty());
    assert_eq!(replies.iter().find(|reply| reply.decision() != "ALLOW").map(|it| &it.text), None);
}

#[test]
fn huge_bodies_slow_requests_and_bad_tokens_are_refused() {
    let (cluster, _operator, webhook) = Cluster::running();
    let [greedy, bystander] =
        ["greedy", "bystander"].map(|name| cluster.agent(&webhook, "shop", name));
    let own_connections = http_client(Some(&std::fs::read(cluster.path("ca.crt")).unwrap()));
    let bystander = Agent { client: own_connections, ..bystander };
    let newcomer = cluster.account(&webhook, "shop", "new");
    let largest = format!("{}{}", action("x"), " ".repeat(1 << 20))[..1 << 20].to_owned();
    unharmed(&bystander, || {
        for reply in at_once(8, |_| greedy.post(" ".repeat(4 << 20))) {
            assert_eq!((reply.status, reply.detail()), (413, "a proposal may be 1 MiB at most"));
        }

        let end = Arc::new(OnceLock::new());
        let stall = || {
            let (agent, body) = (greedy.clone(), Body::sized(Stalled(Arc::clone(&end)), 1 << 20));
            std::thread::spawn(move || {
                agent.send(agent.client.post(format!("{}/v1/proposals", agent.url)).body(body))
            });
        };
        let crowd = || {
            (0..16).for_each(|_| stall());
            greedy.post(largest.clone())
        };
        let refusal = eventually(crowd, |reply| reply.status != 200);
        assert!(refusal.status == 429 && refusal.detail().contains("32 MiB"), "{refusal:?}");
        assert_eq!(bystander.post(largest.clone()).status, 200);
        // The slow ones run out of time, and the room is free again.
        eventually(|| greedy.post(largest.clone()), |reply| reply.status == 200);
        end.set(()).unwrap();

        let (signed, _) = greedy.token.as_ref().unwrap().rsplit_once('.').unwrap();
        let forge =
            |n| greedy.with_token(Some(&format!("{signed}.{n:0342}"))).propose(&action("x"));
        for reply in at_once(64, forge) {
            assert!(matches!(reply.status, 401 | 429), "{reply:?}");
        }
        assert_eq!(newcomer.propose(&action("x")).hits(), ["AG-IDN-007"]);
    });
}

#[test]
fn costly_rules_costly_tests_and_too_many_policies_are_refused() {
    let (cluster, _operator, webhook) = Cluster::running();
    let bystander = cluster.agent(&webhook, "shop", "bot");
    let matching = |id: String, regex: &str| {
        with(
            blocks(&id, "*"),
            json!({"when": {"field": "action.params_redacted.x", "regex": regex}}),
        )
    };
    let large: Vec<Value> =
        (10..60).map(|n| matching(format!("BIG-0{n}"), &format!(r"{n}\w{{100}}"))).collect();
    let slow: Vec<Value> =
        (10..40).map(|n| matching(format!("SLOW-0{n}"), "z[a-y]{0,200}z")).collect();
    let base = with(
        attended(action("x")),
        json!({"action": {"params_redacted": {"x": "a".repeat(100_000)}}}),
    );
    let cases: Vec<Value> =
        (0..100).map(|n| json!({"id": format!("c{n}"), "expect": {"decision": "ALLOW"}})).collect();
    let tested = with(
        policy("kube-public", "tested", &slow),
        json!({"spec": {"tests": {"base": base, "cases": cases}}}),
    );
    let many = (0..1010).map(|n| {
        policy("default", &format!("p{n:04}"), &[blocks(&format!("MANY-{}", 1000 + n), "y")])
    });
    let all: Vec<Value> =
        [policy("kube-node-lease", "large", &large), tested].into_iter().chain(many).collect();

    unharmed(&bystander, || {
        cluster.kubectl_with(
            "create --validate=false -f -",
            &json!({"apiVersion": "v1", "kind": "List", "items": all}).to_string(),
        );
        cluster.apply(&[
            cluster_policy("top", &[blocks("TOP-001", "z")]),
            policy("shop", "own", &[blocks("OWN-001", "z")]),
        ]);
        bystander.await_hits(&action("z"), &["OWN-001", "TOP-001"]);
        // Each wait is for a part of the writes, so that none depends on the machine's speed.
        for n in (0..1000).step_by(100) {
            let events = format!("events --field-selector involvedObject.name=p{n:04}");
            eventually(|| cluster.get(&events), |it| it["items"][0]["reason"] == "Activated");
        }
        for n in (0..1000).step_by(100) {
            cluster.await_reason(&format!("kpol p{n:04}"), "Active");
        }
        for (what, reason, words) in [
            ("kpol large -n kube-node-lease", "TooCostly", "too large for a tenant"),
            ("kpol tested -n kube-public", "TestFailed", "all the work that tests may take"),
            ("kpol p1009", "TooManyPolicies", "may have 1000 Policies"),
        ] {
            let ready = condition(&cluster.await_reason(what, reason), "Ready");
            assert!(text(&ready["message"]).contains(words), "{ready}");
        }
    });
}
