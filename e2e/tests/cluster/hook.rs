//! Claude Code's hook, in its documented format.

use kuberein_e2e::*;
use serde_json::{Value, json};

#[test]
fn the_hook_says_nothing_or_denies_and_the_examples_fail_closed() {
    let office = Office::open(
        &[
            blocks("TOP-001", "fs.write_file"),
            asks("TOP-002", "bash", json!({"approvers": ["lee"]})),
        ],
        &[],
    );
    let agent = &office.agents[0];
    let input = |tool: &str, input: Value| {
        json!({"hook_event_name": "PreToolUse", "cwd": "/work", "tool_name": tool, "tool_input": input}).to_string()
    };
    let reason = |agent: &Agent, body: String| {
        let reply = agent
            .send(agent.client.post(format!("{}/v1/hooks/claude-code", agent.url)).body(body))
            .unwrap();
        let output = &reply.json["hookSpecificOutput"];
        assert!(
            reply.status == 200
                && (reply.text.is_empty() || output["permissionDecision"] == "deny"),
            "{reply:?}"
        );
        text(&output["permissionDecisionReason"]).to_owned()
    };
    let (read, write) =
        (input("Read", json!({"file_path": "a"})), input("Write", json!({"file_path": "a"})));
    assert_eq!(reason(agent, read.clone()), "");
    assert_eq!(reason(agent, write.clone()), "Kuberein blocked this action. TOP-001: No.");
    assert!(reason(&agent.with_token(None), read.clone()).contains("ServiceAccount token"));
    assert!(reason(agent, read.replace("PreToolUse", "PostToolUse")).contains("only PreToolUse"));
    assert!(reason(agent, "{".to_owned()).contains("not valid JSON"));
    assert!(reason(agent, " ".repeat(2 << 20)).contains("1 MiB"));

    let bash =
        |why: &str| reason(agent, input("Bash", json!({"command": "make", "description": why})));
    office.run_as("lee", &["approve", approval_named_in(&bash("Build"))]).unwrap();
    assert!(bash("Build it again").is_empty() && bash("Build").contains("is waiting for lee"));

    let token = agent.token.as_ref().unwrap();
    std::fs::write(office.cluster.path("token"), token).unwrap();
    let hook = |example: &str, body: &str| {
        let settings = std::fs::read(repository().join("examples/claude-code").join(example));
        let settings: Value = serde_json::from_slice(&settings.unwrap()).unwrap();
        let hook = &settings["hooks"]["PreToolUse"][0]["hooks"][0];
        // Claude Code refuses an HTTP hook to a private address, which a Service's is.
        assert_eq!(hook["type"], "command");
        let script = text(&hook["command"])
            .replace("https://kuberein.kuberein-system.svc", &agent.url)
            .replace(" /kuberein/", &format!(" {}", office.cluster.path("").display()));
        let mut shell = command("sh");
        shell.env("KUBEREIN_TOKEN", token).env("KUBEREIN_CA", office.cluster.webhook_ca());
        run(shell.args(["-c", &format!("({script}); echo exit $?")]), body)
    };
    let examples = ["settings.json", "settings-pod.json"];
    for example in examples {
        assert_eq!(hook(example, &read), "exit 0\n");
        assert!(hook(example, &write).contains(r#""permissionDecision":"deny""#));
    }
    office.replicas[0].process.signal("KILL");
    for example in examples {
        eventually(|| hook(example, &read), |said| said == "exit 2\n");
    }
}
