//! The Middleware example, read from a cluster by real Traefik.

use kuberein_e2e::*;
use serde_json::{Value, json};

use crate::gateways::configuration;

/// Traefik starts only once it can list all of these.
const KINDS: [&str; 10] = [
    "IngressRoute",
    "IngressRouteTCP",
    "IngressRouteUDP",
    "Middleware",
    "MiddlewareTCP",
    "ServersTransport",
    "ServersTransportTCP",
    "TLSOption",
    "TLSStore",
    "TraefikService",
];

/// With no schema. Traefik ignores a key that its own CRD would refuse, so a wrong one still fails the test.
fn definition(kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.traefik.io")},
        "spec": {
            "group": "traefik.io", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

#[test]
fn traefik_takes_the_middleware_and_its_ca_from_the_cluster() {
    let office = Office::open_with(Cluster::issuing_operator, &[blocks("TOP-001", "wipe")], &[]);
    let (cluster, port) = (&office.cluster, free_port());
    cluster.apply(&KINDS.map(definition));
    cluster.kubectl("wait crd --all --for condition=Established");
    let example = configuration(&office, "traefik-middleware.yaml", [port, 0]);
    cluster.kubectl(&format!("apply -f {example}"));

    eventually(|| cluster.get("configmap kuberein-ca -n shop"), Value::is_object);
    let example = std::fs::read_to_string(example).unwrap();
    let copy_ca: Vec<_> = example.lines().filter_map(|line| line.strip_prefix("#   ")).collect();
    run(cluster.aim(command("sh")).args(["-ec", &copy_ca.join("\n")]), "");

    // An IngressRoute could lead only to a pod, so the route is in a file.
    let upstream = Receiver::start(|_| Some(json!("done")));
    let router = json!({"rule": "PathPrefix(`/`)", "middlewares": ["shop-kuberein@kubernetescrd"], "service": "tools"});
    let service = json!({"loadBalancer": {"servers": [{"url": upstream.url}]}});
    let routes = json!({"http": {"routers": {"tools": router}, "services": {"tools": service}}});
    std::fs::write(cluster.path("routes.yaml"), routes.to_string()).unwrap();
    // With these two set, Traefik would ignore the kubeconfig.
    let mut traefik = cluster.aim(command("traefik"));
    traefik.env_remove("KUBERNETES_SERVICE_HOST").env_remove("KUBERNETES_SERVICE_PORT");
    let _traefik = Daemon::start(traefik.args([
        format!("--entrypoints.web.address=127.0.0.1:{port}"),
        format!("--providers.file.filename={}", cluster.path("routes.yaml").display()),
        "--providers.kubernetescrd".to_owned(),
        "--global.checknewversion=false".to_owned(),
    ]));
    await_port(port);

    let agent = &office.agents[0];
    let call = |tool: &str| {
        let body =
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}});
        agent.send(agent.client.post(format!("http://127.0.0.1:{port}/mcp")).json(&body)).unwrap()
    };
    eventually(|| call("wipe"), |reply| reply.status == 403 && reply.text.contains("TOP-001"));
    assert_eq!(call("read").json, "done");
    let requests = upstream.requests();
    assert!(requests.len() == 1 && !requests[0].0.contains("Bearer"), "{requests:?}");
}
