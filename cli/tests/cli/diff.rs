use super::*;

fn rule(more: Value) -> Value {
    let mut rule = json!({"rule_id": "AA-01", "name": "n", "message": "m", "verdict": "BLOCK", "applies_to": {"name_globs": ["rm*"]}});
    rule.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    rule
}

fn diff(to: Value, flags: &str, traffic: &str) -> Ran {
    let folder = Folder::with(&[
        ("from.json", &json!([rule(json!({}))]).to_string()),
        ("to.json", &json!({"rules": to}).to_string()),
    ]);
    folder.run(&format!("diff --from from.json --to to.json {flags}"), traffic)
}

#[test]
fn the_gate_fails_on_whatever_loosens_or_may() {
    let when = json!({"when": {"field": "action.target", "equals": "t"}});
    for (to, change, code) in [
        (json!([]), "loosened  AA-01 in platform: removed", 1),
        (
            json!([rule(json!({"mode": "shadow"}))]),
            "loosened  AA-01 in platform: enforce to shadow",
            1,
        ),
        (
            json!([rule(json!({"verdict": "REQUIRE_APPROVAL"}))]),
            "loosened  AA-01 in platform: BLOCK to REQUIRE_APPROVAL",
            1,
        ),
        (
            json!([rule(json!({"disabled": true, "reason": "r"}))]),
            "loosened  AA-01 in platform: disabled",
            1,
        ),
        (
            json!([rule(json!({"overridable": true}))]),
            "loosened  AA-01 in platform: overridable",
            1,
        ),
        (
            json!([rule(json!({"applies_to": {"name_globs": ["rmdir"]}}))]),
            "loosened  AA-01 in platform: applies_to",
            1,
        ),
        (json!([rule(when.clone())]), "unclear   AA-01 in platform: when", 1),
        (json!([rule(json!({"applies_to": {}}))]), "tightened AA-01 in platform: applies_to", 0),
        (
            json!([rule(json!({})), rule(json!({"rule_id": "AA-02"}))]),
            "tightened AA-02 in platform: added",
            0,
        ),
        (json!([rule(json!({"message": "other"}))]), "neutral   AA-01 in platform: wording", 0),
    ] {
        let ran = diff(to, "--fail-on loosened", "");
        assert_eq!((ran.stdout, ran.code), (format!("1 rule changed\n  {change}\n"), code));
    }
    assert_eq!(diff(json!([rule(when.clone())]), "--fail-on loosened -", &proposal("rm")).code, 0);
    assert_eq!(
        diff(
            json!([rule(when)]),
            "--fail-on loosened -",
            &proposal("rm").replace("\"t\"", "\"u\"")
        )
        .code,
        1
    );
}

#[test]
fn the_gate_sees_what_unrelated_traffic_or_unchanged_rules_would_hide() {
    let asks = |id: &str, who: &str| {
        rule(
            json!({"rule_id": id, "verdict": "REQUIRE_APPROVAL", "approval": {"approvers": [who]}}),
        )
    };
    let policy =
        |name: &str, spec: Value| manifest("Policy", &format!("name: {name}"), &spec.to_string());
    let plain = policy("p", json!({"rules": [asks("AA-01", "security")]}));
    let mut long_window = asks("ZZ-01", "anyone");
    long_window["approval"]["window_max"] = json!("8h");
    let with_mandate = |allowed: &str| {
        format!(
            "{plain}---\n{}",
            manifest(
                "Mandate",
                "name: m",
                &format!(
                    "service_account: a\nallowed: {allowed}\nvalid: {{until: 2099-01-01T00:00:00Z}}"
                )
            )
        )
    };
    for (from, to, said) in [
        (
            &plain,
            policy("p", json!({"rules": [asks("AA-01", "security"), long_window]})),
            "may stand in for AA-01's",
        ),
        (&plain, plain.replace("rm*", "other"), "unclear   AA-01"),
        (
            &plain,
            policy(
                "q",
                json!({"rules": [asks("AA-01", "security")], "rollout": {"stage": "shadow"}}),
            ),
            "no stable revision",
        ),
        (&with_mandate("{kinds: [shell]}"), with_mandate("{}"), "loosened  Mandate m"),
    ] {
        let ran = Folder::with(&[("from.yaml", from), ("to.yaml", &to)])
            .run("diff --from from.yaml --to to.yaml --fail-on loosened -", &proposal("ls"));
        assert!(ran.code == 1 && ran.stdout.contains(said), "{ran:?}");
    }
    let first = Folder::with(&[("to.yaml", &plain)])
        .run("diff --to to.yaml --fail-on loosened -", &proposal("rm"));
    assert!(
        first.code == 0 && first.stdout.contains("1 from ALLOW to REQUIRE_APPROVAL"),
        "{first:?}"
    );
}

#[test]
fn markdown_keeps_an_agents_text_inside_its_cell() {
    let traffic = proposal("rm`|@all\n<b>") + &proposal("rm") + &proposal("ls");
    let expected = r"### 1 rule changed

| Rule | Layer | Change | Effect |
|---|---|---|---|
| `AA-01` | `platform` | removed | loosened |

### 2 of 3 decisions would change

| Rule | Decisions | Change | Examples |
|---|--:|---|---|
| `AA-01` | 2 | `from BLOCK to ALLOW` | `shell rm\u{60}\u{7c}@all\n<b> on t`<br>`shell rm on t` |
";
    assert_eq!(diff(json!([]), "-o markdown -", &traffic).stdout, expected);
}

#[test]
fn the_frozen_record_replays() {
    let to = json!([
        rule(json!({})),
        rule(json!({"rule_id": "AA-02", "applies_to": {"name_globs": ["pg.*"]}}))
    ]);
    let ran = diff(to, "-", include_str!("../records/record-1.jsonl"));
    assert!(
        ran.stdout.contains("2 of 4 decisions would change\n  AA-02: 2 from ALLOW to BLOCK\n"),
        "{ran:?}"
    );
}

fn gate(from: &Value, to: &Value) -> (String, i32) {
    let ran = Folder::with(&[("from.json", &from.to_string()), ("to.json", &to.to_string())])
        .run("diff --from from.json --to to.json --fail-on loosened", "");
    (ran.stdout.lines().nth(1).unwrap_or(&ran.stderr).trim().to_owned(), ran.code)
}

#[test]
fn widening_a_parameters_schema_loosens() {
    let limited = |schema: Value| {
        json!([rule(json!({
            "overridable": true,
            "parameters": {"most": {"default": 100, "schema": schema}},
            "when": {"not": {"field": "action.params_redacted.amount", "lte": {"$param": "most"}}},
        }))])
    };
    let narrow = limited(json!({"type": "integer", "maximum": 500}));
    for wide in
        [json!({"type": "integer", "maximum": 501}), json!({"type": "integer"})].map(limited)
    {
        assert_eq!(
            gate(&narrow, &wide),
            ("loosened  AA-01 in platform: the schema of most".into(), 1)
        );
        assert_eq!(
            gate(&wide, &narrow),
            ("tightened AA-01 in platform: the schema of most".into(), 0)
        );
    }
    let described = limited(json!({"type": "integer", "maximum": 500, "description": "Dollars."}));
    assert_eq!(gate(&narrow, &described), ("neutral   AA-01 in platform: wording".into(), 0));
}

#[test]
fn a_new_asking_rule_loosens_only_a_default_that_was_and_is_block() {
    let asks = |id: &str, who: &str| {
        rule(
            json!({"rule_id": id, "verdict": "REQUIRE_APPROVAL", "approval": {"approvers": [who]}}),
        )
    };
    let policy =
        |default: &str, rules: &[Value]| json!({"default_verdict": default, "rules": rules});
    let (one, two) = ([asks("AA-01", "dba")], [asks("AA-01", "dba"), asks("ZZ-01", "sre")]);
    assert_eq!(gate(&policy("ALLOW", &[]), &policy("BLOCK", &one)).1, 0);
    let added = gate(&policy("BLOCK", &[]), &policy("BLOCK", &one));
    assert_eq!(added, ("loosened  AA-01 in platform: added".into(), 1));
    // Both groups must now agree, so the second does not stand in for the first.
    let added = gate(&policy("ALLOW", &one), &policy("ALLOW", &two));
    assert_eq!(added, ("tightened ZZ-01 in platform: added".into(), 0));
}

#[test]
fn a_rule_on_a_caller_that_nothing_names_is_warned_of() {
    let ran =
        diff(json!([rule(json!({"match": "caller.namespace == 'shop'"}))]), "-", &proposal("rm"));
    assert!(ran.stderr.contains("caller.namespace is not set"), "{ran:?}");
}
