//! `during` and `until`.

use super::*;

fn decision_at(stack: &Stack, now: &str) -> String {
    let verdict = decide(stack, &json!({"proposal": proposal("n", json!({"x": 5})), "now": now}));
    verdict["decision"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_during(during: Value, cases: &[(&str, bool)]) {
    let stack = clean(&[&[when(json!({"during": during}))]]);
    for (now, holds) in cases {
        assert_eq!(decision_at(&stack, now) == "BLOCK", *holds, "{now}");
    }
}

#[test]
fn office_hours_follow_the_zones_clock_across_daylight_saving() {
    let hours = json!({"days": ["mon", "tue", "wed", "thu", "fri"], "from": "09:00", "to": "17:00", "zone": "Australia/Sydney"});
    assert_during(
        hours,
        &[
            // Friday 2 April is in summer time, and Monday 5 April is not.
            ("2027-04-01T21:59:59Z", false),
            ("2027-04-01T22:00:00Z", true),
            ("2027-04-02T05:59:59.999Z", true),
            ("2027-04-02T06:00:00Z", false),
            ("2027-04-03T01:00:00Z", false),
            ("2027-04-04T22:30:00Z", false),
            ("2027-04-04T23:00:00Z", true),
        ],
    );
    // This hour comes twice in October, and not at all in March.
    assert_during(
        json!({"from": "02:00", "to": "03:00", "zone": "Europe/Berlin"}),
        &[
            ("2027-10-31T00:30:00Z", true),
            ("2027-10-31T01:30:00Z", true),
            ("2027-03-28T00:59:59Z", false),
            ("2027-03-28T01:00:00Z", false),
        ],
    );
}

#[test]
fn a_period_that_passes_midnight_belongs_to_the_day_on_which_it_begins() {
    assert_during(
        json!({"days": ["fri"], "from": "22:00", "to": "06:00", "zone": "UTC"}),
        &[
            ("2027-01-01T05:00:00Z", false),
            ("2027-01-01T22:00:00Z", true),
            ("2027-01-02T05:59:00Z", true),
            ("2027-01-02T06:00:00Z", false),
            ("2027-01-02T23:00:00Z", false),
        ],
    );
    assert_during(
        json!({"days": ["sat"], "zone": "UTC"}),
        &[("2027-01-02T23:59:59Z", true), ("2027-01-03T00:00:00Z", false)],
    );
}

#[test]
fn lint_refuses_a_period_that_is_unclear() {
    for (more, words) in [
        (json!({"zone": null}), "`zone` is missing"),
        (json!({"zone": "Sydney"}), "tz database"),
        (json!({"days": ["monday"]}), "mon"),
        (json!({"days": []}), "is empty"),
        (json!({"from": "9am"}), "00:00 to 24:00"),
        (json!({"to": "24:01"}), "00:00 to 24:00"),
        (json!({"from": "09:00", "to": "9:00"}), "begins as it ends"),
        (json!({"days": null}), "always hold"),
    ] {
        let during = with(json!({"days": ["mon"], "zone": "UTC"}), more);
        assert_only(&findings(when(json!({"during": during}))), "invalid_predicate", words);
    }
    let beside =
        json!({"during": {"days": ["mon"], "zone": "UTC"}, "field": "action.name", "equals": "a"});
    assert_only(&findings(when(beside)), "invalid_predicate", "stand alone");
}

fn day(number: u8) -> String {
    format!("2027-01-0{number}T00:00:00Z")
}

#[test]
fn a_rule_and_each_kind_of_change_end_just_after_their_instant() {
    let limit = json!({"most": {"default": 1, "schema": {"type": "integer"}}});
    let over = json!({"not": {"field": "action.params_redacted.x", "lte": {"$param": "most"}}});
    let base = rule("EX-001", json!({"overridable": true, "parameters": limit, "when": over}));
    let change = |more| with(json!({"rule_id": "EX-001", "until": day(2)}), more);
    let shipped_off = with(base.clone(), json!({"disabled": true, "reason": "r"}));
    for (rule, change, [before, after]) in [
        (with(base.clone(), json!({"until": day(2)})), None, ["BLOCK", "ALLOW"]),
        (base.clone(), Some(change(json!({"disabled": true, "reason": "r"}))), ["ALLOW", "BLOCK"]),
        (base.clone(), Some(change(json!({"override": {"mode": "shadow"}}))), ["ALLOW", "BLOCK"]),
        (
            base.clone(),
            Some(change(json!({"override": {"parameters": {"most": 9}}}))),
            ["ALLOW", "BLOCK"],
        ),
        (
            base.clone(),
            Some(change(json!({"override": {"applies_to": {"name_globs": ["other"]}}}))),
            ["ALLOW", "BLOCK"],
        ),
        (
            base,
            Some(json!({"rule_id": "EX-001", "override": {"mode": "shadow", "until": day(2)}})),
            ["ALLOW", "BLOCK"],
        ),
        (shipped_off, Some(change(json!({"enabled": true}))), ["BLOCK", "ALLOW"]),
    ] {
        let specs = [vec![rule], Vec::from_iter(change)].map(|rules| json!({"rules": rules}));
        for stack in [clean(&[&specs]), clean(&[&specs[..1], &specs[1..]])] {
            assert_eq!(
                [decision_at(&stack, &day(2)), decision_at(&stack, "2027-01-02T00:00:00.001Z")],
                [before, after],
                "{specs:?}"
            );
        }
    }
}

#[test]
fn changes_from_several_layers_end_each_at_its_own_time() {
    let base = rule("EX-001", json!({"overridable": true, "approval": {"approvers": ["a"]}}));
    let ask = |until: Value| json!({"rule_id": "EX-001", "override": {"verdict": "REQUIRE_APPROVAL"}, "until": until});
    let off = |until: String| json!({"rule_id": "EX-001", "disabled": true, "reason": "r", "until": until});
    for (tenant, application, wanted) in [
        (off(day(2)), ask(day(4).into()), ["ALLOW", "REQUIRE_APPROVAL", "BLOCK"]),
        (ask(day(4).into()), off(day(2)), ["ALLOW", "REQUIRE_APPROVAL", "BLOCK"]),
        (ask(day(2).into()), off(day(4)), ["ALLOW", "ALLOW", "BLOCK"]),
        (ask(day(2).into()), off(day(2)), ["ALLOW", "BLOCK", "BLOCK"]),
        (off(day(2)), ask(Value::Null), ["ALLOW", "REQUIRE_APPROVAL", "REQUIRE_APPROVAL"]),
    ] {
        let [top, tenant, application] =
            [&base, &tenant, &application].map(|it| [json!({"rules": [it]})]);
        let stack = clean(&[&top, &tenant, &application]);
        assert_eq!(
            [1, 3, 5].map(|it| decision_at(&stack, &day(it))),
            wanted,
            "{tenant:?} {application:?}"
        );
    }
}

#[test]
fn an_until_is_refused_where_it_could_mean_two_things() {
    let disabled = rule("EX-001", json!({"disabled": true, "reason": "r", "until": day(2)}));
    assert_only(&findings(json!({"rules": [disabled]})), "invalid_rule", "second entry");
    assert_only(
        &findings(json!({"rules": [rule("EX-001", json!({"until": "2027-01-02"}))]})),
        "invalid_rule",
        "with its zone",
    );
}

#[test]
fn diff_sees_an_earlier_end_to_a_rule_and_a_later_one_to_an_exception_as_loosening() {
    let ending = |until: Value| vec![rule("EX-001", json!({"until": until}))];
    let excepted = |until: Value| {
        vec![
            rule("EX-001", json!({})),
            json!({"rule_id": "EX-001", "disabled": true, "reason": "r", "until": until}),
        ]
    };
    let (never, early, late) = (Value::Null, json!(day(2)), json!(day(4)));
    for (tight, loose, words) in [
        (ending(never.clone()), ending(early.clone()), format!("removed after {}", day(2))),
        (
            ending(late.clone()),
            ending(early.clone()),
            format!("removed after {} until {}", day(2), day(4)),
        ),
        (ending(never.clone()), excepted(early.clone()), format!("disabled until {}", day(2))),
        (
            excepted(early.clone()),
            excepted(late),
            format!("disabled after {} until {}", day(2), day(4)),
        ),
        (excepted(early), excepted(never), format!("disabled after {}", day(2))),
    ] {
        assert_eq!(differences(&tight, &loose), [(Direction::Loosened, words)]);
        assert_eq!(differences(&loose, &tight)[0].0, Direction::Tightened);
    }
}

#[test]
fn removing_a_rule_that_has_expired_loosens_nothing() {
    let expired = rule("EX-001", json!({"until": "1969-01-01T00:00:00Z"}));
    let words = "removed until 1969-01-01T00:00:00Z".to_owned();
    assert_eq!(differences(&[expired], &[]), [(Direction::Neutral, words)]);
}

#[test]
fn other_hours_are_doubtful_and_a_short_hour_that_wraps_is_refused() {
    let until = |to| {
        rule(
            "EX-001",
            json!({"when": {"not": {"during": {"zone": "UTC", "from": "9:00", "to": to}}}}),
        )
    };
    assert_eq!(
        differences(&[until("17:00")], &[until("05:00")]),
        [(Direction::Doubtful, "when, during".to_owned())]
    );
    assert_only(&findings(json!({"rules": [until("5:00")]})), "invalid_predicate", "24-hour clock");
}
