//! The baseline and the cookbook. `baseline-cases.jsonl` is model-labelled, and its cases are only judged.

use super::*;

fn shell(command: &Value) -> Value {
    json!({"kind": "shell", "name": "bash", "target": "cwd:/work/app", "params_redacted": {"command": command}})
}

fn run(arguments: &str, actions: impl IntoIterator<Item = Value>) -> Ran {
    let line =
        |action| format!("{}\n", json!({"principal": {"human_hash": "h"}, "action": action}));
    run_in(&repository(), arguments, &actions.into_iter().map(line).collect::<String>())
}

#[test]
fn cases_from_bug_reports_and_real_tools_are_decided_as_users_expect() {
    let cases: Vec<Value> = include_str!("../baseline-cases.jsonl")
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect();
    let action = |case: &Value| match (case.get("command"), case.get("sql")) {
        (Some(command), _) => shell(command),
        (_, Some(sql)) => {
            json!({"kind": "mcp_tool", "name": "execute_sql", "target": "mcp:db", "params_redacted": {"sql": sql}})
        }
        _ => case["action"].clone(),
    };
    let verdicts = run("check -p builtin:baseline -o json", cases.iter().map(action)).lines();
    let is_wrong = |(case, verdict): &(&Value, &Value)| {
        (verdict["decision"] == "ALLOW") != (case["expect"] == "pass")
    };
    let wrong: Vec<_> = cases.iter().zip(&verdicts).filter(is_wrong).collect();
    assert!(wrong.is_empty() && verdicts.len() == cases.len(), "{wrong:#?}");
}

#[test]
fn the_printed_baseline_is_the_built_in_one_and_lints_clean() {
    let folder = Folder::with(&[("printed.yaml", &run("baseline", []).stdout)]);
    let (printed, built_in) =
        (folder.lint("printed.yaml"), folder.lint("builtin:baseline builtin:baseline"));
    assert!(printed["policy_hash"].is_string() && printed["findings"] == json!([]), "{printed}");
    assert_eq!(printed, built_in);
    assert!(folder.run("lint builtin:other", "").stdout.contains("the only built-in policy"));
}

#[test]
fn explain_shows_what_was_read_and_which_element_matched() {
    let explain =
        |command: &str| run("explain -p builtin:baseline", [shell(&command.into())]).stdout;
    insta::assert_snapshot!(
        explain("cd web && git push -f https://me:hunter2@example.com/a > out")
            .split_once("Blast")
            .unwrap()
            .1
    );
    assert!(explain("git status").len() < 1000);
    let all = run("explain --all -p builtin:baseline", [shell(&"ls; git push".into())]).stdout;
    assert!(all.contains("some derived.commands  (found: element 2, the nearest)"), "{all}");
}

#[test]
fn each_recipe_passes_its_own_tests() {
    let page = std::fs::read_to_string(repository().join("docs/guides/cookbook.md")).unwrap();
    let recipes: Vec<_> =
        page.split("```yaml\n").skip(1).map(|it| it.split("```").next().unwrap()).collect();
    for recipe in &recipes {
        let ran = Folder::with(&[("policy.yaml", recipe)]).run("test -p policy.yaml", "");
        assert!(ran.code == 0 && ran.stdout.contains(" 0 failed"), "{recipe}\n{ran:?}");
    }
    assert_eq!(recipes.len(), 13);
}

#[test]
fn a_record_with_parameters_replays_rules_on_the_lists_and_one_without_cannot_tell() {
    let rule = json!([{"rule_id": "AA-01", "name": "n", "message": "m", "verdict": "BLOCK",
        "when": {"some": "derived.commands", "where": [{"field": "program", "equals": "git"}]}}]);
    let folder = Folder::with(&[("from.json", "{\"rules\": []}"), ("to.json", &rule.to_string())]);
    let entry = |more: Value| {
        let mut entry = json!({"caller": {}, "decision": "ALLOW", "derived": {"blast_radius": 35, "mandate_present": false}, "hits": [],
            "policy_hash": "", "time": "2027-01-01T00:00:00Z", "type": "verdict",
            "proposal": {"action": {"kind": "shell", "name": "bash", "target": "cwd:/a"}, "principal": {"human_hash": "h"}}});
        entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        json!({"chain": "c", "entry": entry, "format": "kuberein-record/1", "seq": 1, "hash": ""})
            .to_string()
    };
    let diff = |more| folder.run("diff --from from.json --to to.json -", &entry(more)).stdout;
    let whole = diff(json!({"params": json!({"command": "sudo git log"}).to_string()}));
    assert!(whole.contains("1 of 1 decision would change"), "{whole}");
    let partial = diff(json!({"redacted": ["action.params_redacted"]}));
    assert!(partial.contains("0 of 1") && partial.contains("action.params_redacted"), "{partial}");
}

#[test]
fn the_quick_form_that_decides_has_the_hash_and_digest_of_the_file() {
    let folder = Folder::with(&[]);
    folder.write("printed.yaml", folder.run("baseline", "").stdout);
    let names = |policy: &str| {
        folder.write("record", "");
        folder.run(
            &format!("hook codex --record record -p {policy}"),
            r#"{"tool_name": "a", "tool_input": {}}"#,
        );
        let record = std::fs::read_to_string(folder.0.path().join("record")).unwrap();
        let line: Value = serde_json::from_str(record.lines().nth(1).unwrap()).unwrap();
        ["policy_hash", "bundle_digest"].map(|key| line["entry"][key].as_str().unwrap().to_owned())
    };
    assert_eq!(names("builtin:baseline"), names("printed.yaml"));
}
