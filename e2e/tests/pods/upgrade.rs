//! What agents have under way while every pod is replaced.

use kuberein_e2e::*;
use serde_json::json;

use crate::load::connect;

pub fn loses_no_approval_and_no_spending(cluster: &Cluster, address: &str, upgrade: impl FnOnce()) {
    cluster.kubectl("create serviceaccount clerk -n shop");
    let budget = json!({"spec": {"budget": {"steps": 4}}});
    cluster.apply(&[with(mandate("shop", "clerk", "clerk", json!({})), budget)]);
    let token = cluster.kubectl("create token clerk -n shop --audience kuberein");
    let (clerk, refund) = (connect(cluster, address, &token), action("payments.refund"));
    let pending = eventually(|| clerk.propose(&refund), |reply| reply.status == 202);
    for _ in 0..2 {
        assert_eq!(clerk.propose(&action("read")).decision(), "ALLOW");
    }

    // An Approval that was lost and opened again could have the same name.
    let stored = || {
        let approval = cluster.get(&format!("approval {} -n shop", pending.approval_id()));
        json!({"uid": approval["metadata"]["uid"], "spec": approval["spec"]})
    };
    let before = stored();

    upgrade();
    let images = "get pods -n kuberein-system -o jsonpath={.items[*].spec.containers[0].image}";
    eventually(|| cluster.kubectl(images), |all| all.split(' ').all(|it| it.ends_with(":next")));
    assert_eq!(stored(), before);

    let clerk = connect(cluster, address, &token);
    let reply = clerk.propose(&refund);
    assert_eq!((reply.status, reply.approval_id()), (202, pending.approval_id()));
    cluster.kubectl(
        "create rolebinding leads -n shop --clusterrole kuberein-approver --group shop-leads",
    );
    let approve =
        ["approve", pending.approval_id(), "-n", "shop", "--as", "lee", "--as-group", "shop-leads"];
    eventually(|| try_run(cluster.aim(kuberein()).args(approve), ""), Result::is_ok).unwrap();
    eventually(|| clerk.propose(&refund), |reply| reply.decision() == "ALLOW");
    let [last, beyond] = [(); 2].map(|()| clerk.propose(&action("read")));
    assert_eq!((last.decision(), beyond.decision()), ("ALLOW", "BLOCK"), "{}", beyond.text);
    assert_eq!(cluster.items("usages -n shop")[0]["spec"]["steps"], 4);
}
