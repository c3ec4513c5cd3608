use super::*;

fn tested(cases: Value) -> Value {
    let base = json!({"principal": {"human_hash": "h"}, "action": {"kind": "http", "name": "a", "target": "t"}, "context": {"tags": ["x"]}});
    let mandates = json!({"june": {"valid": {"from": "2026-06-01T00:00:00Z", "until": "2026-06-02T00:00:00Z"}}});
    let rules = [
        rule("EX-001", json!({"when": {"field": "context.tags", "contains": "x"}})),
        rule(
            "EX-002",
            json!({"mode": "shadow", "match": "caller.namespace == 'shop' || derived.history.calls_24h > 9"}),
        ),
    ];
    json!({"rules": rules, "tests": {"base": base, "mandates": mandates, "cases": cases}})
}

fn errors(spec: Value) -> Vec<Finding> {
    findings(spec).into_iter().filter(Finding::is_error).collect()
}

#[test]
fn patches_merge_maps_and_replace_lists_under_a_fixed_clock() {
    let alone = json!({"principal": {"human_hash": ""}});
    let cases = json!([
        {"id": "base", "expect": {"decision": "BLOCK", "rules": ["EX-001"], "blast_radius": 25, "default_applied": false}},
        {"id": "merge", "patch": {"context": {"environment": "dev"}}, "expect": {"rules": ["EX-001"], "blast_radius": 10}},
        {"id": "replace", "patch": {"context": {"tags": ["y"]}}, "expect": {"rules": []}},
        {"id": "default named", "patch": {"context": {"tags": []}}, "expect": {"rules": ["AG-DEF-001"]}},
        {"id": "caller", "patch": {"context": {"tags": []}}, "caller": {"namespace": "shop"}, "expect": {"decision": "ALLOW", "would": "BLOCK"}},
        {"id": "history", "history": {"calls_24h": 10}, "expect": {"rules": ["EX-002", "EX-001"]}},
        {"id": "whole", "proposal": {"action": {"kind": "http", "name": "a", "target": "t"}}, "expect": {"rules": ["AG-IDN-007"]}},
        {"id": "mandate", "patch": alone, "mandate": "june", "expect": {"rules": ["EX-001"]}},
        {"id": "later", "patch": alone, "mandate": "june", "now": "2026-07-01T00:00:00Z", "expect": {"rules": ["AG-IDN-006"]}},
        {"id": "budget", "budget": {"budget": {"steps": 1}, "steps_used": 1}, "expect": {"rules": ["AG-BUD-001"]}},
    ]);
    assert_eq!(errors(tested(cases)), []);
}

#[test]
fn a_case_that_fails_or_could_not_fail_is_an_error() {
    let allows = json!({"decision": "ALLOW"});
    for (case, code, words) in [
        (
            json!({"expect": allows}),
            "test_failed",
            "the test `one` failed: expected decision ALLOW but got BLOCK (hits: EX-001)",
        ),
        (
            json!({"history": {"calls_24h": 10}, "expect": {"rules": ["EX-001"]}}),
            "test_failed",
            "expected rules [EX-001] but got [EX-001, EX-002]",
        ),
        (json!({"expect": {}}), "invalid_test", "expects nothing"),
        (json!({}), "invalid_test", "`expect` is missing"),
        (json!({"expect": {"decison": "ALLOW"}}), "invalid_test", "did you mean `decision`?"),
        (
            json!({"patch": {"acton": {}}, "expect": allows}),
            "invalid_test",
            "did you mean `action`?",
        ),
        (
            json!({"patch": {"principal": null}, "expect": allows}),
            "invalid_test",
            "can't remove a key with null",
        ),
        (json!({"patch": {}, "proposal": {}, "expect": allows}), "invalid_test", "not both"),
        (json!({"mandate": "jume", "expect": allows}), "invalid_test", "did you mean `june`?"),
    ] {
        assert_only(&errors(tested(json!([with(json!({"id": "one"}), case)]))), code, words);
    }
    let twice = json!({"id": "one", "expect": {"decision": "BLOCK"}});
    assert_only(&errors(tested(json!([twice, twice]))), "invalid_test", "two cases have the id");
}

#[test]
fn tests_cover_imports_and_a_failing_library_cannot_be_imported() {
    let failing = with(
        tested(json!([{"id": "one", "expect": {"decision": "ALLOW"}}])),
        json!({"library": true, "name": "com.example.a", "version": "1.0.0"}),
    );
    let importer = |library: &Value, tests| json!({"imports": [pin(library)], "tests": tests});
    let findings = compile_for(
        Owner::Tenant,
        &importer(&failing, Value::Null),
        std::slice::from_ref(&failing),
    )
    .1;
    assert_only(&findings, "invalid_import", "the test `one` failed");

    let sound = with(failing.clone(), json!({"tests": null}));
    let findings = compile_for(
        Owner::Tenant,
        &importer(&sound, failing["tests"].clone()),
        std::slice::from_ref(&sound),
    )
    .1;
    assert_only(&findings, "test_failed", "(hits: EX-001)");
}
