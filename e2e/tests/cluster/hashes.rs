use kuberein_e2e::*;
use serde_json::{Value, json};

/// Nulls, `1.0`, an anchor and odd text: all that the routes might treat differently.
const POLICY: &str = r#"
apiVersion: kuberein.io/v1alpha1
kind: Policy
metadata: {name: mixed, namespace: shop}
spec:
  default_verdict: REQUIRE_APPROVAL
  rules:
    - &base
      rule_id: MIX-001
      name: "<Größe> & \"more\" \u2028 🛑"
      message: No.
      verdict: BLOCK
      fix: null
      applies_to: {kinds: [mcp_tool], adapters: ~}
      when: {any: [{field: action.params_redacted.n, in: [1.0, 2.5, 1e3, 017, True]}]}
    - <<: *base
      rule_id: MIX-002
      when: {field: action.params_redacted.o, equals: {b: [1.50], a: {}}}
"#;

#[test]
fn the_cli_both_kinds_of_apply_status_and_verdicts_agree_on_the_hash() {
    let (cluster, _operator, webhook) = Cluster::running();
    let agent = cluster.agent(&webhook, "shop", "bot");
    let lint = |text: &str| {
        std::fs::write(cluster.path("policy.yaml"), text).unwrap();
        let report = run(
            kuberein()
                .args(["lint", "-o", "json", "examples/quickstart/baseline.yaml"])
                .arg(cluster.path("policy.yaml")),
            "",
        );
        serde_json::from_str::<Value>(&report).unwrap()["policy_hash"].clone()
    };
    let hash = lint(POLICY);
    cluster.kubectl("apply -f examples/quickstart/baseline.yaml");

    let mut revisions = Vec::new();
    for apply in ["apply -f -", "apply --server-side -f -"] {
        cluster.kubectl_with(apply, POLICY);
        let object = eventually(
            || cluster.get("kpol mixed -n shop"),
            |object| object["status"]["policyHash"] == hash,
        );
        revisions.push(object["status"]["revision"].clone());
        eventually(
            || cluster.get("kbun tenant -n shop"),
            |bundle| bundle["status"]["policyHash"] == hash,
        );
        let proposal = with(action("x"), json!({"action": {"params_redacted": {"n": 15}}}));
        assert_eq!(
            eventually(|| agent.propose(&proposal), |reply| reply.hash() == hash).hits(),
            ["MIX-001"]
        );
        assert_eq!(lint(&cluster.kubectl("get kpol -n shop -o yaml")), hash);

        cluster.kubectl("delete kpol mixed -n shop");
        eventually(
            || agent.propose(&proposal),
            |reply| reply.hits() == ["AG-DEF-001"] && reply.decision() == "ALLOW",
        );
    }
    assert_eq!(revisions[0], revisions[1]);
}
