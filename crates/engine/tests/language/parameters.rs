use super::*;

fn egress(more: Value) -> [Value; 1] {
    let schema = json!({"type": "array", "items": {"type": "string", "maxLength": 20}});
    let when = json!({"not": {"field": "action.params_redacted.x", "glob": {"$param": "hosts"}}});
    let keys = json!({"overridable": true, "parameters": {"hosts": {"default": ["*.internal"], "schema": schema}}, "when": when});
    [json!({"rules": [rule("NET-01", with(keys, more))]})]
}

fn replacing(parameters: Value) -> [Value; 1] {
    [json!({"rules": [{"rule_id": "NET-01", "override": {"parameters": parameters}}]})]
}

#[test]
fn a_lower_layer_replaces_a_parameter_and_the_hash_follows() {
    let (platform, tenant) = (egress(json!({})), replacing(json!({"hosts": ["shop.example"]})));
    let (before, after) = (clean(&[&platform]), clean(&[&platform, &tenant]));
    assert!(!fires(&before, "db.internal".into()) && fires(&before, "shop.example".into()));
    assert!(fires(&after, "db.internal".into()) && !fires(&after, "shop.example".into()));

    let written_out =
        json!({"when": {"not": {"field": "action.params_redacted.x", "glob": ["shop.example"]}}});
    assert_eq!(after.hash(), clean(&[&[json!({"rules": [rule("NET-01", written_out)]})]]).hash());
    assert_eq!(
        clean(&[&platform, &tenant, &replacing(json!({"hosts": ["*.internal"]}))]).hash(),
        before.hash()
    );
}

#[test]
fn a_replacement_must_meet_the_schema_and_still_lint() {
    let anything = json!({"parameters": {"hosts": {"default": "a", "schema": {}}}});
    for (platform, parameters, code, words) in [
        (json!({}), json!({"hosts": "one"}), "invalid_override", "want array, but got string"),
        (json!({}), json!({"hosts": ["a", "b".repeat(21)]}), "invalid_override", "at /1"),
        (json!({}), json!({"host": []}), "invalid_override", "did you mean `hosts`?"),
        (anything, json!({"hosts": 7}), "invalid_override", "must be a string"),
        (
            json!({"parameters": null, "when": null}),
            json!({"hosts": []}),
            "invalid_override",
            "has no parameter `hosts`",
        ),
        (json!({"overridable": false}), json!({"hosts": []}), "not_overridable", "NET-01"),
    ] {
        assert_only(&link(&[&egress(platform), &replacing(parameters)]).1, code, words);
    }
}

#[test]
fn a_declaration_is_checked_too() {
    for (hosts, words) in [
        (
            json!({"default": [1], "schema": {"items": {"type": "string"}}}),
            "does not meet the parameter's schema",
        ),
        (json!({"default": ["a"], "schema": {"maxitems": 1}}), "did you mean `maxItems`?"),
        (
            json!({"default": ["a"], "schema": {"items": {"$ref": "file:///etc/passwd"}}}),
            "unknown key `$ref`",
        ),
        (json!({"default": ["a"], "schema": {"type": "list"}}), "not valid JSON Schema"),
        (json!({"default": ["a"]}), "`schema` is missing"),
    ] {
        let found: Vec<Finding> = link(&[&egress(json!({"parameters": {"hosts": hosts}}))])
            .1
            .into_iter()
            .take(1)
            .collect();
        assert_only(&found, "invalid_rule", words);
    }
    assert_only(
        &link(&[&egress(json!({"when": null}))]).1,
        "invalid_rule",
        "nothing uses the parameter `hosts`",
    );
}
