//! A request's life, as the agent sees it.

use kuberein_e2e::*;
use serde_json::{Value, json};

fn refund(amount: u64) -> Value {
    with(action("refund"), json!({"action": {"params_redacted": {"amount": amount}}}))
}

fn refunds() -> Value {
    asks("TOP-001", "refund", json!({"approvers": ["leads"], "window_max": "10m"}))
}

fn approve(office: &Office, proposal: &Value, flags: &[&str]) -> String {
    let id = office.agents[0].propose(proposal).approval_id().to_owned();
    office.run_as("lee leads", &[&["approve", &id], flags].concat()).unwrap();
    id
}

#[test]
fn a_yes_lets_exactly_that_action_through_exactly_once() {
    let watching =
        with(asks("TOP-002", "watch", json!({"approvers": ["leads"]})), json!({"mode": "shadow"}));
    let office = Office::open(&[refunds(), watching], &[]);
    let Office { cluster, agents, replicas, .. } = &office;
    cluster.kubectl("label namespace shop kuberein.io/environment=staging");
    for agent in agents {
        eventually(
            || agent.propose(&action("watch")),
            |reply| reply.json["environment"] == "staging",
        );
    }
    let amount = 1 << 53;
    let opened = at_once(10, |n| agents[n % 2].propose(&refund(amount)));
    let id = opened[0].approval_id();
    assert!(
        opened.iter().all(|reply| reply.status == 202 && reply.approval_id() == id),
        "{opened:#?}"
    );
    assert_eq!(cluster.items("approvals -n shop").len(), 1);
    assert_eq!(opened[0].json["approval"]["approvers"], json!(["leads"]));

    let (poll, other) =
        (text(&opened[0].json["approval"]["poll"]), cluster.agent(&replicas[0], "shop", "other"));
    assert_eq!(agents[1].get(&format!("{poll}?wait=1ms")).json["status"], "pending");
    assert_eq!(other.get(poll).status, 404);
    let woken = at_once(2, |n| match n {
        0 => office.run_as("lee leads", &["approve", id, "--reason", "Checked."]).unwrap(),
        _ => agents[1].get(&format!("{poll}?wait=25s")).text,
    });
    assert!(
        woken[1].contains(r#""status":"approved""#) && woken[1].contains("lee (Checked.)"),
        "{woken:?}"
    );

    let in_prod = with(refund(amount), json!({"context": {"environment": "prod"}}));
    for (agent, changed) in
        [(&agents[0], refund(amount + 1)), (&agents[0], in_prod), (&other, refund(amount))]
    {
        let reply = agent.propose(&changed);
        assert!(reply.status == 202 && reply.approval_id() != id, "{reply:?}");
    }
    let numbered = |n: usize| with(refund(amount), json!({"id": format!("p{n}")}));
    let raced = at_once(50, |n| agents[n % 2].propose(&numbered(n)));
    let winners: Vec<usize> = (0..50).filter(|n| raced[*n].status != 202).collect();
    assert_eq!(winners.len(), 1, "{raced:#?}");
    for reply in [&raced[winners[0]], &agents[(winners[0] + 1) % 2].propose(&numbered(winners[0]))]
    {
        assert_eq!((reply.decision(), text(&reply.json["verdict"]["via_approval"])), ("ALLOW", id));
    }
    assert_eq!(cluster.items("approvals -n shop").len(), 5);
    let events = || cluster.kubectl(&format!("events -n shop --for approval/{id}"));
    eventually(events, |events| {
        ["Requested", "Approved", "Used"].iter().all(|step| events.matches(step).count() == 1)
    });
}

#[test]
fn a_window_a_denial_and_the_live_policy_are_each_respected() {
    let office = Office::open(&[refunds()], &[]);
    let decision = |amount| office.agents[1].propose(&refund(amount)).decision().to_owned();
    let id = approve(&office, &refund(1), &["--window", "9d"]);
    assert_eq!([decision(1), decision(1)], ["ALLOW", "ALLOW"]);
    let status = &office.cluster.get(&format!("kapp {id} -n shop"))["status"];
    let seconds = |time: &Value| text(time).parse::<jiff::Timestamp>().unwrap().as_second();
    assert_eq!(seconds(&status["until"]) - seconds(&status["since"]), 600);
    approve(&office, &refund(2), &["--window", "1s"]);
    eventually(|| decision(2), |decision| decision == "REQUIRE_APPROVAL");

    let denied = office.agents[0].propose(&refund(3)).approval_id().to_owned();
    office.run_as("lee leads", &["deny", &denied, "--reason", "Not \u{1b}[2Jtoday"]).unwrap();
    let reply = office.agents[1].propose(&refund(3));
    assert_eq!(
        (reply.status, reply.decision(), reply.hits()),
        (200, "BLOCK", vec!["KR-APR-001", "TOP-001"])
    );
    assert!(
        text(&reply.json["verdict"]["hits"][0]["message"])
            .starts_with(r"Denied by lee (Not \u{1b}[2Jtoday). That holds until 2")
    );

    let tenants = |rule: Value| office.enforce(&[policy("shop", "own", &[rule])]);
    tenants(blocks("SHOP-001", "unrelated"));
    assert_eq!(decision(1), "ALLOW");
    tenants(blocks("SHOP-001", "refund"));
    assert_eq!(decision(1), "BLOCK");
    tenants(asks("SHOP-001", "refund", json!({"approvers": ["tess"]})));
    let both = approve(&office, &refund(1), &[]);
    assert_eq!(decision(1), "REQUIRE_APPROVAL");
    office.run_as("tess", &["approve", &both]).unwrap();
    assert_eq!([decision(1), decision(1)], ["ALLOW", "REQUIRE_APPROVAL"]);

    office.cluster.kubectl("delete kpol own -n shop");
    office.enforce(&[cluster_policy(
        "top",
        &[with(refunds(), json!({"approval": {"approvers": ["others"]}}))],
    )]);
    assert_eq!(decision(1), "REQUIRE_APPROVAL");
}

#[test]
fn requests_escalate_and_expire_unattended_and_each_step_is_announced_as_text() {
    let (slack, url) =
        (Receiver::start(|_| Some(json!({}))), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&url, format!("{}\n", slack.url)).unwrap();
    let escalating = |after: &str| json!({"approvers": ["leads"], "escalate_to": ["boss"], "escalate_after": after});
    let rules = [
        asks("TOP-001", "soon", escalating("1s")),
        asks("TOP-002", "later", escalating("10m")),
        asks("TOP-003", "brief", json!({"approvers": ["leads"], "timeout": "1s"})),
    ];
    let office = Office::open(
        &rules,
        &["--notify-format", "slack", "--notify-url-file", url.path().to_str().unwrap()],
    );
    let loud = json!({"action": {"params_redacted": {"card": "private"}}, "context": {"intent": "<!channel> <https://example.com|click>"}});
    let [soon, later, brief] = ["soon", "later", "brief"].map(|name| {
        office.agents[0].propose(&with(action(name), loud.clone())).approval_id().to_owned()
    });

    let status = |id: &str| office.cluster.get(&format!("kapp {id} -n shop"))["status"].clone();
    eventually(|| status(&brief), |status| status["phase"] == "Expired");
    eventually(|| status(&soon), |status| status["escalated"] == json!(["platform"]));
    assert!(
        office
            .run_as("lee leads", &["approve", &brief])
            .unwrap_err()
            .contains("is expired already")
    );
    assert!(
        office.run_as("boss", &["approve", &later]).unwrap_err().contains("it waits for leads")
    );
    office.run_as("boss", &["approve", &soon]).unwrap();

    let posts = eventually(|| slack.requests(), |posts| posts.len() == 6);
    let mut steps: Vec<&str> =
        posts.iter().filter_map(|(_, post)| text(&post["text"]).split(':').next()).collect();
    steps.sort_unstable();
    assert_eq!(steps, ["Approved", "Escalated", "Expired", "Requested", "Requested", "Requested"]);
    let all = json!(posts).to_string();
    assert!(
        all.contains("&lt;!channel&gt;") && !all.contains('<') && !all.contains("private"),
        "{all}"
    );
}

#[test]
fn limits_are_stated_and_a_rule_with_no_approvers_needs_a_fallback() {
    let office = Office::open(&[refunds(), asks("TOP-002", "orphan", Value::Null)], &[]);
    let agent = &office.agents[0];
    let sized = |bytes: usize| {
        with(
            action("refund"),
            json!({"action": {"params_redacted": {"text": "\"".repeat(bytes / 2)}}}),
        )
    };
    let reply = agent.propose(&sized(513 << 10));
    assert!(
        reply.decision() == "BLOCK" && reply.text.contains("the limit is 512 KiB"),
        "{reply:?}"
    );
    approve(&office, &sized(511 << 10), &[]);
    assert_eq!(agent.propose(&sized(511 << 10)).decision(), "ALLOW");

    let reply = agent.propose(&action("orphan"));
    assert!(
        reply.status == 202
            && reply.approval_id().is_empty()
            && reply.text.contains("--fallback-approvers"),
        "{reply:?}"
    );
    let with_fallback = office.cluster.webhook(&["--fallback-approvers", "ops"]);
    with_fallback.await_ready();
    let reply = with_fallback.for_caller(agent).propose(&action("orphan"));
    office.run_as("olly ops", &["deny", reply.approval_id()]).unwrap();
    eventually(
        || agent.get(text(&reply.json["approval"]["poll"])),
        |it| it.json["status"] == "denied",
    );
    eventually(|| office.cluster.kubectl("get kapp -n shop"), |list| list.contains("Denied"));

    let statuses: Vec<u16> = (0..21).map(|amount| agent.propose(&refund(amount)).status).collect();
    assert_eq!(statuses, [vec![202; 20], vec![429]].concat());
}

#[test]
fn equally_severe_rules_allow_the_shorter_window_and_a_rounded_number_is_not_asked_about() {
    let rule = |id, window: &str| asks(id, "pay", json!({"approvers": [id], "window_max": window}));
    let office =
        Office::open(&[rule("TOP-001", "8h"), rule("TOP-002", "10m"), rule("TOP-003", "8h")], &[]);
    let pay = |account: &str| {
        let action = r#"{"kind": "mcp_tool", "name": "pay", "target": "t", "params_redacted": {"to": [ACCOUNT]}}"#;
        office.agents[0].post(format!(r#"{{"action": {}}}"#, action.replace("ACCOUNT", account)))
    };
    let request =
        office.cluster.get(&format!("kapp {} -n shop", pay("9876543210987654321").approval_id()));
    assert_eq!(request["spec"]["request"]["asks"][0]["window_max_seconds"], 600, "{request}");
    assert!(pay("98765432109876543210").hits().contains(&"KR-APR-002"));
}
