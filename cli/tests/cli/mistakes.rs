//! Mistakes that are valid YAML, and would make a rule or a limit silently not apply.

use super::*;

/// Each finding as "severity code: message".
fn findings(text: &str) -> Vec<String> {
    let report = Folder::with(&[("p.yaml", text), ("q.yaml", "rules: []")]).lint(".");
    let line = |it: &Value| {
        let [severity, code, message] =
            ["severity", "code", "message"].map(|key| it[key].as_str().unwrap());
        format!("{severity} {code}: {message}")
    };
    report["findings"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn assert_only(text: &str, start: &str, words: &str) {
    let found = findings(text);
    assert!(
        matches!(&found[..], [only] if only.starts_with(start) && only.contains(words)),
        "{text}\n{found:#?}"
    );
}

fn rule_with(more: &str) -> String {
    format!("{RULES}{}", indented(more))
}

fn on_parameter(test: &str) -> String {
    rule_with(&format!("when: {{field: action.params_redacted.x, {test}}}"))
}

#[test]
fn a_key_left_blank_is_an_error() {
    for (text, key) in [
        (rule_with("when:\n  # field: action.name"), "`when`"),
        (rule_with("applies_to:\n  name_globs:\n  # - pg.*"), "`name_globs`"),
        (rule_with("applies_to: {kinds: }"), "`kinds`"),
        (RULES.replace("- ", "- <<: {mode: }\n  "), "`mode`"),
        (format!("default_verdict: # BLOCK\r\nrules:\n{RULES}"), "`default_verdict`"),
        (manifest("Policy", "name: p", &format!("rules:\n{}", rule_with("when:"))), "`when`"),
        (
            "cases:\n- id: a\n  expect:\n    decision: ALLOW\n    rules:\nbase: ".to_owned()
                + &proposal("a"),
            "`rules`",
        ),
    ] {
        assert_only(&text, "error invalid_file", &format!("{key} is blank"));
    }
    let report = Folder::with(&[("p.yaml", &rule_with("when:\nmode: shadow"))]).lint(".");
    let finding = &report["findings"][0];
    assert_eq!((&finding["line"], &finding["rule_id"]), (&json!(5), &json!("AA-01")));

    let written_out = format!("default_verdict: null\nrules:\n{}", rule_with("when: null\nfix: ~"));
    assert_eq!(Folder::with(&[("p.yaml", &written_out)]).lint(".")["policy_hash"], HASH);
}

#[test]
fn in_a_manifest_a_null_that_would_loosen_is_an_error_however_it_is_written() {
    for null in ["", "null", "~"] {
        for (spec, words) in [
            (format!("allowed:\n  name_globs: {null}"), "any name"),
            (format!("allowed: {{}}\nbudget:\n  steps: {null}"), "no cap"),
            (format!("allowed: {{}}\nbudget: {null}"), "no caps"),
        ] {
            assert_only(&mandate("m", "bot", &spec), "error invalid_mandate", words);
        }
        for kind in ["Policy", "ClusterPolicy"] {
            let spec = format!("default_verdict: {null}\nrules: []");
            assert_only(
                &manifest(kind, "name: p", &spec),
                "error invalid_rule",
                "would mean ALLOW",
            );
        }
    }
}

#[test]
fn an_operand_that_is_a_condition_or_a_boolean_word_is_an_error() {
    for (test, words) in [
        ("equals: {field: action.params_redacted.y}", "looks like a condition"),
        ("in: [a, {glob: 'b*'}]", "looks like a condition"),
        ("equals: Off", "unquoted `Off`"),
        ("in: [se, no]", "unquoted `no`"),
    ] {
        assert_only(&on_parameter(test), "error invalid_predicate", words);
    }
    for key in [
        "when: {some: action.params_redacted.x, where: [{field: country, equals: NO}]}",
        "after: {within: 1h, when: {field: action.params_redacted.x, equals: NO}}",
    ] {
        assert_only(&rule_with(key), "error invalid_predicate", "unquoted `NO`");
    }
    for test in ["equals: 'no'", "equals: false", "exists: no", "equals: {size: 1}"] {
        assert_eq!(findings(&on_parameter(test)), [""; 0], "{test}");
    }
}

#[test]
fn a_dead_glob_is_an_error_where_it_switches_a_rule_off_and_a_warning_elsewhere() {
    for (glob, words) in
        [("''", "is empty"), ("'pg.sql '", "white space"), ("'pg.*, mysql.*'", "comma")]
    {
        let list = format!("{{name_globs: [{glob}]}}");
        assert_only(&rule_with(&format!("applies_to: {list}")), "error invalid_rule", words);
        assert_only(
            &mandate("m", "bot", &format!("allowed: {list}")),
            "warning suspicious_operand",
            words,
        );
        assert_only(&on_parameter(&format!("glob: {glob}")), "warning suspicious_operand", words);
    }
    assert_eq!(
        findings(&rule_with(
            "applies_to: {target_globs: ['https://a/x/1,2', 'file:/Smith, John/*', 'https://a*', 'https://*.A*']}"
        )),
        [""; 0]
    );
}

#[test]
fn a_name_that_no_adapter_produces_is_a_warning() {
    for (scope, fix) in [
        ("name_globs: [k8s.patch.*]", "k8s.update.*"),
        ("name_globs: [k8s.delete.pod]", "k8s.delete.pods"),
        ("name_globs: [k8s.create.pods/exec]", "k8s.connect.pods/exec"),
        ("name_globs: [k8s.get.secrets]", "RBAC"),
        ("name_globs: [Bash]", "`bash`"),
        ("target_globs: ['http://a.example:80/*']", "`http://a.example/*`"),
        ("target_globs: ['https://A.example/B']", "`https://a.example/B`"),
        ("target_globs: ['https://a.example']", "`https://a.example/`"),
        ("target_globs: ['https://a.example/x?debug=1']", "no query"),
        ("target_globs: ['https://a.example/a%20b']", "decoded"),
        ("adapters: [claude-code]", "claude-code/*"),
    ] {
        assert_only(&rule_with(&format!("applies_to: {{{scope}}}")), "warning never_matches", fix);
    }
    let sound = "applies_to: {name_globs: [k8s.*, k8s.*.secrets, k8s.update.deployments/scale]}";
    assert_eq!(findings(&rule_with(sound)), [""; 0]);
}

#[test]
fn a_comparison_on_a_parameter_suggests_the_form_that_catches_text() {
    assert_only(
        &on_parameter("gt: 100"),
        "warning comparison_skips_text",
        "not: {field: ..., lte:",
    );
    assert_eq!(
        findings(&rule_with("when: {not: {field: action.params_redacted.x, lte: 1}}")),
        [""; 0]
    );
}

#[test]
fn an_invalid_id_gets_a_valid_one_suggested() {
    for (id, valid) in [("K8S-001", "ORG-K8S-001"), ("db_1", "DB-001"), ("SEC12", "SEC-12")] {
        assert_only(
            &RULES.replace("AA-01", id),
            "error invalid_rule",
            &format!("did you mean `{valid}`?"),
        );
        assert_eq!(findings(&RULES.replace("AA-01", valid)), [""; 0]);
    }
}

#[test]
fn an_account_that_the_manifests_lack_is_a_warning_if_they_have_any() {
    let account =
        |metadata| format!("---\napiVersion: v1\nkind: ServiceAccount\nmetadata: {{{metadata}}}\n");
    let policy =
        manifest("Policy", "name: p, namespace: shop", "service_account: biling\nrules: []");
    for text in [policy, mandate("m", "biling", "allowed: {}")] {
        let warning = "warning service_account_missing";
        assert_only(
            &(text.clone() + &account("name: billing")),
            warning,
            "did you mean `billing`?",
        );
        assert_only(
            &(text.clone() + &account("name: biling, namespace: other")),
            warning,
            "in `shop`",
        );
        assert_eq!(findings(&(text.clone() + &account("name: biling, namespace: shop"))), [""; 0]);
        assert_eq!(findings(&text), [""; 0]);
    }
}
