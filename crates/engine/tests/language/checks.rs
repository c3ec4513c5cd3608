use super::*;

const EMAIL: &str = "builtin.pii.email";
const CARD: &str = "builtin.pii.payment_card";

fn checks(id: &str, verdict: &str, check: Value) -> Value {
    rule(id, json!({"verdict": verdict, "check": check}))
}

fn masks(id: &str, detector: &str) -> Value {
    checks(id, "REDACT", json!({"detector": detector}))
}

fn policy(rules: &[Value]) -> [Value; 1] {
    [json!({"rules": rules})]
}

#[test]
fn mistakes_in_a_check_are_refused() {
    let config = |detector, config| json!({"check": {"detector": detector, "config": config}});
    for (more, code, words) in [
        (
            json!({"check": {"detector": "builtin.pii.emails"}}),
            "invalid_check",
            "did you mean `builtin.pii.email`?",
        ),
        (
            json!({"check": {"detector": EMAIL, "endpoint": "http://x"}}),
            "invalid_check",
            "unknown key `endpoint`",
        ),
        (
            json!({"check": {"detector": EMAIL, "required": true}}),
            "invalid_check",
            "`on_error: block`",
        ),
        (
            json!({"check": {"detector": EMAIL, "required": true}, "on_error": "continue_unjudged"}),
            "invalid_check",
            "must say what happens",
        ),
        (
            json!({"check": {"detector": EMAIL, "minimum_confidence": 80}}),
            "invalid_check",
            "from 0 to 1",
        ),
        (
            config(EMAIL, json!({"categories": ["email"]})),
            "invalid_check",
            "unknown key `categories`",
        ),
        (
            config(EMAIL, json!({"ignore_domains": ["*.example.com"]})),
            "invalid_check",
            "is not a domain",
        ),
        (config(CARD, json!({"categories": ["viza"]})), "invalid_check", "did you mean `visa`?"),
        (
            config("acme.tone", json!({"categories": ["polite"]})),
            "invalid_check",
            "never reports `polite`",
        ),
        (json!({"verdict": "REDACT"}), "invalid_rule", "has no `check`"),
    ] {
        assert_only(&findings(json!({"rules": [rule("EX-001", more)]})), code, words);
    }
    assert_only(
        &findings(json!({"default_verdict": "REDACT"})),
        "invalid_rule",
        "no findings to mask",
    );
    let softened = json!({"rules": [rule("EX-001", json!({})), {"rule_id": "EX-001", "override": {"verdict": "REDACT"}}]});
    assert_only(&findings(softened), "invalid_override", "has no `check`");
    let of_results = rule("EX-001", json!({"check": {"detector": EMAIL, "scope": "result"}}));
    let softened = json!({"rules": [of_results, {"rule_id": "EX-001", "override": {"verdict": "REQUIRE_APPROVAL"}}]});
    assert_only(&findings(softened), "invalid_override", "nobody is asked to approve a result");
}

#[test]
fn config_and_confidence_choose_the_findings_that_count() {
    for (check, firing, silent) in [
        (
            json!({"detector": EMAIL, "config": {"ignore_domains": ["Example.com"]}}),
            "a@notexample.com",
            "a@mail.EXAMPLE.com",
        ),
        (
            json!({"detector": CARD, "config": {"categories": ["amex"]}}),
            "371449635398431",
            "4111111111111111",
        ),
        (
            json!({"detector": "builtin.pii.au.tfn", "config": {"require_label": true}}),
            "TFN 123456782",
            "123 456 782",
        ),
        (
            json!({"detector": "builtin.pii.au.tfn", "minimum_confidence": 0.5}),
            "123 456 782",
            "123456782",
        ),
        (
            json!({"detector": "builtin.credentials", "config": {"categories": ["url_password"]}}),
            "pg://a:hunter2@b",
            "password=hunter2",
        ),
    ] {
        let stack = clean(&[&policy(&[checks("EX-001", "BLOCK", check)])]);
        assert!(fires(&stack, firing.into()) && !fires(&stack, silent.into()), "{firing}");
    }
}

#[test]
fn findings_are_reported_once_without_their_values_and_each_rule_has_its_coverage() {
    let picky = json!({"detector": EMAIL, "config": {"ignore_domains": ["example.com"]}});
    let stack = clean(&[&policy(&[
        checks("EX-001", "BLOCK", json!({"detector": EMAIL})),
        checks("EX-002", "BLOCK", picky),
        masks("EX-003", CARD),
    ])]);
    let verdict = json!(
        evaluate(&stack, &x_is(json!({"pat@example.com": [1, 4111111111111111_u64]}))).verdict
    );
    assert_eq!(
        verdict["findings"],
        json!([
            {"detector": EMAIL, "category": "email", "confidence": 0.9, "place": "x.[REDACTED]"},
            {"detector": CARD, "category": "visa", "confidence": 0.7, "place": "x.[REDACTED][1]"},
        ])
    );
    let counts: Vec<_> = verdict["coverage"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| (&entry["rule_id"], &entry["findings"]))
        .collect();
    assert_eq!(json!(counts), json!([["EX-001", 1], ["EX-002", 0], ["EX-003", 1]]));
    assert!(!verdict.to_string().contains("pat@") && !verdict.to_string().contains("41111"));
}

#[test]
fn masking_accumulates_across_layers_and_survives_an_approval() {
    let asks = rule(
        "TE-02",
        json!({"verdict": "REQUIRE_APPROVAL", "applies_to": {"name_globs": ["ask"]}}),
    );
    let watches = with(masks("TE-03", "builtin.pii.au.tfn"), json!({"mode": "shadow"}));
    let stack = clean(&[
        &policy(&[masks("PL-01", EMAIL), masks("PL-02", "builtin.credentials")]),
        &policy(&[masks("TE-01", CARD), asks, watches]),
    ]);
    let params = json!({"a@example.com": 1, "b@example.com": "é 4111 1111 1111 1111, pg://app:hunter2@db, 123 456 782", "n": 7});
    let masked = json!({"[REDACTED]": 1, "[REDACTED]#2": "é [REDACTED], pg://app:[REDACTED]@db, 123 456 782", "n": 7});
    for (name, decision) in [("send", Decision::Redact), ("ask", Decision::RequireApproval)] {
        let verdict =
            evaluate(&stack, &facts(json!({"name": name, "params_redacted": params}))).verdict;
        assert_eq!(
            (verdict.decision, verdict.masked_params),
            (decision, Some(masked.clone().into()))
        );
    }
}

#[test]
fn the_masked_action_must_pass_the_rules_too() {
    let allow_list = rule(
        "PL-01",
        json!({"when": {"not": {"field": "action.params_redacted.x", "glob": "*@example.com"}}}),
    );
    let stack = clean(&[&policy(&[allow_list]), &policy(&[masks("TE-01", EMAIL)])]);
    let verdict = evaluate(&stack, &x_is("a@example.com".into())).verdict;
    assert_eq!(
        (verdict.decision, ids(&verdict), &verdict.masked_params),
        (Decision::Block, vec!["PL-01", "TE-01"], &None)
    );
}

#[test]
fn a_redact_hit_never_displaces_a_stricter_default() {
    let stack = clean(&[&[json!({"default_verdict": "BLOCK", "rules": [masks("PL-01", EMAIL)]})]]);
    let verdict = evaluate(&stack, &x_is("a@example.com".into())).verdict;
    assert_eq!(
        (verdict.decision, verdict.would_decision, ids(&verdict)),
        (Decision::Block, Decision::Block, vec!["AG-DEF-001", "PL-01"])
    );
}

#[test]
fn a_detector_that_has_not_answered_is_a_failure_and_not_a_pass() {
    let required = with(
        checks("EX-001", "REDACT", json!({"detector": "acme.tone", "required": true})),
        json!({"on_error": "block"}),
    );
    let stack = clean(&[&policy(&[required])]);
    let verdict = evaluate(&stack, &x_is("hello".into())).verdict;
    assert_eq!(
        (verdict.decision, ids(&verdict), verdict.coverage[0].judged),
        (Decision::Block, vec!["AG-PRD-001", "EX-001"], false)
    );
}
