use super::*;

#[track_caller]
fn check(spec: Value, firing: Value, silent: Value) {
    let stack = clean(&[&[spec]]);
    for (values, wanted) in [(firing, true), (silent, false)] {
        for x in values.as_array().unwrap() {
            assert_eq!(fires(&stack, x.clone()), wanted, "{x}");
        }
    }
}

fn image(test: Value) -> Value {
    with(json!({"field": "action.params_redacted.x.image"}), test)
}

#[test]
fn an_allow_list_through_a_list_needs_every_element_to_pass() {
    check(
        when(json!({"not": image(json!({"in": ["ok"]}))})),
        json!([[{"image": "ok"}, {"image": "bad"}], [{"image": "ok"}, {}], [[{"image": "bad"}]], [], null, "text"]),
        json!([[{"image": "ok"}, {"image": "ok"}], {"image": "ok"}, [[{"image": "ok"}]]]),
    );
}

#[test]
fn two_nots_read_a_list_as_none_do() {
    check(
        when(json!({"not": {"not": image(json!({"equals": "bad"}))}})),
        json!([[{"image": "ok"}, {"image": "bad"}]]),
        json!([[{"image": "ok"}], []]),
    );
}

#[test]
fn absence_is_found_in_any_element() {
    let (lacking, whole) =
        (json!([[{"image": "a"}, {}], [], [{"image": null}]]), json!([[{"image": "a"}]]));
    check(when(image(json!({"exists": false}))), lacking.clone(), whole.clone());
    check(when(json!({"not": image(json!({"exists": true}))})), lacking, whole);
}

#[test]
fn a_list_at_the_end_of_a_path_hides_no_value() {
    check(on_x(json!({"in": ["rm"]})), json!([["ls", "rm"], [["rm"]]]), json!([["ls"], []]));
    check(on_x(json!({"gt": 5})), json!([[1, 9]]), json!([[1], ["9"]]));
    check(
        when(json!({"not": {"field": "action.params_redacted.x", "equals": "ok"}})),
        json!([["ok", "bad"], []]),
        json!([["ok", "ok"]]),
    );
}

#[test]
fn a_list_is_compared_whole_with_a_list_and_searched_by_contains() {
    check(
        on_x(json!({"equals": [1, {"a": 2.0}]})),
        json!([[1.0, {"a": 2}], [1, {"a": 2, "b": null}]]),
        json!([[1], 1, [1, {"a": 2, "b": 3}]]),
    );
    check(on_x(json!({"contains": 1})), json!([[2, 1.0]]), json!(["1", [true], {"1": 1}, 1]));
}

#[test]
fn a_limit_written_with_not_catches_what_is_no_number() {
    let limit = json!({"not": {"field": "action.params_redacted.x", "lte": 100}});
    check(
        when(limit),
        json!([100.5, "9999", [1, 101], null, 18446744073709551615_u64]),
        json!([100, -1e300]),
    );
}

#[test]
fn every_field_has_its_own_slot() {
    let stack = clean(&[&[when(json!({"all": [
        {"field": "id", "equals": "p"},
        {"field": "ts", "equals": "1970-01-01T00:00:00.000Z"},
        {"field": "schema_version", "equals": "1.0"},
        {"field": "principal.agent_chain", "equals": []},
        {"field": "action.params_hash", "exists": false},
        {"field": "context.adapter", "equals": "api/1"},
        {"field": "context.summary", "equals": ""},
        {"field": "context.cost_estimate.currency", "equals": "USD"},
        {"field": "derived.budget.money_overrun", "exists": false},
        {"field": "derived.mandate.within", "equals": true},
        {"field": "derived.chain_depth", "equals": 0},
    ]}))]]);
    assert!(fires(&stack, json!(1)));
}
