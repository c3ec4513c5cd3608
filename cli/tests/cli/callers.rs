//! Which caller the files stand for, and what its Namespace manifest says of it.

use super::*;

const IN_PROD: &str = "  applies_to: {environments: [prod]}\n";

#[test]
fn a_namespaces_label_sets_the_environment_as_in_a_cluster() {
    let decision = |label: &str, claimed: Option<&str>, command: &str| {
        let folder = Folder::with(&[
            ("p.yaml", &format!("{RULES}{IN_PROD}")),
            ("ns.yaml", &namespace("shop", &format!("kuberein.io/environment: {label}"))),
        ]);
        let mut body: Value = serde_json::from_str(&proposal("a")).unwrap();
        body["context"] = json!({"environment": claimed});
        folder.run(&format!("{command} -p ."), &body.to_string()).code
    };
    // A Namespace that merely lies among the files is not the caller's.
    assert_eq!(decision("dev", None, "check"), 2);
    for command in ["check -n shop", "explain -n shop"] {
        assert_eq!(decision("dev", None, command), 0);
        assert_eq!(decision("prod", Some("dev"), command), 2);
        assert_eq!(decision("dev", Some("prod"), command), 2);
        assert_eq!(decision("Dev", None, command), 2);
    }
}

#[test]
fn a_namespace_that_is_not_clear_is_reported() {
    let codes = |text: &str| {
        let report = Folder::with(&[("p.yaml", RULES), ("ns.yaml", text)]).lint(".");
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["code"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        codes(&namespace("a", "kuberein.io/environment: development")),
        ["unknown_environment"]
    );
    assert_eq!(codes(&namespace("a", "frozen: true")), ["invalid_file"]);
    assert_eq!(codes(&(namespace("a", "x: a") + &namespace("a", "x: b"))), ["invalid_file"]);
    assert_eq!(codes(&(namespace("a", "x: a") + &namespace("a", "z: b"))), [""; 0]);
}

#[test]
fn check_warns_of_rules_that_read_a_caller_which_is_not_set() {
    let folder = Folder::with(&[(
        "p.yaml",
        &format!(
            "{RULES}  match: caller.namespace == 'shop' && has(caller.namespace_labels.frozen)\n"
        ),
    )]);
    let ran = folder.run("check -p .", &proposal("a").repeat(2));
    assert_eq!(ran.code, 0);
    for field in ["caller.namespace", "caller.namespace_labels"] {
        let warning = format!("{field} is not set, and reads as empty in AA-01");
        assert_eq!(ran.stderr.matches(&warning).count(), 1, "{ran:?}");
    }
    folder.write("ns.yaml", namespace("shop", "frozen: 'yes'"));
    let ran = folder.run("check -p . -n shop", &proposal("a"));
    assert_eq!((ran.code, ran.stderr.as_str()), (2, ""));
}

#[test]
fn each_cases_caller_selects_its_layers_mandates_and_environment() {
    let tenant = |name: &str, id: &str| {
        let rules = format!("rules:\n{}{IN_PROD}", RULES.replace("AA-01", id));
        manifest("Policy", &format!("name: p, namespace: {name}"), &rules)
    };
    let cases = format!(
        "base: {}cases:
- {{id: shop, caller: {{namespace: shop, service_account: other}}, expect: {{rules: [SHOP-01]}}}}
- {{id: bot, caller: {{namespace: shop, service_account: bot}}, expect: {{rules: [AG-IDN-006]}}}}
- {{id: bank, caller: {{namespace: bank}}, expect: {{rules: [BANK-01]}}}}
- {{id: lab, caller: {{namespace: lab}}, expect: {{rules: []}}}}\n",
        proposal("a")
    );
    let folder = Folder::with(&[
        (
            "shop.yaml",
            &(tenant("shop", "SHOP-01") + &mandate("m", "bot", "allowed: {kinds: [http]}")),
        ),
        ("bank.yaml", &tenant("bank", "BANK-01")),
        (
            "lab.yaml",
            &(tenant("lab", "LAB-01") + &namespace("lab", "kuberein.io/environment: dev")),
        ),
        ("cases.yaml", &cases),
    ]);
    let ran = folder.run("test -p . -o json", "");
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(ran.lines()[0]["cases"].as_array().unwrap().len(), 4);

    let wrapped =
        format!(r#"{{"proposal": {}, "caller": {{"namespace": "bank"}}}}"#, proposal("a"));
    assert_eq!(
        folder.run("check -p . -o json", &wrapped).lines()[0]["hits"][0]["rule_id"],
        "BANK-01"
    );

    folder.write("cases.yaml", cases + "- {id: nobody, expect: {rules: []}}\n");
    let ran = folder.run("test -p .", "");
    assert!(ran.code == 1 && ran.stderr.contains("the case `nobody`"), "{ran:?}");
}
