//! Bodies that are not one piece of JSON: what gets through when enforcing, and what shadow mode records.

use kuberein_e2e::*;
use serde_json::{Value, json};

use crate::readings::assert_refused;
use crate::serve::serve_with;

const URL: &str = "https://api.example.com/things";

fn when(rule_id: &str, path: &str) -> Value {
    let when = json!({"field": format!("action.params_redacted.{path}"), "gt": 100});
    with(blocks(rule_id, "*"), json!({"applies_to": {"target_globs": ["*/pay"]}, "when": when}))
}

fn multipart(amount: u32) -> Vec<u8> {
    let field =
        format!("--b\r\nContent-Disposition: form-data; name=\"amount\"\r\n\r\n{amount}\r\n");
    let file = "--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a.png\"\r\n\r\n";
    [field.as_bytes(), file.as_bytes(), b"\x89PNG\0 jsonrpc\r\n--b--\r\n"].concat()
}

fn field(parameters: &str) -> Vec<u8> {
    format!("--b\r\nContent-Disposition: form-data; {parameters}\r\n\r\n500\r\n--b--\r\n").into()
}

#[test]
fn a_rule_on_an_unseen_body_fires_or_is_reported_as_skipped() {
    let on = |rule_id, path: &str| {
        let when = json!({"field": format!("action.params_redacted{path}"), "regex": "drop table"});
        with(blocks(rule_id, "*"), json!({"when": when}))
    };
    let (process, agent, _folder) = serve_with(&[on("EX-001", ".body"), on("EX-002", "")], &[]);
    let reply = agent.send(agent.via_gateway("/v1/authz-without-body", "POST", URL)).unwrap();
    assert_refused(&reply, "EX-001");
    assert_eq!(process.recorded("verdict").pop().unwrap()["skipped"], json!(["EX-002"]));
}

#[test]
fn ordinary_bodies_get_through_and_no_rule_on_them_is_dodged() {
    let cards =
        with(blocks("EX-003", "*"), json!({"check": {"detector": "builtin.pii.payment_card"}}));
    let (process, agent, _folder) =
        serve_with(&[when("EX-001", "body.amount"), when("EX-002", "form.amount"), cards], &[]);
    let post = |prefix: &str, url: &str, media: &str, body: &[u8]| {
        let request = agent.via_gateway(prefix, "POST", url).header("content-type", media);
        agent.send(request.body(body.to_vec())).unwrap()
    };
    let (pay, form) = ("https://api.example.com/pay", "multipart/form-data; boundary=b");
    for (url, media, body, refusal) in [
        (URL, "text/plain", &b""[..], None),
        (pay, "application/x-ndjson", b"{\"amount\": 1}\r\n{\"amount\": 2}\n", None),
        (pay, "application/x-ndjson", b"{\"amount\": 1}\n{\"amount\": 500}\n", Some("EX-001")),
        (URL, "image/png", b"\x89PNG\0\xff", None),
        (URL, "image/png", b"\x89PNG\0\xff 4111 1111 1111 1111", Some("EX-003")),
        (pay, "application/msgpack", b"\x81\xa6amount\xcd\x01\xf4", Some("EX-001")),
        (pay, form, &multipart(5), None),
        (pay, form, &multipart(500), Some("EX-002")),
        (pay, form, &field(r#"name="amount"; x="; filename=1""#), Some("Content-Disposition")),
        (pay, form, &field(r#"name="x"; name="amount""#), Some("Content-Disposition")),
        (pay, form, &field("name=amount"), Some("EX-002")),
        (pay, "application/x-www-form-urlencoded", b"amount=5%300", Some("EX-001")),
        (pay, "", b"amount=500", Some("EX-002")),
        (pay, "application/xml", b"<amount>500</amount>", Some("EX-001")),
        (URL, "application/xml", b"<amount>500</amount>", None),
        (URL, "text/plain", b"[\x000\0,\0\"\0\0\"\"\0]\0", Some("not UTF-8 text")),
        (pay, form, br#"{"amount": 500}"#, Some("not a valid multipart form")),
        (pay, "text/plain", b"{\"amount\": 500, \"x\": \"\xff\"}", Some("not UTF-8 text")),
    ] {
        let reply = post("/v1/authz-with-body", url, media, body);
        match refusal {
            Some(why) => assert_refused(&reply, why),
            None => assert_eq!(reply.status, 200, "{media}: {reply:?}"),
        }
    }

    assert_eq!(post("/v1/authz-without-body", URL, "application/zip", b"").status, 200);
    assert_eq!(process.recorded("verdict").pop().unwrap()["skipped"], json!(["EX-003"]));
    assert_refused(&post("/v1/authz-without-body", pay, "application/json", b""), "EX-001");
}

#[test]
fn shadow_mode_lets_through_what_it_cannot_read_and_records_why() {
    let (process, agent, _folder) = serve_with(&[blocks("EX-001", "wipe")], &["--mode", "shadow"]);
    let wipes = format!("{0}\n{0}\n", tool_call("wipe", json!({})));
    for (body, rule_id, message) in [
        (Vec::new(), "KR-READ-001", "the body is empty"),
        (b"{\"a\": ".to_vec(), "KR-READ-001", "not valid JSON"),
        (vec![b'a'; 2 << 20], "KR-READ-001", "1 MiB or more"),
        (vec![b' '; 1 << 20], "KR-READ-001", "1 MiB or more"),
        (wipes.into_bytes(), "EX-001", ""),
    ] {
        let reply = agent.send(agent.via_gateway("/v1/authz", "POST", URL).body(body)).unwrap();
        let entry = process.recorded("verdict").pop().unwrap();
        let (hit, target) = (&entry["hits"][0], &entry["proposal"]["action"]["target"]);
        assert_eq!(
            (reply.status, text(&entry["decision"]), text(&hit["rule_id"]), text(target)),
            (200, "BLOCK", rule_id, URL)
        );
        assert!(text(&hit["message"]).contains(message), "{entry}");
    }
    let hook = agent.client.post(format!("{}/v1/hooks/claude-code", agent.url));
    assert_eq!(agent.send(hook.body(vec![b' '; 2 << 20])).unwrap().text, "");
    assert_eq!(process.recorded("verdict").pop().unwrap()["hits"][0]["rule_id"], "KR-READ-001");
}
