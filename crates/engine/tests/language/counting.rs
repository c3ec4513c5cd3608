//! `limit`, `after` and `approval.count`.

use kuberein_engine::counts::{Amount, Counts};
use proptest::collection::vec;

use super::*;

const NOW: &str = "2027-01-01T12:00:00Z";
const AMOUNT: &str = "action.params_redacted.amount";

fn refunds(more: Value) -> Value {
    rule("EX-001", with(json!({"applies_to": {"name_globs": ["refund"]}}), more))
}

fn stack_of(rule: Value) -> Stack {
    clean(&[&[json!({"rules": [rule]})]])
}

fn refund(amount: Value) -> Value {
    proposal("refund", json!({"amount": amount}))
}

fn at(time: &str, proposal: Value) -> Value {
    json!({"at": format!("2027-01-01T{time}Z"), "proposal": proposal})
}

/// The rule's hit, or null.
fn hit(stack: &Stack, earlier: &[Value], proposal: Value) -> Value {
    let hits =
        decide(stack, &json!({"proposal": proposal, "now": NOW, "earlier": earlier}))["hits"]
            .take();
    hits.as_array()
        .unwrap()
        .iter()
        .find(|it| it["rule_id"] == "EX-001")
        .cloned()
        .unwrap_or_default()
}

#[test]
fn a_limit_counts_matching_actions_in_its_window_and_says_when_there_is_room() {
    let large = json!({"not": {"field": AMOUNT, "lte": 10}});
    let stack = stack_of(refunds(json!({"when": large, "limit": {"max": 2, "per": "1h"}})));
    let (big, small) = (refund(50.into()), refund(1.into()));
    let mut earlier = vec![
        at("10:59:59", big.clone()),
        at("11:10:00", big.clone()),
        at("11:20:00", small.clone()),
        at("11:30:00", proposal("other", json!({}))),
    ];
    assert_eq!(hit(&stack, &earlier, big.clone()), Value::Null);
    earlier.insert(0, at("11:40:00", json!({"action": big["action"]})));
    let refusal = hit(&stack, &earlier, big);
    assert_eq!(
        refusal["message"],
        "m The limit is 2 in 1h. There will be room at 2027-01-01T12:10:01Z."
    );
    assert_eq!(refusal["retry_at"], "2027-01-01T12:10:01Z");
    assert_eq!(hit(&stack, &earlier, small), Value::Null);
}

#[test]
fn a_sum_is_exact_and_fires_on_whatever_is_no_amount() {
    let stack = stack_of(refunds(json!({"limit": {"sum": AMOUNT, "max": 0.3, "per": "24h"}})));
    let earlier = [
        at("09:00:00", refund(0.1.into())),
        at("10:00:00", refund(json!([0.05, 0.05]))),
        at("11:00:00", refund((-5).into())),
    ];
    assert_eq!(hit(&stack, &earlier, refund(0.1.into())), Value::Null);
    assert_eq!(
        hit(&stack, &earlier, refund(json!(0.1000000001)))["retry_at"],
        "2027-01-02T09:00:01Z"
    );
    assert_eq!(hit(&stack, &earlier, refund(0.3.into()))["retry_at"], "2027-01-02T10:00:01Z");
    for (amount, words) in [
        (json!(0.31), "alone is beyond"),
        (json!(1e300), "alone is beyond"),
        (json!(null), "must be a number"),
        (json!(-0.1), "must be a number"),
        (json!("0.1"), "must be a number"),
        (json!([]), "must be a number"),
        (json!([0.1, -0.1]), "must be a number"),
        (json!({"value": 0.1}), "must be a number"),
    ] {
        let refusal = hit(&stack, &earlier, refund(amount.clone()));
        assert!(
            refusal["message"].as_str().unwrap().contains(words) && refusal["retry_at"].is_null(),
            "{amount}: {refusal}"
        );
    }
}

#[test]
fn through_an_adapter_a_form_holds_numbers_as_text_and_there_is_no_estimate() {
    let decision = |sum: &str, params: Value| {
        let stack = stack_of(refunds(json!({"limit": {"sum": sum, "max": 10, "per": "1h"}})));
        decide(&stack, &json!({"proposal": proposal("refund", params), "from_adapter": true}))["decision"].take()
    };
    let form = |amount: &str| {
        decision("action.params_redacted.form.amount", json!({"form": {"amount": amount}}))
    };
    assert_eq!([form("9.50"), form("10.01"), form("1e1")], ["ALLOW", "BLOCK", "BLOCK"]);
    assert_eq!(decision("context.cost_estimate.money_cents", json!({})), "BLOCK");
}

#[test]
fn after_needs_such_an_action_by_the_same_account_or_namespace() {
    let payroll = json!({"field": "derived.statements.tables", "contains": "payroll"});
    let stack =
        |by: &str| stack_of(refunds(json!({"after": {"within": "2h", "when": payroll, "by": by}})));
    let query = |sql: &str| proposal("execute_sql", json!({"sql": sql}));
    let read = at("10:00:00", query("SELECT * FROM payroll"));
    let by_another = with(read.clone(), json!({"service_account": "other"}));
    for (by, earlier, fires) in [
        ("service_account", read.clone(), true),
        ("service_account", at("09:59:59", query("SELECT * FROM payroll")), false),
        ("service_account", at("11:00:00", query("SELECT * FROM orders")), false),
        ("service_account", at("11:00:00", query("SELECT 'unreadable")), true),
        ("service_account", by_another.clone(), false),
        ("namespace", by_another, true),
    ] {
        assert_eq!(
            !hit(&stack(by), std::slice::from_ref(&earlier), refund(1.into())).is_null(),
            fires,
            "{by} {earlier}"
        );
    }
    assert_eq!(
        hit(&stack("namespace"), &[read], refund(1.into()))["retry_at"],
        "2027-01-01T12:00:01Z"
    );
}

#[test]
fn what_was_read_under_an_exception_counts_once_that_has_ended() {
    let rule = refunds(json!({"after": {"within": "8h", "applies_to": {"name_globs": ["read"]}}}));
    let off = json!({"rule_id": "EX-001", "disabled": true, "reason": "r", "until": "2027-01-01T11:00:00Z"});
    let stack = clean(&[&[json!({"rules": [rule, off]})]]);
    assert!(
        hit(&stack, &[at("10:00:00", proposal("read", json!({})))], refund(1.into())).is_object()
    );
}

#[test]
fn lint_refuses_a_count_that_could_not_do_what_it_says() {
    let limit = |more| json!({"limit": with(json!({"max": 1, "per": "1h"}), more)});
    for (more, code, words) in [
        (limit(json!({"per": null})), "invalid_rule", "`per` is missing"),
        (limit(json!({"per": "0s"})), "invalid_rule", "from 1s to 366d"),
        (limit(json!({"max": 1.5})), "invalid_rule", "whole number"),
        (limit(json!({"max": -1, "sum": AMOUNT})), "invalid_rule", "0 or more"),
        (limit(json!({"by": "session"})), "invalid_rule", "service_account"),
        (limit(json!({"sum": "amount"})), "unknown_field_path", "is not a field"),
        (limit(json!({"sum": "action.name"})), "unknown_field_path", "can't be added up"),
        (json!({"after": {"within": "1h"}}), "invalid_rule", "which earlier action"),
        (
            json!({"after": {"within": "1h", "when": {"field": "action.nmae", "equals": "a"}}}),
            "unknown_field_path",
            "action.name",
        ),
        (json!({"approval": {"approvers": ["a"], "count": 0}}), "invalid_rule", "from 1 to 10"),
    ] {
        assert_only(&findings(json!({"rules": [refunds(more)]})), code, words);
    }
    let for_one =
        json!({"service_account": "bot", "rules": [refunds(limit(json!({"by": "namespace"})))]});
    assert_only(&findings(for_one), "invalid_rule", "only this policy's `service_account`");
    let many: Vec<_> = (0..151).map(|n| rule(&format!("EX-{n:03}"), limit(json!({})))).collect();
    assert_only(&findings(json!({"rules": many})), "too_costly", "150 rules");
    let case = json!({"id": "a", "proposal": refund(1.into()), "earlier": [at("10:00:00", refund(1.into()))], "expect": {"decision": "ALLOW"}});
    assert_only(
        &findings(json!({"rules": [], "tests": {"cases": [case]}})),
        "invalid_test",
        "after the case's time",
    );
}

#[test]
fn diff_knows_which_way_a_count_goes() {
    let limit = |max: u32, per: &str| json!({"limit": {"max": max, "per": per}});
    let after = |within: &str, names: Value| json!({"after": {"within": within, "applies_to": {"name_globs": names}}});
    let asks = |count: u32| json!({"verdict": "REQUIRE_APPROVAL", "approval": {"approvers": ["a"], "count": count}});
    for (tight, loose) in [
        (limit(1, "1h"), limit(2, "1h")),
        (limit(1, "1d"), limit(1, "1h")),
        (json!({}), limit(1, "1h")),
        (after("8h", json!(["a"])), after("1h", json!(["a"]))),
        (after("8h", json!(["a*"])), after("8h", json!(["a"]))),
        (asks(2), asks(1)),
    ] {
        let [tight, loose] = [tight, loose].map(|it| [refunds(it)]);
        assert_eq!(
            [differences(&tight, &loose)[0].0, differences(&loose, &tight)[0].0],
            [Direction::Loosened, Direction::Tightened],
            "{loose:?}"
        );
    }
    let summed = json!({"limit": {"max": 1, "per": "1h", "sum": AMOUNT}});
    assert_eq!(
        differences(&[refunds(limit(1, "1h"))], &[refunds(summed)])[0].0,
        Direction::Doubtful
    );
}

proptest! {
    #![proptest_config(seeded(100))]

    /// Against a plain list of every action.
    #[test]
    fn a_window_is_never_shorter_and_at_most_a_fiftieth_longer_and_its_state_stays_small(gaps in vec(0..6_000_i64, 1..300)) {
        let stack = stack_of(refunds(json!({"limit": {"max": 1, "per": "100s"}})));
        let uses = evaluate(&stack, &facts(json!({"name": "refund"}))).uses;
        let (mut counts, mut times, mut now) = (Counts::default(), Vec::new(), 0);
        for gap in gaps {
            now += gap;
            let time = Timestamp::from_millisecond(now).unwrap();
            let within = |millis| Amount::ONE.times(times.iter().filter(|it| now - **it <= millis).count() as u64);
            prop_assert!((within(100_000)..=within(102_000)).contains(&counts.status(&uses[0], None, time).total));
            counts.add(uses.iter(), 1, time);
            times.push(now);
        }
        prop_assert!(json!(counts)["counts"][0]["periods"].as_array().unwrap().len() <= 52);
    }
}

#[test]
fn a_failure_matters_only_once_the_earlier_action_has_happened() {
    let after = json!({"within": "1h", "applies_to": {"name_globs": ["read"]}});
    let when = json!({"field": "derived.statements.writes", "equals": true});
    let stack = stack_of(refunds(json!({"after": after, "when": when, "on_error": "block"})));
    let broken = proposal("refund", json!({"sql": "SELECT 'abc"}));
    assert_eq!(hit(&stack, &[], broken.clone()), Value::Null);
    let read = at("11:30:00", proposal("read", json!({})));
    assert_eq!(hit(&stack, &[read], broken)["verdict"], "BLOCK");
}
