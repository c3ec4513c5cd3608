//! Budgets and history, across replicas.

use kuberein_e2e::*;
use serde_json::{Value, json};

/// An account whose Mandate has this budget, on each replica.
pub fn funded(office: &Office, name: &str, budget: Value) -> [Agent; 2] {
    let agent = office.cluster.account(&office.replicas[0], "shop", name);
    let only_work = mandate("shop", name, name, json!({"name_globs": ["work*"]}));
    office.cluster.apply(&[with(only_work, json!({"spec": {"budget": budget}}))]);
    office.replicas.each_ref().map(|replica| {
        let agent = replica.for_caller(&agent);
        agent.await_hits(&action("free"), &["AG-IDN-006"]);
        agent
    })
}

pub fn usage(office: &Office, mandate: &str) -> Value {
    let all = office.cluster.items("usages -n shop");
    all.into_iter()
        .map(|usage| usage["spec"].clone())
        .find(|spec| spec["mandate"] == mandate)
        .unwrap_or_default()
}

#[test]
fn a_cap_holds_exactly_across_replicas_restarts_and_a_kill() {
    let office = Office::open(&[blocks("TOP-001", "work.bad")], &[]);
    assert_eq!(
        office
            .cluster
            .writes()
            .iter()
            .filter(|write| write.ends_with("usages") || write.ends_with("histories"))
            .count(),
        0
    );
    let agents = funded(&office, "exact", json!({"steps": 100}));
    assert_eq!(agents[0].propose(&action("work.bad")).decision(), "BLOCK");
    let replies = at_once(500, |n| agents[n % 2].propose(&action("work")));
    let count = |hits: &[&str]| replies.iter().filter(|reply| reply.hits() == hits).count();
    assert_eq!((count(&["AG-DEF-001"]), count(&["AG-BUD-001"])), (100, 400));
    assert!(office.cluster.kubectl("get usages -n shop").contains(" 100 "));
    assert_eq!(office.cluster.get("kman exact -n shop")["metadata"]["generation"], 1);

    let restarted = office.cluster.webhook(&[]);
    restarted.await_ready();
    assert_eq!(
        office.cluster.account(&restarted, "shop", "exact").propose(&action("work")).hits(),
        ["AG-BUD-001"]
    );

    let agents = funded(&office, "killed", json!({"steps": 100}));
    let allowed = std::sync::atomic::AtomicUsize::new(0);
    at_once(20, |n| {
        for _ in 0..25 {
            let is_allowed = agents[n % 2]
                .try_post(action("work").to_string())
                .is_ok_and(|it| it.decision() == "ALLOW");
            if is_allowed && allowed.fetch_add(1, std::sync::atomic::Ordering::SeqCst) == 30 {
                office.replicas[1].process.signal("KILL");
            }
        }
    });
    assert!((90..=100).contains(&allowed.into_inner()));
    assert_eq!(usage(&office, "killed")["steps"], 100);

    office.cluster.kubectl("delete kman killed -n shop");
    eventually(|| usage(&office, "killed"), Value::is_null);
}

#[test]
fn rules_see_what_is_really_left_and_a_charge_that_cannot_be_stored_is_refused() {
    let overrun = with(
        blocks("TOP-001", "*"),
        json!({"when": {"field": "derived.budget.money_overrun", "equals": true}}),
    );
    let office =
        Office::open(&[overrun, asks("TOP-002", "work.ask", json!({"approvers": ["lee"]}))], &[]);
    let agents = funded(&office, "spender", json!({"money_cents": 100}));
    let costly = with(action("work"), json!({"context": {"cost_estimate": {"money_cents": 60}}}));
    let replies = at_once(20, |n| agents[n % 2].propose(&costly));
    assert_eq!(
        replies.iter().filter(|reply| reply.decision() != "BLOCK").count(),
        1,
        "{replies:#?}"
    );
    assert_eq!(usage(&office, "spender")["money_cents"], 60);

    let agents = funded(&office, "asker", json!({"steps": 1}));
    let asking = with(action("work.ask"), json!({"id": "only"}));
    office.run_as("lee", &["approve", agents[0].propose(&asking).approval_id()]).unwrap();
    assert_eq!(
        [agents[0].propose(&asking).decision(), agents[0].propose(&asking).decision()],
        ["ALLOW"; 2]
    );
    assert_eq!(
        agents[0].propose(&with(action("work"), json!({"id": "only"}))).hits(),
        ["AG-BUD-001"]
    );

    let agents = funded(&office, "brief", json!({"seconds": 1}));
    assert_eq!(agents[0].propose(&action("work")).decision(), "ALLOW");
    agents[1].await_hits(&action("work"), &["AG-BUD-001"]);

    let agents = funded(&office, "stuck", json!({"steps": 5}));
    office.cluster.exhaust_quota("shop", "usages");
    let reply = agents[0].propose(&action("work"));
    assert!(reply.status == 503 && reply.detail().contains("could not be stored"), "{reply:?}");
}

#[test]
fn history_is_summed_over_replicas_survives_them_and_goes_with_its_rule() {
    let office = Office::open(&[blocks("TOP-001", "bad")], &[]);
    let thrice = with(
        blocks("SHOP-001", "ask"),
        json!({"when": {"field": "derived.history.blocks_24h", "gte": 3}}),
    );
    office.enforce(&[policy("shop", "own", &[thrice])]);
    for agent in [&office.agents[0], &office.agents[1], &office.agents[1]] {
        assert_eq!(agent.propose(&action("ask")).hits(), ["AG-DEF-001"]);
        agent.propose(&action("bad"));
    }
    office.replicas[1].process.signal("TERM");
    office.agents[0].await_hits(&action("ask"), &["SHOP-001"]);
    let restarted = office.cluster.webhook(&[]);
    restarted.await_ready();
    restarted.for_caller(&office.agents[0]).await_hits(&action("ask"), &["SHOP-001"]);

    office.cluster.kubectl("delete kpol own -n shop");
    eventually(|| office.cluster.items("histories -A"), Vec::is_empty);
}
