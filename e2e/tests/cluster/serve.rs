use std::io::{Read, Write};
use std::net::TcpStream;

use kuberein_e2e::*;
use serde_json::{Value, json};
use tempfile::TempDir;

fn serve(rules: &[Value]) -> (Daemon, Agent, TempDir) {
    serve_with(rules, &[])
}

pub fn serve_with(rules: &[Value], flags: &[&str]) -> (Daemon, Agent, TempDir) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("rules.json"), json!(rules).to_string()).unwrap();
    let process = Daemon::start(
        kuberein().args(["serve", "--listen", "0", "-p"]).arg(folder.path()).args(flags),
    );
    let agent = Agent {
        client: http_client(None),
        url: format!("http://{}", process.address("proposals")),
        token: None,
    };
    (process, agent, folder)
}

#[test]
fn it_answers_counts_and_describes_itself() {
    let ask = with(
        blocks("EX-002", "ask"),
        json!({"verdict": "REQUIRE_APPROVAL", "approval": {"approvers": ["sre"]}}),
    );
    let (_process, agent, _folder) = serve(&[blocks("EX-001", "drop"), ask]);
    assert!(agent.url.starts_with("http://127.0.0.1:"));

    let allowed = agent.propose(&json!({"proposal": attended(action("read"))}));
    let blocked = agent.propose(&attended(action("drop")));
    let asked = agent.propose(&attended(action("ask")));
    assert_eq!(
        [&allowed, &blocked, &asked].map(|reply| (reply.status, reply.decision())),
        [(200, "ALLOW"), (200, "BLOCK"), (202, "REQUIRE_APPROVAL")]
    );
    assert_eq!(asked.json["approval"]["approvers"], json!(["sre"]));
    assert_eq!(agent.propose(&action("read")).hits(), ["AG-IDN-007"]);

    assert_eq!(agent.metric(r#"kuberein_decisions_total{decision="BLOCK"}"#), 2.0);
    assert_eq!(agent.metric("kuberein_decisions_no_rule_matched_total"), 1.0);
    assert_eq!(agent.metric("kuberein_decision_duration_seconds_count"), 4.0);
    let keys = |object: &Value| object.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(
        keys(&agent.get("/openapi.json").json["components"]["schemas"]["Answer"]["properties"]),
        keys(&asked.json)
    );
}

#[test]
fn bad_bodies_get_the_right_problem_and_no_value_comes_back() {
    let (_process, agent, _folder) = serve(&[]);
    let params = |text: &str| {
        format!(
            r#"{{"principal":{{"human_hash":"h"}},"action":{{"kind":"http","name":"n","target":"t","params_redacted":{text}}}}}"#
        )
    };
    let nested = |depth: usize| {
        params(&format!("{}1{}", r#"{"a":"#.repeat(depth - 2), "}".repeat(depth - 2)))
    };
    let sized = |bytes: usize| {
        params(&format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes - params(r#"{"a":""}"#).len())))
    };
    for (body, status, words) in [
        (String::new(), 400, "not valid JSON"),
        ("hunter2".to_owned(), 400, "not valid JSON"),
        (params("{}") + "{}", 400, "trailing characters"),
        (params(r#"{"a":1,"a":"hunter2"}"#), 400, "duplicate key `action.params_redacted.a`"),
        (nested(65), 400, "more than 64 levels"),
        ("[".repeat(500_000), 400, "more than 64 levels"),
        (sized((1 << 20) + 1), 413, "1 MiB"),
        (sized(8 << 20), 413, "1 MiB"),
        ("[]".to_owned(), 422, "must be an object"),
        (params(r#""hunter2""#), 422, "`action.params_redacted` must be an object"),
    ] {
        let reply = agent.post(body);
        assert_eq!(
            (reply.status, &*reply.content_type),
            (status, "application/problem+json"),
            "{words}"
        );
        assert!(reply.detail().contains(words) && !reply.text.contains("hunter2"), "{reply:?}");
    }
    assert_eq!(agent.post(*b"{\"id\":\"\xff\"}").status, 400);
    assert_eq!([agent.post(nested(64)).status, agent.post(sized(1 << 20)).status], [200, 200]);
    assert_eq!([agent.get("/v1/proposals").status, agent.get("/nothing").status], [405, 404]);
}

#[test]
fn it_reloads_files_and_keeps_the_last_good_rules() {
    let (_process, agent, folder) = serve(&[blocks("EX-001", "a")]);
    let write = |rule: Value| {
        std::fs::write(folder.path().join("more.json"), json!([rule]).to_string()).unwrap()
    };
    write(blocks("EX-002", "b"));
    agent.await_hits(&attended(action("b")), &["EX-002"]);
    write(broken_rule());
    let reply = eventually(
        || agent.propose(&attended(action("b"))),
        |reply| reply.json["degraded"] != json!([]),
    );
    assert!(
        reply.hits() == ["EX-002"] && text(&reply.json["degraded"][0]).ends_with("more.json"),
        "{reply:?}"
    );
    write(blocks("EX-003", "b"));
    assert_eq!(agent.await_hits(&attended(action("b")), &["EX-003"]).json["degraded"], json!([]));
}

#[test]
fn it_finishes_a_request_under_way_on_sigterm() {
    let (mut process, _agent, _folder) = serve(&[blocks("EX-001", "a")]);
    let (address, body) = (process.address("proposals"), attended(action("a")).to_string());
    let mut stream = TcpStream::connect(&address).unwrap();
    write!(stream, "POST /v1/proposals HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();

    process.signal("TERM");
    eventually(|| TcpStream::connect(&address).is_err(), |refused| *refused);
    stream.write_all(body.as_bytes()).unwrap();
    let response = std::io::read_to_string(stream).unwrap();
    assert!(response.starts_with("HTTP/1.1 200") && response.contains("EX-001"), "{response}");
    assert!(process.exit_status().success());
}

#[test]
fn it_says_when_rules_read_an_unset_caller_and_takes_one_from_the_manifests() {
    let in_shop = with(blocks("EX-001", "shop"), json!({"match": "caller.namespace == 'shop'"}));
    let in_prod = with(blocks("EX-002", "prod"), json!({"applies_to": {"environments": ["prod"]}}));
    let (_process, agent, folder) = serve(&[in_shop, in_prod]);
    let degraded = || agent.propose(&attended(action("shop"))).json["degraded"].clone();
    let unset = "caller.namespace is not set, and reads as empty in EX-001; pass --namespace";
    assert_eq!(degraded(), json!([unset]));

    let labels = json!({"kuberein.io/environment": "dev"});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": labels}});
    let tenant = format!("{namespace}\n---\n{}", policy("shop", "own", &[]));
    std::fs::write(folder.path().join("tenant.yaml"), tenant).unwrap();
    agent.await_hits(&attended(action("shop")), &["EX-001"]);
    assert_eq!(degraded(), json!([]));
    let claims_prod = with(attended(action("prod")), json!({"context": {"environment": "prod"}}));
    assert_eq!(agent.propose(&attended(action("prod"))).decision(), "ALLOW");
    assert_eq!(agent.propose(&claims_prod).decision(), "BLOCK");
}

#[test]
fn counts_are_kept_in_memory_across_an_edit_and_no_caller_can_supply_them() {
    let limited =
        |max: u32| with(blocks("EX-001", "pay"), json!({"limit": {"max": max, "per": "1h"}}));
    let (_process, agent, folder) = serve(&[limited(10)]);
    let (pay, hash) = (attended(action("pay")), agent.propose(&action("probe")).hash().to_owned());
    let allowed = |count| {
        at_once(count, |_| agent.propose(&pay)).iter().filter(|it| it.decision() == "ALLOW").count()
    };
    assert_eq!(allowed(30), 10);
    std::fs::write(folder.path().join("rules.json"), json!([limited(12)]).to_string()).unwrap();
    eventually(|| agent.propose(&action("probe")), |reply| reply.hash() != hash);
    assert_eq!(allowed(5), 2);
    assert!(
        agent
            .propose(&json!({"proposal": pay, "earlier": []}))
            .detail()
            .contains("the server's to supply")
    );
}
