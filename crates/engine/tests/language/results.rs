//! Checks on what an action returned.

use super::*;

const CARD: &str = "4111 1111 1111 1111";

fn checking(detector: &str, scope: &str, more: Value) -> Value {
    let check = json!({"detector": format!("builtin.{detector}"), "scope": scope});
    rule("EX-001", with(json!({"verdict": "REDACT", "check": check}), more))
}

fn of_result(stack: &Stack, params: Value, result: Value) -> Value {
    decide(stack, &json!({"proposal": proposal("get", params), "result": result}))
}

#[test]
fn a_check_looks_only_where_its_scope_says() {
    for (scope, expected) in
        [("params", ["REDACT", "ALLOW"]), ("result", ["ALLOW", "REDACT"]), ("both", ["REDACT"; 2])]
    {
        let stack = clean(&[&[json!({"rules": [checking("pii.payment_card", scope, json!({}))]})]]);
        let verdicts = [
            decide(&stack, &proposal("get", json!({"a": CARD}))),
            of_result(&stack, json!({}), CARD.into()),
        ];
        assert_eq!(verdicts.map(|it| it["decision"].clone()), expected, "{scope}");
        assert_eq!(of_result(&stack, json!({"a": CARD}), "clean".into())["decision"], "ALLOW");
    }
}

#[test]
fn conditions_read_the_call_and_no_other_rule_or_default_judges_a_result() {
    let when = json!({"when": {"field": "action.params_redacted.table", "equals": "cards"}});
    let rules = [checking("pii.payment_card", "result", when), rule("EX-002", json!({}))];
    let stack = clean(&[&[json!({"rules": rules, "default_verdict": "BLOCK"})]]);
    let masked = of_result(&stack, json!({"table": "cards"}), json!([CARD]));
    assert_eq!(
        (&masked["masked_result"], &masked["masked_params"]),
        (&json!(["[REDACTED]"]), &Value::Null)
    );
    assert_eq!(
        of_result(&stack, json!({"table": "orders"}), json!({"table": "cards", "a": CARD}))["decision"],
        "ALLOW"
    );
}

#[test]
fn a_finding_after_an_escaped_line_break_is_masked_and_the_json_stays_valid() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    for (detector, secret) in
        [("pii.payment_card", CARD), ("pii.email", "kim@example.org"), ("credentials", &token)]
    {
        let stack = clean(&[&[json!({"rules": [checking(detector, "result", json!({}))]})]]);
        let as_text = |middle| Value::from(json!([format!("a\n{middle}\tb")]).to_string());
        assert_eq!(
            of_result(&stack, json!({}), as_text(secret))["masked_result"],
            as_text("[REDACTED]")
        );
    }
}

#[test]
fn the_default_scope_leaves_the_hash_alone_and_what_cannot_work_is_refused() {
    let hash = |scope| {
        let mut rule = checking("credentials", "params", json!({}));
        rule["check"]["scope"] = scope;
        clean(&[&[json!({"rules": [rule]})]]).hash().to_owned()
    };
    assert_eq!(hash("params".into()), hash(Value::Null));
    assert_ne!(hash("params".into()), hash("both".into()));
    for (more, words) in [
        (
            json!({"verdict": "REQUIRE_APPROVAL", "approval": {"approvers": ["a"]}}),
            "nobody is asked",
        ),
        (json!({"limit": {"max": 1, "per": "1h"}}), "not counted"),
    ] {
        assert_only(
            &findings(json!({"rules": [checking("credentials", "result", more)]})),
            "invalid_check",
            words,
        );
    }
}

#[test]
fn a_credential_is_found_after_a_backslash_and_in_the_output_of_grep() {
    let stack = clean(&[&[json!({"rules": [checking("credentials", "result", json!({}))]})]]);
    let key = |first: &str, second: &str| {
        format!("{first}-----BEGIN RSA PRIVATE KEY-----\n{second}{}", "MIIB".repeat(16))
    };
    for (text, masked) in [
        (format!(r"CORP\npm_{}", "a1B2".repeat(9)), r"CORP\[REDACTED]"),
        (key("1:", "2-"), "1:[REDACTED]"),
        (key("keys/a.pem:1:", "keys/a.pem-2-"), "keys/a.pem:1:[REDACTED]"),
    ] {
        assert_eq!(of_result(&stack, json!({}), text.into())["masked_result"], masked);
    }
}
