//! `kuberein hook`, on the input that each agent sends. `make test-agents` shows that they obey its answers.

use super::*;

const AGENTS: [&str; 4] = ["claude-code", "codex", "gemini", "copilot"];
const CARD: &str = "4111 1111 1111 1111";

fn rules(rules: &[(&str, Value)]) -> Folder {
    let rule = |((verdict, more), number): (&(&str, Value), u8)| {
        let mut rule = json!({"rule_id": format!("EX-{number:02}"), "name": "n", "message": "No.", "verdict": verdict});
        rule.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        rule
    };
    Folder::with(&[("p.json", &rules.iter().zip(1..).map(rule).collect::<Value>().to_string())])
}

fn before(agent: &str, tool: &str, input: Value) -> Value {
    let event = if agent == "gemini" { "BeforeTool" } else { "PreToolUse" };
    match agent {
        "copilot" => json!({"cwd": "/work", "toolName": tool, "toolArgs": input}),
        _ => {
            json!({"hook_event_name": event, "cwd": "/work", "tool_name": tool, "tool_input": input})
        }
    }
}

fn shell(agent: &str, command: &str) -> Value {
    let tool = match agent {
        "gemini" => "run_shell_command",
        "copilot" => "bash",
        _ => "Bash",
    };
    before(agent, tool, json!({"command": command, "description": "Why"}))
}

fn patch(lines: &str) -> Value {
    json!({"command": format!("*** Begin Patch\n{lines}\n*** End Patch")})
}

/// Null if the hook says nothing.
fn answer(folder: &Folder, agent: &str, event: &Value) -> Value {
    let ran = folder.run(&format!("hook {agent} -p p.json"), &event.to_string());
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.lines().pop().unwrap_or_default()
}

/// The decision and the reason, from where this agent looks for them.
fn decision<'a>(agent: &str, answer: &'a Value) -> (&'a str, &'a str) {
    let (fields, keys) = match agent {
        "gemini" => (answer, ["decision", "reason"]),
        "copilot" => (answer, ["permissionDecision", "permissionDecisionReason"]),
        _ => (&answer["hookSpecificOutput"], ["permissionDecision", "permissionDecisionReason"]),
    };
    keys.map(|key| fields[key].as_str().unwrap_or_default()).into()
}

#[test]
fn each_agents_tools_become_the_same_actions() {
    let folder = rules(&[("BLOCK", json!({"applies_to": {"name_globs": ["never"]}}))]);
    let actions = |agent: &str, tool: &str, input: &Value| {
        folder.write("record", "");
        folder.run(
            &format!("hook {agent} -p p.json --record record --record-params"),
            &before(agent, tool, input.clone()).to_string(),
        );
        let record = std::fs::read_to_string(folder.0.path().join("record")).unwrap();
        let entries =
            record.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()["entry"].take());
        let line = |it: Value| {
            assert_eq!(it["proposal"]["context"]["workspace"], "/work");
            let action = &it["proposal"]["action"];
            [&action["kind"], &action["name"], &action["target"], &it["params"]]
                .map(|it| it.as_str().unwrap())
                .join(" ")
        };
        entries.filter(|it| it["type"] == "verdict").map(line).collect::<Vec<_>>().join("\n")
    };
    let bash = r#"shell bash cwd:/work {"command":"ls"}"#;
    let read = r#"mcp_tool fs.read_file file:/home/kim/a {"file_path":"~/b/../a"}"#;
    let write = r#"mcp_tool fs.write_file file:/work/a {"content":"x\n","file_path":"a"}"#;
    let edit = r#"mcp_tool fs.edit_file file:/work/a {"file_path":"a","new_string":"y\n","old_string":"x\n"}"#;
    let search = r#"mcp_tool fs.search file:/work/a {"path":"a"}"#;
    let fetch = r#"http GET https://example.com/b {"query":{"q":"1"}}"#;
    let (skill, mcp) = (r#"skill load skill:pdf {"skill":"pdf"}"#, "mcp_tool query mcp:db {}");
    let url = "https://Example.com/a/../b?q=1";
    let moved = format!("mcp_tool fs.delete_file file:/work/b {{\"file_path\":\"b\"}}\n{edit}");
    let edited = json!({"file_path": "a", "old_string": "x\n", "new_string": "y\n"});
    for (agent, tool, input, expected) in [
        ("claude-code", "Bash", json!({"command": "ls", "description": "List"}), bash),
        ("codex", "Bash", json!({"command": "ls"}), bash),
        ("gemini", "run_shell_command", json!({"command": "ls", "dir_path": "."}), bash),
        ("copilot", "bash", json!(r#"{"command": "ls"}"#), bash),
        (
            "gemini",
            "run_shell_command",
            json!({"command": "ls", "dir_path": "a"}),
            &bash.replace("work", "work/a"),
        ),
        ("copilot", "write_bash", json!({"input": "ls{enter}"}), &bash.replace("ls", r"ls\n")),
        ("claude-code", "Read", json!({"file_path": "~/b/../a"}), read),
        ("gemini", "read_many_files", json!({"include": ["~/b/../a"]}), read),
        ("copilot", "view", json!({"path": "~/b/../a"}), read),
        ("copilot", "Read", json!({"path": "~/b/../a"}), read),
        ("claude-code", "Write", json!({"file_path": "a", "content": "x\n"}), write),
        ("codex", "apply_patch", patch("*** Add File: a\r\n+x"), write),
        ("gemini", "write_file", json!({"file_path": "a", "content": "x\n"}), write),
        ("copilot", "create", json!({"path": "a", "file_text": "x\n"}), write),
        ("copilot", "apply_patch", patch("*** Add File: a\n+x")["command"].take(), write),
        ("claude-code", "Edit", edited.clone(), edit),
        ("gemini", "replace", edited, edit),
        ("copilot", "edit", json!({"path": "a", "old_str": "x\n", "new_str": "y\n"}), edit),
        (
            "codex",
            "apply_patch",
            patch("*** Update File: b\n*** Move to: a\n@@\n kept\n-x\n+y"),
            &moved,
        ),
        ("claude-code", "Grep", json!({}), "mcp_tool fs.search file:/work {}"),
        ("gemini", "grep_search", json!({"dir_path": "a"}), search),
        ("copilot", "grep", json!({"paths": ["a", "a"]}), &format!("{search}\n{search}")),
        ("claude-code", "WebFetch", json!({"url": url, "prompt": "p"}), fetch),
        ("gemini", "web_fetch", json!({"prompt": format!("Read {url} now")}), fetch),
        ("claude-code", "Skill", json!({"skill": "pdf"}), skill),
        ("gemini", "activate_skill", json!({"name": "pdf"}), skill),
        ("codex", "mcp__db__query", json!({}), mcp),
        ("gemini", "mcp_db_query", json!({}), mcp),
        ("copilot", "db-query", json!({}), mcp),
        ("claude-code", "mcp__db__run__sql", json!({}), "mcp_tool run__sql mcp:db {}"),
        ("claude-code", "Agent", json!({}), "custom claude-code.Agent cwd:/work {}"),
    ] {
        assert_eq!(actions(agent, tool, &input), expected, "{agent} {tool}");
    }
}

#[test]
fn a_rule_on_an_mcp_tool_holds_however_the_agent_spells_its_name() {
    let folder = rules(&[(
        "BLOCK",
        json!({"applies_to": {"name_globs": ["drop-all"], "target_globs": ["mcp:my-db"]}}),
    )]);
    let mut of_gemini = before("gemini", "mcp_my-db_dro...all", json!({}));
    of_gemini["mcp_context"] = json!({"server_name": "my-db", "tool_name": "drop-all"});
    let named = |agent, tool| before(agent, tool, json!({}));
    let events = [
        named("claude-code", "mcp__my-db__drop-all"),
        named("codex", "mcp__my_db__drop_all"),
        of_gemini,
        named("copilot", "my-db-drop-all"),
    ];
    for (agent, event) in AGENTS.into_iter().zip(events) {
        assert_eq!(
            decision(agent, &answer(&folder, agent, &event)),
            ("deny", "Kuberein blocked this action. EX-01: No.")
        );
    }
}

#[test]
fn approval_is_the_agents_own_prompt_where_it_has_one_and_one_person_is_enough() {
    let asks = |program, count| json!({"when": {"field": "derived.commands.program", "equals": program}, "approval": {"approvers": ["leads"], "count": count}});
    let folder =
        rules(&[("REQUIRE_APPROVAL", asks("one", 1)), ("REQUIRE_APPROVAL", asks("two", 2))]);
    for (agent, expected) in AGENTS.into_iter().zip(["ask", "deny", "deny", "ask"]) {
        let answers = ["one", "two", "ls"].map(|it| answer(&folder, agent, &shell(agent, it)));
        assert_eq!(
            [decision(agent, &answers[0]).0, decision(agent, &answers[1]).0],
            [expected, "deny"],
            "{agent}"
        );
        assert_eq!(answers[2], Value::Null);
    }
}

#[test]
fn arguments_are_masked_under_the_tools_own_names_or_else_refused() {
    let folder = rules(&[("REDACT", json!({"check": {"detector": "builtin.pii.payment_card"}}))]);
    let places = [
        "/hookSpecificOutput/updatedInput",
        "/hookSpecificOutput/updatedInput",
        "/hookSpecificOutput/tool_input",
        "/modifiedArgs",
    ];
    for (agent, place) in AGENTS.into_iter().zip(places) {
        let answer = answer(&folder, agent, &shell(agent, &format!("echo {CARD}")));
        assert_eq!(
            answer.pointer(place),
            Some(&json!({"command": "echo [REDACTED]", "description": "Why"}))
        );
        assert_eq!(decision(agent, &answer).0, if agent == "codex" { "allow" } else { "" });
    }
    let created = answer(
        &folder,
        "copilot",
        &before("copilot", "create", json!({"path": "a", "file_text": CARD})),
    );
    assert_eq!(created["modifiedArgs"], json!({"path": "a", "file_text": "[REDACTED]"}));
    for (tool, input) in [
        ("apply_patch", patch(&format!("*** Add File: a\n+{CARD}"))),
        ("WebFetch", json!({"url": "https://a.example/?card=4111111111111111"})),
        ("mcp__a__b", json!({CARD: 1})),
    ] {
        let answer = answer(&folder, "codex", &before("codex", tool, input));
        assert!(
            matches!(decision("codex", &answer), ("deny", why) if why.contains("must not be sent")),
            "{answer}"
        );
    }
}

#[test]
fn a_result_is_masked_and_is_withheld_when_it_cannot_be_judged() {
    let folder = rules(&[(
        "REDACT",
        json!({"check": {"detector": "builtin.pii.payment_card", "scope": "result"}}),
    )]);
    for agent in AGENTS {
        let after = |output: &str| {
            let mut event = shell(agent, "cat a");
            match agent {
                "copilot" => {
                    event["toolResult"] =
                        json!({"resultType": "success", "textResultForLlm": output})
                }
                "gemini" => {
                    event["tool_response"] = json!({"llmContent": output, "returnDisplay": output})
                }
                "codex" => event["tool_response"] = output.into(),
                _ => {
                    event["tool_response"] =
                        json!({"stdout": output, "stderr": "", "interrupted": false})
                }
            }
            event["hook_event_name"] =
                if agent == "gemini" { "AfterTool" } else { "PostToolUse" }.into();
            event
        };
        let place = match agent {
            "copilot" => "/modifiedResult/textResultForLlm",
            "claude-code" => "/hookSpecificOutput/updatedToolOutput/stdout",
            _ => "/reason",
        };
        assert_eq!(answer(&folder, agent, &after("clean")), Value::Null);
        let masked = answer(&folder, agent, &after(CARD));
        assert_eq!(
            masked.pointer(place).unwrap().as_str().unwrap().lines().next(),
            Some("[REDACTED]")
        );
        assert!(masked.to_string().contains("in place of part of this result. EX-01: No."));
        let wide = |nuls| CARD.chars().map(|it| format!("{it}{}", "\0".repeat(nuls))).collect();
        let padding = "\0".repeat(30);
        let unpadded = r#"{"mimeType":"text/plain","data":"NDExMSAxMTExIDExMTEgMTExMQ"}"#;
        for output in [
            format!("1001{padding}{CARD}{padding}2029"),
            [CARD, "1", "2", "3", ""].join("\0"),
            wide(1),
            wide(3),
            format!("{} {CARD}", wide(1)),
        ] {
            let shown = answer(&folder, agent, &after(&output));
            let shown = shown.pointer(place).unwrap().as_str().unwrap().replace('\0', "");
            assert!(shown.contains("[REDACTED]") && !shown.contains("4111"), "{shown}");
        }
        let shown = answer(&folder, agent, &after(&format!("{unpadded}\0")));
        assert!(shown.to_string().contains("W1JFREFDVEVEXQ=="), "{shown}");
        let word = r#"{"mimeType":"text/plain","data":"something"}"#;
        assert_eq!(answer(&folder, agent, &after(word)), Value::Null);
        // The Base64 is of the card, and then of the mark.
        let blob = |it| json!({"resource": {"uri": "a", "blob": it}}).to_string();
        let masked = answer(&folder, agent, &after(&blob("NDExMSAxMTExIDExMTEgMTExMQ==")));
        assert!(
            masked.pointer(place).unwrap().as_str().unwrap().starts_with(&blob("W1JFREFDVEVEXQ=="))
        );
        let withheld =
            folder.run(&format!("hook {agent} -p gone.json"), &after(CARD).to_string()).lines();
        assert!(
            withheld[0].pointer(place).unwrap().as_str().unwrap().contains("errors in gone.json")
        );
    }
}

#[test]
fn every_failure_is_a_denial_in_the_agents_own_form() {
    let folder = Folder::with(&[("bad.yaml", "- rule_id: 1"), ("p.json", "[]")]);
    // It takes the connection, and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = format!("--server http://{}", silent.local_addr().unwrap());
    for agent in AGENTS {
        let fine = shell(agent, "ls").to_string();
        let ambiguous =
            before(agent, "apply_patch", patch("*** Update File: a\n *** Delete File: b"))
                .to_string();
        for (flags, input, words) in [
            ("-p bad.yaml", fine.as_str(), "errors in bad.yaml"),
            ("-p p.json --unknown", &fine, "command line"),
            ("", &fine, "command line"),
            (&format!("{silent} --mode shadow"), &fine, "command line"),
            (&format!("{silent} --timeout 1s"), &fine, "no verdict in time"),
            (&format!("{silent} --token-file gone"), &fine, "can't read gone"),
            ("-p p.json", "", "not valid JSON"),
            ("-p p.json", "{}", "no tool_name"),
            (
                "-p p.json",
                &fine.replace("\"command\"", "\"command\":\"\",\"command\""),
                "duplicate key",
            ),
            ("-p p.json", &ambiguous, "indented heading"),
        ] {
            let ran = folder.run(&format!("hook {agent} {flags}"), input);
            let is_denial =
                matches!(decision(agent, &ran.lines()[0]), ("deny", why) if why.contains(words));
            assert!(
                is_denial && (ran.code == 0 || ran.code == 2 && ran.stderr.contains(words)),
                "{flags}: {ran:?}"
            );
        }
    }
}

#[test]
fn racing_hooks_share_one_count_and_a_damaged_file_lifts_no_limit() {
    let folder = rules(&[("BLOCK", json!({"limit": {"max": 5, "per": "1h"}}))]);
    let passes = |agent| answer(&folder, agent, &shell(agent, "ls")).is_null();
    let passed = std::thread::scope(|threads| {
        let all: Vec<_> =
            AGENTS.repeat(4).into_iter().map(|it| threads.spawn(move || passes(it))).collect();
        all.into_iter().map(|it| usize::from(it.join().unwrap())).sum::<usize>()
    });
    assert_eq!(passed, 5);
    let state = std::fs::read_dir(folder.0.path().join("state/kuberein")).unwrap();
    state.for_each(|it| std::fs::write(it.unwrap().path(), "{").unwrap());
    std::fs::copy(folder.0.path().join("p.json"), folder.0.path().join("other.json")).unwrap();
    assert_eq!(
        folder.run("hook codex -p other.json", &shell("codex", "ls").to_string()).stdout,
        ""
    );
    assert!(
        answer(&folder, "codex", &shell("codex", "ls"))
            .to_string()
            .contains("delete it to count afresh")
    );
}

#[test]
fn a_new_file_does_not_start_the_counts_afresh() {
    let folder = rules(&[("BLOCK", json!({"limit": {"max": 1, "per": "1h"}}))]);
    let hook = || {
        folder.run("hook codex -p builtin:baseline -p p.json", &shell("codex", "ls").to_string())
    };
    assert_eq!(hook().stdout, "");
    folder.write("builtin:baseline", "");
    assert!(hook().stdout.contains("EX-01"));
}

#[test]
fn the_model_cannot_move_the_workspace_with_the_working_folder() {
    let folder = rules(&[(
        "BLOCK",
        json!({"when": {"field": "derived.files.in_workspace", "equals": false}}),
    )]);
    folder.write("transcript", json!({"payload": {"cwd": "/work/app"}}).to_string());
    let mut event = shell("codex", "touch a");
    assert_eq!(answer(&folder, "codex", &event), Value::Null);
    event["transcript_path"] = "transcript".into();
    assert_eq!(decision("codex", &answer(&folder, "codex", &event)).0, "deny");
}

#[test]
fn the_printed_settings_work_from_any_folder() {
    let folder =
        Folder::with(&[("it's.yaml", RULES), ("event", &shell("claude-code", "ls").to_string())]);
    let ran = folder.run("hook claude-code --print-config -pit's.yaml --timeout=3s", "");
    let settings: Value = serde_json::from_str(&ran.stdout).unwrap();
    let hook = &settings["hooks"]["PreToolUse"][0]["hooks"][0];
    assert!(
        hook["timeout"].as_u64().unwrap() > 3 && ran.stderr.contains("~/.claude/settings.json")
    );
    let mut shell = Command::new("sh");
    shell.args(["-c", hook["command"].as_str().unwrap()]).current_dir("/");
    let output =
        shell.stdin(std::fs::File::open(folder.0.path().join("event")).unwrap()).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("AA-01"));
    assert_eq!(folder.run("hook codex -p gone.yaml --print-config", "").code, 1);
}

#[test]
fn a_withheld_result_keeps_only_its_shape() {
    let folder = rules(&[(
        "BLOCK",
        json!({"check": {"detector": "builtin.pii.payment_card", "scope": "result"}}),
    )]);
    let mut event = before("claude-code", "Grep", json!({}));
    event["hook_event_name"] = "PostToolUse".into();
    let image = r#"{"mimeType":"image/png","data":"iVBORw0KGgo="}"#;
    event["tool_response"] =
        json!({"mode": "content", "lines": [image, CARD], "card": 4111111111111111_u64, CARD: 1});
    let reason = "Kuberein withheld the result of this call, which has been made. EX-01: No. \
        KR-READ-001: EX-01 can't judge the parts of this result that are not text.";
    assert_eq!(
        answer(&folder, "claude-code", &event)["hookSpecificOutput"]["updatedToolOutput"],
        json!({"mode": "content", "lines": [reason], "card": 0})
    );
}

#[test]
fn the_baseline_keeps_an_agent_from_the_proxys_settings_and_from_its_own_counts() {
    for (command, expected) in [
        ("kuberein pins db.json", ""),
        ("kuberein pins --accept=query db.json", "deny"),
        ("./kuberein pins db.json --accept-all", "deny"),
        ("echo {} > .mcp.json", "ask"),
        ("rm -r ~/.local/state", "ask"),
    ] {
        let ran = Folder::with(&[]).run(
            "hook claude-code -p builtin:baseline",
            &shell("claude-code", command).to_string(),
        );
        assert_eq!(
            decision("claude-code", &ran.lines().pop().unwrap_or_default()).0,
            expected,
            "{command}"
        );
    }
}
