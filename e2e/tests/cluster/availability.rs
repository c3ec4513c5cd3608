use base64::prelude::*;
use kuberein_e2e::*;
use serde_json::json;

const AT_WORK: &str = "operator is at work";

fn candidate(cluster: &Cluster) -> Daemon {
    Daemon::start(cluster.aim(kuberein()).args(["operator", "--leader-elect"]))
}

#[test]
fn one_operator_leads_and_another_takes_over() {
    let cluster = Cluster::start();
    let mut first = candidate(&cluster);
    eventually(|| first.log(), |log| log.contains(AT_WORK));
    let second = candidate(&cluster);
    cluster.apply(&[cluster_policy("top", &[blocks("TOP-001", "x")])]);
    cluster.await_reason("kcpol top", "Active");
    assert!(!second.log().contains(AT_WORK));

    first.signal("TERM");
    assert!(first.exit_status().success());
    eventually(|| second.log(), |log| log.contains(AT_WORK));
    cluster.apply(&[cluster_policy("top", &[blocks("TOP-002", "x")])]);
    cluster.await_reason("kcpol top", "Active");
}

#[test]
fn when_the_api_server_goes_silent_the_leader_stops_and_known_callers_are_still_served() {
    let cluster = Cluster::start();
    let (mut operator, webhook) = (candidate(&cluster), cluster.webhook(&[]));
    webhook.await_ready();
    let (known, new) =
        (cluster.agent(&webhook, "shop", "bot"), cluster.account(&webhook, "shop", "new"));
    cluster.apply(&[cluster_policy("top", &[blocks("TOP-001", "x")])]);
    known.await_hits(&action("x"), &["TOP-001"]);

    cluster.freeze_api_server();
    assert_eq!(new.propose(&action("x")).status, 503);
    assert!(!operator.exit_status().success() && operator.log().contains("could not be renewed"));
    // Until the first review is long out of date.
    let staleness = || {
        assert_eq!(known.propose(&action("x")).hits(), ["TOP-001"]);
        webhook.ops().metric(r#"kuberein_watch_staleness_seconds{kind="PolicyBundle"}"#)
    };
    eventually(staleness, |_| {
        webhook.process.log().contains("serving a caller from its last review")
    });
    assert!(staleness() > 30.0);

    cluster.signal_api_server("CONT");
    let _operator = cluster.operator();
    cluster.apply(&[cluster_policy("top", &[blocks("TOP-002", "x")])]);
    known.await_hits(&action("x"), &["TOP-002"]);
}

#[test]
fn the_operator_issues_a_certificate_or_passes_on_anothers_ca() {
    let cluster = Cluster::start();
    let operator = |flags: &[&str]| {
        Daemon::start(cluster.aim(kuberein()).args(["operator", "--tls-secret"]).args(flags))
    };
    let published = |namespace: &str| {
        text(&cluster.get(&format!("configmap kuberein-ca -n {namespace}"))["data"]["ca.crt"])
            .to_owned()
    };
    let issuer = operator(&["tls", "--issue-for", "kuberein.example"]);
    let secret =
        eventually(|| cluster.get("secret tls -n kuberein-system"), |secret| !secret.is_null());
    cluster.kubectl("create namespace later");
    std::fs::write(
        cluster.path("issued-ca.crt"),
        eventually(|| published("later"), |ca| !ca.is_empty()),
    )
    .unwrap();
    let leaf = String::from_utf8(BASE64_STANDARD.decode(text(&secret["data"]["tls.crt"])).unwrap())
        .unwrap();
    let mut verify = command("openssl");
    verify.args([
        "verify",
        "-x509_strict",
        "-purpose",
        "sslserver",
        "-verify_hostname",
        "kuberein.example",
        "-CAfile",
    ]);
    run(verify.arg(cluster.path("issued-ca.crt")), &leaf);

    drop(issuer);
    cluster.apply(&[json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "own", "namespace": "kuberein-system"}, "stringData": {"ca.crt": "theirs"}})]);
    let _publisher = operator(&["own"]);
    eventually(|| published("later"), |ca| ca == "theirs");
}

#[test]
fn status_works_as_a_kubectl_plugin_and_fails_while_a_policy_is_broken() {
    let cluster = Cluster::start();
    let _operator = cluster.operator();
    std::os::unix::fs::symlink(kuberein().get_program(), cluster.path("kubectl-kuberein")).unwrap();
    let plugin = |arguments: &str| {
        let script =
            format!("PATH={}:$PATH kubectl kuberein {arguments}", cluster.path("").display());
        try_run(cluster.aim(command("sh")).args(["-c", &script]), "")
    };
    assert!(plugin("status --help").unwrap().contains("Usage: kubectl kuberein status"));
    cluster.kubectl("apply -f examples/quickstart");
    let hash = run(kuberein().args(["lint", "examples/quickstart"]), "").lines().nth(1).unwrap()
        [..64]
        .to_owned();
    eventually(
        || plugin("status -n shop"),
        |said| {
            said.as_ref()
                .is_ok_and(|said| said.contains(&format!("shop/tenant  1 rule, hash {hash}")))
        },
    )
    .unwrap();

    cluster.apply(&[policy("shop", "refunds", &[broken_rule()])]);
    cluster.await_reason("kpol refunds -n shop", "InvalidRegex");
    let said = plugin("status").unwrap_err();
    assert!(
        said.contains("  Policy shop/refunds InvalidRegex  Generation 1 is in force")
            && said.contains("    error[invalid_regex]: BAD-001"),
        "{said}"
    );
}
