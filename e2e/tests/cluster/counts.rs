//! `limit` and `after`, across replicas.

use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;
use kuberein_e2e::*;
use serde_json::{Value, json};

use crate::agents::Governed;

fn limited(rule_id: &str, action: &str, limit: Value) -> Value {
    with(blocks(rule_id, action), json!({"limit": limit}))
}

fn refunds(max: u64) -> Value {
    limited(
        "PAY-001",
        "refund",
        json!({"sum": "action.params_redacted.amount", "max": max, "per": "24h"}),
    )
}

fn refund(amount: u64) -> Value {
    with(
        action("refund"),
        json!({"action": {"params_redacted": {"amount": amount, "customer": "kim"}}}),
    )
}

fn on_both(office: &Office, account: &str) -> [Agent; 2] {
    let agent = office.cluster.agent(&office.replicas[0], "shop", account);
    office.replicas.each_ref().map(|replica| {
        let agent = replica.for_caller(&agent);
        agent.await_hits(&action("probe"), &["AG-DEF-001"]);
        agent
    })
}

fn summary(office: &Office, counter: &str) -> Value {
    office.cluster.get(&format!("counter {counter} -n shop"))["spec"]["summary"].take()
}

#[test]
fn racing_refunds_fill_a_sum_exactly_and_never_pass_it() {
    let by_number = limited("PAY-002", "refund", json!({"max": 400, "per": "1h"}));
    let office = Office::open(&[refunds(1000), by_number.clone()], &[]);
    let Office { cluster, agents, .. } = &office;
    assert!(!cluster.writes().iter().any(|it| it.ends_with("counters")));

    let replies = at_once(500, |n| agents[n % 2].propose(&refund(10)));
    let count = |hits: &[&str]| replies.iter().filter(|reply| reply.hits() == hits).count();
    assert_eq!((count(&["AG-DEF-001"]), count(&["PAY-001"])), (100, 400));
    assert!(
        cluster
            .kubectl("get counters -n shop")
            .contains("PAY-001 1000 of 1000 in 24h, PAY-002 100 of 400 in 1h")
    );
    assert!(!cluster.kubectl("get counters -n shop -o yaml").contains("kim"));
    for command in [
        "delete counter account.bot",
        r#"patch counter account.bot --type merge -p {"spec":{"counts":[]}}"#,
    ] {
        let said = cluster.try_kubectl(&format!("{command} -n shop --as eve"), "").unwrap_err();
        assert!(said.contains("only Kuberein may"), "{said}");
    }

    // A new replica, a new account of the same name, and an edit of the rule.
    office.enforce(&[cluster_policy(
        "top",
        &[with(refunds(1010), json!({"message": "Enough."})), by_number],
    )]);
    cluster.kubectl("delete serviceaccount bot -n shop");
    let restarted = cluster.webhook(&[]);
    restarted.await_ready();
    let again = cluster.account(&restarted, "shop", "bot");
    assert_eq!(
        [11, 10, 1].map(|it| again.propose(&refund(it)).decision().to_owned()),
        ["BLOCK", "ALLOW", "BLOCK"]
    );

    let (agents, refunded) = (on_both(&office, "killed"), AtomicU64::new(0));
    at_once(20, |n| {
        for _ in 0..25 {
            let is_allowed = agents[n % 2]
                .try_post(refund(10).to_string())
                .is_ok_and(|it| it.decision() == "ALLOW");
            if is_allowed && refunded.fetch_add(10, Ordering::SeqCst) == 300 {
                office.replicas[1].process.signal("KILL");
            }
        }
    });
    // Each of the dead replica's ten clients may have been counted and not answered.
    assert!((910..=1010).contains(&refunded.into_inner()));
    assert!(text(&summary(&office, "account.killed")).starts_with("PAY-001 1010 of 1010"));
}

#[test]
fn a_window_slides_and_a_count_goes_with_its_rule() {
    let brief = limited("TOP-001", "ping", json!({"max": 2, "per": "10s", "by": "namespace"}));
    let office = Office::open(&[brief, refunds(100)], &[]);
    let ([one, _], [_, other]) = (&office.agents, on_both(&office, "other"));
    let began = Timestamp::now();
    assert_eq!(
        [one, &other].map(|it| it.propose(&action("ping")).decision().to_owned()),
        ["ALLOW"; 2]
    );
    let refusal = one.propose(&action("ping")).json["verdict"]["hits"][0].take();
    let room: Timestamp = text(&refusal["retry_at"]).parse().unwrap();
    assert!(
        text(&refusal["message"]).ends_with(&format!("There will be room at {room}.")),
        "{refusal}"
    );
    let (asked, reply) = eventually(
        || (Timestamp::now(), other.propose(&action("ping"))),
        |(asked, reply)| reply.decision() == "ALLOW" || *asked >= room,
    );
    assert!(
        reply.decision() == "ALLOW" && Timestamp::now().duration_since(began).as_secs() >= 10,
        "{asked} {reply:?}"
    );

    assert_eq!(one.propose(&refund(5)).decision(), "ALLOW");
    office.enforce(&[cluster_policy(
        "top",
        &[limited("TOP-001", "ping", json!({"max": 2, "per": "1s", "by": "namespace"}))],
    )]);
    eventually(|| office.cluster.items("counters -A"), Vec::is_empty);
}

#[test]
fn a_sequence_holds_across_replicas_with_no_pause() {
    let after_payroll = |n| {
        let after = json!({"within": "8h", "applies_to": {"name_globs": [format!("payroll{n}")]}});
        with(blocks(&format!("SEQ-{n:02}"), &format!("mail{n}")), json!({"after": after}))
    };
    let rules: Vec<_> = (0..40)
        .map(after_payroll)
        .chain([with(
            blocks("TOP-001", "*"),
            json!({"when": {"field": "action.target", "equals": "bad"}}),
        )])
        .collect();
    let office = Office::open(&rules, &[]);
    for n in 0..40 {
        let (reader, sender) = (&office.agents[n % 2], &office.agents[1 - n % 2]);
        let [read, mail] = ["payroll", "mail"].map(|it| action(&format!("{it}{n}")));
        assert_eq!(
            reader.propose(&with(read.clone(), json!({"action": {"target": "bad"}}))).decision(),
            "BLOCK"
        );
        assert_eq!(
            [sender.propose(&mail).decision(), reader.propose(&read).decision()],
            ["ALLOW"; 2]
        );
        assert_eq!(sender.propose(&mail).hits(), [format!("SEQ-{n:02}")]);
    }
    assert_eq!(on_both(&office, "other")[0].propose(&action("mail0")).decision(), "ALLOW");
}

#[test]
fn approved_actions_and_shadow_rules_count_and_only_enforced_rules_need_the_store() {
    let asking = with(
        refunds(100),
        json!({"verdict": "REQUIRE_APPROVAL", "approval": {"approvers": ["lee"]}}),
    );
    let watching =
        with(limited("TOP-001", "ping", json!({"max": 1, "per": "1h"})), json!({"mode": "shadow"}));
    let after = with(
        blocks("TOP-002", "ping"),
        json!({"after": {"within": "1h", "applies_to": {"name_globs": ["never"]}}}),
    );
    let office = Office::open(&[asking, watching, after], &[]);
    let [one, other] = &office.agents;
    let large = with(refund(150), json!({"id": "only"}));
    office.run_as("lee", &["approve", one.propose(&large).approval_id()]).unwrap();
    assert_eq!([one.propose(&large).decision(), other.propose(&large).decision()], ["ALLOW"; 2]);
    assert_eq!(other.propose(&with(refund(1), json!({"id": "only"}))).status, 202);
    let would =
        |agent: &Agent| agent.propose(&action("ping")).json["verdict"]["would_decision"].take();
    assert_eq!([would(one), would(other), would(one)], ["ALLOW", "BLOCK", "BLOCK"]);
    assert_eq!(summary(&office, "account.bot"), "PAY-001 150 of 100 in 24h, TOP-001 3 of 1 in 1h");

    let [stuck, _] = on_both(&office, "stuck");
    office.cluster.exhaust_quota("shop", "counters");
    let reply = stuck.propose(&refund(1));
    assert!(
        reply.status == 503 && reply.detail().contains("could not be read or stored"),
        "{reply:?}"
    );
    assert_eq!(stuck.propose(&action("ping")).decision(), "ALLOW");
}

#[test]
fn through_a_gateway_a_limit_binds_and_a_money_cap_says_that_it_cannot() {
    let office = Office::open(&[refunds(1000)], &[]);
    let Office { cluster, agents, .. } = &office;
    cluster.kubectl(
        r#"patch mandate bot -n shop --type merge -p {"spec":{"budget":{"money_cents":1000}}}"#,
    );
    let call = |agent: &Agent, amount: u64| {
        agent.post_via_gateway(
            "https://pay.example:8443/mcp",
            &tool_call("refund", json!({"amount": amount})),
        )
    };
    let both = json!([0, 1].map(|_| tool_call("refund", json!({"amount": 600}))));
    let never = agents[0].post_via_gateway("https://pay.example:8443/mcp", &both).text;
    assert!(never.contains("PAY-001") && !never.contains("There will be room"), "{never}");
    assert_eq!([call(&agents[0], 990).status, call(&agents[1], 10).status], [200; 2]);
    let refusal = call(&agents[1], 990);
    assert!(refusal.status != 200 && refusal.text.contains("There will be room at"), "{refusal:?}");

    eventually(
        || {
            (call(&agents[0], 0), cluster.kubectl("get events -n shop --field-selector reason=CapCannotBind,involvedObject.kind=Mandate"))
        },
        |(_, events)| events.contains("Use a rule with `limit`"),
    );
    let ready = condition(&cluster.await_reason("mandate bot -n shop", "Accepted"), "Ready");
    assert!(text(&ready["message"]).contains("can't bind through a gateway"), "{ready}");
}

#[test]
fn admission_counts_a_pods_delete_once_and_a_dry_run_not_at_all() {
    let agent =
        Governed::start(&[limited("TOP-001", "k8s.delete.pods", json!({"max": 2, "per": "1h"}))]);
    let cluster = &agent.office.cluster;
    cluster.kubectl("create serviceaccount default -n shop");
    for name in ["a", "b", "c"] {
        cluster.kubectl(&format!("run {name} -n shop --image none"));
    }
    let delete = |what: &str| agent.kubectl(&format!("delete pod {what}"));
    for what in ["a --dry-run=server", "b --dry-run=server", "c --dry-run=server", "a", "b"] {
        delete(what).unwrap();
    }
    for what in ["c --dry-run=server", "c"] {
        assert!(delete(what).unwrap_err().contains("The limit is 2 in 1h"));
    }
}

#[test]
fn admission_counts_an_update_that_is_undone_and_made_again() {
    let off =
        json!({"when": {"field": "action.params_redacted.metadata.labels.on", "equals": "no"}});
    let rule = limited("TOP-001", "k8s.update.configmaps", json!({"max": 2, "per": "1h"}));
    let agent = Governed::start(&[with(rule, off)]);
    agent.office.cluster.kubectl("create configmap flag -n shop");
    let set = |value| agent.kubectl(&format!("label configmap flag --overwrite on={value}"));
    for value in ["yes", "no", "yes", "no", "yes"] {
        set(value).unwrap();
    }
    assert!(set("no").unwrap_err().contains("The limit is 2 in 1h"));
}
