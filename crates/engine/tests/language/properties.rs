use proptest::collection::vec;
use proptest::sample::select;

use super::*;

fn text(alphabet: &str, longest: usize) -> impl Strategy<Value = String> + use<> {
    vec(select(alphabet.chars().collect::<Vec<_>>()), 0..=longest).prop_map(String::from_iter)
}

fn one_of(values: Value) -> impl Strategy<Value = Value> {
    select(values.as_array().unwrap().clone())
}

fn applies_to() -> impl Strategy<Value = Value> {
    let globs = || one_of(json!([null, null, ["a*"], ["ab", "b?"], ["*b"], ["*"]]));
    (globs(), globs(), one_of(json!([null, ["http"], ["shell", "http"]])))
        .prop_map(|(names, targets, kinds)| json!({"name_globs": names, "target_globs": targets, "kinds": kinds}))
}

fn condition() -> impl Strategy<Value = Value> {
    let test = one_of(
        json!([{"equals": "a"}, {"gt": 1}, {"glob": "a*"}, {"regex": "b$"}, {"exists": false}, {"contains": "a"}]),
    );
    test.prop_map(|test| with(json!({"field": "action.params_redacted.x"}), test)).prop_recursive(
        2,
        6,
        2,
        |inner| {
            prop_oneof![
                vec(inner.clone(), 1..3).prop_map(|parts| json!({"any": parts})),
                vec(inner.clone(), 1..3).prop_map(|parts| json!({"all": parts})),
                inner.prop_map(|part| json!({"not": part})),
            ]
        },
    )
}

/// A `when` that has a parameter, or a `match`, or a check that masks.
fn extras() -> impl Strategy<Value = Value> {
    let parameters = json!({"p": {"default": ["a"], "schema": {"type": "array"}}});
    one_of(json!([
        {}, {}, {},
        {"parameters": parameters, "when": {"not": {"field": "action.params_redacted.x", "in": {"$param": "p"}}}},
        {"match": "action.name.startsWith('a')"},
        {"verdict": "REDACT", "check": {"detector": "builtin.pii.email"}},
        {"disabled": true, "reason": "r"},
    ]))
}

fn rules(prefix: &'static str) -> impl Strategy<Value = Vec<Value>> {
    let kind = one_of(
        json!([{}, {"verdict": "REQUIRE_APPROVAL"}, {"mode": "shadow"}, {"overridable": true}]),
    );
    let kind = (kind, extras()).prop_map(|(kind, extras)| with(kind, extras));
    vec((applies_to(), condition(), kind), 0..6).prop_map(move |rules| {
        let make = |(n, (applies_to, when, kind))| {
            rule(
                &format!("{prefix}-0{n}"),
                with(json!({"applies_to": applies_to, "when": when}), kind),
            )
        };
        rules.into_iter().enumerate().map(make).collect()
    })
}

/// At most one for each of the first platform rules, whether or not it is allowed.
fn amendments() -> impl Strategy<Value = Vec<Value>> {
    let change = prop_oneof![
        one_of(
            json!([{"disabled": true, "reason": "r"}, {"override": {"mode": "shadow"}}, {"override": {"verdict": "REQUIRE_APPROVAL"}}, {"override": {"parameters": {"p": ["a", "ab", 2]}}}, {"enabled": true}])
        ),
        applies_to().prop_map(|applies_to| json!({"override": {"applies_to": applies_to}})),
    ];
    vec(change, 0..5).prop_map(|changes| {
        changes
            .into_iter()
            .enumerate()
            .map(|(n, change)| with(json!({"rule_id": format!("PL-0{n}")}), change))
            .collect()
    })
}

fn actions() -> impl Strategy<Value = Vec<Value>> {
    let x = one_of(json!([null, "a", "ab", 2, ["a", "b"], [], "a@example.com"]));
    let action = (one_of(json!(["http", "shell"])), text("ab", 2), text("ab", 2), x)
        .prop_map(|(kind, name, target, x)| json!({"kind": kind, "name": name, "target": target, "params_redacted": {"x": x}}));
    vec(action, 8)
}

fn default() -> impl Strategy<Value = Value> {
    one_of(json!(["ALLOW", "ALLOW", "REQUIRE_APPROVAL", "BLOCK"]))
}

/// As JSON text with every object's keys in reverse, read back as a file would be.
fn with_keys_reversed(value: &Value) -> Value {
    fn write(value: &Value) -> String {
        match value {
            Value::Object(map) => format!(
                "{{{}}}",
                text::listed(
                    map.iter().rev().map(|(key, value)| format!("{key:?}: {}", write(value)))
                )
            ),
            Value::Array(items) => format!("[{}]", text::listed(items.iter().map(write))),
            scalar => scalar.to_string(),
        }
    }
    document::parse(&write(value), document::Syntax::Yaml).unwrap().remove(0).value
}

/// `fnmatchcase`, as slowly and plainly as it can be written.
fn fnmatch(glob: &[char], text: &[char]) -> bool {
    let first_member = if glob.get(1) == Some(&'!') { 2 } else { 1 };
    let close = (first_member + 1..glob.len()).find(|at| glob[*at] == ']');
    match (glob.first(), text.first(), close) {
        (None, first, _) => first.is_none(),
        (Some('*'), _, _) => (0..=text.len()).any(|skip| fnmatch(&glob[1..], &text[skip..])),
        (_, None, _) => false,
        (Some('['), Some(c), Some(close)) => {
            let (mut at, mut is_member) = (first_member, false);
            while at < close {
                let width = if at + 2 < close && glob[at + 1] == '-' { 3 } else { 1 };
                is_member |= (glob[at]..=glob[at + width - 1]).contains(c);
                at += width;
            }
            is_member == (first_member == 1) && fnmatch(&glob[close + 1..], &text[1..])
        }
        (Some(wanted), Some(c), _) => {
            (*wanted == '?' || wanted == c) && fnmatch(&glob[1..], &text[1..])
        }
    }
}

fn assert_as_fnmatch(glob: &str, texts: &[String]) {
    let compiled = Glob::try_from(glob.to_owned()).unwrap();
    let chars = |text: &str| text.chars().collect::<Vec<_>>();
    // Random texts rarely match, so some are made from the glob itself.
    let near = texts.iter().map(|text| glob.replace('*', text).replace('?', "é"));
    for text in near.chain(texts.iter().cloned()) {
        assert_eq!(
            compiled.matches(&text),
            fnmatch(&chars(glob), &chars(&text)),
            "{glob:?} on {text:?}"
        );
    }
}

#[test]
fn the_largest_globs_compile() {
    for (glob, text) in [
        ("?".repeat(1024), "🛑".repeat(1024)),
        ("*🛑".repeat(512), "🛑".repeat(512)),
        ("[!é]".repeat(256), "a".repeat(256)),
    ] {
        assert!(Glob::try_from(glob).unwrap().matches(&text));
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn globs_of_stars_are_fnmatch(glob in text("**a./\\{},é\n]!", 6), texts in vec(text("a./\\é\n", 3), 6)) {
        assert_as_fnmatch(&glob, &texts);
    }

    #[test]
    fn globs_with_classes_are_fnmatch(before in text("*?a[", 2), members in text("!]-az^\\é&[", 5), after in text("*?]", 1), texts in vec(text("!]-amz^\\é&[\n", 2), 12)) {
        assert_as_fnmatch(&format!("{before}[{members}]{after}"), &texts);
    }

    #[test]
    fn a_glob_contains_only_what_it_matches(outer in text("**?ab[]", 4), inner in text("*?aab[]", 5), texts in vec(text("ab", 4), 16)) {
        let (outer, inner) = (Glob::try_from(outer).unwrap(), Glob::try_from(inner).unwrap());
        if Glob::all_within(std::slice::from_ref(&inner), std::slice::from_ref(&outer)) {
            prop_assert!(texts.iter().all(|text| outer.matches(text) || !inner.matches(text)));
        }
    }

    #[test]
    fn a_regex_is_either_refused_with_a_rewrite_or_run(pattern in text(r"ab()()[]|*+?{}1,^$\\Zs.:i", 9)) {
        let (stack, findings) = link(&[&[on_x(json!({"regex": pattern}))]]);
        if let Some(finding) = findings.first() {
            prop_assert!(findings.len() == 1 && finding.code == Code::InvalidRegex && !finding.fix.is_empty());
            prop_assert_eq!(stack.rules().count(), 0);
        } else {
            prop_assert_eq!(stack.rules().count(), 1);
            prop_assert!(evaluate(&stack, &x_is("ab\n".into())).skipped.is_empty());
            // Without these, Python's syntax and Rust's mean the same.
            if !pattern.contains(['$', '\\', '[', '{']) {
                prop_assert_eq!(fires(&stack, "ab\n".into()), regex::Regex::new(&pattern).unwrap().is_match("ab\n"));
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_order_of_rules_files_or_keys_changes_hash_or_verdict(
        (entries, shuffled) in (rules("PL"), amendments()).prop_map(|(rules, amendments)| [rules, amendments].concat())
            .prop_flat_map(|entries| (Just(entries.clone()), Just(entries).prop_shuffle())),
        default in default(), cut in 0..10_usize, actions in actions(),
    ) {
        let (one, _) = link(&[&[json!({"default_verdict": default, "rules": entries})]]);
        let (first, second) = shuffled.split_at(cut.min(shuffled.len()));
        let files = [json!({"rules": first}), json!({"default_verdict": default, "rules": second})];
        let (other, _) = link(&[&files.map(|file| with_keys_reversed(&file))]);
        for facts in actions.into_iter().map(facts) {
            prop_assert_eq!(json!(evaluate(&one, &facts).verdict), json!(evaluate(&other, &facts).verdict));
        }
    }

    #[test]
    fn a_lower_layer_never_weakens_the_platform(
        platform in rules("PL"), own in prop_oneof![rules("TE"), rules("PL")], amendments in amendments(), application in amendments(),
        defaults in (default(), default()), profile in one_of(json!([null, "watch"])), actions in actions(),
    ) {
        let spec = |default: &Value, rules: &[Value]| json!({"default_verdict": default, "rules": rules});
        let (firm, soft): (Vec<Value>, Vec<Value>) = platform.iter().cloned().partition(|rule| rule["overridable"].is_null());
        let own = library("own", json!({"rules": own, "profiles": {"watch": {"mode": "shadow"}}}));
        let tenant = with(spec(&defaults.1, &amendments), json!({"imports": [with(pin(&own), json!({"profile": profile}))]}));
        let alone = clean(&[&[spec(&defaults.0, &firm)]]);
        let (all, _) = link(&[&[spec(&defaults.0, &platform)], &[tenant, own], &[json!({"rules": application})]]);
        for facts in actions.into_iter().map(facts) {
            let (alone, all) = (evaluate(&alone, &facts).verdict, evaluate(&all, &facts).verdict);
            // An overridable rule, softened, may answer in place of a stricter default: the platform allowed that.
            prop_assert!(all.decision >= alone.decision || alone.default_applied && !soft.is_empty());
            let kept = |hit: &Hit<'_>| all.hits.iter().any(|other| json!(other) == json!(hit));
            // Masking is not tried on what is blocked, so only then may a hit on the masked action be missing.
            prop_assert!(alone.hits.iter().filter(|hit| hit.origin.is_some()).all(kept) || all.decision == Decision::Block && alone.findings.len() == 1);
            prop_assert!(alone.masked_params.is_none() || all.masked_params == alone.masked_params || all.decision == Decision::Block);
        }
    }

    #[test]
    fn the_index_hides_no_rule(mut rules in rules("PL"), amendments in amendments(), actions in actions()) {
        rules.retain(|rule| rule["check"].is_null());
        let (stack, _) = link(&[&[json!({"rules": rules})], &[json!({"rules": amendments})]]);
        for facts in actions.into_iter().map(facts) {
            // `explain` goes through every rule without the index.
            let Explanation { verdict, rules, .. } = explain(&stack, &facts);
            let fired: Vec<_> = rules.iter().filter(|rule| rule.outcome == RuleOutcome::Fired).map(|rule| rule.rule_id).collect();
            prop_assert_eq!(fired, verdict.hits.iter().filter_map(|hit| hit.origin.map(|_| hit.rule_id)).collect::<Vec<_>>());
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_global_rejects: 10_000, ..seeded(1200) })]

    /// A rule with a name prefix always runs its regex, and one without goes through the prefilter.
    #[test]
    fn the_literal_prefilter_loses_no_hit(
        regex in pieces(&["ski", "SKI", "sk", "i", "é", "ſ", "[sS]", "[sk]", "|", "?", "*", "+", r"\b", "$", "(ski|kis)", "(?:kis)", "(?i:ski)", "(k|)"], 5),
        flags in proptest::sample::select(&["", "(?i)"][..]),
        texts in proptest::collection::vec(pieces(&["ski", "SKI", "kis", "s", "k", "I", "é", "É", "ſ", "\u{212a}", "İ", "ı", " ", "\n"], 5), 12),
    ) {
        let (leaf, other) = (
            json!({"field": "action.params_redacted.x", "regex": format!("{flags}{regex}")}),
            json!({"field": "action.target", "regex": "kis"}),
        );
        let conditions = [leaf.clone(), json!({"any": [other, leaf]}), json!({"all": [{"not": other}, leaf]}), json!({"not": leaf})];
        let spec = |scope: Value| {
            let each = |(n, when)| rule(&format!("EX-00{n}"), json!({"when": when, "applies_to": scope}));
            json!({"rules": conditions.iter().enumerate().map(each).collect::<Value>()})
        };
        let [(filtered, findings), (plain, _)] = [json!({}), json!({"name_globs": ["n*"]})].map(|scope| link(&[&[spec(scope)]]));
        prop_assume!(!has_errors(&findings));
        for text in &texts {
            let facts = x_is(json!([{"k": text}]));
            prop_assert_eq!(ids(&evaluate(&filtered, &facts).verdict), ids(&evaluate(&plain, &facts).verdict), "{}", text);
        }
    }
}

#[test]
fn a_regex_that_a_lower_layer_puts_in_is_not_prefiltered_by_the_old_one() {
    let when = json!({"field": "action.params_redacted.x", "regex": {"$param": "words"}});
    let parameters = json!({"words": {"default": "drop", "schema": {"type": "string"}}});
    let above = json!({"rules": [rule("EX-001", json!({"when": when, "parameters": parameters, "overridable": true}))]});
    let below =
        json!({"rules": [{"rule_id": "EX-001", "override": {"parameters": {"words": "wipe"}}}]});
    let stack = clean(&[&[above], &[below]]);
    assert!(fires(&stack, json!("wipe")) && !fires(&stack, json!("drop")));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_further_reading_loosens_a_verdict(
        platform in rules("PL"), tenant in rules("TN"), defaults in (default(), default()), actions in actions(),
        unseen in select(vec![None, Some(Unseen::Body), Some(Unseen::BodyFields), Some(Unseen::Object)]),
    ) {
        let layers = [(platform, defaults.0), (tenant, defaults.1)]
            .map(|(rules, default)| [json!({"rules": rules, "default_verdict": default})]);
        let (stack, _) = link(&[&layers[0], &layers[1]]);
        let reading = |action: &Value| {
            let action = facts(action.clone()).proposal().action.clone();
            Reading { action, adapter: "other/1".to_owned(), unseen }
        };
        let judged = |further: &[Value]| {
            let facts = facts(actions[0].clone()).built_by_adapter(None, further.iter().map(reading).collect());
            let Evaluation { verdict, asking, .. } = evaluate(&stack, &facts);
            let asking = asking.iter().map(|it| (it.layer, it.rule.map(|it| it.rule.rule_id.clone())));
            (verdict.decision, verdict.would_decision, asking.collect::<Vec<_>>())
        };
        let plain = evaluate(&stack, &facts(actions[0].clone())).verdict.decision;
        prop_assert!(plain <= judged(&[]).0);
        for count in 1..actions.len() {
            let (fewer, more) = (judged(&actions[1..count]), judged(&actions[1..=count]));
            prop_assert!(fewer.0 <= more.0 && fewer.1 <= more.1, "{fewer:?} {more:?}");
            prop_assert!(fewer.2.iter().all(|asking| more.2.contains(asking)), "{fewer:?} {more:?}");
        }
    }
}
