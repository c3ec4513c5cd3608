//! A `service_account` that names no account.

use kuberein_e2e::*;
use serde_json::json;

fn codes(cluster: &Cluster, what: &str, reason: &str) -> Vec<String> {
    let object = cluster.await_reason(what, reason);
    let findings = object["status"]["findings"].as_array().into_iter().flatten();
    findings.map(|it| format!("{} {}", text(&it["severity"]), text(&it["code"]))).collect()
}

#[test]
fn an_account_that_does_not_exist_is_a_warning_for_just_so_long() {
    let (cluster, _operator, webhook) = Cluster::running();
    cluster.account(&webhook, "lab", "bot");
    cluster.kubectl("create namespace shop");
    let own = policy("shop", "own", &[blocks("APP-001", "x")]);
    cluster.apply(&[
        with(own, json!({"spec": {"service_account": "bot"}})),
        mandate("shop", "own", "bot", json!({"name_globs": ["x"]})),
    ]);
    let await_codes = |wanted: &[&str]| {
        for (what, reason) in [("kpol own -n shop", "Active"), ("kman own -n shop", "Accepted")] {
            eventually(|| codes(&cluster, what, reason), |codes| codes == wanted);
        }
    };
    await_codes(&["warning service_account_missing"]);
    let agent = cluster.account(&webhook, "shop", "bot");
    await_codes(&[]);
    agent.await_hits(&action("x"), &["APP-001"]);
    cluster.kubectl("delete serviceaccount bot -n shop");
    await_codes(&["warning service_account_missing"]);
}
