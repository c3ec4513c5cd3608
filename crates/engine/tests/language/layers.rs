use super::*;

fn spec(default: &str, rules: &[Value]) -> Value {
    json!({"default_verdict": default, "rules": rules})
}

fn asks(id: &str, severity: &str) -> Value {
    rule(
        id,
        json!({"verdict": "REQUIRE_APPROVAL", "severity": severity, "approval": {"approvers": [id]}}),
    )
}

#[test]
fn a_tenants_softer_hit_does_not_displace_the_platforms_default() {
    let stack = clean(&[&[spec("BLOCK", &[])], &[spec("ALLOW", &[asks("TE-01", "LOW")])]]);
    let verdict = evaluate(&stack, &facts(json!({}))).verdict;
    assert_eq!(
        (verdict.decision, verdict.default_applied, ids(&verdict)),
        (Decision::Block, true, vec!["AG-DEF-001", "TE-01"])
    );
}

#[test]
fn a_default_that_is_no_stricter_than_a_hit_goes_unmentioned() {
    let stack =
        clean(&[&[spec("ALLOW", &[asks("PL-01", "LOW")])], &[spec("REQUIRE_APPROVAL", &[])]]);
    let verdict = evaluate(&stack, &facts(json!({}))).verdict;
    assert_eq!((verdict.default_applied, ids(&verdict)), (false, vec!["PL-01"]));
}

#[test]
fn every_asking_rule_is_listed_by_layer_then_most_severe_then_last_first() {
    let platform =
        spec("ALLOW", &[asks("PL-01", "HIGH"), asks("PL-02", "HIGH"), asks("PL-03", "LOW")]);
    let stack = clean(&[&[platform], &[spec("ALLOW", &[asks("TE-01", "LOW")])]]);
    let asking = evaluate(&stack, &facts(json!({}))).asking;
    assert_eq!(
        asking.iter().map(|asking| &asking.rule.unwrap().rule.rule_id).collect::<Vec<_>>(),
        ["PL-02", "PL-01", "PL-03", "TE-01"]
    );
}

#[test]
fn the_hash_covers_the_layering_only_where_that_can_change_a_decision() {
    let (one, two) = (asks("AA-01", "LOW"), asks("BB-01", "LOW"));
    let hashes = |default| {
        let flat = clean(&[&[spec(default, &[one.clone(), two.clone()])]]);
        let under_nothing = clean(&[&[], &[spec(default, &[one.clone(), two.clone()])]]);
        let layered = clean(&[
            &[spec(default, std::slice::from_ref(&two))],
            &[spec("ALLOW", std::slice::from_ref(&one))],
        ]);
        [flat, under_nothing, layered].map(|stack| stack.hash().to_owned())
    };
    let [flat, under_nothing, layered] = hashes("ALLOW");
    assert!(flat == under_nothing && flat == layered);
    let [flat, under_nothing, layered] = hashes("BLOCK");
    assert!(flat == under_nothing && flat != layered);
}

#[test]
fn on_error_is_hashed_and_what_cannot_decide_is_not() {
    let hash = |more| clean(&[&[json!({"rules": [rule("AA-01", more)]})]]).hash().to_owned();
    assert_eq!(
        hash(json!({"references": ["a"], "overridable": true, "fix": null})),
        hash(json!({}))
    );
    assert_ne!(hash(json!({"on_error": "block"})), hash(json!({})));
}

#[test]
fn a_lower_layer_changes_only_what_it_is_let_to() {
    let platform = spec(
        "ALLOW",
        &[rule("PL-01", json!({})), rule("PL-02", json!({"overridable": true, "mode": "shadow"}))],
    );
    for (entry, code, words) in [
        (
            json!({"rule_id": "PL-01", "disabled": true, "reason": "r"}),
            "not_overridable",
            "belongs to the platform layer",
        ),
        (
            json!({"rule_id": "PL-02", "override": {"mode": "enforce"}}),
            "override_hardening",
            "from shadow to enforce",
        ),
        (
            json!({"rule_id": "PL-02", "override": {"severity": "LOW"}}),
            "override_hardening",
            "may set its `severity`",
        ),
        (
            json!({"rule_id": "PL-02", "override": {"approval": {"approvers": ["me"]}}}),
            "override_hardening",
            "may set its `approval`",
        ),
        (
            json!({"rule_id": "PL-03", "override": {"mode": "shadow"}}),
            "override_target_missing",
            "did you mean `PL-01`?",
        ),
    ] {
        let (stack, findings) =
            link(&[std::slice::from_ref(&platform), &[spec("ALLOW", &[entry])]]);
        assert_only(&findings, code, words);
        assert_eq!(stack.hash(), clean(&[std::slice::from_ref(&platform)]).hash());
    }
}

#[test]
fn an_application_cannot_widen_what_its_tenant_narrowed() {
    let narrow = |glob| {
        spec(
            "ALLOW",
            &[json!({"rule_id": "PL-01", "override": {"applies_to": {"name_globs": [glob]}}})],
        )
    };
    let platform = spec(
        "ALLOW",
        &[rule("PL-01", json!({"overridable": true, "applies_to": {"name_globs": ["pg*"]}}))],
    );
    let (_, findings) =
        link(&[std::slice::from_ref(&platform), &[narrow("pg.d*")], &[narrow("pg.*")]]);
    assert_only(&findings, "override_hardening", "`name_globs`");

    let stack = clean(&[&[platform], &[narrow("pg.d*")], &[narrow("pg.dro?")]]);
    let decision = |name| evaluate(&stack, &facts(json!({"name": name}))).verdict.decision;
    assert_eq!((decision("pg.drop"), decision("pg.delete")), (Decision::Block, Decision::Allow));
}

#[test]
fn a_lower_layer_enables_only_an_overridable_rule_that_was_shipped_disabled() {
    let off = json!({"disabled": true, "reason": "r"});
    let soft = json!({"overridable": true});
    let platform = [spec(
        "ALLOW",
        &[rule("PL-01", with(off.clone(), soft.clone())), rule("PL-02", off.clone())],
    )];
    let enable = |id| [spec("ALLOW", &[json!({"rule_id": id, "enabled": true})])];
    assert_eq!(
        ids(&evaluate(&clean(&[&platform, &enable("PL-01")]), &facts(json!({}))).verdict),
        ["PL-01"]
    );
    assert_only(&link(&[&platform, &enable("PL-02")]).1, "not_overridable", "PL-02");

    let tenant = [spec("ALLOW", &[with(json!({"rule_id": "PL-01"}), off)])];
    let (_, findings) =
        link(&[&[spec("ALLOW", &[rule("PL-01", soft)])], &tenant, &enable("PL-01")]);
    assert_only(&findings, "override_hardening", "was not shipped disabled");
}

#[test]
fn a_tenants_regexes_have_a_limit_together_and_the_platforms_have_none() {
    let large = |n: usize| {
        spec(
            "ALLOW",
            &[rule(
                &format!("BIG-0{n}"),
                json!({"when": {"field": "action.name", "regex": r"\w{300}"}}),
            )],
        )
    };
    let five: Vec<Value> = (0..5).map(large).collect();
    assert_eq!(link(&[&five]).1, []);
    assert_only(&link(&[&[], &five]).1, "too_costly", "together too large");
}

#[test]
fn in_two_environments_the_stricter_verdict_stands_and_both_ask_and_mask() {
    let only_in =
        |environment, rule| with(rule, json!({"applies_to": {"environments": [environment]}}));
    let masks =
        rule("PL-03", json!({"verdict": "REDACT", "check": {"detector": "builtin.pii.email"}}));
    let stack = clean(&[&[spec(
        "ALLOW",
        &[
            only_in("prod", asks("PL-01", "LOW")),
            only_in("dev", asks("PL-02", "LOW")),
            only_in("dev", masks),
        ],
    )]]);
    let own = x_is("a@example.com".into());
    let other = own.in_environment(Environment::Dev);
    let (Evaluation { verdict, asking, .. }, _) = evaluate_both(&stack, &own, Some(&other));
    assert_eq!((ids(&verdict), asking.len()), (vec!["PL-01"], 2));
    assert_eq!(verdict.masked_params, Some(json!({"x": "[REDACTED]"}).into()));
}
