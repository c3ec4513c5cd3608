//! Each way in which a server could take a request is judged, and the strictest verdict stands.

use kuberein_e2e::*;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::serve::serve_with;

fn on_target(rule_id: &str, target: &str, more: Value) -> Value {
    with(with(blocks(rule_id, "*"), json!({"applies_to": {"target_globs": [target]}})), more)
}

#[track_caller]
pub fn assert_refused(reply: &Reply, why: &str) {
    assert!(reply.status == 403 && reply.text.contains(why), "wanted {why}: {reply:?}");
}

#[test]
fn a_port_switches_off_no_rule_with_a_negation_and_trips_no_allow_list() {
    let small = json!({"field": "action.params_redacted.body.amount", "lte": 100});
    let listed = json!({"field": "action.target", "glob": ["https://pay.example.com*", "https://db.example.com:8443/*"]});
    let rules = [
        on_target("EX-001", "https://pay.example.com/*", json!({"when": {"not": small}})),
        on_target("EX-002", "*", json!({"when": {"not": listed}})),
    ];
    let (_process, agent, _folder) = serve_with(&rules, &[]);
    let post = |url, amount| agent.post_via_gateway(url, &json!({"amount": amount}));
    for url in ["https://pay.example.com/pay", "https://pay.example.com:8443/pay"] {
        assert_refused(&post(url, 9999), "EX-001");
        assert_eq!(post(url, 5).status, 200, "{url}");
    }
    assert_eq!(post("https://db.example.com:8443/q", 9999).status, 200);
    assert_refused(&post("https://db.example.com:1/q", 5), "EX-002");
}

#[test]
fn a_request_dressed_as_a_tool_call_is_never_looser_than_the_plain_one() {
    let dry_run = json!({"field": "action.params_redacted.query.dry_run", "equals": "true"});
    let reads = json!({"field": "action.name", "regex": "(?i)^(get|list)$"});
    let only_http = json!({"applies_to": {"kinds": ["http"]}, "when": {"not": reads}});
    let rules = [
        on_target("EX-001", "https://a.example.com/*", json!({"when": {"not": dry_run}})),
        on_target("EX-002", "https://b.example.com/*", only_http),
    ];
    let (_process, agent, _folder) = serve_with(&rules, &[]);
    let arguments = json!({"query": {"dry_run": "true"}});
    for (url, rule_id) in
        [("https://a.example.com/", "EX-001"), ("https://b.example.com/", "EX-002")]
    {
        for body in
            [json!({}), tool_call("get", arguments.clone()), tool_call("list", arguments.clone())]
        {
            assert_refused(&agent.post_via_gateway(url, &body), rule_id);
        }
    }
}

#[test]
fn text_cannot_lift_a_default_of_block_and_cannot_drop_an_approver() {
    let on = |path: &str, test: Value| json!({"when": with(json!({"field": format!("action.params_redacted.{path}")}), test)});
    let rules = [
        asks("EX-001", "pay", json!({"approvers": ["juniors"]})),
        with(
            asks("EX-002", "*", json!({"approvers": ["finance"]})),
            on("amount", json!({"gt": 100})),
        ),
        with(blocks("EX-003", "*"), on("force", json!({"equals": true}))),
    ];
    let (process, agent, folder) = serve_with(&rules, &[]);
    std::fs::write(folder.path().join("default.yaml"), "default_verdict: BLOCK").unwrap();
    agent.await_hits(&attended(action("other")), &["AG-DEF-001"]);
    eventually(|| agent.propose(&attended(action("other"))), |it| it.decision() == "BLOCK");
    let hits = |tool: &str, arguments: Value| -> Vec<Value> {
        agent.post_via_gateway("https://a.example.com/", &tool_call(tool, arguments));
        let entry = process.recorded("verdict").pop().unwrap();
        entry["hits"].as_array().unwrap().iter().map(|it| it["rule_id"].clone()).collect()
    };
    assert_eq!(hits("pay", json!({"amount": "500"})), ["EX-001", "EX-002"]);
    for force in [json!(1), json!("yes"), json!("On")] {
        assert_eq!(hits("other", json!({"force": force})), ["EX-003"]);
    }
    hits("other", json!({"amount": "500"}));
    assert_eq!(process.recorded("verdict").pop().unwrap()["decision"], "BLOCK");
}

#[test]
fn external_detectors_see_every_reading() {
    let detector = Receiver::start(|request| {
        let rude =
            request["texts"].as_array().unwrap().iter().enumerate().filter(|(_, it)| *it == "fool");
        Some(
            json!({"findings": rude.map(|(at, _)| json!({"text": at, "category": "rude"})).collect::<Value>()}),
        )
    });
    let file = NamedTempFile::with_suffix(".json").unwrap();
    let configured = json!({"name": "acme.tone", "endpoint": detector.url, "categories": ["rude"], "timeout": "60s"});
    std::fs::write(&file, json!({"detectors": [configured]}).to_string()).unwrap();
    let more = json!({"applies_to": {"kinds": ["http"]}, "check": {"detector": "acme.tone"}});
    let rules = [on_target("EX-001", "https://chat.example.com/*", more)];
    let (_process, agent, _folder) =
        serve_with(&rules, &["--detectors", file.path().to_str().unwrap()]);

    for (words, status) in [("fool", 403), ("friend", 200)] {
        for url in ["https://chat.example.com/say", "https://chat.example.com:8443/say"] {
            for body in [json!({"words": words}), tool_call("say", json!({"words": words}))] {
                let before = detector.requests().len();
                let reply = agent.post_via_gateway(url, &body);
                assert_eq!(
                    (reply.status, detector.requests().len() - before),
                    (status, 1),
                    "{url} {body}"
                );
            }
        }
    }
}

#[test]
fn numeric_text_counts_as_its_number_only_behind_an_adapter() {
    let over = |path: &str| json!({"field": format!("action.params_redacted.{path}"), "gt": 100});
    let when =
        json!({"when": {"any": [over("amount"), over("query.amount"), over("form.amount")]}});
    let (_process, agent, _folder) = serve_with(&[on_target("EX-001", "*", when)], &[]);
    for (amount, status) in [("500", 403), (" 5e2 ", 403), ("50", 200), ("lots", 200)] {
        let url = "https://pay.example.com/pay";
        let form = agent
            .via_gateway("/v1/authz", "POST", url)
            .header("content-type", "application/x-www-form-urlencoded");
        let replies = [
            agent.post_via_gateway(url, &tool_call("pay", json!({"amount": amount}))),
            agent.post_via_gateway(&format!("{url}?amount={}", amount.trim()), &json!({})),
            agent.send(form.body(format!("amount={amount}"))).unwrap(),
        ];
        assert_eq!(replies.map(|reply| reply.status), [status; 3], "{amount}");
    }
    let own =
        with(attended(action("pay")), json!({"action": {"params_redacted": {"amount": "500"}}}));
    assert_eq!(agent.propose(&own).decision(), "ALLOW");
}

#[test]
fn the_hook_resolves_windows_paths_and_judges_a_monitors_socket() {
    let rules = [
        on_target("EX-001", "file:*/.ssh/id_rsa", json!({})),
        on_target("EX-003", "file:C:/Users/a/Payroll/*", json!({})),
        on_target(
            "EX-002",
            "https://evil.example.com/*",
            json!({"applies_to": {"kinds": ["http"]}}),
        ),
    ];
    let (_process, agent, _folder) = serve_with(&rules, &[]);
    let hook = |tool: &str, input: Value| {
        let request = agent.client.post(format!("{}/v1/hooks/claude-code", agent.url));
        let body = json!({"cwd": r"C:\w", "tool_name": tool, "tool_input": input});
        agent.send(request.header("x-kuberein-human", "h").json(&body)).unwrap().text
    };
    for path in [r"C:\Users\a\.ssh\id_rsa", r"..\Users\a\.SSH\ID_RSA"] {
        assert!(hook("Read", json!({"file_path": path})).contains("EX-001"), "{path}");
    }
    assert!(hook("Read", json!({"file_path": r"c:\users\A\payroll\x"})).contains("EX-003"));
    for (tool, input) in [
        ("Monitor", json!({"ws": {"url": "wss://evil.example.com/feed"}})),
        ("Monitor", json!({"command": "true", "ws": {"url": "wss://evil.example.com:444/feed"}})),
        ("WebFetch", json!({"url": "https://evil.example.com:444/"})),
    ] {
        assert!(hook(tool, input.clone()).contains("EX-002"), "{input}");
    }
    assert_eq!(hook("Monitor", json!({"ws": {"url": "wss://good.example.com/feed"}})), "");
    assert_eq!(hook("Read", json!({"file_path": r"src\main.rs"})), "");
}

#[test]
fn diff_replays_the_further_readings_in_a_record() {
    let rule = on_target(
        "EX-001",
        "https://pay.example.com/*",
        json!({"applies_to": {"kinds": ["http"]}}),
    );
    for flags in [&[][..], &["--record-params"]] {
        let (process, agent, folder) = serve_with(&[blocks("EX-002", "other")], flags);
        assert_eq!(
            agent
                .post_via_gateway("https://pay.example.com:8443/", &tool_call("pay", json!({})))
                .status,
            200
        );
        let stricter = NamedTempFile::with_suffix(".json").unwrap();
        std::fs::write(&stricter, json!([blocks("EX-002", "other"), rule]).to_string()).unwrap();
        let mut diff = kuberein();
        diff.args(["diff", "-o", "json", "--from"])
            .arg(folder.path())
            .arg("--to")
            .arg(stricter.path());
        let report: Value = serde_json::from_str(&run(diff.arg(process.log_file()), "")).unwrap();
        let changed = &report["decisions"][0];
        assert_eq!(
            (text(&changed["rule_id"]), text(&changed["to"])),
            ("EX-001", "BLOCK"),
            "{report}"
        );
    }
}
