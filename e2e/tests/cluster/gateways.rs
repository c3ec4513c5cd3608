//! The examples' configurations in real Traefik and Envoy, and the bodies that must not slip through.

use kuberein_e2e::*;
use serde_json::{Value, json};

use crate::proxy_sdks::{CLIENT, SERVER};
use crate::serve::serve_with;

/// The example as it is, but for its addresses.
pub fn configuration(office: &Office, name: &str, [port, upstream]: [u16; 2]) -> String {
    let kuberein = office.replicas[0].stranger.url.rsplit(':').next().unwrap();
    let example =
        std::fs::read_to_string(repository().join("examples/gateways").join(name)).unwrap();
    let local = example
        .replace("0.0.0.0, port_value: 10000", &format!("127.0.0.1, port_value: {port}"))
        .replace(
            "kuberein.kuberein-system.svc, port_value: 443",
            &format!("127.0.0.1, port_value: {kuberein}"),
        )
        .replace("https://kuberein.kuberein-system.svc", &office.replicas[0].stranger.url)
        .replace("kuberein.kuberein-system.svc", "localhost")
        .replace("tools.shop.svc", "127.0.0.1")
        .replace("8000}", &format!("{upstream}}}"))
        .replace(":8000\"", &format!(":{upstream}\""))
        .replace("/kuberein/ca.crt", office.cluster.webhook_ca().to_str().unwrap());
    std::fs::write(office.cluster.path(name), local).unwrap();
    office.cluster.path(name).display().to_string()
}

#[test]
fn one_baseline_rule_stops_the_same_statement_through_every_integration() {
    let office = Office::open_with(Cluster::issuing_operator, &[], &[]);
    office.enforce_baseline();
    let (agent, [upstream, traefik, envoy]) = (&office.agents[0], [(); 3].map(|()| free_port()));
    let server =
        Daemon::start(python_with_mcp(1).args([SERVER, "127.0.0.1", &upstream.to_string()]));
    let _traefik = Daemon::start(command("traefik").args([
        format!("--entrypoints.web.address=127.0.0.1:{traefik}"),
        format!(
            "--providers.file.filename={}",
            configuration(&office, "traefik.yaml", [traefik, upstream])
        ),
        "--global.checknewversion=false".to_owned(),
    ]));
    let envoy_flags = [
        "--concurrency",
        "1",
        "--disable-hot-restart",
        "-c",
        &configuration(&office, "envoy.yaml", [envoy, upstream]),
    ];
    let _envoy = Daemon::start(command("envoy").args(envoy_flags));
    [upstream, traefik, envoy].into_iter().for_each(await_port);

    for port in [traefik, envoy] {
        let url = format!("http://127.0.0.1:{port}/mcp");
        let refused = if port == envoy { 200 } else { 403 };
        let post = |body: &Value| {
            agent
                .client
                .post(&url)
                .header("accept", "application/json, text/event-stream")
                .json(body)
        };
        eventually(
            || agent.with_token(None).send(post(&json!({}))).unwrap(),
            |it| it.status == refused && it.text.contains("audience"),
        );
        let headers =
            json!({"X-Kuberein-Token": agent.token, "Authorization": "Bearer upstream-key"});
        // Traefik can only refuse with a 403, at which version 1 of the SDK ends its session.
        for sdk in if port == envoy { &[1, 2][..] } else { &[2] } {
            let (mut client, _process) = Lines::with(
                python_with_mcp(*sdk).args([CLIENT, &url]).env("HEADERS", headers.to_string()),
            );
            let refusal =
                client.ask(json!(["call_tool", "execute_sql", {"sql": "DROP TABLE orders"}]));
            let said = text(&refusal["raised"]);
            assert!(
                said.contains("KB-SQL-001: Agents may not drop")
                    && said.contains("Fix: Write a migration"),
                "{refusal}"
            );
            let sql = format!("SELECT {port}, {sdk}");
            assert_eq!(
                client.ask(json!(["call_tool", "execute_sql", {"sql": sql}]))["content"][0]["text"],
                "done"
            );
            assert!(
                server.log().contains(&format!("ran {sql} with Bearer upstream-key\n")),
                "{}",
                server.log()
            );
        }

        let drop = tool_call("execute_sql", json!({"sql": "DROP TABLE orders"}));
        for (header, value) in [
            ("x-forwarded-uri", "/fine"),
            ("x-forwarded-method", "GET"),
            ("content-type", "text/plain"),
        ] {
            let replacement = [(header.parse().unwrap(), value.parse().unwrap())];
            let reply = agent.send(post(&drop).headers(replacement.into_iter().collect())).unwrap();
            assert!(reply.text.contains("KB-SQL-001"), "{header}: {reply:?}");
        }
        let compressed = agent.send(post(&json!({})).header("content-encoding", "gzip")).unwrap();
        assert!(
            compressed.status == refused && compressed.text.contains("compressed"),
            "{compressed:?}"
        );

        // The upstream has neither path, so its 404 shows that a request got through.
        for (path, bytes, status) in
            [("jobs/1/cancel", 0, 404), ("files/a", 2 << 20, 403), ("uploads/a", 2 << 20, 404)]
        {
            let request = agent.client.post(format!("http://127.0.0.1:{port}/{path}"));
            let reply = agent.send(request.body(vec![b'a'; bytes])).unwrap();
            assert_eq!(reply.status, status, "{path}: {reply:?}");
        }
        // Envoy calls a body whole if a read ends exactly at its limit.
        for _ in 0..10 {
            let padded = format!("{}{drop}", " ".repeat(1100 << 10));
            let reply = agent.send(post(&drop).body(padded)).unwrap();
            assert!(
                reply.status == refused && reply.text.contains("Kuberein stopped"),
                "{reply:?}"
            );
        }
        let upload = agent.client.post(format!("http://127.0.0.1:{port}/uploads/a")).body("a");
        assert_eq!(agent.with_token(None).send(upload).unwrap().status, 403);

        // Both need approval, and the first must not be used up while the second waits.
        let batch: Value = ["a", "b"]
            .map(|table| {
                tool_call("execute_sql", json!({"sql": format!("UPDATE {table} SET x = {port}")}))
            })
            .into();
        for _ in 0..2 {
            let reply = agent.send(post(&batch)).unwrap();
            assert_eq!((reply.status, &reply.json[1]["id"]), (refused, &json!(7)));
            office.run_as("lee leads", &["approve", approval_named_in(&reply.text)]).unwrap();
        }
        assert_eq!(
            [(); 2].map(|()| agent.send(post(&batch)).unwrap().text.contains("Kuberein")),
            [false, true]
        );
    }
    assert!(!server.log().contains("DROP"));

    let params = json!({"sql": "DROP TABLE orders"});
    assert_eq!(
        agent
            .propose(&with(action("execute_sql"), json!({"action": {"params_redacted": params}})))
            .hits(),
        ["KB-SQL-001"]
    );
    let input = json!({"tool_name": "mcp__db__execute_sql", "tool_input": params});
    assert!(
        agent
            .send(agent.client.post(format!("{}/v1/hooks/claude-code", agent.url)).json(&input))
            .unwrap()
            .text
            .contains("KB-SQL-001")
    );
}

#[test]
fn what_a_server_might_read_differently_is_denied() {
    let admin = with(
        blocks("EX-002", "*"),
        json!({"applies_to": {"target_globs": ["https://api.example.com/admin"]}}),
    );
    let cards = with(
        blocks("EX-003", "*"),
        json!({"verdict": "REDACT", "check": {"detector": "builtin.pii.payment_card"}}),
    );
    let (process, agent, _folder) =
        serve_with(&[blocks("EX-001", "wipe"), admin, cards], &["--record-params"]);
    let ask = |path: &str, header: (&str, &str), body: &[u8]| {
        let mut request =
            agent.client.post(format!("{}/v1/authz{path}", agent.url)).body(body.to_vec());
        for (name, value) in [
            ("host", "API.example.com"),
            ("x-forwarded-proto", "https"),
            ("x-kuberein-human", "h"),
            header,
        ] {
            request = request.header(name, value);
        }
        agent.send(request).unwrap()
    };
    let (plain, fine) = (("cookie", "session=private"), tool_call("read", json!({})).to_string());
    for body in [
        &fine,
        "plain text",
        r#"{"Method": "card"}"#,
        r#"{"jsonrpc": "2.0", "method": "tools/list"}"#,
    ] {
        assert_eq!(ask("/", plain, body.as_bytes()).status, 200, "{body}");
    }
    assert!(!process.log().contains("private"));

    let wipe = tool_call("wipe", json!({})).to_string();
    let utf16: Vec<u8> = wipe.bytes().flat_map(|byte| [byte, 0]).collect();
    for (body, why) in [
        (format!("[{fine},{wipe}]"), "EX-001"),
        (format!("\u{feff} {}", wipe.replace("tools/call", "tools\\/c\\u0061ll")), "EX-001"),
        (wipe.replace(r#""jsonrpc":"2.0","#, ""), "EX-001"),
        (
            tool_call("read", json!({"n": "4111 1111 1111 1111"})).to_string(),
            "Remove it and try again: visa at n",
        ),
        (format!("[[{wipe}]]"), "may not hold a batch"),
        (format!("{fine}\n{wipe}"), "EX-001"),
        (format!("{fine} {wipe}"), "not valid JSON"),
        (format!("/**/{wipe}"), "not valid JSON"),
        (wipe[..wipe.len() - 1].to_owned(), "not valid JSON"),
        (fine.replace(r#""name":"#, r#""name":"wipe","name":"#), "duplicate key"),
        (fine.replace(r#""name":"#, r#""Name":"wipe","name":"#), "only in case"),
        (wipe.replace("method", "METHOD"), "only in case"),
        (wipe.replace("params", "paramſ"), "only in case"),
        (tool_call("read", json!({"sql": "a", "SQL": "b"})).to_string(), "only in case"),
        (tool_call("read", json!("{}")).to_string(), "must be an object"),
        (wipe.replace("tools/call", "Tools/Call"), "not spelt"),
        (String::from_utf8(utf16).unwrap(), "not UTF-8 text"),
        (String::new(), "pass bodies on"),
        (" ".repeat(2 << 20), "1 MiB"),
    ] {
        let reply = ask("/mcp", plain, body.as_bytes());
        assert!(reply.status == 403 && reply.text.contains(why), "{body:.200}: {reply:?}");
    }
    for (path, header, why) in [
        ("//%61dmin?x=1", plain, "EX-002"),
        ("/mcp", ("x-envoy-auth-partial-body", "true"), "only part of the body"),
        ("/mcp", ("x-http-method-override", "DELETE"), "would hide"),
        ("/admin", ("x-forwarded-uri", "/fine"), "belongs at /v1/authz itself"),
        ("", plain, "sent no x-forwarded-method"),
    ] {
        let reply = ask(path, header, fine.as_bytes());
        assert!(reply.status == 403 && reply.text.contains(why), "{path}: {reply:?}");
    }
}

#[test]
fn a_port_a_tool_calls_dress_or_a_forms_type_dodges_no_rule() {
    let admin = with(
        blocks("EX-001", "POST"),
        json!({"applies_to": {"target_globs": ["https://api.example.com/admin"]}}),
    );
    let field = with(
        blocks("EX-002", "*"),
        json!({"when": {"field": "action.params_redacted.form.op", "equals": "wipe"}}),
    );
    let (_process, agent, _folder) = serve_with(&[admin, field], &[]);
    let ask = |method: &str, host: &str, path: &str, body: &str| {
        let request =
            agent.client.request(method.parse().unwrap(), format!("{}/v1/authz{path}", agent.url));
        let headers = [
            ("host", host),
            ("x-forwarded-proto", "https"),
            ("x-kuberein-human", "h"),
            ("content-type", "application/x-www-form-urlencoded"),
        ];
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        agent.send(request.body(body.to_owned())).unwrap()
    };
    let (host, tool) = ("api.example.com", tool_call("read", json!({})).to_string());
    assert_eq!(ask("POST", "api.example.com:8443", "/mcp", &tool).status, 200);
    for (reply, why) in [
        (ask("POST", "api.example.com:1", "/admin", "a=b"), "EX-001"),
        (ask("POST", host, "/admin", &tool), "EX-001"),
        (ask("POST", host, "/admin;x", "a=b"), ";"),
        (ask("DELETE", host, "/mcp", &tool), "must be a POST"),
        (ask("POST", host, "/", r#"{"a": "&op=wipe&"}"#), "EX-002"),
    ] {
        assert!(reply.status == 403 && reply.text.contains(why), "{why}: {reply:?}");
    }
}
