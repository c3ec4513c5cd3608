use super::*;

#[test]
fn conditions_that_could_never_mean_what_they_say_are_refused() {
    for (condition, code, words) in [
        (
            json!({"field": "action.params.sql", "exists": true}),
            "unknown_field_path",
            "did you mean `action.params_redacted.sql`?",
        ),
        (
            json!({"field": "environment", "equals": "prod"}),
            "unknown_field_path",
            "did you mean `context.environment`?",
        ),
        (
            json!({"field": "derived.mandate", "exists": true}),
            "unknown_field_path",
            "present, within",
        ),
        (
            json!({"field": "action.params_redacted.a.0.b", "exists": true}),
            "unknown_field_path",
            "index",
        ),
        (
            json!({"field": "action.params_redacted.a[0]", "exists": true}),
            "unknown_field_path",
            "index",
        ),
        (
            json!({"field": "action.params_redacted.*", "exists": true}),
            "unknown_field_path",
            "wildcard",
        ),
        (
            json!({"field": "action.params_redacted.a.", "exists": true}),
            "unknown_field_path",
            "well-formed",
        ),
        (
            json!({"field": "action.params_redacted.\"a", "exists": true}),
            "unknown_field_path",
            "well-formed",
        ),
        (
            json!({"field": "action.kind", "in": ["http", "shel"]}),
            "invalid_predicate",
            "did you mean `shell`?",
        ),
        (
            json!({"field": "context.environment", "not_equals": "production"}),
            "invalid_predicate",
            "did you mean `prod`?",
        ),
        (json!({"field": "context.tags", "equals": "pii"}), "invalid_predicate", "use `contains`"),
        (
            json!({"field": "context.blast_radius_hints.writes", "equals": "true"}),
            "invalid_predicate",
            "without quotes",
        ),
        (json!({"field": "derived.blast_radius", "equals": 101}), "invalid_predicate", "0 to 100"),
        (json!({"field": "action.name", "gt": 1}), "invalid_predicate", "holds a string"),
        (
            json!({"field": "derived.chain_depth", "contains": 1}),
            "invalid_predicate",
            "can never hold",
        ),
        (json!({"in": []}), "invalid_predicate", "would never hold"),
        (json!({"in": ["a", null]}), "invalid_predicate", "null"),
        (json!({"equals": 9007199254740992_u64}), "invalid_predicate", "2^53-1"),
        (json!({"glob": "x".repeat(1025)}), "invalid_predicate", "1024 characters"),
        (json!({"eqals": 1}), "invalid_predicate", "did you mean `equals`?"),
        (
            json!({"in": {"$param": "hosts"}}),
            "invalid_predicate",
            "name one of the rule's `parameters`",
        ),
        (
            json!({"field": "action.params_redacted", "contains": "password"}),
            "invalid_predicate",
            "holds an object",
        ),
        (json!({"contains": ["drop", "truncate"]}), "suspicious_operand", "under `any`"),
        (json!({"regex": "/drop/i"}), "suspicious_operand", "`(?i)`"),
        (json!({"glob": "{a,b}"}), "suspicious_operand", "braces"),
        (json!({"in": ["drop\u{a0}table"]}), "invisible_character", "U+00A0"),
        (json!({"not_in": ["a"]}), "negation_skips_absent", "`not: {field: ..., in: ...}`"),
        (json!({"glob": "http://[::1]/*"}), "glob_character_class", "`[[]`"),
        (json!({"regex": "drop\n"}), "trailing_newline", "`|-`"),
        (
            json!({"field": "context.environment", "glob": "production*"}),
            "never_matches",
            "dev, staging, prod",
        ),
    ] {
        assert_only(&findings(on_x(condition)), code, words);
    }
}

#[test]
fn sound_conditions_get_no_finding() {
    let nested = (0..20)
        .fold(json!({"field": "action.name", "equals": "a"}), |inner, _| json!({"not": inner}));
    for spec in [
        on_x(json!({"field": "action.name", "not_equals": "a"})),
        on_x(json!({"field": "action.params_redacted.\"0\".a-b", "equals": 9007199254740991_u64})),
        on_x(json!({"glob": "*[[]fd00*"})),
        when(json!({"not": {"field": "action.target", "in": []}})),
        when(nested),
    ] {
        assert_eq!(findings(spec), []);
    }
}

#[test]
fn mistakes_in_a_rule_come_with_their_fix() {
    for (more, code, words) in [
        (json!({"aplies_to": {}}), "invalid_rule", "did you mean `applies_to`?"),
        (json!({"applies_to": {"kind": ["http"]}}), "invalid_rule", "did you mean `kinds`?"),
        (json!({"applies_to": {"kinds": "http"}}), "invalid_rule", "brackets"),
        (json!({"approval": {"approver": ["a"]}}), "invalid_rule", "did you mean `approvers`?"),
        (json!({"verdict": "block"}), "invalid_rule", "did you mean `BLOCK`?"),
        (json!({"name": false}), "invalid_rule", "YAML reads y, n"),
        (json!({"message": null}), "invalid_rule", "`message` is missing"),
        (json!({"rule_id": "EX-001\n"}), "invalid_rule", r"`EX-001\n` is not a valid rule id"),
        (json!({"disabled": true, "reason": " "}), "disabled_without_reason", "add `reason`"),
        (json!({"when": {}}), "invalid_predicate", "is empty"),
    ] {
        assert_only(&findings(json!({"rules": [rule("EX-001", more)]})), code, words);
    }
    for (rollout, words) in [
        (json!({}), "`stage` is missing"),
        (json!({"stage": "canary"}), "from 0 to 100"),
        (json!({"stage": "canary", "percent": 101}), "from 0 to 100"),
        (json!({"stage": "shadow", "percent": 5}), "decides for nobody"),
    ] {
        assert_only(&findings(json!({"rules": [], "rollout": rollout})), "invalid_rollout", words);
    }
    assert_only(&findings(json!({"rules": null})), "invalid_rule", "the policy is empty");
    assert_only(
        &compile_for(Owner::Platform, &json!({"rules": [], "service_account": "a"}), &[]).1,
        "invalid_rule",
        "every caller",
    );
}

#[test]
fn every_mistake_is_reported_in_one_pass_and_none_twice() {
    let broken = json!({"severity": "BIG", "when": {"any": [{"field": "nope", "regex": "("}, {"field": "action.name", "in": 1}]}});
    let rules = [
        rule("EX-001", broken),
        rule("EX-001", json!({})),
        json!({"rule_id": "EX-001", "override": {"mode": "shadow"}}),
    ];
    let found: Vec<String> = findings(json!({"rules": rules}))
        .iter()
        .map(|finding| format!("{} {}", finding.code.as_str(), finding.place))
        .collect();
    assert_eq!(
        found,
        [
            "invalid_rule rules[0].severity",
            "unknown_field_path rules[0].when.any[0].field",
            "invalid_regex rules[0].when.any[0].regex",
            "invalid_predicate rules[0].when.any[1].in",
            "duplicate_rule_id rules[0].rule_id",
        ]
    );
}

#[test]
fn a_mandate_with_a_mistake_grants_nothing() {
    let sound = json!({"service_account": "bot", "allowed": {}, "valid": {"until": "2030-01-01T00:00:00Z"}});
    assert!(compile_mandate(sound.clone()).0.is_some());
    for (more, code, words) in [
        (json!({"allowed": {"adapters": ["a"]}}), "invalid_mandate", "unknown key `adapters`"),
        (json!({"allowed": null}), "invalid_mandate", "`allowed` is missing"),
        (json!({"valid": {"until": "2030-01-01"}}), "invalid_mandate", "with its zone"),
        (
            json!({"valid": {"from": "2031-01-01T00:00:00Z", "until": "2030-01-01T00:00:00Z"}}),
            "invalid_mandate",
            "before `from`",
        ),
        (json!({"service_account": "system:serviceaccount:a:b"}), "invalid_mandate", "bare name"),
        (json!({"budget": {"step": 1}}), "invalid_mandate", "did you mean `steps`?"),
        (json!({"budget": {"steps": -1}}), "invalid_mandate", "steps"),
    ] {
        let (spec, findings) = compile_mandate(with(sound.clone(), more));
        assert!(spec.is_none());
        assert_only(&findings, code, words);
    }
}

#[test]
fn newer_errors_spare_stored_revisions_pinned_libraries_and_replaced_parameters() {
    for more in [
        json!({"applies_to": {"name_globs": ["", "pg.sql ", "pg.*, mysql.*"]}}),
        json!({"when": {"field": "action.params_redacted.x", "equals": {"field": "y"}}}),
    ] {
        let spec = json!({"rules": [rule("EX-001", more)]});
        assert!(has_errors(&findings(spec.clone())));

        let libraries = Libraries::default();
        let options = CompileOptions {
            owner: Owner::Tenant,
            libraries: &libraries,
            purpose: Purpose::Reopen,
        };
        let (stored, found) = compile(spec.clone(), options);
        assert_eq!((stored.rules.len(), found), (1, Vec::new()));

        let pinned = library("old", spec);
        let (importer, found) =
            compile_for(Owner::Tenant, &json!({"imports": [pin(&pinned)]}), &[pinned]);
        assert_eq!((importer.rules.len(), found), (1, Vec::new()));
    }
    let templated = rule(
        "EX-001",
        json!({
            "parameters": {"p": {"default": 1, "schema": {}}},
            "when": {"field": "action.params_redacted.x", "equals": {"$param": "p"}},
        }),
    );
    let replaced = json!({"rule_id": "EX-001", "override": {"parameters": {"p": {"field": "y"}}}});
    assert!(fires(&clean(&[&[json!({"rules": [templated, replaced]})]]), json!({"field": "y"})));
}
