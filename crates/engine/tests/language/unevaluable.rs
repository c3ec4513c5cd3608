use super::*;

fn costly() -> Value {
    json!({"field": "action.params_redacted.x", "regex": format!("{}|a[ab]{{1000}}c", "needle".repeat(20))})
}

fn long() -> Facts<'static> {
    x_is("z".repeat(600_000).into())
}

fn stack(on_error: &str, when: Value) -> Stack {
    clean(&[&[json!({"rules": [rule("EX-001", json!({"when": when, "on_error": on_error}))]})]])
}

#[test]
fn a_pattern_that_can_run_out_must_say_what_happens_then() {
    assert_only(&findings(when(costly())), "invalid_regex", "state `on_error`");
    assert!(fires(&stack("continue_unjudged", costly()), "needle".repeat(20).into()));
}

#[test]
fn on_error_chooses_between_skipping_flagging_and_blocking() {
    for (on_error, decision, unjudged, hits) in [
        ("continue_unjudged", Decision::Allow, false, ["AG-DEF-001", "AG-PRD-001"]),
        ("allow_unjudged", Decision::Allow, true, ["AG-DEF-001", "AG-PRD-001"]),
        ("block", Decision::Block, false, ["AG-PRD-001", "EX-001"]),
    ] {
        let stack = stack(on_error, costly());
        let verdict = evaluate(&stack, &long()).verdict;
        assert_eq!(
            (verdict.decision, verdict.would_decision, verdict.unjudged),
            (decision, decision, unjudged)
        );
        assert_eq!(ids(&verdict), hits);
    }
}

#[test]
fn a_failed_branch_matters_only_if_the_result_depends_on_it() {
    let name_is = |name| json!({"field": "action.name", "equals": name});
    for (when, hits) in [
        (json!({"any": [costly(), name_is("n")]}), &["EX-001"][..]),
        (json!({"all": [costly(), name_is("other")]}), &["AG-DEF-001"]),
        (json!({"any": [costly(), name_is("other")]}), &["AG-DEF-001", "AG-PRD-001"]),
        (json!({"not": costly()}), &["AG-DEF-001", "AG-PRD-001"]),
    ] {
        assert_eq!(ids(&evaluate(&stack("continue_unjudged", when), &long()).verdict), hits);
    }
}

#[test]
fn one_shadow_hit_names_every_skipped_rule_and_only_explain_has_the_reasons_whole() {
    let rules = ["EX-002", "EX-001"]
        .map(|id| rule(id, json!({"when": costly(), "on_error": "continue_unjudged"})));
    let stack = clean(&[&[json!({"rules": rules})]]);
    let Explanation { verdict, rules_skipped, .. } = explain(&stack, &long());
    let reason = &rules_skipped[0].reason;
    assert!(reason.ends_with("a[ab]{1000}c") && reason.len() > 120);

    let clipped = format!("{}…", reason.chars().take(119).collect::<String>());
    let hit = &verdict.hits[1];
    assert_eq!((verdict.hits.len(), hit.verdict, hit.mode), (2, Decision::Allow, Mode::Shadow));
    assert_eq!(
        hit.message,
        format!("Could not be evaluated: EX-001 ({clipped}); EX-002 ({clipped})")
    );
}

#[test]
fn a_decision_past_its_work_limit_gives_no_verdict_at_all() {
    let scoped = |id, name: &str| {
        let when = json!({"field": "action.params_redacted.x", "regex": "a.{0,50}b"});
        rule(id, json!({"applies_to": {"name_globs": [name]}, "when": when}))
    };
    let stack = clean(&[&[
        json!({"rules": [scoped("EX-001", "n"), scoped("EX-002", "n"), scoped("EX-003", "other")]}),
    ]]);
    let facts = x_is("ab".into());
    let hits = |steps| {
        let evaluated = evaluate_within(&stack, &facts, None, &WorkLimit::new(steps, 1000));
        evaluated.map(|(evaluation, _)| ids(&evaluation.verdict))
    };
    // Each rule in scope can take some 55 steps a byte.
    assert_eq!(
        [hits(0), hits(80_000), hits(140_000)],
        [None, None, Some(vec!["EX-001", "EX-002"])]
    );
}
