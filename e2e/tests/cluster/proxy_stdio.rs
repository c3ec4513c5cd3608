//! `kuberein proxy` on standard input and output, with the test as both its client and its server.

use std::net::TcpListener;

use kuberein_e2e::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::proxy_sdks::{CARD, masks_cards, webhook_flags};

struct Ends {
    client: Lines,
    server: Lines,
    proxy: Daemon,
}

/// The flags that decide with these rules.
pub fn policy_flags(rules: &[Value]) -> (Vec<String>, TempDir) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("rules.json"), json!(rules).to_string()).unwrap();
    (vec!["-p".to_owned(), folder.path().display().to_string()], folder)
}

pub fn call(id: u32, tool: &str) -> Value {
    with(tool_call(tool, json!({})), json!({"id": id}))
}

pub fn result(id: impl Into<Value>, text: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": {"content": [{"type": "text", "text": text}]}})
}

pub fn said(answer: &Value) -> &str {
    text(&answer["result"]["content"][0]["text"])
}

impl Ends {
    fn open(flags: &[String]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let script = format!(
            "exec 3<>/dev/tcp/127.0.0.1/{}; cat <&3 & cat >&3; exit 7",
            listener.local_addr().unwrap().port()
        );
        let (client, proxy) = Lines::with(
            kuberein()
                .args(["proxy", "--name", "shop"])
                .args(flags)
                .args(["--", "bash", "-c", &script]),
        );
        let socket = listener.accept().unwrap().0;
        Self { client, server: Lines::new(socket.try_clone().unwrap(), socket), proxy }
    }

    /// Shows that nothing else has reached either end.
    #[track_caller]
    fn assert_quiet(&mut self) {
        let (ping, pong) = (
            json!({"jsonrpc": "2.0", "id": "p", "method": "ping"}),
            json!({"jsonrpc": "2.0", "id": "p", "result": {}}),
        );
        self.client.send(&ping);
        assert_eq!(self.server.json(), ping);
        self.server.send(&pong);
        assert_eq!(self.client.json(), pong);
    }

    /// What the client gets when the server answers a call with these bytes.
    fn answered(&mut self, tool: &str, answer: impl AsRef<[u8]>) -> Value {
        self.client.send(call(1, tool));
        assert_eq!(self.server.json(), call(1, tool));
        self.server.send_bytes(answer.as_ref());
        self.client.json()
    }
}

#[test]
fn what_is_not_judged_passes_byte_for_byte_and_the_proxy_ends_with_its_server() {
    let (flags, _folder) = policy_flags(&[masks_cards("EX-001", "*", "both")]);
    let mut ends = Ends::open(&flags);
    ends.server.send("Listening.");
    assert_eq!(ends.client.line(), "Listening.");
    let odd = r#"{"z": 1.50, "big": 123456789012345678901234567890, "a": "\u00e9"}"#;
    for method in ["initialize", "tools/list", "prompts/get", "acme/new", "tools/call"] {
        let request = format!(
            r#"{{"method": "{method}", "id": 9, "params": {{"name": "a", "x": {odd}}}, "jsonrpc": "2.0"}}"#
        );
        ends.client.send(&request);
        assert_eq!(ends.server.line(), request);
        let answer = format!(r#"{{"result": {odd}, "jsonrpc": "2.0", "id": 9}}"#);
        ends.server.send(&answer);
        assert_eq!(ends.client.line(), answer);
    }
    // Once a checked call has run, a line that can't be read could hold what it found.
    ends.server.send("Charged 4111 1111 1111 1111.");
    ends.assert_quiet();
    ends.client.close();
    assert_eq!(ends.proxy.exit_status().code(), Some(7));

    let start = |script| {
        Lines::with(
            kuberein()
                .args(["proxy", "--name", "shop"])
                .args(&flags)
                .args(["--", "sh", "-c", script]),
        )
    };
    let (client, mut proxy) = start("echo up; exec sleep 600");
    assert_eq!(client.line(), "up");
    proxy.signal("TERM");
    assert_eq!(proxy.exit_status().code(), Some(143));
    assert_eq!(start("exit 3").1.exit_status().code(), Some(3));
}

#[test]
fn a_call_that_a_server_might_read_differently_never_reaches_it() {
    let (flags, _folder) = policy_flags(&[blocks("EX-001", "wipe")]);
    let mut ends = Ends::open(&flags);
    let wipe = call(1, "wipe").to_string();
    for (line, words) in [
        (format!("\u{feff}{wipe}\r"), "EX-001"),
        (wipe.replace("tools/call", r"tools\/c\u0061ll"), "EX-001"),
        (wipe.replace("tools/call", "Tools/Call"), "spelt"),
        (wipe.replace("\"method\"", "\"Method\""), "only in case"),
        (wipe.replace("\"name\"", "\"name\":\"a\",\"name\""), "only in case"),
        (wipe.replace("{}", r#"{"a":1,"a":2}"#), "duplicate key"),
        (wipe.replace("\"id\":1,", ""), "have an id"),
        (format!("{}{wipe}", call(2, "a")), "not a valid JSON object"),
        (format!("[[{wipe}]]"), "not a valid JSON object"),
        (tool_call("a", json!({"a": "x".repeat(1 << 20)})).to_string(), "larger than 1 MiB"),
    ] {
        let answer = ends.client.ask(&line).to_string();
        assert!(answer.contains(words), "{line:.200}: {answer}");
    }
    ends.client.send(format!("{{\"jsonrpc\":\"2.0\",\"method\":\"note\",\"params\":\r{wipe}\r}}"));
    assert!(!ends.server.line().contains('\r'));

    let refusals = ends.client.ask(json!([call(1, "wipe"), call(2, "read")]));
    assert!(refusals[0]["id"] == 1 && said(&refusals[0]).contains("EX-001"), "{refusals}");
    assert_eq!(ends.server.json(), json!([call(2, "read")]));
    let reused = ends.client.ask(json!({"jsonrpc": "2.0", "id": "2", "method": "ping"}));
    assert!(text(&reused["error"]["message"]).contains("still open"));
    ends.assert_quiet();
}

#[test]
fn no_form_of_answer_gets_past_a_result_check() {
    let withholds = with(masks_cards("EX-002", "strict", "result"), json!({"verdict": "BLOCK"}));
    let lenient =
        with(masks_cards("EX-003", "lenient", "result"), json!({"on_error": "allow_unjudged"}));
    let (flags, _folder) =
        policy_flags(&[masks_cards("EX-001", "get", "result"), withholds, lenient]);
    let mut ends = Ends::open(&flags);
    let plain = result(1, CARD).to_string();
    for answer in [
        format!("\u{feff}{plain}\r"),
        result("1", CARD).to_string(),
        result(1.0, CARD).to_string(),
        plain.replace("4111", r"\u0034111"),
        plain.replace("\"type\"", r#""cut":"\ud83d","type""#),
    ] {
        assert_eq!(said(&ends.answered("get", &answer)), "[REDACTED]", "{answer}");
    }
    let bad_byte = [b"{\"a\":\"\xff\",", &plain.as_bytes()[1..]].concat();
    assert_eq!(said(&ends.answered("get", bad_byte)), "[REDACTED]");
    assert_eq!(said(&ends.answered("get", format!("[{plain}]"))[0]), "[REDACTED]");
    let error =
        json!({"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": CARD, "data": [CARD]}});
    assert_eq!(
        ends.answered("get", error.to_string())["error"],
        json!({"code": 1, "message": "[REDACTED]", "data": ["[REDACTED]"]})
    );

    for (tool, answer, words) in [
        ("strict", plain.clone(), "EX-002: No."),
        ("get", plain.replace("\"type\"", "\"text\":\"\",\"type\""), "duplicate key"),
        ("get", plain.replace("\"type\"", "\"n\":NaN,\"type\""), "could not read it"),
        ("get", result(1, &format!("{CARD} {}", "x".repeat(4 << 20))).to_string(), "4 MiB"),
    ] {
        let withheld = ends.answered(tool, answer);
        assert!(
            withheld["result"]["isError"] == true && said(&withheld).contains(words),
            "{withheld}"
        );
        assert!(!withheld.to_string().contains(CARD));
    }

    let image = json!({"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgoAAAAN"});
    let both = json!({"jsonrpc": "2.0", "id": 1, "result": {"content": [image, {"type": "text", "text": CARD}]}});
    let shown =
        |ends: &mut Ends, tool| ends.answered(tool, both.to_string())["result"]["content"].take();
    assert!(text(&shown(&mut ends, "get")[0]["text"]).contains("EX-001 can't judge the parts"));
    assert_eq!(shown(&mut ends, "lenient"), json!([image, {"type": "text", "text": "[REDACTED]"}]));
    assert_eq!(shown(&mut ends, "other"), both["result"]["content"]);

    ends.answered(
        "get",
        json!({"jsonrpc": "2.0", "id": 1, "result": {"task": {"taskId": "t"}}}).to_string(),
    );
    ends.client.send(
        json!({"jsonrpc": "2.0", "id": 2, "method": "tasks/result", "params": {"taskId": "t"}}),
    );
    ends.server.line();
    ends.server.send(format!("{}\n{}", result(2, CARD), result(2, CARD)));
    assert_eq!(said(&ends.client.json()), "[REDACTED]");
    ends.assert_quiet();
}

#[test]
fn a_list_loses_only_the_tools_that_no_call_could_use() {
    let on = |id, tool, more| with(blocks(id, tool), more);
    let by_argument = json!({"field": "action.params_redacted.a", "equals": 1});
    let by_name = json!({"field": "action.name", "equals": "either"});
    let (flags, _folder) = policy_flags(&[
        blocks("EX-001", "always"),
        on("EX-002", "*", json!({"when": {"any": [by_argument, by_name]}})),
        on("EX-003", "unless", json!({"when": {"not": by_argument}})),
        on("EX-004", "shadow", json!({"mode": "shadow"})),
        on("EX-005", "limited", json!({"limit": {"max": 0, "per": "1h"}})),
        on("EX-006", "*", json!({"applies_to": {"target_globs": ["mcp:other"]}})),
        on("EX-007", "cel", json!({"match": "action.target == 'mcp:shop'"})),
        asks("EX-008", "asked", json!({"approvers": ["lee"]})),
    ]);
    let mut ends = Ends::open(&flags);
    let tools =
        |names: &[&str]| names.iter().map(|it| json!({"name": it, "extra": 1})).collect::<Value>();
    ends.client.send(json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}));
    ends.server.line();
    let all = tools(&["always", "either", "unless", "shadow", "limited", "cel", "asked"]);
    ends.server
        .send(json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": all, "cacheScope": "public"}}));
    let shown =
        json!({"tools": tools(&["unless", "shadow", "limited", "asked"]), "cacheScope": "private"});
    assert_eq!(ends.client.json()["result"], shown);
}

#[test]
fn a_held_call_can_be_cancelled_and_only_a_round_that_was_asked_for_is_free() {
    let office = Office::open(&[asks("TOP-001", "pay*", json!({"approvers": ["lee"]}))], &[]);
    let mut ends = Ends::open(&webhook_flags(&office));
    let approve = |count: usize| {
        let all = eventually(|| office.cluster.items("approvals -n shop"), |it| it.len() == count);
        let open = all.iter().find(|it| it["spec"]["decisions"].is_null()).unwrap();
        office.run_as("lee", &["approve", text(&open["metadata"]["name"])]).unwrap();
    };
    ends.client.send(call(1, "pay.never"));
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    ends.client.send(&cancel);
    assert_eq!(ends.server.json(), cancel);
    approve(1);

    ends.client.send(call(2, "pay"));
    approve(2);
    assert_eq!(ends.server.json(), call(2, "pay"));
    let round = |id| with(call(id, "pay"), json!({"params": {"requestState": "s"}}));
    let ask_for_input = |ends: &mut Ends, id| {
        ends.server.send(json!({"jsonrpc": "2.0", "id": id, "result": {"resultType": "input_required", "requestState": "s"}}));
        ends.client.line();
    };
    ask_for_input(&mut ends, 2);
    ends.client.send(round(3));
    assert_eq!(ends.server.json(), round(3));
    ends.client.send(round(4));
    approve(3);
    assert_eq!(ends.server.json(), round(4));

    ask_for_input(&mut ends, 4);
    run(office.cluster.aim(kuberein()).args(["stop", "shop", "--reason", "Enough."]), "");
    office.agents[0].await_hits(&action("a"), &["KR-STOP-001"]);
    assert!(said(&ends.client.ask(round(5))).contains("Enough."));
    run(office.cluster.aim(kuberein()).args(["resume", "shop"]), "");
    office.agents[0].await_hits(&action("a"), &["AG-DEF-001"]);
    ends.assert_quiet();

    ends.client.send(call(6, "pay.late"));
    ends.client.close();
    assert!(said(&ends.client.json()).contains("is waiting for lee. Once it is approved, try"));
}

#[test]
fn what_a_server_sends_beside_its_answer_is_checked_and_loses_no_answer() {
    let withholds = with(masks_cards("EX-002", "strict", "result"), json!({"verdict": "BLOCK"}));
    let (flags, _folder) = policy_flags(&[masks_cards("EX-001", "get", "both"), withholds]);
    let mut ends = Ends::open(&flags);
    let logged = format!("DEBUG got {}", call(1, "other"));
    ends.client.send(call(1, "other"));
    ends.server.line();
    ends.server.send(format!("{logged}\n{}", result(1, "done")));
    assert_eq!((ends.client.line(), ends.client.json()), (logged.clone(), result(1, "done")));
    assert_eq!(said(&ends.answered("get", format!("{logged}\n{}", result(1, "done")))), "done");

    let aside =
        |method, text| json!({"jsonrpc": "2.0", "method": method, "params": {"data": text}});
    let of_task =
        |text| with(aside("notifications/tasks", text), json!({"params": {"taskId": "t"}}));
    ends.answered("get", json!({"jsonrpc": "2.0", "id": 1, "result": {"taskId": "t"}}).to_string());
    ends.server.send(format!("{}\n{}", aside("notifications/message", CARD), of_task(CARD)));
    assert_eq!(
        [ends.client.json(), ends.client.json()],
        [aside("notifications/message", "[REDACTED]"), of_task("[REDACTED]")]
    );

    let question = with(aside("elicitation/create", CARD), json!({"id": 1}));
    let mut alone = Ends::open(&flags);
    for tool in ["strict", "other"] {
        assert!(said(&alone.answered(tool, question.to_string())).contains("EX-002"));
    }

    let listing = |text| json!({"jsonrpc": "2.0", "id": 2, "result": {"tasks": [{"taskId": "t", "statusMessage": text}]}});
    ends.client.send(json!({"jsonrpc": "2.0", "id": 2, "method": "tasks/list"}));
    ends.server.line();
    ends.server.send(listing(CARD));
    assert_eq!(ends.client.json(), listing("[REDACTED]"));
    ends.client.send(json!({"jsonrpc": "2.0", "id": 2, "method": "tasks/list"}));
    ends.server.line();
    ends.server.send(listing(CARD).to_string().replace("\"taskId\"", "\"a\":1,\"a\":2,\"taskId\""));
    assert!(text(&ends.client.json()["error"]["message"]).contains("could not read it"));
}

#[test]
fn masking_reaches_every_copy_and_changes_nothing_else() {
    let (flags, _folder) = policy_flags(&[masks_cards("EX-001", "*", "both")]);
    let mut ends = Ends::open(&flags);
    let beside = |text| {
        format!(r#"{{"a":"{text}","n":[123456789012345678901234567891,1.000000000000000001]}}"#)
    };
    ends.client.send(call(1, "get").to_string().replace("{}", &beside(CARD)));
    assert!(ends.server.line().contains(&beside("[REDACTED]")));
    ends.server.send(format!(r#"{{"jsonrpc":"2.0","id":1,"result":{}}}"#, beside(CARD)));
    assert!(ends.client.line().contains(&beside("[REDACTED]")));

    // The SDKs repeat a typed result as structured content, and as JSON in a text.
    let answer = |blob, wide: String| {
        let resource = json!({"uri": "a", "blob": blob});
        let structured = json!({"resource": resource, "wide": wide});
        with(result(1, &resource.to_string()), json!({"result": {"structuredContent": structured}}))
    };
    let sent =
        answer("NDExMSAxMTExIDExMTEgMTExMQ==", CARD.chars().flat_map(|it| [it, '\0']).collect());
    assert_eq!(
        ends.answered("get", sent.to_string()),
        answer("W1JFREFDVEVEXQ==", "[REDACTED]".to_owned())
    );
}

#[test]
fn a_later_round_is_not_counted_again_and_meets_a_new_rule() {
    let once = with(blocks("EX-001", "pay"), json!({"limit": {"max": 1, "per": "1h"}}));
    let (flags, folder) = policy_flags(&[once]);
    let mut ends = Ends::open(&flags);
    let needs_input = json!({"jsonrpc": "2.0", "id": 1, "result": {"resultType": "input_required", "requestState": "s"}});
    let round = with(call(1, "pay"), json!({"params": {"requestState": "s"}}));
    ends.answered("pay", needs_input.to_string());
    ends.client.send(&round);
    assert_eq!(ends.server.json(), round);
    ends.server.send(needs_input);
    ends.client.line();
    std::fs::write(folder.path().join("rules.json"), json!([blocks("EX-002", "pay")]).to_string())
        .unwrap();
    eventually(|| ends.client.ask(call(2, "pay")), |it| said(it).contains("EX-002"));
    assert!(said(&ends.client.ask(round)).contains("EX-002"));
}

#[test]
fn a_later_round_is_forgiven_only_what_its_first_round_passed() {
    let after_payroll =
        json!({"after": {"within": "1h", "applies_to": {"name_globs": ["payroll"]}}});
    let mandate = json!({
        "apiVersion": "kuberein.io/v1alpha1", "kind": "Mandate", "metadata": {"name": "m", "namespace": "shop"},
        "spec": {"service_account": "bot", "allowed": {}, "valid": {"until": "2099-01-01T00:00:00Z"}, "budget": {"steps": 4}},
    });
    let (flags, folder) = policy_flags(&[with(blocks("EX-001", "mail"), after_payroll)]);
    std::fs::write(folder.path().join("mandate.json"), mandate.to_string()).unwrap();
    let mut ends = Ends::open(&flags);
    let needs_input = json!({"jsonrpc": "2.0", "id": 1, "result": {"resultType": "input_required", "requestState": "s"}});
    let round = |tool| with(call(1, tool), json!({"params": {"requestState": "s"}}));
    for tool in ["mail", "pay", "get", "payroll"] {
        ends.answered(tool, needs_input.to_string());
    }
    assert!(said(&ends.client.ask(call(2, "get"))).contains("AG-BUD-001"));
    assert!(said(&ends.client.ask(round("mail"))).contains("EX-001"));

    let rules = [
        asks("EX-002", "pay", json!({"approvers": ["lee"]})),
        masks_cards("EX-003", "get", "result"),
        blocks("EX-004", "new"),
    ];
    std::fs::write(folder.path().join("rules.json"), json!(rules).to_string()).unwrap();
    std::fs::remove_file(folder.path().join("mandate.json")).unwrap();
    eventually(|| ends.client.ask(call(2, "new")), |it| said(it).contains("EX-004"));
    assert!(said(&ends.client.ask(round("pay"))).contains("EX-002"));
    ends.client.send(round("get"));
    assert_eq!(ends.server.json(), round("get"));
    ends.server.send(result(1, CARD));
    assert_eq!(said(&ends.client.json()), "[REDACTED]");
}

#[test]
fn a_later_round_is_masked_as_its_first_was() {
    let beyond_one =
        with(masks_cards("EX-001", "pay", "params"), json!({"limit": {"max": 1, "per": "1h"}}));
    let (flags, _folder) = policy_flags(&[beyond_one]);
    let mut ends = Ends::open(&flags);
    let pay = tool_call("pay", json!({"card": CARD}));
    let round = with(pay.clone(), json!({"params": {"requestState": "s"}}));
    for (request, card) in [(&pay, CARD), (&pay, "[REDACTED]"), (&round, "[REDACTED]")] {
        ends.client.send(request);
        assert_eq!(ends.server.json()["params"]["arguments"]["card"], card);
        ends.server.send(json!({"jsonrpc": "2.0", "id": 7, "result": {"resultType": "input_required", "requestState": "s"}}));
        ends.client.line();
    }
}
