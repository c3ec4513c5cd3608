//! `limit` and `after`, and what each other step of the pipeline does to their counts.

use super::*;

fn limited(id: &str, name: &str, max: u32, more: Value) -> Value {
    let mut rule = rule(id, "BLOCK", name, more);
    rule["limit"]["max"] = max.into();
    rule["limit"]["per"] = "1h".into();
    rule
}

async fn each_passes(it: &Fixture, batches: &[&[&str]]) -> Vec<bool> {
    let mut passed = Vec::new();
    for batch in batches {
        passed.push(it.passes(batch).await.unwrap());
    }
    passed
}

#[tokio::test(flavor = "multi_thread")]
async fn a_batch_counts_whole_or_not_at_all_and_other_actions_never_reach_the_store() {
    let rules = [usual_rules(), vec![limited("EX-010", "pay", 2, json!({}))]].concat();
    let it = Fixture::new(Mode::Enforce, rules);
    assert_eq!((it.passes(&["other"]).await, *it.counts.calls.lock()), (Ok(true), 0));
    let batches: [&[&str]; 4] = [&["pay", "wipe"], &["pay"], &["pay", "pay"], &["pay"]];
    assert_eq!(each_passes(&it, &batches).await, [false, true, false, true]);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_one_limit_refuses_costs_no_other_limit_and_no_budget() {
    let by_namespace = json!({"limit": {"by": "namespace"}});
    let it = Fixture::new(
        Mode::Enforce,
        vec![
            limited("EX-010", "pay*", 2, json!({})),
            limited("EX-011", "pay.big", 1, by_namespace),
        ],
    );
    let batches: [&[&str]; 4] = [&["pay.big"], &["pay.big"], &["pay.small"], &["pay.small"]];
    assert_eq!((each_passes(&it, &batches).await, it.steps()), (vec![true, false, true, false], 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approved_action_counts_unless_its_approval_cannot_be_spent() {
    let it = Fixture::new(
        Mode::Enforce,
        [usual_rules(), vec![limited("EX-010", "ask*", 1, json!({}))]].concat(),
    );
    assert_eq!(it.passes(&["ask"]).await, Ok(false));
    it.stored.decide_all(ApproverVerdict::Approve);
    *it.stored.stuck.lock() = Some(it.stored.all.lock()[0].name.clone());
    assert_eq!(it.passes(&["ask"]).await, Err(Error::unavailable("stuck")));
    *it.stored.stuck.lock() = None;
    assert_eq!(each_passes(&it, &[&["ask"], &["ask"]]).await, [true, false]);
    assert_eq!(it.recorded().pop().unwrap(), "ask BLOCK");
}

#[tokio::test(flavor = "multi_thread")]
async fn only_an_enforced_rule_needs_the_store() {
    let after = json!({"after": {"within": "1h", "applies_to": {"name_globs": ["read"]}}});
    let rules = || {
        vec![
            rule("EX-010", "BLOCK", "mail", after.clone()),
            limited("EX-011", "pay", 0, json!({"mode": "shadow"})),
        ]
    };
    let it = Fixture::new(Mode::Enforce, rules());
    it.counts.is_down.store(true, Ordering::Relaxed);
    for (name, passes) in [
        ("mail", Err(Error::unavailable("down"))),
        ("read", Err(Error::unavailable("down"))),
        ("pay", Ok(true)),
    ] {
        assert_eq!(it.passes(&[name]).await, passes, "{name}");
    }
    it.counts.is_down.store(false, Ordering::Relaxed);
    assert_eq!(
        each_passes(&it, &[&["read", "mail"], &["mail"], &["read"], &["mail"]]).await,
        [false, true, true, false]
    );

    let it = Fixture::new(Mode::Shadow, rules());
    it.counts.is_down.store(true, Ordering::Relaxed);
    assert_eq!(each_passes(&it, &[&["read"], &["mail"]]).await, [true, true]);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_person_is_not_two_even_past_the_guard() {
    let asking = |id, approvers, count| {
        rule(
            id,
            "REQUIRE_APPROVAL",
            "*",
            json!({"approval": {"approvers": [approvers], "count": count}}),
        )
    };
    let it = Fixture::new(
        Mode::Enforce,
        vec![
            asking("EX-003", "leads", 1),
            asking("EX-002", "leads", 2),
            asking("EX-001", "dba", 1),
        ],
    );
    assert_eq!(it.passes(&["x"]).await, Ok(false));
    let asks = it.stored.all.lock()[0].request.asks.clone();
    let asks: Value = asks.iter().map(|it| json!([it.name, it.group, it.approvers[0]])).collect();
    assert_eq!(
        asks,
        json!([
            ["platform", "platform", "leads"],
            ["platform-2", "platform", "leads"],
            ["platform-3", null, "dba"]
        ])
    );
    it.stored.decide_all(ApproverVerdict::Approve);
    assert_eq!(
        (it.passes(&["x"]).await, it.stored.phases()),
        (Ok(false), vec![Phase::Expired, Phase::Pending])
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rule_that_needs_more_people_brings_in_no_stand_ins_of_its_own() {
    let asking = |id, severity, count, escalate_to| {
        let approval = json!({"approvers": ["fin"], "count": count, "escalate_after": "1m", "escalate_to": escalate_to});
        rule(id, "REQUIRE_APPROVAL", "*", json!({"severity": severity, "approval": approval}))
    };
    let rules = vec![
        asking("EX-001", "HIGH", 1, ["cfo", "ceo"]),
        asking("EX-002", "LOW", 2, ["ceo", "interns"]),
    ];
    let it = Fixture::new(Mode::Enforce, rules);
    assert_eq!(it.passes(&["x"]).await, Ok(false));
    let asks = it.stored.all.lock()[0].request.asks.clone();
    assert_eq!(asks.into_iter().map(|it| it.escalate_to).collect::<Vec<_>>(), [["ceo"]; 2]);
}
