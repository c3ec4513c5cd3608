//! `kuberein rules`.

use kuberein_e2e::*;
use serde_json::{Value, json};

fn rules(cluster: &Cluster, flags: &str) -> Result<String, String> {
    try_run(cluster.aim(kuberein()).arg("rules").args(flags.split(' ')), "")
}

#[test]
fn a_viewer_of_one_namespace_sees_the_platforms_rules_too_and_only_while_bound() {
    let (cluster, operator, webhook) = Cluster::running();
    let agent = cluster.agent(&webhook, "shop", "bot");
    let soft = |id| with(blocks(id, "run"), json!({"overridable": true}));
    let gone = with(blocks("TOP-004", "old"), json!({"until": "2020-01-01T00:00:00Z"}));
    cluster.apply(&[cluster_policy(
        "top",
        &[soft("TOP-001"), soft("TOP-002"), blocks("TOP-003", "x"), gone],
    )]);
    cluster.await_reason("kcpol top", "Active");
    cluster.kubectl(
        "create rolebinding viewers -n shop --clusterrole kuberein-viewer --group shop-team",
    );
    let ana = "-n shop --as ana --as-group shop-team";
    let alone = eventually(|| rules(&cluster, ana), Result::is_ok).unwrap();
    assert!(
        alone.contains("platform  3 rules, otherwise ALLOW\n  TOP-001 BLOCK: Test\n"),
        "{alone}"
    );

    let softened = json!({"rule_id": "TOP-001", "override": {"mode": "shadow"}, "until": "2099-01-01T00:00:00Z"});
    let disabled = json!({"rule_id": "TOP-002", "disabled": true, "reason": "Not ours."});
    let own = json!({"spec": {"service_account": "bot", "default_verdict": "BLOCK"}});
    cluster.apply(&[
        policy("shop", "all", &[softened, blocks("SHOP-001", "y")]),
        with(policy("shop", "bot", &[disabled]), own),
    ]);
    cluster.await_reason("kpol bot -n shop", "Active");
    let of_bot = || {
        serde_json::from_str::<Value>(
            &rules(&cluster, &format!("{ana} --service-account bot -o json")).unwrap(),
        )
        .unwrap()
    };
    let shown = eventually(of_bot, |it| it["rules"].as_array().unwrap().len() == 4);
    eventually(|| agent.propose(&action("run")), |reply| shown["policy_hash"] == reply.hash());
    let brief = |it: &Value| {
        json!([
            it["rule_id"],
            it["layer"],
            it["mode"],
            it["disabled"],
            it["overrides"][0]["policy"]
        ])
    };
    assert_eq!(
        shown["rules"].as_array().unwrap().iter().map(brief).collect::<Value>(),
        json!([
            ["TOP-001", "platform", "shadow", false, "Policy shop/all"],
            ["TOP-002", "platform", "enforce", true, "Policy shop/bot"],
            ["TOP-003", "platform", "enforce", false, null],
            ["SHOP-001", "tenant", "enforce", false, null],
        ])
    );
    assert_eq!(shown["layers"][2], json!({"layer": "application", "default_verdict": "BLOCK"}));
    let of_all = rules(&cluster, ana).unwrap();
    for words in [
        "changed by Policy shop/all until 2099-01-01T00:00:00Z: mode shadow",
        "TOP-002 BLOCK",
        "of their own: bot",
    ] {
        assert!(of_all.contains(words), "{words}: {of_all}");
    }

    // While one policy is broken, a rule that another has dropped still holds.
    cluster.apply(&[policy("shop", "typo", &[broken_rule()])]);
    cluster.await_reason("kpol typo -n shop", "InvalidRegex");
    cluster.apply(&[policy("shop", "all", &[blocks("SHOP-002", "z")])]);
    let held = eventually(|| rules(&cluster, ana).unwrap(), |it| it.contains("SHOP-002"));
    assert!(
        held.contains(
            "SHOP-001 BLOCK: Test\n    Policy shop/all; action y\n    an earlier version"
        ),
        "{held}"
    );
    assert!(held.contains("not in force as last written: Policy shop/typo"), "{held}");

    assert!(
        rules(&cluster, "-n default --as ana --as-group shop-team")
            .unwrap_err()
            .contains("kuberein-viewer")
    );
    assert!(
        rules(&cluster, "-n shop --service-account bott")
            .unwrap()
            .contains("no such ServiceAccount")
    );
    let can = |what: &str| cluster.can(&format!("-n kuberein-system {what}"));
    assert!(!can("list policyrevisions --as ana --as-group shop-team"));
    assert!(!can("get policybundles/platform --as system:serviceaccount:shop:bot"));
    cluster.kubectl("delete rolebinding viewers -n shop");
    eventually(|| can("get policybundles/platform --as ana --as-group shop-team"), |can| !can);

    drop(operator);
    cluster.kubectl("delete kbun tenant -n shop");
    assert!(
        rules(&cluster, "-n shop").unwrap_err().contains("the tenant layer of shop is missing")
    );
}
