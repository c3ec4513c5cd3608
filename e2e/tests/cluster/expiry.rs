//! Exceptions that end by themselves.

use jiff::{SignedDuration, Timestamp};
use kuberein_e2e::*;
use serde_json::json;

#[test]
fn an_exception_ends_with_no_operator_and_status_then_says_so() {
    let office =
        Office::open(&[with(blocks("TOP-001", "deploy"), json!({"overridable": true}))], &[]);
    let Office { cluster, agents, .. } = &office;
    let [first, second] =
        [15, 25].map(|it| format!("{:.0}", Timestamp::now() + SignedDuration::from_secs(it)));
    let exception =
        json!({"rule_id": "TOP-001", "disabled": true, "reason": "A migration.", "until": first});
    office.enforce(&[policy(
        "shop",
        "own",
        &[exception, with(blocks("SHOP-001", "freeze"), json!({"until": second}))],
    )]);
    let status = || cluster.get("kpol own -n shop")["status"].take();
    let (reply, before) = (agents[0].propose(&action("deploy")), status());
    assert!(
        reply.decision() == "ALLOW"
            && before["nextExpiry"] == first
            && before["findings"].is_null(),
        "{reply:?} {before}"
    );

    office.operator.signal("KILL");
    for agent in agents {
        assert_eq!(agent.await_hits(&action("deploy"), &["TOP-001"]).hash(), reply.hash());
    }
    assert!(
        office
            .run_as("lee", &["status"])
            .unwrap_or_else(|it| it)
            .contains(&format!("ended at {first}"))
    );

    let _operator = cluster.operator();
    let after = eventually(status, |it| it["findings"][1]["code"] == "expired");
    assert!(
        after["nextExpiry"].is_null()
            && text(&after["findings"][1]["message"]).contains("the change to TOP-001 ended at"),
        "{after}"
    );
    assert_eq!(agents[1].propose(&action("freeze")).decision(), "ALLOW");
}
