//! Whose yes counts, and that nothing is used up unless the action goes ahead and is recorded.

use std::time::Duration;

use kuberein_e2e::*;
use serde_json::{Value, json};

use crate::readings::assert_refused;
use crate::usage::{funded, usage};

const URL: &str = "https://tools.example.com/mcp";

fn by(group: &str) -> Value {
    json!({"approvers": [group]})
}

#[test]
fn every_asking_rules_approvers_must_agree() {
    let on =
        |words: &str| json!({"when": {"field": "action.params_redacted.sql", "contains": words}});
    let urgent = json!({"severity": "CRITICAL", "approval": {"window_max": "1m"}});
    let rules = [
        with(asks("TOP-001", "run", by("dba")), on("drop table")),
        with(with(asks("TOP-002", "run", by("devs")), on("git push")), urgent),
    ];
    let office = Office::open(&rules, &[]);
    let propose = |table: &str| {
        let params = json!({"sql": format!("drop table {table} # git push")});
        office.agents[0]
            .propose(&with(action("run"), json!({"action": {"params_redacted": params}})))
    };
    let opened = propose("a");
    assert_eq!(opened.json["approval"]["approvers"], json!(["dba", "devs"]));
    let asks = &office.cluster.get(&format!("kapp {} -n shop", opened.approval_id()))["spec"]["request"]
        ["asks"];
    assert_eq!([&asks[0]["window_max_seconds"], &asks[1]["window_max_seconds"]], [60, 60]);
    office.run_as("dev devs", &["approve", opened.approval_id()]).unwrap();
    assert_eq!(propose("a").json["approval"]["approvers"], json!(["dba"]));
    office.run_as("dee dba", &["approve", opened.approval_id()]).unwrap();
    assert_eq!(propose("a").decision(), "ALLOW");

    office.run_as("bo dba devs", &["approve", propose("b").approval_id()]).unwrap();
    assert_eq!(propose("b").decision(), "ALLOW");
}

#[test]
fn a_client_that_hangs_up_leaves_nothing_unrecorded() {
    let office = Office::open(&[asks("TOP-001", "work.ask*", by("leads"))], &[]);
    let [agent, _] = funded(&office, "hasty", json!({"steps": 1000}));
    let hang_up = |name: &str, millis: u64| {
        agent.get("/healthz");
        let request = agent.client.post(format!("{}/v1/proposals", agent.url)).json(&action(name));
        agent.send(request.timeout(Duration::from_millis(millis))).is_err()
    };
    let mut hung_up = 0;
    for millis in 1..=18 {
        let names = [format!("work.ask{millis}"), "work".to_owned(), "work".to_owned()];
        hung_up += names.iter().filter(|name| hang_up(name, millis)).count();
    }
    assert!(hung_up > 0);

    let replica = &office.replicas[0].process;
    let counts = || {
        let verdicts = replica.recorded("verdict");
        let count = |decision: &str| {
            let own = verdicts.iter().filter(|it| it["caller"]["service_account"] == "hasty");
            own.filter(|it| it["decision"] == decision).count()
        };
        let stored = [
            usage(&office, "hasty")["steps"].as_u64().unwrap_or(0) as usize,
            office.cluster.items("kapp -n shop").len(),
        ];
        (stored, [count("ALLOW"), count("REQUIRE_APPROVAL")], replica.recorded("approval").len())
    };
    // These wait behind whatever is still under way.
    agent.propose(&action("work"));
    agent.propose(&action("work.ask"));
    eventually(counts, |(stored, recorded, announced)| {
        stored == recorded && stored[1] == *announced
    });
}

#[test]
fn an_approval_outlives_a_failed_charge_and_a_batch_that_has_its_call_twice() {
    let office = Office::open(&[asks("TOP-001", "work.ask", by("leads"))], &[]);
    let [agent, _] = funded(&office, "asker", json!({"steps": 10}));
    let id = agent.propose(&action("work.ask")).approval_id().to_owned();
    office.run_as("lee leads", &["approve", &id]).unwrap();
    office.cluster.exhaust_quota("shop", "usages");
    let refused = agent.propose(&action("work.ask"));
    assert!(
        refused.status == 503 && refused.detail().contains("could not be stored"),
        "{refused:?}"
    );
    office.cluster.kubectl("delete quota none -n shop");
    let passed = eventually(|| agent.propose(&action("work.ask")), |reply| reply.status != 503);
    assert_eq!(passed.json["verdict"]["via_approval"], id.as_str());

    let call = tool_call("work.ask", json!({}));
    let post = |body: &Value| agent.post_via_gateway(URL, body);
    office.run_as("lee leads", &["approve", approval_named_in(&post(&call).text)]).unwrap();
    assert_refused(
        &post(&json!([call, with(call.clone(), json!({"id": 8}))])),
        "has this call twice",
    );
    assert_eq!([post(&call).status, post(&call).status], [200, 403]);
    assert_eq!(usage(&office, "asker")["steps"], 2);
}

#[test]
fn an_approved_mcp_message_passes_under_a_new_id_and_through_its_rounds() {
    let office = Office::open(&[asks("TOP-001", "pay", by("leads"))], &[]);
    let post = |body: &Value| office.agents[0].post_via_gateway(URL, body);
    let approve = |body: &Value| {
        office.run_as("lee leads", &["approve", approval_named_in(&post(body).text)]).unwrap();
    };
    let call = tool_call("pay", json!({"amount": 5}));
    let round = |call: &Value, n: u32| {
        let more = json!({"inputResponses": {"confirm": {"action": "accept"}}, "requestState": n.to_string()});
        with(call.clone(), json!({"id": 100 + n, "params": more}))
    };
    // A plain yes is for one request. The request that a later round opens tells of the rounds.
    approve(&call);
    assert_eq!(post(&call).status, 200);
    let refusal = post(&round(&call, 1)).text;
    let shown = office.run_as("lee leads", &["approvals", approval_named_in(&refusal)]).unwrap();
    assert!(shown.contains("up to 5 times"), "{shown}");
    approve(&round(&call, 1));
    assert_eq!([post(&call).status, post(&round(&call, 1)).status], [200, 200]);
    for repeat in [&call, &round(&call, 1), &round(&tool_call("pay", json!({"amount": 6})), 2)] {
        assert_refused(&post(repeat), "is waiting for leads");
    }
    assert_eq!([2, 3, 4, 5].map(|n| post(&round(&call, n)).status), [200, 200, 200, 403]);

    office.enforce(&[cluster_policy("top", &[asks("TOP-002", "POST", by("leads"))])]);
    let read = |id: u32, uri: &str| json!({"jsonrpc": "2.0", "id": id, "method": "resources/read", "params": {"uri": uri, "_meta": {"progressToken": id}}});
    approve(&read(1, "db://a"));
    assert_eq!(
        [read(2, "db://b"), read(3, "db://a"), read(4, "db://a")].map(|it| post(&it).status),
        [403, 200, 403]
    );

    // The rule is about the whole request, so a yes does not carry over to other calls beside the first.
    let batch = |second: &str| json!([tool_call("list", json!({})), tool_call(second, json!({}))]);
    approve(&batch("read"));
    assert_eq!([post(&batch("wipe")).status, post(&batch("read")).status], [403, 200]);
}
