use std::sync::LazyLock;

use super::*;

#[test]
fn a_refusal_names_the_field_and_never_its_value() {
    let action = json!({"kind": "http", "name": "n", "target": "t"});
    for (more, message) in [
        (json!({"action": null}), "`action` is required"),
        (json!({"action": ["http", "hunter2", "t"]}), "`action` must be an object, not a list"),
        (json!({"action": {"kind": "http", "name": "hunter2"}}), "`action.target` is required"),
        (
            json!({"action": with(action.clone(), json!({"kind": "hunter2"}))}),
            "`action.kind` must be one of mcp_tool, http, shell, skill, custom",
        ),
        (
            json!({"action": with(action.clone(), json!({"kind": {"http": null}}))}),
            "`action.kind` must be one of mcp_tool, http, shell, skill, custom",
        ),
        (
            json!({"action": with(action.clone(), json!({"params": null}))}),
            "`action.params` is not a known field; did you mean `params_hash` or `params_redacted`?",
        ),
        (
            json!({"context": {"tags": ["a", 424242]}}),
            "`context.tags[1]` must be a string, not a number",
        ),
        (
            json!({"context": {"cost_estimate": {"tokens": -424242}}}),
            "`context.cost_estimate.tokens` must be a whole number, 0 or more",
        ),
        (
            json!({"context": {"blast_radius_hints": {"writes": "hunter2"}}}),
            "`context.blast_radius_hints.writes` must be true or false, not a string",
        ),
        (
            json!({"ts": "hunter2"}),
            "`ts` must be a time with its zone, such as 2027-01-31T18:00:00Z",
        ),
        (
            json!({"schema_version": "2.0"}),
            "`schema_version` must be a 1.x version, such as \"1.0\"",
        ),
    ] {
        let body = with(json!({"action": action}), more).to_string();
        assert_eq!(Claim::parse(body.as_bytes()).unwrap_err().to_string(), message);
    }
}

#[test]
fn null_is_absent_and_an_empty_human_is_none() {
    let body = br#"{"id":null,"principal":{"human_hash":""},"context":{"environment":null,"tags":null},"action":{"kind":"http","name":"n","target":""}}"#;
    let claim = Claim::parse(body).unwrap();
    assert!(claim.claimed().environment.is_none() && !claim.names_a_human());
    let proposal = claim.believe(Timestamp::UNIX_EPOCH, || "made".to_owned());
    assert_eq!(
        (&*proposal.id, proposal.context.environment, proposal.principal.human_hash),
        ("made", Environment::Prod, None)
    );
}

#[test]
fn blast_radius_words_stand_between_letters_and_digits() {
    let points = |x| evaluate(&Stack::default(), &x_is(x)).verdict.blast_radius - 25;
    for (x, wanted) in [
        (json!("my_IAM-user"), 15),
        (json!({"Drop": {"token": 1}}), 30),
        (json!("git push; xFORCE_PUSHx"), 15),
        (json!("sudo rm\t-vRf /"), 15),
        (json!(["édrop", "drop2", "tokens", "rm -v"]), 0),
    ] {
        assert_eq!(points(x.clone()), wanted, "{x}");
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_forced_push_or_removal_counts_as_the_manuals_patterns_say(
        text in pieces(&["force", "push", "rm", "rm -", " ", "\u{a0}", "-", "_", "v", "r", "f", "1"], 5)
    ) {
        static PATTERN: LazyLock<regex::Regex> = LazyLock::new(|| fixed_regex(r"force[-_ ]?push|rm\s+-[a-z]*[rf]"));
        let points = evaluate(&Stack::default(), &x_is(json!(text))).verdict.blast_radius - 25;
        prop_assert_eq!(points, if PATTERN.is_match(&text) { 15 } else { 0 });
    }
}
