use kuberein_engine::{
    CompileOptions, Envelope, Layer, LayerKind, Libraries, OfflineContext, Owner, Purpose, Stack,
    compile, evaluate, has_errors,
};

use super::*;

/// Returns how many rule sets it checked.
fn conform(file: &str) -> usize {
    let suites =
        std::fs::read_to_string(repository().join("cli/tests/conformance").join(file)).unwrap();
    for (line, number) in suites.lines().zip(1..) {
        let suite: Value = serde_json::from_str(line).unwrap();
        let list = |key: &str| suite[key].as_array().cloned().unwrap_or_default();
        let policy = json!({"default_verdict": suite["default_verdict"], "rules": suite["rules"]});
        let folder = Folder::with(&[("policy.json", &policy.to_string())]);

        let lint = folder.run("lint -o json policy.json", "");
        let report = lint.lines().remove(0);
        let is_refused = !list("errors").is_empty() || has_empty_glob(&policy);
        assert_eq!(lint.code, i32::from(is_refused), "{file}:{number}: {report}");
        for (severity, code) in ["error", "warning"].iter().flat_map(|severity| {
            list(&format!("{severity}s")).into_iter().map(move |code| (severity, code))
        }) {
            let is_it =
                |finding: &Value| finding["code"] == code && finding["severity"] == *severity;
            assert!(
                report["findings"].as_array().unwrap().iter().any(is_it),
                "{file}:{number}: no {code} in {report}"
            );
        }

        let cases = list("cases");
        let input: String = cases.iter().map(|case| format!("{}\n", case["input"])).collect();
        let (hash, verdicts) = if has_empty_glob(&policy) {
            assert!(lint.stdout.contains("the glob `` is empty"), "{file}:{number}: {report}");
            as_stored_revision(policy, &input)
        } else {
            (
                report["policy_hash"].clone(),
                folder.run("check -o json -p policy.json", &input).lines(),
            )
        };
        if let Some(wanted) = suite.get("policy_hash") {
            assert_eq!(hash, *wanted, "{file}:{number}");
        }
        assert_eq!(verdicts.len(), cases.len(), "{file}:{number}");
        for (index, (case, mut verdict)) in cases.iter().zip(verdicts).enumerate() {
            verdict["hits"] = verdict["hits"]
                .as_array()
                .unwrap()
                .iter()
                .map(|hit| hit["rule_id"].clone())
                .collect();
            for (key, wanted) in case["expect"].as_object().unwrap() {
                assert_eq!(verdict[key], *wanted, "{file}:{number}, case {index}, {key}");
            }
        }
    }
    suites.lines().count()
}

/// Lint refuses these, but one that an earlier release stored must keep its hash and its verdicts.
fn has_empty_glob(policy: &Value) -> bool {
    let rules = policy["rules"].as_array().into_iter().flatten();
    let lists = rules.filter_map(|rule| rule["applies_to"].as_object()).flat_map(|it| it.values());
    lists.filter_map(Value::as_array).flatten().any(|glob| glob == "")
}

/// The hash, and a verdict for each line of `input`.
fn as_stored_revision(policy: Value, input: &str) -> (Value, Vec<Value>) {
    let libraries = Libraries::default();
    let options =
        CompileOptions { owner: Owner::Platform, libraries: &libraries, purpose: Purpose::Reopen };
    let (source, findings) = compile(policy, options);
    assert!(!has_errors(&findings), "{findings:?}");
    let (layer, _) = Layer::new(LayerKind::Platform, &[(String::new(), &source)], &[]);
    let ((stack, _), context) = (Stack::default().with(&layer), OfflineContext::default());
    let verdict = |line: &str| {
        let Envelope { claim, given } = Envelope::parse(line.as_bytes()).unwrap();
        let (facts, _) = context.facts(&stack, &given, claim, jiff::Timestamp::now(), String::new);
        json!(evaluate(&stack, &facts).verdict)
    };
    (json!(stack.hash()), input.lines().map(verdict).collect())
}

#[test]
fn verdicts() {
    assert_eq!(conform("verdicts.jsonl"), 60);
}

#[test]
fn edges() {
    assert_eq!(conform("edges.jsonl"), 19);
}

#[test]
fn lint() {
    assert_eq!(conform("lint.jsonl"), 37);
}
