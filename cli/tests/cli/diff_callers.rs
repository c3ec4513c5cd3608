//! `diff`, where what changes is not a rule but a Mandate or a Namespace.

use super::*;

fn gate(from: &str, to: &str, traffic: &str) -> Ran {
    let flags = if traffic.is_empty() { "" } else { "-n shop -" };
    Folder::with(&[("from.yaml", from), ("to.yaml", to)])
        .run(&format!("diff --from from.yaml --to to.yaml --fail-on loosened {flags}"), traffic)
}

#[track_caller]
fn assert_says(ran: &Ran, code: i32, words: &str) {
    assert!(ran.code == code && ran.stdout.contains(words), "wanted {words:?} in {ran:#?}");
}

fn in_environment(rest: &str, environment: &str) -> String {
    rest.to_owned() + &namespace("shop", &format!("kuberein.io/environment: {environment}"))
}

/// A record's line for shop/bot, unattended in prod, with `more` laid over the entry.
fn recorded(name: &str, more: Value) -> String {
    let frozen = include_str!("../records/record-1.jsonl").lines();
    let mut lines = frozen.map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut line = lines.find(|line| line["entry"]["type"] == "verdict").unwrap();
    line["entry"] = json!({
        "type": "verdict", "time": "2027-01-01T00:00:00Z", "policy_hash": "other", "decision": "ALLOW", "hits": [],
        "caller": {"namespace": "shop", "service_account": "bot"},
        "derived": {"blast_radius": 25, "mandate_present": true},
        "proposal": {"principal": {"mandate_id": "m"}, "action": {"kind": "http", "name": name, "target": "t"}},
    });
    line["entry"].as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    format!("{line}\n")
}

/// With its parameters, and without.
fn both_records() -> [Value; 2] {
    [json!({}), json!({"redacted": ["action.params_redacted"]})]
}

#[test]
fn moving_a_namespace_is_judged_by_the_rules_and_mandates_that_it_affects() {
    let rule = |more: &str| format!("{RULES}  {more}\n");
    let dev_mandate = mandate("m", "bot", "allowed: {environments: [dev]}");
    for (rest, to_dev, to_prod) in [
        (rule("applies_to: {environments: [prod]}"), "loosened ", "tightened"),
        (rule("when: {field: derived.blast_radius, gte: 70}"), "loosened ", "tightened"),
        (rule("when: {not: {field: context.environment, equals: prod}}"), "doubtful ", "loosened "),
        (rule("match: context.environment == 'prod'"), "doubtful ", "doubtful "),
        (format!("{RULES}{dev_mandate}"), "loosened ", "tightened"),
        (RULES.to_owned(), "doubtful ", "neutral  "),
    ] {
        for (from, to, word) in [("prod", "dev", to_dev), ("dev", "prod", to_prod)] {
            let ran = gate(&in_environment(&rest, from), &in_environment(&rest, to), "");
            let code = i32::from(word.starts_with(['l', 'd']));
            assert_says(
                &ran,
                code,
                &format!("{word} Namespace shop in shop/tenant: {from} to {to}"),
            );
        }
    }
    let frozen = rule("match: has(caller.namespace_labels.frozen)");
    let [from, to] =
        ["frozen: 'true'", ""].map(|labels| frozen.clone() + &namespace("shop", labels));
    assert_says(
        &gate(&from, &to, ""),
        1,
        "doubtful  Namespace shop in shop/tenant: labels, which affects AA-01",
    );
    let blocked = recorded(
        "a",
        json!({"caller": {"namespace": "shop", "namespace_labels": {"frozen": "true"}}}),
    );
    assert_says(&gate(&from, &to, &blocked), 1, "AA-01: 1 from BLOCK to ALLOW");
}

#[test]
fn traffic_is_replayed_in_each_sides_environment() {
    for more in
        ["applies_to: {environments: [prod]}", "when: {field: derived.blast_radius, gte: 20}"]
    {
        let rules = format!("{RULES}  {more}\n");
        let [from, to] = ["prod", "dev"].map(|it| in_environment(&rules, it));
        let proposal = proposal("a").replace("shell", "http");
        for traffic in both_records().map(|it| recorded("a", it)).into_iter().chain([proposal]) {
            assert_says(&gate(&from, &to, &traffic), 1, "AA-01: 1 from BLOCK to ALLOW");
        }
        let claims_prod = recorded("a", json!({"claimed": {"environment": "prod"}}));
        assert_says(&gate(&from, &to, &claims_prod), 1, "0 of 1 decision would change\n");
    }
}

#[test]
fn a_records_hits_answer_for_a_rule_on_parameters_in_the_recorded_environment() {
    let more =
        "applies_to: {environments: [prod]}\nwhen: {field: action.params_redacted.x, equals: 1}";
    let rules = format!("{RULES}{}", indented(more));
    let hash = Folder::with(&[("p.yaml", &rules)]).lint(".")["policy_hash"].clone();
    let with_hits = |hits| {
        recorded(
            "a",
            json!({"policy_hash": hash, "hits": hits, "redacted": ["action.params_redacted"]}),
        )
    };
    let record =
        with_hits(json!([])) + &with_hits(json!([{"rule_id": "AA-01", "layer": "platform"}]));
    let ran = gate(&in_environment(&rules, "prod"), &in_environment(&rules, "dev"), &record);
    assert_says(&ran, 1, "1 of 2 decisions would change\n  AA-01: 1 from BLOCK to ALLOW\n");
}

fn with_mandate(spec: &str) -> String {
    format!("rules: []\n{}", mandate("m", "bot", spec))
}

#[test]
fn narrowing_a_mandate_tightens_and_widening_it_loosens() {
    let until = |year| with_mandate("allowed: {}").replace("2099", year);
    let capped = |steps| with_mandate(&format!("allowed: {{}}\nbudget: {{steps: {steps}}}"));
    for (narrow, wide, what) in [
        (
            with_mandate("allowed: {name_globs: [pg.read]}"),
            with_mandate("allowed: {name_globs: [pg.*]}"),
            "allowed.name_globs",
        ),
        (with_mandate("allowed: {kinds: [http]}"), with_mandate("allowed: {}"), "allowed.kinds"),
        (until("2030"), until("2031"), "valid.until"),
        (capped(5), capped(6), "budget.steps"),
        (capped(5), capped(0), "budget.steps"),
    ] {
        assert_says(
            &gate(&wide, &narrow, ""),
            0,
            &format!("tightened Mandate m in shop/app.bot: {what}\n"),
        );
        assert_says(
            &gate(&narrow, &wide, ""),
            1,
            &format!("loosened  Mandate m in shop/app.bot: {what}\n"),
        );
    }
    let reworded = with_mandate("allowed: {}\npurpose: Tickets.");
    assert_says(&gate(&with_mandate("allowed: {}"), &reworded, ""), 0, "neutral   Mandate m");

    let beside_uncapped = |text: String| text + &mandate("z", "bot", "allowed: {}");
    let narrowed = capped(5).replace("allowed: {}", "allowed: {kinds: [http]}");
    let ran = gate(&beside_uncapped(capped(5)), &beside_uncapped(narrowed), "");
    assert_says(&ran, 1, "z may take over what its budget capped");
}

#[test]
fn a_record_is_replayed_under_each_sides_mandates() {
    let [wide, narrow] =
        ["pg.*", "pg.read"].map(|it| with_mandate(&format!("allowed: {{name_globs: [{it}]}}")));
    for more in both_records() {
        let record =
            recorded("pg.read", more.clone()).repeat(3) + &recorded("pg.write", more.clone());
        let changed = "1 of 4 decisions would change\n  AG-IDN-006: 1 from ALLOW to BLOCK\n";
        assert_says(&gate(&wide, &narrow, &record), 0, changed);

        let mut stopped = more;
        stopped["hits"] = json!([{"rule_id": "AG-IDN-006"}]);
        let ran = gate(&narrow, &wide, &recorded("pg.write", stopped));
        assert_says(&ran, 1, "AG-IDN-006: 1 from BLOCK to ALLOW");
    }

    let capped = |steps| with_mandate(&format!("allowed: {{}}\nbudget: {{steps: {steps}}}"));
    let after = |steps| {
        let budget = json!({"budget": {"steps": 10}, "steps_used": steps});
        recorded(
            "a",
            json!({"derived": {"blast_radius": 25, "mandate_present": true, "budget": budget}}),
        )
    };
    let ran = gate(&capped(10), &capped(5), &(after(4) + &after(5)));
    assert_says(&ran, 0, "1 of 2 decisions would change\n  AG-BUD-001: 1 from ALLOW to BLOCK\n");
    let ran = gate(&capped(0), &capped(5), &recorded("a", json!({})));
    assert_says(&ran, 0, "1 unknown: the record lacks the use of its budget");
}

#[test]
fn removing_an_accounts_last_mandate_frees_its_attended_actions() {
    let [one, two] = ["one", "two"].map(|name| mandate(name, "bot", "allowed: {kinds: [http]}"));
    assert_says(&gate(&format!("{RULES}{one}{two}"), &format!("{RULES}{one}"), ""), 0, "tightened");
    assert_says(&gate(&format!("{RULES}{one}"), RULES, ""), 1, "while a person attends");
}

#[test]
fn a_lower_severity_can_hand_the_window_to_another_rule() {
    let rules = |severity: &str| {
        let asking = RULES.replace("BLOCK", "REQUIRE_APPROVAL");
        let other = asking.replace("AA-01", "AA-02");
        format!("{asking}  severity: {severity}\n  approval: {{window_max: 0s}}\n{other}")
    };
    assert_says(&gate(&rules("HIGH"), &rules("LOW"), ""), 1, "AA-02's escalation or window");
    assert_says(&gate(&rules("LOW"), &rules("HIGH"), ""), 0, "neutral");
}
