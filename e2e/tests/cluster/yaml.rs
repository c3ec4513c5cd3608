//! The CLI reads a manifest as kubectl does, or refuses it. kubectl itself is the judge.

use kuberein_e2e::*;
use serde_json::Value;
use tempfile::TempDir;

const HEAD: &str = "apiVersion: kuberein.io/v1alpha1\nkind: ClusterPolicy\nmetadata: {name: p}\nspec:\n  rules:\n  - rule_id: AA-01
    name: a\n    message: m\n    verdict: BLOCK\n    when:\n      field: action.params_redacted.x\n      equals: ";

const BOOLEAN_WORDS: &[&str] = &["y", "N", "yes", "Off"];

const READ_ALIKE: &[&str] = &[
    "TRUE",
    "1e3",
    "1E+3",
    "1.",
    "1.0",
    ".5",
    "+.5",
    "-.5e1",
    "0o17",
    "017",
    "-017",
    "00",
    "1_000",
    "_1",
    "0b11",
    "-0b11",
    "0x1F",
    "-0x1f",
    "+1",
    "1:30",
    "2026-01-01",
    "2026-01-01T00:00:00Z",
    "inf",
    "nan",
    "infinity",
    "NaN",
    "=",
    "10m",
    "1.2.3",
    "10.0.0.0/8",
    "!!str 1",
    "'08'",
    "[a:b, c]",
    "{<<: {a: 2}, a: 1}",
    "{<<: [{a: 2}, {a: 3}]}",
    "{'on': 1}",
    "|\n        a",
    "|+\n        a\n",
    ">-\n        a\n        b",
    "a\n        b # c",
    "\"a\\tb\\u00e9\\x41\"",
    "[&v a, *v]",
];

const REFUSED: &[(&str, &str)] = &[
    ("yEs", "disagree"),
    ("tRue", "disagree"),
    ("08", "disagree"),
    ("09.5", "disagree"),
    ("1__0", "disagree"),
    ("1_0.5", "disagree"),
    ("0X1f", "disagree"),
    ("!foo bar", "tag"),
    ("! 1", "tag"),
    ("!!binary aGk=", "tag"),
    ("{on: 1}", "key `on`"),
    ("{0x10: 1}", "key `0x10`"),
    ("{a: 1, <<: {a: 2}}", "`<<`"),
    ("{a: 1, a: 2}", "duplicate"),
    ("\"a\u{85}b\"", "line separator"),
    (".inf", "finite"),
    ("1\n...\nrules: []", "new document"),
    ("1\n--- {rules: []}", "new document"),
    ("1\r---\rrules: []", "new document"),
];

fn lint(folder: &TempDir, file: &str, text: &str) -> Value {
    std::fs::write(folder.path().join(file), text).unwrap();
    let report = try_run(kuberein().args(["lint", "-o", "json"]).arg(folder.path().join(file)), "");
    serde_json::from_str(&report.unwrap_or_else(|report| report)).unwrap()
}

#[test]
fn what_is_accepted_means_what_it_means_to_kubectl() {
    let folder = TempDir::new().unwrap();
    let differs = |operand: &&&str| {
        // Only `exists` takes a word such as `yes` for a boolean.
        let is_word = BOOLEAN_WORDS.contains(operand);
        let manifest = HEAD.replace("equals", if is_word { "exists" } else { "equals" }) + operand;
        let as_json = run(
            command("kubectl").args(["label", "--local", "-f", "-", "a=b", "-o", "json"]),
            &manifest,
        );
        let (ours, theirs) =
            (lint(&folder, "p.yaml", &manifest), lint(&folder, "p.json", &as_json));
        !ours["policy_hash"].is_string() || ours["policy_hash"] != theirs["policy_hash"]
    };
    assert_eq!(
        READ_ALIKE.iter().chain(BOOLEAN_WORDS).filter(differs).collect::<Vec<_>>(),
        Vec::<&&str>::new()
    );
}

#[test]
fn what_kubectl_reads_differently_is_refused_with_the_cause() {
    let folder = TempDir::new().unwrap();
    for (operand, cause) in REFUSED {
        let report = lint(&folder, "p.yaml", &format!("{HEAD}{operand}\n"));
        let names_it = |finding: &Value| {
            finding["code"] == "invalid_file" && text(&finding["message"]).contains(cause)
        };
        assert!(report["findings"].as_array().unwrap().iter().any(names_it), "{operand}: {report}");
    }
}
