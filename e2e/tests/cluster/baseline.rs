use kuberein_e2e::*;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

fn rendered(flags: &[&str]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        run(command("helm").args(["template", "charts/kuberein-policies"]).args(flags), ""),
    )
    .unwrap();
    file
}

fn everyday_actions() -> Vec<Value> {
    let (mut heading, mut actions) = (Vec::new(), Vec::new());
    for line in include_str!("everyday.txt").lines().skip(1) {
        let (kind, name, target, params) = match (
            line.strip_prefix('[').and_then(|line| line.strip_suffix(']')),
            heading.as_slice(),
        ) {
            (Some(words), _) => {
                heading = words.split(' ').collect();
                continue;
            }
            (_, ["shell"]) => ("shell", "bash", "host:work", json!({"command": line})),
            (_, ["sql"]) => ("mcp_tool", "pg.execute_sql", "db:prod/shop", json!({"sql": line})),
            (_, [key @ ("text" | "query"), name]) => {
                ("mcp_tool", *name, "work", json!({*key: line}))
            }
            (_, [kind, name]) => (*kind, *name, line, json!({})),
            _ => panic!("no heading for {line}"),
        };
        actions.push(attended(json!({"id": line, "action": {"kind": kind, "name": name, "target": target, "params_redacted": params}})));
    }
    actions
}

#[test]
fn its_tests_pass_and_fire_every_rule() {
    for flags in [&[][..], &["--set", "enforce={KB-NET-001,KB-BUD-002}"]] {
        let report = run(kuberein().args(["test", "-p"]).arg(rendered(flags).path()), "");
        assert!(!report.contains("no case fires"), "{report}");
    }
}

#[test]
fn it_stops_under_one_in_a_hundred_everyday_actions_in_production() {
    let actions = everyday_actions();
    let input: String = actions.iter().map(Value::to_string).collect();
    let output =
        try_run(kuberein().args(["check", "-o", "json", "-p"]).arg(rendered(&[]).path()), &input)
            .unwrap_or_else(|output| output);
    let verdicts: Vec<Value> =
        output.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    let stopped: Vec<_> =
        verdicts.iter().filter(|verdict| verdict["decision"] != "ALLOW").collect();
    let stopped: Vec<_> = stopped
        .iter()
        .map(|verdict| format!("{} {}", verdict["hits"][0]["rule_id"], verdict["proposal_id"]))
        .collect();
    assert!(
        verdicts.len() == actions.len() && actions.len() >= 300,
        "{} of {}",
        verdicts.len(),
        actions.len()
    );
    assert!(stopped.len() * 100 < actions.len(), "{stopped:#?}");
    let figure = format!("{} of {} ", stopped.len(), actions.len());
    assert!(
        include_str!("../../../docs/guides/baseline.md").contains(&figure),
        "docs/guides/baseline.md should say {figure}: {stopped:#?}"
    );
}

#[test]
fn the_chart_installs_the_built_in_baseline() {
    let hash = |policy: &std::ffi::OsStr| {
        let report = run(kuberein().args(["lint", "-o", "json"]).arg(policy), "");
        text(&serde_json::from_str::<Value>(&report).unwrap()["policy_hash"]).to_owned()
    };
    let built_in = hash("builtin:baseline".as_ref());
    assert_eq!(hash(rendered(&[]).path().as_ref()), built_in);
    for flag in ["approvers={leads}", "enforce={KB-NET-001}"] {
        assert_ne!(hash(rendered(&["--set", flag]).path().as_ref()), built_in, "{flag}");
    }
}
