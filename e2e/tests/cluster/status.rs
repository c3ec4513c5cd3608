//! `kuberein status`, as a tenant sees it.

use kuberein_e2e::*;
use serde_json::json;

#[test]
fn a_tenant_sees_a_mandate_that_is_out_of_its_time_and_that_it_has_no_policy() {
    let cluster = Cluster::start();
    cluster.kubectl("create namespace shop");
    cluster.kubectl("create rolebinding ann -n shop --clusterrole kuberein-viewer --user ann");
    let status =
        |flags: &str| try_run(cluster.aim(kuberein()).arg("status").args(flags.split(' ')), "");
    let with_no_operator = status("-n shop").unwrap_err();
    assert!(with_no_operator.contains("is the operator running?"), "{with_no_operator}");

    let _operator = cluster.operator();
    let valid = |name, valid| {
        with(mandate("shop", name, "bot", json!({})), json!({"spec": {"valid": valid}}))
    };
    cluster.apply(&[
        valid("past", json!({"until": "2020-01-01T00:00:00Z"})),
        valid("future", json!({"from": "2098-01-01T00:00:00Z"})),
    ]);
    cluster.await_reason("kman past -n shop", "Expired");
    cluster.await_reason("kman future -n shop", "NotYetValid");
    let said = status("-n shop --as ann").unwrap();
    for line in [
        "shop has no Policy in force, so only the platform's rules apply to it.",
        "Mandate shop/past Expired  It ended at 2020-01-01T00:00:00Z",
        "Mandate shop/future NotYetValid  It covers no action until 2098",
    ] {
        assert!(said.contains(line), "{said}");
    }
    assert!(!said.contains("operator running"), "{said}");
    let everywhere = status("--as ann").unwrap_err();
    assert!(everywhere.contains("name yours with -n"), "{everywhere}");
}
