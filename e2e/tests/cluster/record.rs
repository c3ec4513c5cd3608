//! The record as running processes write it. The command line's own tests tamper with it.

use std::collections::HashSet;
use std::io::Read;

use kuberein_e2e::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::serve::serve_with;

#[test]
fn two_replicas_logs_tell_the_whole_story_and_verify_across_a_change_of_key() {
    let off = with(
        blocks("TOP-002", "x"),
        json!({"disabled": true, "reason": "Noisy.", "disabled_by": "sre"}),
    );
    let mut office =
        Office::open(&[asks("TOP-001", "ask", json!({"approvers": ["lee"]})), off], &[]);
    let checkpoint_keys = |office: &Office| -> HashSet<String> {
        office.agents[0].propose(&action("tick"));
        record_entries(&office.replicas[0].process.log(), "checkpoint")
            .iter()
            .map(|it| text(&it["key"]).to_owned())
            .collect()
    };
    eventually(|| checkpoint_keys(&office), |keys| keys.len() == 1);
    office.cluster.kubectl("delete secret kuberein-record-key -n kuberein-system");

    let asking = json!({
        "id": "p1",
        "principal": {"token_jti": "mine"},
        "action": {"target": "https://app:hunter2@db/?token=hunter2", "params_redacted": {"note": "private"}},
        "context": {"intent": "Use password=hunter2", "environment": "dev"},
    });
    let asking = with(action("ask"), asking);
    office.run_as("lee", &["approve", office.agents[0].propose(&asking).approval_id()]).unwrap();
    assert_eq!(
        [
            office.agents[1].propose(&asking).decision(),
            office.agents[1].propose(&asking).decision()
        ],
        ["ALLOW"; 2]
    );
    eventually(|| checkpoint_keys(&office), |keys| keys.len() == 2);
    for Webhook { process, .. } in &mut office.replicas {
        process.signal("TERM");
        assert!(process.exit_status().success());
    }

    let logs = office.replicas.each_ref().map(|replica| replica.process.log());
    let all = logs.concat();
    assert!(!all.contains("hunter2") && !all.contains("private"));
    let mut steps: Vec<String> =
        record_entries(&all, "approval").iter().map(|it| text(&it["step"]).to_owned()).collect();
    steps.sort();
    assert_eq!(steps, ["Approved", "Requested", "Used"]);
    assert_eq!(record_entries(&logs[1], "start")[0]["mode"], "enforce");
    let load = record_entries(&logs[1], "policy").pop().unwrap();
    assert_eq!(
        load["sources"]["disabled"],
        json!([{"rule_id": "TOP-002", "reason": "Noisy.", "by": "sre"}])
    );
    let retry = record_entries(&logs[1], "verdict").pop().unwrap();
    assert_eq!(
        (&retry["retry"], &retry["policy_hash"], &retry["hits"][0]["rule_id"]),
        (&json!(true), &load["policy_hash"], &json!("TOP-001"))
    );
    assert_eq!(retry["claimed"], json!({"environment": "dev", "token_jti": "mine"}));
    assert_eq!(
        (
            text(&retry["proposal"]["context"]["environment"]),
            text(&retry["caller"]["service_account"])
        ),
        ("prod", "bot")
    );

    let mut mixed: Vec<(usize, String)> = (logs.iter().enumerate())
        .flat_map(|(pod, log)| {
            log.lines()
                .enumerate()
                .map(move |(n, line)| (n, format!("[pod/w{pod}/webhook] {line}\n")))
        })
        .collect();
    mixed.sort();
    let mixed: String = mixed.into_iter().map(|(_, line)| line).collect();
    let said = run(office.cluster.aim(kuberein()).args(["verify", "-"]), &mixed);
    assert_eq!(said.matches("ok   chain").count(), 2, "{said}");
}

#[test]
fn after_a_kill_every_answered_request_is_in_the_record() {
    let (mut process, agent, _folder) = serve_with(&[blocks("EX-001", "x")], &[]);
    let log = process.log_file().to_owned();
    let propose = |n: usize| {
        let replies = (0..20).map(|i| {
            agent.try_post(
                with(attended(action("x")), json!({"id": format!("p{n}-{i}")})).to_string(),
            )
        });
        replies
            .flatten()
            .map(|reply| reply.json["verdict"]["proposal_id"].clone())
            .collect::<Vec<_>>()
    };
    let answered = under_load(propose, || {
        eventually(|| log.metadata().unwrap().len(), |bytes| *bytes > 1 << 20);
        process.signal("KILL");
        process.exit_status();
    });
    let recorded: HashSet<Value> = record_entries(&process.log(), "verdict")
        .iter()
        .map(|it| it["proposal"]["id"].clone())
        .collect();
    let answered = answered.concat();
    assert!(answered.len() > 500 && answered.iter().all(|id| recorded.contains(id)));
}

#[test]
fn a_full_or_stalled_sink_gives_503_and_the_chain_survives_it() {
    let (_process, agent, _folder) =
        serve_with(&[blocks("EX-001", "x")], &["--record", "/dev/full"]);
    let reply = agent.propose(&attended(action("fine")));
    assert!(
        reply.status == 503 && reply.detail().contains("the record can't be written"),
        "{reply:?}"
    );

    let folder = TempDir::new().unwrap();
    let [pipe, key, public] = ["pipe", "key.pem", "public.pem"]
        .map(|name| folder.path().join(name).display().to_string());
    run(command("sh").args(["-ec", &format!("mkfifo {pipe}; openssl genpkey -algorithm ec -pkeyopt group:P-256 -out {key} -outpubkey {public}")]), "");
    let opening = std::thread::spawn({
        let pipe = pipe.clone();
        || std::fs::File::open(pipe).unwrap()
    });
    let (process, agent, _folder) =
        serve_with(&[blocks("EX-001", "x")], &["--record", &pipe, "--record-key", &key]);
    let mut reader = opening.join().unwrap();
    let allowed = std::iter::repeat_with(|| agent.propose(&attended(action("fine"))).status)
        .take_while(|status| *status == 200)
        .count();
    assert_eq!(
        [
            agent.propose(&attended(action("fine"))).status,
            agent.get("/readyz").status,
            agent.get("/healthz").status
        ],
        [503, 503, 200]
    );

    let reading = std::thread::spawn(move || {
        let mut record = String::new();
        reader.read_to_string(&mut record).map(|_| record).unwrap()
    });
    eventually(|| agent.get("/readyz").status, |status| *status == 200);
    process.signal("TERM");
    let record = reading.join().unwrap();
    assert_eq!(
        record_entries(&record, "verdict").len(),
        allowed + 1,
        "the one that was refused while it waited is there too"
    );
    run(kuberein().args(["verify", "--key", &public, "-"]), &record);
}

#[test]
fn replay_finds_no_difference_under_the_same_rules_and_never_guesses() {
    let limit = |most: u64| {
        with(
            blocks("EX-001", "pay"),
            json!({"when": {"not": {"field": "action.params_redacted.amount", "lte": most}}}),
        )
    };
    let secrets =
        with(blocks("EX-002", "*"), json!({"check": {"detector": "builtin.credentials"}}));
    let pay = |params: Value| {
        with(attended(action("pay")), json!({"action": {"params_redacted": params}}))
    };
    let traffic = [
        pay(json!({"amount": 50})),
        pay(json!({"amount": 150})),
        pay(json!({"amount": 150, "password": "hunter2"})),
    ];
    let replay = |flags: &[&str], to: &[Value]| {
        let (process, agent, folder) = serve_with(&[limit(100), secrets.clone()], flags);
        traffic.iter().for_each(|proposal| drop(agent.propose(proposal)));
        assert!(!process.log().contains("hunter2"));
        let [from, changed] = ["rules.json", "to.txt"].map(|name| folder.path().join(name));
        std::fs::write(&changed, json!(to).to_string()).unwrap();
        let said = run(
            kuberein()
                .args(["diff", "-o", "json", "--from"])
                .arg(from)
                .arg("--to")
                .arg(changed)
                .arg(process.log_file()),
            "",
        );
        let impact: Value = serde_json::from_str(&said).unwrap();
        assert_eq!(impact["replayed"], 3);
        let line = |it: &Value| {
            format!(
                "{} {} {}{}",
                it["count"],
                text(&it["rule_id"]),
                text(&it["to"]),
                text(&it["unknown"])
            )
        };
        impact["decisions"].as_array().unwrap().iter().map(line).collect::<Vec<_>>()
    };
    let whole = ["--record-params"];
    // Reworded, so that each rule really is run again.
    let reworded =
        [limit(100), secrets.clone()].map(|rule| with(rule, json!({"message": "Other words."})));
    assert_eq!(replay(&whole, &reworded), [""; 0]);
    assert_eq!(replay(&whole, &[limit(200), secrets.clone()]), ["1 EX-001 ALLOW"]);
    assert_eq!(
        replay(&[], &[limit(200), secrets.clone()]),
        ["2 EX-001 action.params_redacted.amount"]
    );
    assert_eq!(replay(&[], std::slice::from_ref(&secrets)), ["1 EX-001 ALLOW"]);
    assert_eq!(
        replay(&[], &[limit(100), secrets.clone(), blocks("EX-003", "pay")]),
        ["1 EX-003 BLOCK"]
    );
}
