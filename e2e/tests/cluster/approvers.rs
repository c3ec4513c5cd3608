//! Who may decide, as the API server enforces it, and what they are shown.

use kuberein_e2e::*;
use serde_json::{Value, json};

fn office() -> Office {
    Office::open(
        &[asks("TOP-001", "run", json!({"approvers": ["leads", "system:serviceaccounts"]}))],
        &[],
    )
}

fn patch(office: &Office, who: &str, id: &str, patch: &Value) -> Result<String, String> {
    let who = Office::impersonating(who);
    office
        .cluster
        .try_kubectl(&format!("patch kapp {id} -n shop --type merge -p {patch} {who}"), "")
}

fn yes(by: &str) -> Value {
    json!({"spec": {"decisions": {"platform": {"verdict": "approve", "by": by}}}})
}

#[test]
fn the_api_server_refuses_everyone_but_a_true_approver_whatever_their_roles() {
    let office = office();
    let Office { cluster, agents, .. } = &office;
    cluster.register(&office.replicas[0], &[]);
    let pat = run(&mut command("sha256sum"), "pat")[..64].to_owned();
    let proposal = with(action("run"), json!({"principal": {"human_hash": pat}}));
    let id = agents[0].propose(&proposal).approval_id().to_owned();

    let bot = "system:serviceaccount:shop:bot";
    for (who, change, refusal) in [
        ("eve leads", yes("lee"), "must be your own user name, eve"),
        ("eve cooks", yes("eve"), "you are not an approver"),
        (bot, yes(bot), "a ServiceAccount may not decide"),
        (
            "lee leads",
            json!({"spec": {"decisions": {"tenant": {"verdict": "approve", "by": "lee"}}}}),
            "you are not an approver",
        ),
        (
            "lee leads",
            with(yes("lee"), json!({"spec": {"request": {"digest": "0"}}})),
            "only spec.decisions",
        ),
        ("lee leads", json!({"status": {"phase": "Approved"}}), "only spec.decisions"),
        ("lee leads", json!({"metadata": {"labels": null}}), "only spec.decisions"),
    ] {
        let said = patch(&office, who, &id, &change).unwrap_err();
        assert!(said.contains(refusal), "{who}: {said}");
    }
    let as_requester =
        || patch(&office, "pat leads", &format!("{id} --dry-run=server"), &yes("pat"));
    assert!(
        eventually(as_requester, Result::is_err)
            .unwrap_err()
            .contains("you are attending this agent")
    );

    office.enforce(&[policy("shop", "own", &[blocks("SHOP-001", "x")])]);
    let copy = with(
        cluster.get(&format!("kapp {id} -n shop")),
        json!({"metadata": {"name": "copy", "resourceVersion": null}}),
    );
    for (command, input) in [
        (format!("delete kapp {id}"), String::new()),
        ("delete kbun tenant".to_owned(), String::new()),
        ("create -f -".to_owned(), copy.to_string()),
    ] {
        let said = cluster.try_kubectl(&format!("{command} -n shop --as eve"), &input).unwrap_err();
        assert!(said.contains("only Kuberein may"), "{said}");
    }
    assert_eq!(agents[1].propose(&proposal).status, 202);

    patch(&office, "lee leads", &id, &yes("lee")).unwrap();
    for change in [
        json!({"spec": {"decisions": null}}),
        with(yes("lee"), json!({"spec": {"decisions": {"platform": {"window": "1h"}}}})),
    ] {
        assert!(
            patch(&office, "lee leads", &id, &change)
                .unwrap_err()
                .contains("a decision can't be changed")
        );
    }
    assert_eq!(agents[1].propose(&action("run")).status, 202, "nobody is attending this one");
    assert_eq!(agents[1].propose(&proposal).decision(), "ALLOW");

    cluster.kubectl("delete namespace shop --wait=false");
    eventually(|| cluster.try_kubectl("delete kapp,kbun --all -n shop", ""), Result::is_ok)
        .unwrap();
}

#[test]
fn what_is_decided_while_the_guard_is_away_never_counts() {
    let office = office();
    let Office { cluster, agents, .. } = &office;
    let id = agents[0].propose(&action("run")).approval_id().to_owned();
    cluster.kubectl("delete validatingadmissionpolicybinding kuberein-guard");
    eventually(|| patch(&office, "eve", &id, &yes("lee")), Result::is_ok).unwrap();
    for agent in agents {
        let reply = agent.propose(&action("run"));
        assert!(
            reply.status == 202 && reply.text.contains("kuberein-guard is missing"),
            "{reply:?}"
        );
    }

    cluster.guard();
    let reply = eventually(
        || agents[1].propose(&action("run")),
        |reply| !reply.text.contains("kuberein-guard"),
    );
    assert!(reply.status == 202 && reply.approval_id() != id, "{reply:?}");
    office.run_as("lee leads", &["approve", reply.approval_id()]).unwrap();
    assert_eq!(agents[1].propose(&action("run")).decision(), "ALLOW");
}

#[test]
fn approvers_see_the_whole_action_without_its_credentials() {
    let office = office();
    let passwords = "mysql -pHunter22; PASSWORD= mkfs.ext4";
    let command = format!(
        "{} PASSWORD=\"hunter2; rm -rf /\" \u{1b}[2J\u{202e}; {passwords}",
        "x".repeat(300)
    );
    let proposal = json!({"action": {"target": "pg://app:hunter2@db", "params_redacted": {"command": command}}, "context": {"intent": "Tidy\nup"}});
    let id = office.agents[0].propose(&with(action("run"), proposal)).approval_id().to_owned();
    assert!(
        office
            .run_as("lee", &["approvals"])
            .unwrap()
            .contains(&format!("cut short; see it whole with kuberein approvals {id}"))
    );
    let whole = office.run_as("lee", &["approvals", &id]).unwrap();
    for part in [
        r#"[REDACTED]; rm -rf /\" \u001b[2J\u202e"#,
        "mysql -p[REDACTED]; PASSWORD= mkfs.ext4",
        "pg://app:[REDACTED]@db",
        r"Tidy\nup",
        "TOP-001: No.",
        "blast radius",
        "needs leads",
    ] {
        assert!(whole.contains(part), "{part} is not in {whole}");
    }
    assert!(!office.cluster.kubectl("get kapp -n shop -o yaml").contains("hunter2"));
}

#[test]
fn one_person_cannot_count_twice() {
    let asking = |count| asks("TOP-001", "run", json!({"approvers": ["leads"], "count": count}));
    let office = Office::open(&[asking(1)], &[]);
    let [one, other] = &office.agents;
    office.run_as("lee leads", &["approve", one.propose(&action("run")).approval_id()]).unwrap();
    office.enforce(&[cluster_policy("top", &[asking(2)])]);
    let id = other.propose(&action("run")).approval_id().to_owned();

    let second =
        |by: &str| json!({"spec": {"decisions": {"platform-2": {"verdict": "approve", "by": by}}}});
    let both = patch(&office, "lee leads", &id, &with(yes("lee"), second("lee")));
    assert!(both.unwrap_err().contains("you can count only once"));
    office.run_as("lee leads", &["approve", &id]).unwrap();
    assert!(
        patch(&office, "lee leads", &id, &second("lee"))
            .unwrap_err()
            .contains("you can count only once")
    );
    assert!(office.run_as("lee leads", &["approve", &id]).unwrap_err().contains("already"));
    assert_eq!(one.propose(&action("run")).status, 202);
    patch(&office, "kim leads", &id, &second("kim")).unwrap();
    assert_eq!(one.propose(&action("run")).json["approval"]["message"], "Approved by lee and kim.");

    let id = other.propose(&action("run")).approval_id().to_owned();
    for said in at_once(2, |n| office.run_as(["lee leads", "kim leads"][n], &["approve", &id])) {
        said.unwrap();
    }
    assert_eq!(other.propose(&action("run")).decision(), "ALLOW");

    let id = other.propose(&action("run")).approval_id().to_owned();
    for verb in ["approve", "deny"] {
        office.run_as("lee leads", &[verb, &id]).unwrap();
    }
    assert_eq!(other.propose(&action("run")).decision(), "BLOCK");
}

#[test]
fn the_consoles_account_may_add_a_persons_decision_and_nothing_else() {
    let two = json!({"approvers": ["leads", "system:masters"], "count": 2});
    let office = Office::open(&[asks("TOP-001", "run", two)], &[]);
    office.cluster.register(&office.replicas[0], &[]);
    let pat = run(&mut command("sha256sum"), "pat")[..64].to_owned();
    let proposal = with(action("run"), json!({"principal": {"human_hash": pat}}));
    let id = office.agents[0].propose(&proposal).approval_id().to_owned();
    let console = "system:serviceaccount:kuberein-system:kuberein-console";
    let vouched = |entry: &str, by: &str, group: &str| json!({"spec": {"decisions": {entry: {"verdict": "approve", "by": by, "groups": [group]}}}});

    let for_requester = || {
        patch(
            &office,
            console,
            &format!("{id} --dry-run=server"),
            &vouched("platform", "pat", "leads"),
        )
    };
    assert!(eventually(for_requester, Result::is_err).unwrap_err().contains("you are attending"));
    patch(&office, console, &id, &vouched("platform", "lee", "leads")).unwrap();
    let kim = vouched("platform-2", "kim", "leads");
    for (who, change, refusal) in [
        (console, vouched("platform-2", "lee", "leads"), "different people"),
        (console, vouched("platform-2", "eve", "cooks"), "you are not an approver"),
        (console, vouched("platform-2", "eve", "system:masters"), "only for a person"),
        (
            console,
            vouched("platform-2", "system:serviceaccount:shop:bot", "leads"),
            "only for a person",
        ),
        (console, vouched("platform", "kim", "leads"), "can't be changed"),
        (
            console,
            with(kim.clone(), json!({"status": {"phase": "Approved"}})),
            "only spec.decisions",
        ),
        ("kim cooks", kim.clone(), "only the console may set `groups`"),
        (
            "system:serviceaccount:shop:kuberein-console",
            kim.clone(),
            "a ServiceAccount may not decide",
        ),
    ] {
        let said = patch(&office, who, &id, &change).unwrap_err();
        assert!(said.contains(refusal), "{who} {change}: {said}");
    }
    let delete =
        office.cluster.try_kubectl(&format!("delete kapp {id} -n shop --as {console}"), "");
    assert!(delete.unwrap_err().contains("only Kuberein may"));
    patch(&office, console, &id, &kim).unwrap();
    eventually(|| office.agents[0].propose(&proposal), |reply| reply.decision() == "ALLOW");
}
