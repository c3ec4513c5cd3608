//! `log`, `report`, `suggest` and `explain`, on records that `kuberein hook` has written.

use super::*;

const POLICY: &str = "rules:
- {rule_id: EX-01, name: '<b>No wiping</b>', message: No., verdict: BLOCK, applies_to: {name_globs: [wipe]}, compliance: [{framework: pci_dss, control: '3.4'}]}
- {rule_id: EX-02, name: Pushing, message: Ask., verdict: BLOCK, mode: shadow, when: {some: derived.commands, where: [{field: subcommand, equals: push}]}}
- {rule_id: EX-03, name: Never, message: No., verdict: BLOCK, applies_to: {name_globs: [never]}}
";
const BOT: &str = "-n shop --service-account bot";

fn folder() -> Folder {
    Folder::with(&[("p.yaml", POLICY)])
}

/// Each call is a process, and so a chain, of its own.
fn call(folder: &Folder, flags: &str, tool: &str, input: Value) {
    let event = json!({"hook_event_name": "PreToolUse", "cwd": "/work", "tool_name": tool, "tool_input": input});
    let ran =
        folder.run(&format!("hook claude-code -p p.yaml --record r {flags}"), &event.to_string());
    assert_eq!(ran.code, 0, "{ran:?}");
}

fn a_days_work(folder: &Folder, flags: &str) {
    call(
        folder,
        flags,
        "Bash",
        json!({"command": "cd hidden; git push hidden; kubectl delete deploy hidden"}),
    );
    call(folder, flags, "mcp__db__query", json!({"sql": "SELECT hidden FROM hidden"}));
    call(folder, flags, "mcp__db__wipe", json!({}));
}

fn read(folder: &Folder, name: &str) -> String {
    std::fs::read_to_string(folder.0.path().join(name)).unwrap()
}

fn report(folder: &Folder, arguments: &str) -> Value {
    folder.run(&format!("report -o json {arguments}"), "").lines().remove(0)
}

fn keys(report: &Value) -> Vec<&str> {
    report["groups"].as_array().unwrap().iter().map(|it| it["key"].as_str().unwrap()).collect()
}

/// A record of allowed HTTP calls, made from one line that 0.1.0 wrote.
fn record_of(targets: impl IntoIterator<Item = String>) -> String {
    let released =
        std::fs::read_to_string(repository().join("cli/tests/records/record-1.jsonl")).unwrap();
    let mut line: Value = serde_json::from_str(released.lines().nth(2).unwrap()).unwrap();
    let with_target = |(target, seq): (String, u64)| {
        line["seq"] = seq.into();
        line["entry"]["proposal"]["action"] =
            json!({"kind": "http", "name": "GET", "target": target});
        format!("{line}\n")
    };
    targets.into_iter().zip(0..).map(with_target).collect()
}

#[test]
fn the_summary_has_only_fixed_words() {
    let folder = folder();
    a_days_work(&folder, BOT);
    call(
        &folder,
        BOT,
        "Bash",
        json!({"command": "hidden x; git hidden; kubectl get hidden; cat status > hidden"}),
    );
    let entries = folder.run("log r -o json", "").lines();
    assert_eq!(
        entries.iter().map(|it| it["summary"].clone()).collect::<Value>(),
        json!([
            ["delete deployments", "git push", "kubectl delete"],
            ["select"],
            null,
            ["get resources", "other program", "git", "kubectl get", "cat", "write file"],
        ])
    );
    assert!(!read(&folder, "r").contains("hidden"));
}

#[test]
fn a_log_is_in_order_of_time_with_each_verdict_once() {
    let folder = folder();
    a_days_work(&folder, BOT);
    call(&folder, "-n other --service-account bot", "mcp__db__\u{1b}[2J", json!({}));
    let backwards =
        read(&folder, "r").lines().rev().map(|it| format!("[pod/a] {it}\n")).collect::<String>();
    folder.write("backwards", backwards);
    let log = folder.run("log backwards r", "");
    let lines: Vec<_> = log.stdout.lines().map(|it| it.split_once("  ").unwrap().1).collect();
    assert_eq!(
        lines,
        [
            "ALLOW             shop/bot  shell bash on cwd:/work: delete deployments, git push, kubectl delete  [EX-02 (shadow BLOCK)]",
            "ALLOW             shop/bot  mcp_tool query on mcp:db: select",
            "BLOCK             shop/bot  mcp_tool wipe on mcp:db  [EX-01]",
            r"ALLOW             other/bot  mcp_tool \u{1b}[2J on mcp:db",
        ]
    );
    let second = folder.run("log r -o json", "").lines()[1]["time"].as_str().unwrap().to_owned();
    for (filter, count) in [
        ("--caller shop/bot", 3),
        ("--caller other", 1),
        ("--decision block", 1),
        ("--rule EX-02 --rule EX-01", 2),
        (&format!("--since {second}"), 3),
        (&format!("--until {second}"), 1),
        ("--since 1d", 4),
        ("--until 2020-01-01", 0),
    ] {
        let ran = folder.run(&format!("log r -o json {filter}"), "");
        assert_eq!((ran.lines().len(), ran.stderr.is_empty()), (count, count > 0), "{filter}");
    }
}

#[test]
fn a_long_record_is_read_whole_and_in_order() {
    let targets = || (0..1500).map(|it| format!("https://a.example/{it}"));
    let logged = folder().run("log - -o json", &record_of(targets())).lines();
    assert!(
        logged
            .iter()
            .map(|it| &it["proposal"]["action"]["target"])
            .eq(targets().map(Value::from).collect::<Vec<_>>().iter())
    );
}

#[test]
fn input_that_is_no_whole_record_is_named() {
    let folder = folder();
    a_days_work(&folder, BOT);
    folder.write("cut", read(&folder, "r").replacen("\"decision\":", "", 1));
    let cut = folder.run("log cut p.yaml -o json", "");
    assert_eq!(cut.lines().len(), 2);
    assert!(cut.stderr.contains("left out 1 line of cut, from line 3"), "{cut:?}");
    assert!(cut.stderr.contains("p.yaml has no line of a record"), "{cut:?}");
    folder.write("cut", read(&folder, "r").rsplit_once("\"policy_hash").unwrap().0);
    assert!(folder.run("report cut", "").stderr.contains("and any other that is cut short"));
    for (arguments, words) in [
        ("report p.yaml", "no line of a record"),
        ("report r --by control", "needs -p"),
        ("report r -n shop", "with --caller"),
        ("log r --since 2027-01-01T10:00", "with its zone"),
        ("lint p.yaml --detectors .", "is a folder"),
        ("proxy -p p.yaml --record-key k -- a", "--record <FILE>"),
        ("log r --since 1h --until 2h", "earlier than"),
        ("suggest r --caller shop", "one ServiceAccount"),
        ("suggest r --caller shop/other", "no action of shop/other"),
    ] {
        let ran = folder.run(arguments, "");
        assert!(ran.code == 1 && ran.stderr.contains(words), "{arguments}: {ran:?}");
    }
}

#[test]
fn a_report_counts_what_was_and_would_have_been_stopped() {
    let folder = folder();
    a_days_work(&folder, BOT);
    let by_rule = report(&folder, "r r -p p.yaml");
    assert_eq!(
        ["total", "stopped", "judged", "no_rule_matched", "unused_rules"]
            .map(|it| by_rule[it].clone()),
        [json!(3), json!(1), json!(3), json!(1), json!(["EX-03"])]
    );
    assert_eq!(keys(&by_rule), ["AG-DEF-001", "EX-01", "EX-02"]);
    assert_eq!(
        by_rule["groups"][2],
        json!({"key": "EX-02", "name": "Pushing", "count": 1, "stopped": 0, "decisions": {"ALLOW": 1}, "would_decisions": {"BLOCK": 1}})
    );
    assert_eq!(keys(&report(&folder, "r -p p.yaml --by control")), ["pci_dss:3.4"]);
    let by_caller = report(&folder, "r --by caller");
    assert_eq!((keys(&by_caller), &by_caller["unused_rules"]), (vec!["shop/bot"], &Value::Null));

    let shown = |format| folder.run(&format!("report r -p p.yaml -o {format}"), "").stdout;
    assert!(shown("human").contains("No rule matched 1 of the 3 that the rules ran on (33.3%)"));
    assert!(shown("markdown").contains("| `EX-01` `<b>No wiping</b>` | 1 | 1 | 1 | 0 | 0 |"));
    let page = shown("html");
    assert!(
        page.contains("No wiping") && !page.contains("<b>") && page.contains("1 stopped"),
        "{page}"
    );
}

#[test]
fn a_record_of_the_first_release_gives_a_report() {
    let ran = run_in(&repository(), "report cli/tests/records/record-1.jsonl -o json", "");
    assert_eq!(ran.lines()[0]["decisions"], json!({"ALLOW": 3, "BLOCK": 1}));
}

#[test]
fn the_timeline_says_who_decided_an_approval() {
    let log = |flags: &str| {
        run_in(&repository(), &format!("log e2e/tests/released/0.1.0/record.jsonl{flags}"), "")
            .stdout
    };
    let denied = log("").lines().find(|it| it.contains("  denied  ")).map(str::to_owned).unwrap();
    assert!(denied.contains("shop/bot  Approval bot-") && denied.contains(": no by "), "{denied}");
    assert!(!log(" --caller other").contains("denied") && !log(" -o json").contains("\"step\""));
}

#[test]
fn shadow_mode_records_what_the_rules_say_beyond_a_mandate_and_one_is_suggested() {
    let folder = folder();
    let with_mandate = |mandate: &str| {
        folder.write(
            "p.yaml",
            format!("{}---\n{mandate}", manifest("ClusterPolicy", "name: p", POLICY)),
        );
    };
    with_mandate(&mandate("old", "bot", "allowed: {name_globs: [nothing]}"));
    a_days_work(&folder, "--mode shadow");
    let wipe = folder.run("log r -o json --rule EX-01", "").lines().remove(0);
    assert_eq!(
        (&wipe["hits"][0]["rule_id"], &wipe["if_mandated"]["decision"]),
        (&json!("AG-IDN-006"), &json!("BLOCK"))
    );
    assert_eq!(folder.run("log r -o json --decision allow", "").lines().len(), 2);
    let week = report(&folder, "r");
    assert_eq!(
        ["stopped", "lacked_mandate", "decisions", "would_decisions"].map(|it| week[it].clone()),
        [json!(0), json!(3), json!({"BLOCK": 3}), json!({"ALLOW": 1, "BLOCK": 2})]
    );

    let suggested = folder.run("suggest r --caller shop/bot", "").stdout;
    assert!(suggested.contains("Left out: 1 action") && !suggested.contains("wipe"), "{suggested}");
    with_mandate(&suggested);
    folder.write("r", "");
    a_days_work(&folder, "");
    let enforced = folder.run("log r -o json", "").lines();
    assert_eq!(
        enforced.iter().map(|it| it["decision"].clone()).collect::<Value>(),
        json!(["ALLOW", "ALLOW", "BLOCK"])
    );
    assert!(enforced.iter().all(|it| it["if_mandated"].is_null()));
}

#[test]
fn a_suggestion_covers_every_target_and_widens_no_host() {
    let odd = [
        "https://a.example/x*[y]?q=1",
        "https://a.example/\u{202e}\"",
        "https://b.example",
        "file:/2024/a",
        "pg://[REDACTED]@db/a",
    ];
    let orders = (0..30).map(|it| format!("https://a.example/orders/{it}/items"));
    let pages = (0..40).map(|it| format!("https://a.example/docs/page-{it}"));
    let targets: Vec<_> = odd.map(str::to_owned).into_iter().chain(orders).chain(pages).collect();
    let folder = Folder::with(&[("r", &record_of(targets.clone())), ("p.yaml", POLICY)]);
    let suggested = folder.run("suggest r --caller shop/support-agent", "").stdout;
    assert_eq!(
        suggested
            .split("target_globs:\n")
            .nth(1)
            .unwrap()
            .lines()
            .map(str::trim)
            .collect::<Vec<_>>(),
        [
            r#"- "file:/2024/a""#,
            r#"- "https://a.example/docs/*"  # generalised from 40 actions"#,
            r#"- "https://a.example/orders/*"  # generalised from 30 actions"#,
            r#"- "https://a.example/x[*][[]y][?]*"  # generalised from 1 action"#,
            r#"- "https://a.example/?\""  # generalised from 1 action"#,
            r#"- "https://b.example""#,
            r#"- "pg://*@db/a"  # generalised from 1 action"#,
        ]
    );
    folder.write("m.yaml", suggested);
    let check = |targets: &[String]| {
        let proposal =
            |it| json!({"action": {"kind": "http", "name": "GET", "target": it}}).to_string();
        folder
            .run("check -p p.yaml -p m.yaml", &targets.iter().map(proposal).collect::<String>())
            .code
    };
    assert_eq!((check(&targets), check(&["https://b.example.other.example".to_owned()])), (0, 2));

    folder.write("r", record_of((0..600).map(|it| format!("https://host-{it}.example/a"))));
    let suggested = folder.run("suggest r --caller shop/support-agent", "").stdout;
    assert!(
        suggested.contains("Generalised: any") && !suggested.contains("target_globs:"),
        "{suggested}"
    );
}

#[test]
fn a_recorded_line_is_explained_and_never_decided_from_less_than_the_rules_saw() {
    let folder = folder();
    folder.write("p.yaml", POLICY.replace("mode: shadow, ", ""));
    let explain = |flags| {
        folder.write("r", "");
        call(&folder, flags, "Bash", json!({"command": "git push"}));
        folder.run("explain -p p.yaml", &read(&folder, "r"))
    };
    let whole = explain("--record-params");
    assert!(
        whole.code == 2 && whole.stdout.contains("EX-02 fired") && whole.stderr.is_empty(),
        "{whole:?}"
    );
    let partial = explain("");
    assert!(
        partial.code == 2 && partial.stdout.contains("As recorded:\n  EX-02 BLOCK: Ask."),
        "{partial:?}"
    );
    assert!(partial.stderr.contains("lacks action.params_redacted"), "{partial:?}");

    let quoting = json!({"principal": {"human_hash": "h"}, "action": {"kind": "custom", "name": "a", "target": "t", "params_redacted": {"a": read(&folder, "r")}}});
    assert_eq!(folder.run("explain -p p.yaml", &quoting.to_string()).code, 0);
}
