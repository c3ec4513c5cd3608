use super::*;

fn base() -> Value {
    let profiles = json!({"observe": {"mode": "shadow"}, "first": {"rules": ["BASE-01"]}});
    library(
        "base",
        json!({"rules": [rule("BASE-01", json!({})), rule("BASE-02", json!({}))], "profiles": profiles}),
    )
}

fn importing(imports: &[Value]) -> Value {
    json!({"imports": imports})
}

fn in_force(specs: &[Value]) -> Vec<String> {
    clean(&[specs])
        .rules()
        .map(|origin| format!("{} {}", origin.rule.rule_id, origin.rule.mode))
        .collect()
}

#[test]
fn a_library_enforces_nothing_until_it_is_imported() {
    assert_eq!(in_force(&[base()]), [""; 0]);
    let imported = clean(&[&[base(), importing(&[pin(&base())])]]);
    assert_eq!(imported.hash(), clean(&[&[json!({"rules": base()["rules"]})]]).hash());
}

#[test]
fn a_profile_selects_rules_and_sets_their_mode() {
    let picking = |profile| {
        in_force(&[base(), importing(&[with(pin(&base()), json!({"profile": profile}))])])
    };
    assert_eq!(picking("observe"), ["BASE-01 shadow", "BASE-02 shadow"]);
    assert_eq!(picking("first"), ["BASE-01 enforce"]);
    assert_eq!(
        in_force(&[with(base(), json!({"library": false, "profile": "first"}))]),
        ["BASE-01 enforce"]
    );
    let cautious = with(base(), json!({"profile": "observe"}));
    assert_eq!(
        in_force(&[importing(&[pin(&cautious)]), cautious]),
        ["BASE-01 shadow", "BASE-02 shadow"]
    );
}

#[test]
fn a_diamond_imports_once_within_a_policy_and_within_a_layer() {
    let [left, right] = ["left", "right"].map(|name| library(name, importing(&[pin(&base())])));
    let top = with(
        importing(&[pin(&left), pin(&right)]),
        json!({"rules": [{"rule_id": "BASE-02", "override": {"mode": "shadow"}}]}),
    );
    let specs = [base(), left, right, top, importing(&[pin(&base())])];
    assert_eq!(in_force(&specs), ["BASE-01 enforce", "BASE-02 shadow"]);
    let (source, _) = compile_for(Owner::Platform, &specs[3], &specs);
    assert_eq!(
        source.lock.keys().collect::<Vec<_>>(),
        ["com.example.base", "com.example.left", "com.example.right"]
    );
}

#[test]
fn each_bad_import_is_refused_with_its_cause() {
    let nowhere = format!("sha256:{}", "0".repeat(64));
    let newer = with(base(), json!({"version": "2.0.0"}));
    let on_newer = library("on-newer", importing(&[pin(&newer)]));
    let back = library("back", importing(&[json!({"name": "com.example.top", "digest": nowhere})]));
    let broken =
        library("broken", json!({"rules": [{"rule_id": "NO-01", "override": {"mode": "shadow"}}]}));
    let not_a_library = with(base(), json!({"library": false}));
    let libraries = [
        base(),
        newer.clone(),
        on_newer.clone(),
        back.clone(),
        broken.clone(),
        not_a_library.clone(),
    ];
    let pin_base = |more| with(pin(&base()), more);
    for (imports, code, words) in [
        (
            vec![pin_base(json!({"digest": nowhere}))],
            "import_missing",
            "pin what `com.example.base` is now: sha256:",
        ),
        (vec![pin(&not_a_library)], "import_missing", "no library has the digest"),
        (vec![pin_base(json!({"digest": "latest"}))], "invalid_import", "64 lower-case hex digits"),
        (vec![pin_base(json!({"digest": null}))], "invalid_import", "`digest` is missing"),
        (
            vec![pin_base(json!({"name": "com.example.other"}))],
            "import_mismatch",
            "has the name `com.example.base`",
        ),
        (vec![pin_base(json!({"version": "1.1.0"}))], "import_mismatch", "has the version `1.0.0`"),
        (vec![pin(&base()), pin(&on_newer)], "import_mismatch", "versions 1.0.0 and 2.0.0"),
        (
            vec![pin_base(json!({"profile": "observ"}))],
            "invalid_profile",
            "did you mean `observe`?",
        ),
        (
            vec![with(pin(&back), json!({"digest": nowhere}))],
            "import_cycle",
            "leads back to this policy",
        ),
        (vec![pin(&broken)], "invalid_import", "there is no rule NO-01"),
    ] {
        let top = with(importing(&imports), json!({"name": "com.example.top"}));
        assert_only(&compile_for(Owner::Platform, &top, &libraries).1, code, words);
    }
    let on_itself = with(newer, importing(&[pin(&base())]));
    assert_only(
        &compile_for(
            Owner::Platform,
            &with(on_itself, json!({"rules": [], "profiles": null})),
            &libraries,
        )
        .1,
        "import_cycle",
        "leads back",
    );

    let two_ways = importing(&[
        pin_base(json!({"profile": "first"})),
        pin_base(json!({"profile": "observe"})),
    ]);
    assert_only(&link(&[&[base(), two_ways]]).1, "duplicate_rule_id", "also defined at imports[0]");
}

#[test]
fn names_versions_and_profiles_are_checked() {
    for (more, code, words) in [
        (json!({"name": "Baseline"}), "invalid_rule", "reverse-domain"),
        (json!({"version": "1.0"}), "invalid_rule", "SemVer"),
        (json!({"version": null}), "invalid_rule", "`version` is missing"),
        (json!({"default_verdict": "BLOCK"}), "invalid_rule", "a library enforces nothing"),
        (
            json!({"profiles": {"a": {"rules": ["BASE-09"]}}}),
            "invalid_profile",
            "`BASE-09` is not one of this policy's rules",
        ),
        (json!({"profiles": {"a": {"rules": []}}}), "invalid_profile", "would enforce nothing"),
        (json!({"profile": "frist"}), "invalid_profile", "did you mean `first`?"),
    ] {
        assert_only(&findings(with(base(), more)), code, words);
    }
}

#[test]
fn a_ladder_of_diamonds_over_a_broken_library_is_refused_at_once() {
    let mut libraries = vec![library("rung0", json!({"rules": 1}))];
    for rung in 1..40 {
        let below = pin(&libraries[rung - 1]);
        libraries.push(library(&format!("rung{rung}"), importing(&[below.clone(), below])));
    }
    assert_only(
        &compile_for(Owner::Platform, &importing(&[pin(&libraries[39])]), &libraries).1,
        "invalid_import",
        "has an error",
    );
}

#[test]
fn this_version_has_every_capability_that_it_asks_for() {
    let rules = [
        rule("EX-001", json!({"check": {"detector": "builtin.pii.email", "scope": "result"}})),
        rule("EX-002", json!({"limit": {"max": 1, "per": "1h"}, "until": "2999-01-01T00:00:00Z"})),
        rule(
            "EX-003",
            json!({"when": {"some": "derived.urls", "where": [{"field": "host", "equals": "a"}]}}),
        ),
    ];
    let needed = compile_for(Owner::Tenant, &json!({"rules": rules}), &[]).0.capabilities();
    assert!(
        needed.iter().eq([
            "detector:builtin.pii.email",
            "limit",
            "lists",
            "results",
            "some",
            "until"
        ]),
        "{needed:?}"
    );
    let none = Default::default();
    assert!(needed.iter().all(|it| has_capability(it, &none)));
    assert!(!has_capability("telepathy", &none) && !has_capability("detector:acme.tone", &none));
}
