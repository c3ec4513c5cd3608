use kuberein_e2e::*;
use serde_json::json;

#[test]
fn unused_revisions_are_collected_and_nothing_is_written_at_rest() {
    let (cluster, operator, webhook) = Cluster::running();
    cluster.kubectl("apply -f examples/quickstart");
    let first =
        cluster.await_reason("kpol refunds -n shop", "Active")["status"]["revision"].clone();
    cluster.kubectl("delete kpol refunds -n shop");
    cluster.apply(&[
        policy("default", "own", &[blocks("OWN-001", "x")]),
        policy("default", "bad", &[broken_rule()]),
    ]);
    cluster.await_reason("kpol bad", "InvalidRegex");
    let revisions = eventually(
        || cluster.items("krev -A"),
        |all| all.iter().all(|revision| revision["metadata"]["name"] != first),
    );
    assert_eq!(revisions.len(), 2);

    // Restarts make both look at everything again. The orphan's going marks two more sweeps.
    let before = cluster.writes().len();
    drop((operator, webhook));
    let (_operator, webhook) = (cluster.operator(), cluster.webhook(&[]));
    webhook.await_ready();
    let spec = revisions[0]["spec"].clone();
    cluster.apply(&[json!({"apiVersion": "kuberein.io/v1alpha1", "kind": "PolicyRevision", "metadata": {"name": "orphan", "namespace": "kuberein-system"}, "spec": spec})]);
    let writes = eventually(|| cluster.writes(), |writes| writes.len() > before);
    assert_eq!(writes[before..], ["delete policyrevisions"]);
}

#[test]
fn the_webhook_waits_for_the_platform_bundle_and_reloads_its_certificate() {
    let cluster = Cluster::start();
    let webhook = cluster.webhook(&["--mode", "shadow"]);
    let probes = webhook.ops();
    let agent = cluster.account(&webhook, "shop", "bot");
    assert_eq!(probes.get("/healthz").status, 200);
    eventually(
        || probes.get("/readyz"),
        |reply| reply.status == 503 && reply.detail().contains("no platform bundle"),
    );
    assert_eq!(agent.propose(&action("x")).hits(), ["KR-ERR-001"]);

    let operator = cluster.operator();
    webhook.await_ready();
    let operator_probes = Agent { url: format!("http://{}", operator.address("probes")), ..probes };
    assert_eq!(operator_probes.get("/readyz").status, 200);
    let reply = agent.propose(&action("x"));
    assert_eq!((text(&reply.json["verdict"]["decision"]), reply.decision()), ("BLOCK", "ALLOW"));
    assert_eq!(reply.json["enforced"], false);

    // Half a pair changes nothing; the whole pair takes over.
    let renewed = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let trusting = |ca: &[u8]| {
        Agent { client: http_client(Some(ca)), ..agent.clone() }.try_post(action("x").to_string())
    };
    std::fs::write(cluster.path("tls.crt"), renewed.cert.pem()).unwrap();
    eventually(|| webhook.process.log(), |log| log.contains("keeping the old certificate"));
    assert_eq!(trusting(&std::fs::read(cluster.path("ca.crt")).unwrap()).unwrap().status, 200);
    std::fs::write(cluster.path("tls.key"), renewed.signing_key.serialize_pem()).unwrap();
    eventually(|| trusting(renewed.cert.pem().as_bytes()), Result::is_ok).unwrap();
}

#[test]
fn the_demo_runs() {
    let binary = kuberein().get_program().to_owned();
    let script = repository().join("e2e/scripts/demo");
    let mut demo = Daemon::start(command(script).arg("--keep").env("KUBEREIN", binary));
    let output = eventually(
        || demo.log(),
        |log| log.contains("Still running") || log.contains("demo: ") || log.contains("gave up"),
    );
    let link = output.lines().find(|it| it.starts_with("http://127.0.0.1:"));
    let page = link.map(|link| http_client(None).get(link).send().and_then(|it| it.text()));
    demo.signal("TERM");
    assert!(demo.exit_status().success(), "{output}");
    assert!(page.unwrap().unwrap().contains("(1) Approvals"));
    for line in ["  ALLOW", "  BLOCK", "  REQUIRE_APPROVAL", "    degraded: Policy shop/refunds"] {
        assert!(output.lines().any(|said| said == line), "{output}");
    }
}
