use kuberein_e2e::*;
use serde_json::{Value, json};

fn as_lua(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    match value {
        Value::Null => "nil".to_owned(),
        Value::String(text) => format!("[====[{text}]====]"),
        Value::Array(items) => table(items.iter().map(as_lua).collect()),
        Value::Object(map) => table(
            map.iter()
                .map(|(key, value)| format!("[ [====[{key}]====] ]={}", as_lua(value)))
                .collect(),
        ),
        other => other.to_string(),
    }
}

/// Runs the script that Argo CD would, on the object as the cluster has it, and like it without `string`.
fn argo_health(cluster: &Cluster, what: &str) -> String {
    let object = cluster.get(what);
    let script = &cluster.get("configmap argocd-cm")["data"]
        [format!("resource.customizations.health.kuberein.io_{}", text(&object["kind"]))];
    let program = format!(
        "obj = {}\nstring = nil\ngetmetatable('').__index = nil\nlocal health = (function()\n{}\nend)()\nio.write(health.status, ': ', health.message)",
        as_lua(&object),
        text(script)
    );
    run(command("lua").arg("-"), &program)
}

#[test]
fn argo_cds_health_check_waits_passes_and_fails_with_the_lint_message() {
    let cluster = Cluster::start();
    cluster.kubectl("create configmap argocd-cm");
    cluster.kubectl("patch configmap argocd-cm --patch-file examples/argocd/health.yaml");
    cluster.kubectl("apply --server-side -f examples/quickstart");
    let all = ["kcpol baseline", "kpol refunds -n shop", "kman support-agent -n shop"];
    assert!(all.iter().all(|what| argo_health(&cluster, what).starts_with("Progressing")));

    let operator = cluster.operator();
    for what in all {
        eventually(|| argo_health(&cluster, what), |health| health.starts_with("Healthy"));
    }
    assert_eq!(cluster.kubectl("diff --server-side -f examples/quickstart"), "");

    // An old Ready must not pass for the new generation's.
    drop(operator);
    cluster.apply(&[policy("shop", "refunds", &[broken_rule()])]);
    assert!(argo_health(&cluster, all[1]).starts_with("Progressing"));
    let _operator = cluster.operator();
    eventually(
        || argo_health(&cluster, all[1]),
        |health| health.starts_with("Degraded: BAD-001 at spec.rules[0].when.regex"),
    );
}

#[test]
fn helm_4_waits_for_a_policy_and_fails_on_a_broken_one() {
    let cluster = Cluster::start();
    let helm = |timeout: &str, overrides: Value| {
        let mut helm = cluster.aim(command("helm"));
        helm.args([
            "upgrade",
            "--install",
            "baseline",
            "charts/kuberein-policies",
            "--wait",
            "--timeout",
            timeout,
            "--set-json",
        ]);
        try_run(helm.arg(format!("overrides={overrides}")), "")
    };
    let unseen = helm("3s", json!([])).unwrap_err();
    assert!(unseen.contains("InProgress"), "{unseen}");

    let _operator = cluster.operator();
    helm("2m", json!([{"rule_id": "KB-GIT-001", "override": {"mode": "shadow"}}])).unwrap();
    assert_eq!(
        condition(&cluster.get("kcpol kuberein-baseline-overrides"), "Ready")["status"],
        "True"
    );
    let broken = helm("10s", json!([{"rule_id": "KB-GIT-009", "override": {"mode": "shadow"}}]))
        .unwrap_err();
    assert!(
        broken.contains("Failed") && broken.contains("there is no rule KB-GIT-009"),
        "{broken}"
    );
}

/// Helm is run without `--wait`, and so takes no more notice of conditions than Helm 3 does with it.
#[test]
fn the_step_in_the_charts_notes_fails_a_broken_policy_that_helm_let_pass() {
    let cluster = Cluster::start();
    let install = |rule_id: &str| {
        let overrides = json!([{"rule_id": rule_id, "override": {"mode": "shadow"}}]);
        let mut helm = cluster.aim(command("helm"));
        helm.args(["upgrade", "--install", "baseline", "charts/kuberein-policies", "--set-json"]);
        let notes = run(helm.arg(format!("overrides={overrides}")), "");
        notes.lines().find_map(|line| line.strip_prefix("  kubectl ")).unwrap().to_owned()
    };
    let assert_fails = |step: &str| {
        let said = cluster.try_kubectl(&format!("{step} --timeout=2s"), "").unwrap_err();
        let failed = said.lines().find(|line| line.contains("kuberein-baseline-overrides"));
        assert!(failed.is_some_and(|line| line.contains("timed out")), "{said}");
    };
    let operator = cluster.operator();
    let step = install("KB-GIT-001");
    assert_eq!(cluster.kubectl(&step).matches("condition met").count(), 2);
    let manual = std::fs::read_to_string(repository().join("docs/guides/gitops.md")).unwrap();
    assert!(manual.contains(&step));

    // An old Ready must not pass for the new generation's.
    drop(operator);
    let step = install("KB-GIT-009");
    assert_fails(&step);
    let _operator = cluster.operator();
    cluster.await_reason("kcpol kuberein-baseline-overrides", "OverrideTargetMissing");
    assert_fails(&step);
}

/// Flux is not run. Without this key it would never take up a new commit of a chart whose version is the same.
#[test]
fn the_flux_example_follows_every_commit_of_the_chart() {
    let mut kubectl = command("kubectl");
    kubectl.args(["annotate", "--local", "-f", "examples/flux/kuberein.yaml", "read=yes", "-o"]);
    assert_eq!(run(kubectl.arg("jsonpath={.spec.chart.spec.reconcileStrategy}"), ""), "Revision");
}
