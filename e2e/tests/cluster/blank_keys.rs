//! A key left blank lifts no limit, whichever tool applies it.

use kuberein_e2e::*;
use serde_json::json;
use tempfile::TempDir;

/// A Mandate and a Policy, both called `name`, for an account of that name.
fn manifests(name: &str, globs: &str, default_verdict: &str) -> String {
    let head = |kind| {
        format!(
            "---\napiVersion: kuberein.io/v1alpha1\nkind: {kind}\nmetadata: {{name: {name}, namespace: shop}}\nspec:\n  service_account: {name}\n"
        )
    };
    let (mandate, policy) = (head("Mandate"), head("Policy"));
    format!(
        "{mandate}  valid: {{until: '2099-01-01T00:00:00Z'}}\n  allowed:\n    kinds: [mcp_tool]\n    {globs}\n{policy}  rules: []\n  {default_verdict}\n"
    )
}

fn blank(name: &str) -> String {
    manifests(name, "name_globs:\n    # - read", "default_verdict: # BLOCK")
}

fn sound(name: &str) -> String {
    manifests(name, "name_globs: [read]", "default_verdict: BLOCK")
}

#[track_caller]
fn await_refused(cluster: &Cluster, name: &str) {
    for (kind, reason, key) in [
        ("kman", "InvalidMandate", "allowed.name_globs"),
        ("kpol", "InvalidRule", "default_verdict"),
    ] {
        let object = cluster.await_reason(&format!("{kind} {name} -n shop"), reason);
        let stalled = condition(&object, "Stalled");
        assert!(text(&stalled["message"]).contains(&format!("`{key}` is blank")), "{stalled}");
    }
}

#[track_caller]
fn await_accepted(cluster: &Cluster, name: &str) {
    cluster.await_reason(&format!("kman {name} -n shop"), "Accepted");
    cluster.await_reason(&format!("kpol {name} -n shop"), "Active");
}

#[test]
fn under_both_kinds_of_apply() {
    let (cluster, _operator, webhook) = Cluster::running();
    for (name, apply) in [("client", "apply -f -"), ("server", "apply --server-side -f -")] {
        let agent = cluster.account(&webhook, "shop", name);
        cluster.kubectl_with(apply, &blank(name));
        await_refused(&cluster, name);

        cluster.kubectl_with(apply, &sound(name));
        await_accepted(&cluster, name);
        agent.await_hits(&action("read"), &["AG-DEF-001"]);
        cluster.kubectl_with(apply, &blank(name));
        await_refused(&cluster, name);
        agent.await_hits(&action("read"), &["AG-IDN-006"]);

        // Client-side, this changes only the annotation, and not the generation.
        cluster.kubectl_with(apply, &manifests(name, "", ""));
        await_accepted(&cluster, name);
        eventually(|| agent.propose(&action("write")), |reply| reply.decision() == "ALLOW");
    }
}

#[test]
fn under_helm_with_and_without_server_side_apply() {
    let cluster = Cluster::start();
    let _operator = cluster.operator();
    cluster.kubectl("create namespace shop");
    let guard = ["template", "kuberein", "charts/kuberein", "-s", "templates/blank-keys.yaml"];
    let chart = TempDir::new().unwrap();
    std::fs::create_dir(chart.path().join("templates")).unwrap();
    std::fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: c, version: 1.0.0}")
        .unwrap();
    // Without server-side apply, it patches as Helm 3 does.
    let helm = |name: &str, text: String| {
        std::fs::write(chart.path().join("templates/all.yaml"), text).unwrap();
        let mut helm = cluster.aim(command("helm"));
        helm.args(["upgrade", "--install", name, &format!("--server-side={}", name == "server")]);
        try_run(helm.arg(chart.path()), "")
    };
    for name in ["server", "client"] {
        helm(name, blank(name)).unwrap();
        await_refused(&cluster, name);
        helm(name, blank(name).replace("2099", "2098")).unwrap();
        await_refused(&cluster, name);
        helm(name, sound(name)).unwrap();
        await_accepted(&cluster, name);
    }

    cluster.kubectl_with("apply -f -", &run(command("helm").args(guard), ""));
    let probe = r#"patch kpol client -n shop --dry-run=server --field-manager=helm --type=merge -p {"spec":{"default_verdict":null}}"#;
    eventually(|| cluster.try_kubectl(probe, ""), Result::is_err).unwrap_err();

    helm("server", blank("server")).unwrap();
    await_refused(&cluster, "server");
    let refusal = helm("client", blank("client")).unwrap_err();
    for key in ["allowed.name_globs", "default_verdict"] {
        assert!(refusal.contains(&format!("spec.{key} is blank or was removed")), "{refusal}");
    }
    assert_eq!(
        cluster.get("kman client -n shop")["spec"]["allowed"]["name_globs"],
        json!(["read"])
    );

    // What the refusal advises works.
    helm("client", manifests("client", "name_globs: ['*']", "default_verdict: ALLOW")).unwrap();
    helm("client", manifests("client", "", "")).unwrap();
    await_accepted(&cluster, "client");
}
