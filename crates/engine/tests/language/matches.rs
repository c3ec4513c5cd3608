use super::*;

fn matching(expression: &str) -> Value {
    json!({"rules": [rule("EX-001", json!({"match": expression}))]})
}

fn proposal() -> Facts<'static> {
    facts_of(
        json!({"action": {"name": "pg.Drop", "params_redacted": {"sql": "é", "gone": null}}, "context": {"tags": ["pii", "batch"]}}),
    )
}

#[test]
fn expressions_mean_what_cel_says() {
    for expression in [
        "action.kind == 'http' && action.name != 'x' && context.environment in ['staging', 'prod']",
        "action.name.startsWith('pg.') && action.name.endsWith('op') && action.name.lowerAscii().contains('drop')",
        "action.name.matches('^pg[[:punct:]]') && !matches(action.name, 'x$')",
        "action.method == '' && !has(action.method) && has(action.name)",
        "'pii' in context.tags && size(context.tags) == 2 && context.tags == ['pii', 'batch'] && 'é'.size() == 1",
        "context.tags.exists(t, t == 'batch') && context.tags.all(t, t.size() >= 3) && context.tags.exists_one(t, t < 'c')",
        "!principal.agent_chain.exists(a, true) && [1, 2].all(a, [3].all(b, a < b))",
        "caller.namespace + '/' + caller.service_account == 'shop/bot'",
        "'team' in caller.namespace_labels && caller.namespace_labels['team'] == 'pay'",
        "has(caller.namespace_labels.tier) ? caller.namespace_labels.tier == 'gold' : true",
        "caller.namespace_labels.exists(k, caller.namespace_labels[k] == 'pay')",
        "content.keys == ['sql'] && content.bytes == 24",
        "derived.blast_radius * 2 - 1 == 79 && -derived.blast_radius / 3 % 5 == -3",
        "!has(derived.budget.steps_remaining) || derived.budget.steps_remaining > 3",
    ] {
        for (expression, wanted) in
            [(expression.to_owned(), "EX-001"), (format!("!({expression})"), "AG-DEF-001")]
        {
            assert_eq!(
                ids(&evaluate(&clean(&[&[matching(&expression)]]), &proposal()).verdict),
                [wanted],
                "{expression}"
            );
        }
    }
}

#[test]
fn what_is_mistyped_unlisted_or_too_large_is_refused() {
    let loops = "context.tags.all(a, context.tags.all(b, context.tags.all(c, a + b != c)))";
    for (expression, words) in [
        ("action.name ==", "syntax"),
        ("action.name", "must be bool, not string"),
        ("action.name == 1", "string and int can't be combined"),
        ("action.nmae == 'a'", "did you mean `action.name`?"),
        ("action.params_redacted.sql == 'a'", "sees no parameter's value"),
        ("context.environment == 'production'", "did you mean `prod`?"),
        ("action.kind in ['http', 'shel']", "did you mean `shell`?"),
        ("context.tags.contains('a')", "`'x' in list`"),
        ("context.tags.map(t, t + t).size() > 0", "`map` and `filter` are not allowed"),
        ("timestamp('2020-01-01T00:00:00Z') == 1", "`timestamp` is not allowed"),
        ("{'a': 1}.a == 1", "is not a field"),
        ("action.method == null", "has(...)"),
        ("derived.blast_radius > 1.5", "only bool, int and string"),
        ("action.name.matches(action.target)", "must be a string literal"),
        ("action.name.matches('(')", "unclosed group"),
        (r"action.name.matches('\\w{999}')", "too large"),
        (loops, "estimated cost"),
        (&format!("action.name == '{}'", "a".repeat(1025)), "1024 characters"),
        (&format!("1 in [{}1]", "1,".repeat(200)), "1 to 200 items"),
        (&format!("{}true", "true&&".repeat(700)), "4096 characters"),
        (&format!("{}true", "true&&".repeat(600)), "more than 500 parts"),
        (&format!("{}1{}", "[".repeat(290), "]".repeat(290)), "ecursion"),
        (&format!("{}true", "true?true:".repeat(290)), "nest more than"),
        (&format!("action{} == 1", ".a".repeat(290)), "is not a field"),
        ("true false", "syntax"),
        ("action.name = 'a'", "syntax"),
        (&format!("{}1 > 0", "1+".repeat(290)), "nest more than"),
    ] {
        assert_only(&findings(matching(expression)), "invalid_match", words);
    }
}

#[test]
fn what_could_fail_must_state_on_error_and_then_follows_it() {
    let many = facts_of(
        json!({"context": {"tags": vec!["a"; 5000], "cost_estimate": {"tokens": u64::MAX}}}),
    );
    for (expression, risk, reason) in [
        ("caller.namespace_labels['tier'] == 'a'", "may be absent", "no such label"),
        ("context.tags[5000] == 'a'", "may be absent", "no such index"),
        ("derived.budget.steps_remaining < 3", "may be absent", "is absent"),
        ("1 / derived.chain_depth == 1", "divisor may be 0", "divided by 0"),
        ("context.cost_estimate.tokens + 1 > 0", "may overflow", "overflowed"),
        (
            "context.tags.all(a, context.tags.all(b, a == b))",
            "use up its budget",
            "ran out of budget",
        ),
    ] {
        let errors: Vec<Finding> =
            findings(matching(expression)).into_iter().filter(Finding::is_error).collect();
        assert_only(&errors, "invalid_match", risk);
        let stack = clean(&[&[
            json!({"rules": [rule("EX-001", json!({"match": expression, "on_error": "block"}))]}),
        ]]);
        let Evaluation { verdict, skipped, .. } = evaluate(&stack, &many);
        assert!(
            verdict.decision == Decision::Block && skipped[0].reason.contains(reason),
            "{expression}: {skipped:?}"
        );
    }
}

const TOKENS: &[&str] = &[
    "action.name",
    "context.tags",
    "derived.blast_radius",
    "caller.namespace_labels",
    "derived.budget.steps_remaining",
    "x",
    "'a'",
    "1",
    "0",
    "true",
    " == ",
    " < ",
    " + ",
    " / ",
    "-",
    " in ",
    " && ",
    " || ",
    "!",
    " ? ",
    " : ",
    "(",
    ")",
    "[",
    "]",
    ",",
    ".",
    "has(",
    "size(",
    ".exists(x, ",
    ".matches(",
    ".contains(",
    "{",
    "}",
    "'",
    "\\",
    "é",
    "9223372036854775807",
];

fn expression() -> impl Strategy<Value = String> {
    let atoms = proptest::sample::select(&TOKENS[..10]).prop_map(str::to_owned);
    atoms.prop_recursive(4, 16, 2, |inner| {
        let shapes = [
            "(A == B)",
            "(A < B)",
            "(A + B)",
            "(A / B)",
            "(A in B)",
            "(A && B)",
            "(A || B)",
            "A[B]",
            "size(A)",
            "A.exists(x, B)",
            "[A, B]",
            "has(A)",
        ];
        (proptest::sample::select(shapes.to_vec()), inner.clone(), inner)
            .prop_map(|(shape, a, b)| shape.replace('A', &a).replace('B', &b))
    })
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_text_is_refused_or_runs_without_failing(text in prop_oneof![pieces(TOKENS, 12), expression(), expression().prop_map(|a| format!("{a} == {a}"))]) {
        let (stack, findings) = link(&[&[matching(&text)]]);
        prop_assert!(findings.iter().all(|finding| finding.code == Code::InvalidMatch || !finding.is_error()));
        prop_assert!(evaluate(&stack, &proposal()).skipped.is_empty());
    }
}
