//! One install's whole life, with real pods. `make test-pods` runs this inside the node's network.

mod dist;
mod load;
mod upgrade;

use kuberein_e2e::*;
use serde_json::{Value, json};

use dist::{VERSION, dist};
use load::Load;

const HOME: &str = "-n kuberein-system";

fn helm(cluster: &Cluster, arguments: &str) {
    run(
        cluster
            .aim(command("helm"))
            .current_dir(dist())
            .args(format!("{arguments} {HOME} --wait --timeout 4m").split(' ')),
        "",
    );
}

fn leader(cluster: &Cluster) -> String {
    let lease = cluster.get(&format!("lease kuberein-operator {HOME}"));
    text(&lease["spec"]["holderIdentity"]).split('_').next().unwrap().to_owned()
}

/// The example as it is, but for its image and, with no DNS here, the Service's address.
fn run_example(cluster: &Cluster, example: &str, address: &str) -> Vec<Value> {
    let mut pod: Value = serde_json::from_str(
        &cluster
            .kubectl(&format!("create --dry-run=client -o json -f examples/{example}/pod.yaml")),
    )
    .unwrap();
    let name = text(&pod["metadata"]["name"]).to_owned();
    if let Some(image) = pod.pointer_mut("/spec/initContainers/0/image") {
        *image = format!("localhost/kuberein:{VERSION}").into();
    }
    let node = cluster.items("nodes")[0]["status"]["addresses"][0]["address"].clone();
    pod["spec"]["containers"][0]["image"] = "localhost/curl:test".into();
    pod["spec"]["hostAliases"] = json!([{"ip": address, "hostnames": [load::HOST]}, {"ip": node, "hostnames": ["tools.shop.svc"]}]);
    cluster.apply(&[pod]);
    cluster.kubectl(&format!(
        "wait pod/{name} -n shop --for jsonpath={{.status.phase}}=Succeeded --timeout 2m"
    ));
    cluster
        .kubectl(&format!("logs {name} -c agent -n shop"))
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn a_sidecar_governs_an_mcp_server(cluster: &Cluster, address: &str) {
    // Every address of the node's own network, which nothing else can reach.
    let server = Daemon::start(python_with_mcp(2).args([
        "e2e/tests/cluster/mcp_server.py",
        "0.0.0.0",
        "8000",
        "json",
    ]));
    await_port(8000);
    cluster
        .kubectl("create secret generic tools-key -n shop --from-literal token=only-the-sidecars");
    cluster.kubectl("apply -f examples/mcp-proxy/mandate.yaml");
    let answers = run_example(cluster, "mcp-proxy", address);
    let said = |at: usize| text(&answers[at]["result"]["content"][0]["text"]);
    assert!(said(0) == "done" && said(1).contains("KB-SQL-001"), "{answers:?}");
    let log = server.log();
    assert!(
        log.contains("ran SELECT 1 with Bearer only-the-sidecars") && !log.contains("DROP"),
        "{log}"
    );
}

#[test]
fn an_install_serves_through_an_upgrade_a_leaders_death_and_a_rotation_and_leaves_cleanly() {
    let cluster = Cluster::at(std::env::var("KUBEREIN_NODE").expect("run `make test-pods`"));
    dist::the_binary_decides_with_no_checkout();
    helm(
        &cluster,
        &format!(
            "install kuberein kuberein-{VERSION}.tgz --create-namespace -f examples/agent/values.yaml \
         --set console.enabled=true,console.url=https://approvals.example.com,console.overviewGroups={{ops}} \
         --set console.oidc.issuerUrl=http://127.0.0.1:1,console.oidc.clientId=kuberein"
        ),
    );
    cluster
        .kubectl("label namespace kuberein-system pod-security.kubernetes.io/enforce=restricted");
    helm(&cluster, &format!("install baseline kuberein-policies-{VERSION}.tgz"));
    cluster.kubectl("apply -f examples/quickstart");
    let status = || try_run(cluster.aim(kuberein()).args(["status", "-o", "json"]), "");
    let overview: Value =
        serde_json::from_str(&eventually(status, Result::is_ok).unwrap()).unwrap();
    assert_eq!(overview["replicas"].as_array().unwrap().len(), 2, "{overview}");

    let address =
        text(&cluster.get(&format!("service kuberein {HOME}"))["spec"]["clusterIP"]).to_owned();
    let answers = run_example(&cluster, "agent", &address);
    assert_eq!(
        answers.iter().map(|answer| text(&answer["effective_decision"])).collect::<Vec<_>>(),
        ["ALLOW", "BLOCK"]
    );
    assert_eq!(answers[1]["verdict"]["hits"][1]["rule_id"], "KB-SQL-001");
    assert_eq!(answers[1]["bundle_digest"], overview["replicas"][1]["digests"]["shop/tenant"]);
    eventually(
        || cluster.kubectl("events -n shop --for serviceaccount/support-agent"),
        |events| events.contains("Blocked"),
    );

    a_sidecar_governs_an_mcp_server(&cluster, &address);

    let logs = || {
        cluster.kubectl(&format!(
            "logs {HOME} -l app.kubernetes.io/component=webhook --tail -1 --prefix --timestamps"
        ))
    };
    eventually(
        || try_run(cluster.aim(kuberein()).args(["verify", "--partial", "-"]), &logs()),
        Result::is_ok,
    )
    .unwrap();

    let warns = || {
        cluster.try_kubectl(
            "apply --dry-run=server --warnings-as-errors -f -",
            &policy("shop", "bad", &[broken_rule()]).to_string(),
        )
    };
    assert!(warns().unwrap_err().contains("error[invalid_regex]"));
    cluster.kubectl("create rolebinding editor -n shop --clusterrole edit --user editor");
    for what in [
        "create policies.kuberein.io",
        "create mandates.kuberein.io",
        "update policybundles.kuberein.io",
    ] {
        assert_eq!(
            cluster.try_kubectl(&format!("auth can-i {what} -n shop --as editor"), ""),
            Err("no\n".to_owned())
        );
    }

    std::thread::scope(|threads| {
        let load = Load::start(threads, &cluster, &address);

        upgrade::loses_no_approval_and_no_spending(&cluster, &address, || {
            helm(
                &cluster,
                &format!(
                    "upgrade kuberein kuberein-{VERSION}.tgz --reuse-values --set image.tag=next"
                ),
            );
        });

        // No SIGTERM, so it can't hand over, and the other must wait the Lease out.
        let dead = leader(&cluster);
        let pod = cluster.get(&format!("pod {dead} {HOME}"));
        let container = text(&pod["status"]["containerStatuses"][0]["containerID"])
            .trim_start_matches("containerd://");
        run(command("ctr").args(["-n", "k8s.io", "tasks", "kill", "-s", "KILL", container]), "");
        cluster.apply(&[cluster_policy("after", &[blocks("NEW-001", "new")])]);
        cluster.await_reason("kcpol after", "Active");

        // The load trusts what the ConfigMap holds, so once the first CA has left it, all has been replaced.
        let first_ca = load::published_ca(&cluster);
        helm(
            &cluster,
            &format!(
                "upgrade kuberein kuberein-{VERSION}.tgz --reuse-values --set certificates.lifetime=60s,certificates.caLifetime=120s"
            ),
        );
        for is_done in
            [|ca: &str, first: &str| ca != first, |ca: &str, first: &str| !ca.contains(first)]
        {
            eventually(|| load::published_ca(&cluster), |ca| is_done(ca, &first_ca));
        }
        load.finish();
    });
    assert!(warns().unwrap_err().contains("error[invalid_regex]"));
    cluster.kubectl(
        "create rolebinding agent -n shop --clusterrole edit --serviceaccount shop:support-agent",
    );
    let said = cluster
        .try_kubectl(
            "delete pod support-agent -n shop --as system:serviceaccount:shop:support-agent",
            "",
        )
        .unwrap_err();
    assert!(said.contains("Kuberein blocked this action"), "{said}");
    assert_eq!(
        cluster
            .kubectl(&format!("logs {HOME} -l app.kubernetes.io/name=kuberein --tail -1"))
            .matches("forbidden")
            .count(),
        0
    );

    helm(&cluster, "uninstall baseline");
    helm(&cluster, "uninstall kuberein");
    let left = || {
        cluster.kubectl("get pods,services,configmaps,secrets,leases,clusterroles,validatingwebhookconfigurations -A -o name")
    };
    eventually(left, |left| {
        left.lines().filter(|it| it.contains("kuberein")).eq(["configmap/kuberein-record-keys"])
    });
    assert_eq!(cluster.get("kpol refunds -n shop")["spec"]["rules"][0]["rule_id"], "SHOP-001");
    cluster.kubectl("delete kpol refunds -n shop");

    dist::the_manifests_install_without_helm(&cluster);
    dist::the_first_steps_in_a_cluster_work(&cluster);
}
