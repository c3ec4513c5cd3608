//! One rule on what an action does, by every route that an agent can take.

use kuberein_e2e::*;
use serde_json::{Value, json};

use super::agents::Governed;

fn rule_on_resources(conditions: Value) -> Value {
    let when = json!({"some": "derived.resources", "where": conditions});
    json!({"rule_id": "TOP-001", "name": "n", "message": "No.", "verdict": "BLOCK", "when": when})
}

#[test]
fn one_rule_stops_a_delete_through_admission_a_shell_command_and_an_mcp_tool() {
    let it = Governed::start(&[rule_on_resources(json!([
        {"field": "verb", "equals": "delete"},
        {"field": "resource", "equals": "namespaces"},
        {"field": "name", "equals": "payments"},
    ]))]);
    let agent = &it.office.agents[0];
    let post = |path: &str, body: Value| {
        let request =
            agent.client.post(format!("{}{path}", agent.url)).header("x-forwarded-proto", "https");
        agent.send(request.json(&body)).unwrap().text
    };
    for (name, is_stopped) in [("payments", true), ("scratch", false)] {
        it.office.cluster.kubectl(&format!("create namespace {name}"));
        let command =
            json!({"command": format!("cd /tmp && NS={name} && sudo kubectl delete ns/$NS")});
        let arguments = json!({"apiVersion": "v1", "kind": "Namespace", "name": name});
        let call = json!({"name": "resources_delete", "arguments": arguments});
        let answers = [
            it.kubectl(&format!("delete namespace {name} --wait=false"))
                .map_or_else(|said| said, |_| String::new()),
            post(
                "/v1/hooks/claude-code",
                json!({"cwd": "/work", "tool_name": "Bash", "tool_input": command}),
            ),
            post(
                "/v1/authz/mcp",
                json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}),
            ),
        ];
        for answer in &answers {
            assert!(
                if is_stopped { answer.contains("TOP-001: No.") } else { answer.is_empty() },
                "{name}: {answers:?}"
            );
        }
    }
}

#[test]
fn admission_says_what_an_update_changes() {
    let it = Governed::start(&[rule_on_resources(json!([
        {"field": "resource", "equals": "deployments"},
        {"any": [{"not": {"field": "changed", "in": ["restart", "spec.replicas"]}}, {"field": "replicas", "equals": 0}]},
    ]))]);
    it.office.cluster.kubectl("create deployment web --image web -n shop");
    for fine in [
        "rollout restart deployment web",
        "scale deployment web --replicas 3",
        r#"patch deployment web -p {"spec":{"replicas":2}}"#,
    ] {
        it.kubectl(fine).unwrap();
    }
    for stopped in [
        "scale deployment web --replicas 0",
        "set image deployment web web=other",
        "delete deployment web",
    ] {
        assert!(it.kubectl(stopped).unwrap_err().contains("TOP-001"), "{stopped}");
    }
}

#[test]
fn kubectl_shows_the_baseline_in_lines_that_can_be_read() {
    let office = Office::open(&[], &[]);
    office.enforce_baseline();
    // Helm does not add this copy of the whole object.
    office.cluster.kubectl(
        "annotate kcpol kuberein-baseline kubectl.kubernetes.io/last-applied-configuration-",
    );
    let shown = office.cluster.kubectl("get kcpol kuberein-baseline -o yaml");
    let too_long: Vec<_> = shown.lines().filter(|it| it.chars().count() > 200).collect();
    assert!(too_long.is_empty() && shown.contains("KB-SELF-002"), "{too_long:#?}");
}
