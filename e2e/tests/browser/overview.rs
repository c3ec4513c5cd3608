//! The overview, and the rules in force.

use kuberein_e2e::*;
use serde_json::json;

use crate::site::{Site, asks_leads};

#[test]
fn the_overview_shows_layers_findings_rollouts_budgets_limits_stops_and_verdicts() {
    let site = Site::open(&[]);
    let Site { browser, office: office @ Office { cluster, agents, replicas, .. }, .. } = &site;
    site.sign_in("ops", "/overview?namespace=default");
    browser.await_text("default has no Policy in force");
    browser.photograph("overview-empty");
    site.visit("/rules");
    browser.photograph("rules-empty");

    let limited = with(
        blocks("TOP-001", "mail.send"),
        json!({"name": "No floods of mail", "limit": {"max": 20, "per": "1h"}}),
    );
    let when = json!({"field": "derived.statements.verb", "in": ["drop", "truncate"]});
    let drops = with(
        blocks("TOP-002", "pg.*"),
        json!({"name": "No dropping tables", "overridable": true, "when": when}),
    );
    let softened = json!({"rule_id": "TOP-002", "override": {"mode": "shadow"}});
    let refunds = asks_leads("SHOP-001", "payments.refund", "Refunds need a lead.", json!({}));
    let top = cluster_policy("top", &[limited, drops, blocks("TOP-003", "wipe")]);
    office.enforce(&[top.clone(), policy("shop", "own", &[softened, refunds])]);
    let spender = cluster.account(&replicas[0], "mail", "sender");
    cluster.apply(&[
        with(
            mandate("mail", "newsletter", "sender", json!({})),
            json!({"spec": {"budget": {"steps": 4, "money_cents": 5000}}}),
        ),
        policy("shop", "typo", &[broken_rule()]),
        with(top, json!({"spec": {"rollout": {"stage": "shadow"}, "default_verdict": "BLOCK"}})),
    ]);
    eventually(|| spender.propose(&action("mail.send")), |reply| reply.decision() == "ALLOW");
    spender.propose(&action("mail.send"));
    agents[0].propose(&action("wipe"));
    run(
        cluster.aim(kuberein()).args([
            "stop",
            "mail/sender",
            "--reason",
            "It is writing to the wrong list.",
        ]),
        "",
    );

    let wanted = [
        "Stopped: mail/sender. It is writing to the wrong list.",
        "shop/tenant",
        "error[invalid_regex]: BAD-001",
        "is in shadow. It was stricter in",
        "2 of 4 steps",
        "TOP-001 2 of 20 in 1h",
        r#"BLOCK for mcp_tool "wipe""#,
    ];
    eventually(
        || {
            site.visit("/overview");
            browser.text()
        },
        |shown| wanted.iter().all(|it| shown.contains(it)),
    );
    browser.photograph("overview");

    browser.click("h3 a");
    let shown = browser.await_text("Rules in force");
    for words in [
        "TOP-002 No dropping tables",
        "BLOCK in shadow",
        "Changed by Policy shop/own: mode shadow",
        "asks oidc:shop-leads",
    ] {
        assert!(shown.contains(words), "{words}: {shown}");
    }
    browser.click("li:nth-child(2) summary");
    browser.await_text("derived.statements.verb");
    browser.photograph("rules");
}
