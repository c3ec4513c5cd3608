//! What can be shown of the chart with no node. `make test-pods` does the rest.

use kuberein_e2e::*;
use serde_json::{Value, json};

const EVERYTHING: &str = "networkPolicy.enabled=true,serviceMonitor.enabled=true,serviceMonitor.labels.a=b,alerts.enabled=true,\
    dashboard.enabled=true,certificates.source=certManager,certificates.issuerRef.name=ca,secretMounts={a},admission.deny=true";
const CONSOLE: &str = "console.enabled=true,console.url=https://approvals.example.com,console.ingress.enabled=true,\
    console.oidc.issuerUrl=https://id.example.com,console.oidc.clientId=k,console.oidc.secretName=k,console.overviewGroups={ops}";

fn template(values: &str) -> Result<String, String> {
    try_run(
        command("helm").args([
            "template",
            "kuberein",
            "charts/kuberein",
            "-n",
            "kuberein-system",
            "--set",
            values,
        ]),
        "",
    )
}

#[test]
fn it_renders_the_same_each_time_and_refuses_a_misspelt_value() {
    let rendered = template(EVERYTHING).unwrap();
    assert_eq!(template(EVERYTHING).unwrap(), rendered);
    for kind in
        ["NetworkPolicy", "ServiceMonitor", "PrometheusRule", "Certificate", "PodDisruptionBudget"]
    {
        assert!(rendered.contains(&format!("\nkind: {kind}\n")), "{kind}");
    }
    // `helm upgrade --reuse-values` from 0.1.0 gives no `console` at all.
    assert!(
        !template("console=null,networkPolicy.enabled=true")
            .unwrap()
            .contains("name: kuberein-console\n  namespace")
    );
    assert!(template("webhook.replica=3").unwrap_err().contains("replica"));
    assert!(template("console.enabled=true").unwrap_err().contains("issuerUrl"));
    assert!(
        template(&format!("{CONSOLE},console.url=http://a.example")).unwrap_err().contains("url")
    );
    assert!(template("certificates.source=certManager").unwrap_err().contains("issuerRef"));
}

#[test]
fn its_pods_are_restricted_its_roles_are_narrow_and_its_monitoring_reads_real_metrics() {
    let cluster = Cluster::bare();
    cluster.kubectl("create namespace kuberein-system");
    cluster.kubectl("label namespace kuberein-system pod-security.kubernetes.io/warn=restricted");
    let values = &format!(
        "networkPolicy.enabled=true,dashboard.enabled=true,admission.enabled=false,{CONSOLE}"
    );
    cluster.kubectl_with("apply --warnings-as-errors -f -", &template(values).unwrap());

    let can = |who: &str, what: &str| {
        cluster.can(&format!("{what} --as system:serviceaccount:kuberein-system:kuberein-{who}"))
    };
    eventually(|| can("operator", "update policybundles.kuberein.io -n default"), |can| *can);
    for (who, what) in [
        ("operator", "update policies.kuberein.io"),
        ("operator", "list secrets -n kuberein-system"),
        ("operator", "patch configmap/other"),
        ("webhook", "get secret/kuberein-ca -n kuberein-system"),
        ("console", "get secret/kuberein-record-key -n kuberein-system"),
        ("console", "impersonate users"),
        ("console", "create stops.kuberein.io"),
        ("operator", "create rolebindings -n kuberein-system"),
        ("webhook", "update policybundles.kuberein.io"),
        ("webhook", "create policyrevisions.kuberein.io -n kuberein-system"),
    ] {
        assert!(!can(who, what), "{who} can {what}");
    }
    let aggregates = |role: &&Value| {
        text(&role["metadata"]["name"]).starts_with("kuberein")
            && role["metadata"]["labels"].to_string().contains("aggregate")
    };
    assert_eq!(cluster.items("clusterroles").iter().filter(aggregates).count(), 0);

    let (operator, webhook) = (cluster.operator(), cluster.webhook(&[]));
    webhook.await_ready();
    let agent = cluster.agent(&webhook, "shop", "bot");
    agent.with_token(None).post("");
    let of_operator =
        Agent { url: format!("http://{}", operator.address("probes")), ..agent.clone() }
            .get("/metrics")
            .text;
    let metrics = webhook.ops().get("/metrics").text + &of_operator;
    let dashboard =
        cluster.get("configmap kuberein-dashboard -n kuberein-system")["data"]["kuberein.json"]
            .clone();
    assert_eq!(serde_json::from_str::<Value>(text(&dashboard)).unwrap()["uid"], json!("kuberein"));
    let queries = std::fs::read_to_string(repository().join("charts/kuberein/files/alerts.yaml"))
        .unwrap()
        + text(&dashboard);
    for name in queries
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.starts_with("kuberein_"))
    {
        let family = name.trim_end_matches("_total").trim_end_matches("_bucket");
        assert!(metrics.contains(&format!("# TYPE {family} ")), "{name}");
    }
}
