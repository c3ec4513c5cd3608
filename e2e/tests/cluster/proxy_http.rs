//! `kuberein proxy` over HTTP, before a server that sends whatever bytes the test gives it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use kuberein_e2e::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::proxy_sdks::{CARD, masks_cards};
use crate::proxy_stdio::{call, policy_flags, result, said};

struct Ends {
    client: Agent,
    answers: mpsc::Sender<String>,
    /// Each request's head in lower case, and then its body.
    requests: mpsc::Receiver<String>,
    _kept: (Daemon, TempDir),
}

impl Ends {
    fn open() -> Self {
        let (flags, folder) =
            policy_flags(&[blocks("EX-001", "wipe"), masks_cards("EX-002", "*", "both")]);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let upstream = format!("http://{}/api/mcp?team=a", listener.local_addr().unwrap());
        let ((answers, to_send), (received, requests)) =
            (mpsc::channel::<String>(), mpsc::channel());
        std::thread::spawn(move || {
            for answer in to_send {
                let (mut socket, mut request) =
                    (BufReader::new(listener.accept().unwrap().0), String::new());
                while socket.read_line(&mut request).unwrap() > 2 {}
                request.make_ascii_lowercase();
                let length = request
                    .lines()
                    .find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
                socket.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
                received.send(request).unwrap();
                socket.get_mut().write_all(answer.as_bytes()).unwrap();
            }
        });
        let key = folder.path().join("key");
        std::fs::write(&key, "only-the-proxys\r\n").unwrap();
        let mut command = kuberein();
        command
            .args(["proxy", "--name", "shop", "--listen", "0", "--upstream", &upstream])
            .args(flags);
        let proxy = Daemon::start(command.arg("--upstream-token-file").arg(key));
        let client = Agent {
            client: http_client(None),
            url: format!("http://{}", proxy.address("MCP")),
            token: None,
        };
        Self { client, answers, requests, _kept: (proxy, folder) }
    }

    /// `head` is the status and the headers, with `|` between them.
    fn will_answer(&self, head: &str, body: &str) {
        self.answers
            .send(format!("HTTP/1.1 {head}|connection: close||").replace('|', "\r\n") + body)
            .unwrap();
    }

    fn post(&self, path: &str, headers: &[(&str, &str)], body: &Value) -> Reply {
        let request = self.client.client.post(format!("{}{path}", self.client.url)).json(body);
        self.client
            .send(headers.iter().fold(request, |it, (name, value)| it.header(*name, *value)))
            .unwrap()
    }
}

#[test]
fn only_the_mcp_endpoint_is_reached_and_only_with_headers_that_agree() {
    let ends = Ends::open();
    let get = tool_call("get", json!({"card": CARD, "zone": "eu"}));
    for (path, header, status) in [
        ("/mcp", ("origin", "https://evil.example"), 403),
        ("/mcp", ("origin", "http://localhost.evil.example"), 403),
        ("/mcp", ("origin", "null"), 403),
        ("/mcp", ("host", "evil.example"), 403),
        ("/api/admin", ("a", "b"), 404),
        ("/mcp", ("content-encoding", "gzip"), 415),
        ("/mcp", ("mcp-method", "tools/list"), 400),
        ("/mcp", ("mcp-name", "wipe"), 400),
        ("/mcp", ("mcp-param-zone", "us"), 400),
        ("/mcp", ("mcp-param-card", "eu"), 400),
    ] {
        let reply = ends.post(path, &[header], &get);
        assert!(
            reply.status == status && reply.text.contains("Kuberein did not pass"),
            "{header:?}: {reply:?}"
        );
    }
    assert_eq!(ends.post("/mcp", &[], &json!({"delete": "all"})).status, 400);
    let refusal = ends.post("/", &[], &call(1, "wipe"));
    assert!(refusal.status == 200 && said(&refusal.json).contains("EX-001"), "{refusal:?}");

    ends.will_answer("200 OK|content-type: application/json", &result(7, "ok").to_string());
    let headers = [
        ("origin", "http://localhost:3000"),
        ("authorization", "Bearer the-agents"),
        ("mcp-method", "tools/call"),
        ("mcp-name", "=?base64?Z2V0?="),
        ("mcp-param-card", CARD),
        ("mcp-param-zone", "eu"),
    ];
    assert_eq!(said(&ends.post("/mcp?team=b", &headers, &get).json), "ok");
    let request = ends.requests.recv().unwrap();
    for part in [
        "post /api/mcp?team=a ",
        "authorization: bearer only-the-proxys\r",
        "mcp-param-card: [redacted]",
        "mcp-param-zone: eu",
    ] {
        assert!(request.contains(part), "{part}: {request}");
    }
    assert!(!request.contains(CARD) && !request.contains("the-agents"), "{request}");

    ends.will_answer("307 Elsewhere|location: http://127.0.0.1:1/mcp", "");
    assert!(said(&ends.post("/mcp", &[], &get).json).contains("redirect"));
}

#[test]
fn no_form_of_response_gets_past_a_result_check() {
    let ends = Ends::open();
    let (plain, pretty) = (result(1, CARD).to_string(), format!("{:#}", result(1, CARD)));
    let (json, stream) = (
        "200 OK|content-type: application/json",
        "200 OK|content-type: Text/Event-Stream; charset=utf-16",
    );
    for (head, body, words) in [
        (&*format!("{json}|content-length: {}", pretty.len()), pretty.clone(), "[REDACTED]"),
        (json, format!("\u{feff}[{plain}]"), "[REDACTED]"),
        ("500 Broken|content-type: text/plain", plain.clone(), "[REDACTED]"),
        ("400 Bad", json!({"error": CARD}).to_string(), "[REDACTED]"),
        (stream, format!("\u{feff}data:{plain}\r\r"), "[REDACTED]"),
        (
            stream,
            format!(": {CARD}\r\nid: 4\r\ndata: {}", pretty.replace('\n', "\r\ndata: ")),
            "[REDACTED]",
        ),
        (stream, plain.clone(), "[REDACTED]"),
        (stream, format!("data: {plain} x\n\n"), "could not read it"),
        (json, format!("data: {plain}\n\n"), "could not read it"),
        ("502 Bad|content-type: text/html", format!("<p>{CARD}"), "could not read it"),
        (json, result(2, CARD).to_string(), "answers another request"),
    ] {
        ends.will_answer(head, &body);
        let reply = ends.post("/mcp", &[], &call(1, "get"));
        assert!(
            reply.text.contains(words) && !reply.text.contains("4111"),
            "{head} {body}: {reply:?}"
        );
    }

    ends.will_answer(json, &json!([result(2, CARD)]).to_string());
    let batch = ends.post("/mcp", &[], &json!([call(1, "wipe"), call(2, "get")])).json;
    assert!(said(&batch[0]) == "[REDACTED]" && said(&batch[1]).contains("EX-001"), "{batch}");

    // Version 1 of the Python SDK reports a call's progress on the session's own stream.
    let progress =
        |message| json!({"method": "notifications/progress", "params": {"message": message}});
    ends.will_answer(stream, &format!("data: {}\n\n", progress(CARD)));
    assert_eq!(ends.client.get("/mcp").text, format!("data: {}\n\n", progress("[REDACTED]")));

    // The stream breaks off, and the answer comes when the client resumes it.
    ends.will_answer(stream, "id: 1\ndata:\n\n");
    assert_eq!(
        ends.post("/mcp", &[("mcp-session-id", "s")], &call(1, "get")).text,
        "id: 1\ndata: \n\n"
    );
    for (session, expected) in
        [("other", String::new()), ("s", format!("data: {}\n", result(1, "[REDACTED]")))]
    {
        ends.will_answer(stream, &format!("id: 2\ndata: {plain}\n\n"));
        let resume = ends
            .client
            .client
            .get(format!("{}/mcp", ends.client.url))
            .header("mcp-session-id", session);
        assert_eq!(ends.client.send(resume).unwrap().text, format!("id: 2\n{expected}\n"));
    }
}
