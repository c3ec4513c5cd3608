//! Rules over time, and Stops, with no cluster.

use super::*;

const PROPOSAL: &str = r#"{"principal": {"human_hash": "h"}, "action": {"kind": "shell", "name": "ls", "target": "t"}}"#;

fn record(time: &str) -> String {
    let entry = json!({"caller": {}, "decision": "ALLOW", "derived": {"blast_radius": 35, "mandate_present": false}, "hits": [],
        "policy_hash": "", "time": time, "type": "verdict", "proposal": serde_json::from_str::<Value>(PROPOSAL).unwrap()});
    format!(
        "{}\n",
        json!({"chain": "c", "entry": entry, "format": "kuberein-record/1", "seq": 1, "hash": ""})
    )
}

#[test]
fn a_replay_reads_each_decisions_own_clock_and_does_not_guess_at_counts() {
    let records = ["2020-01-04T12:00:00Z", "2020-01-06T12:00:00Z", "2020-01-11T12:00:00Z"]
        .map(record)
        .concat();
    let diff = |more: &str| {
        let folder =
            Folder::with(&[("from.yaml", "rules: []"), ("to.yaml", &format!("{RULES}  {more}\n"))]);
        folder.run("diff --from from.yaml --to to.yaml -", &records).stdout
    };
    for (more, words) in [
        ("when: {during: {days: [sat], zone: UTC}}", "2 of 3 decisions would change"),
        ("until: 2020-01-05T00:00:00Z", "1 of 3 decisions would change"),
        ("limit: {max: 1, per: 1h}", "the caller's earlier actions"),
    ] {
        assert!(diff(more).contains(words), "{more}: {}", diff(more));
    }
}

#[test]
fn lint_warns_of_what_has_ended() {
    let folder = Folder::with(&[("a.yaml", &format!("{RULES}  until: 2020-01-05T00:00:00Z\n"))]);
    let findings = folder.lint("a.yaml")["findings"].take();
    assert_eq!(
        json!([findings[0]["code"], findings[0]["severity"], findings[1]]),
        json!(["expired", "warning", null])
    );
}

#[test]
fn check_obeys_a_stop_among_its_files_and_lint_reads_it() {
    let stop = "apiVersion: kuberein.io/v1alpha1\nkind: Stop\nmetadata: {name: a, namespace: shop}\nspec: {reason: Enough., service_account: bot}\n";
    let folder = Folder::with(&[
        ("p/rules.yaml", "rules: []"),
        ("p/stop.yaml", stop),
        ("typo.yaml", &stop.replace("service_account", "serviceAccount")),
    ]);
    for (caller, code) in [
        ("", 2),
        (" -n shop --service-account bot", 2),
        (" -n shop --service-account other", 0),
        (" -n bank", 0),
    ] {
        let ran = folder.run(&format!("check -p p{caller}"), PROPOSAL);
        assert!(
            ran.code == code && ran.stdout.contains("Enough.") == (code == 2),
            "{caller}: {ran:?}"
        );
    }
    assert_eq!(folder.lint("typo.yaml")["findings"][0]["code"], "invalid_stop");
}
