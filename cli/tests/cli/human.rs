use super::*;

#[test]
fn lint_reads_like_rustc() {
    let policy = "rules:
  - rule_id: DB-001
    name: No drops
    message: No.
    verdict: REQUIRE_APPROVAL
    aplies_to:
      kinds: [shell]
    when: {field: action.nmae, regex: 'drop(?! view)'}
";
    insta::assert_snapshot!(
        Folder::with(&[("policy.yaml", policy)]).run("lint policy.yaml", "").stdout
    );
}

#[test]
fn explain_is_a_tree() {
    insta::assert_snapshot!(
        run_in(
            &repository(),
            "explain --all -p examples/quickstart examples/proposals/refund.jsonl",
            ""
        )
        .stdout
    );
}

#[test]
fn nobodys_text_reaches_the_terminal_as_control_codes() {
    let rule =
        "- {rule_id: AA-01, name: \"\\e[2J\", message: \"\\e]0;x\\a\\nALLOW\", verdict: BLOCK}\n";
    let folder = Folder::with(&[("p.yaml", rule), ("bad.yaml", "- {\"\\e[2J\": 1} # \u{202e}\n")]);
    for arguments in ["check -p p.yaml", "explain -p p.yaml", "lint bad.yaml"] {
        let Ran { stdout, .. } = folder.run(arguments, &proposal("\u{1b}[31m\u{202e}"));
        assert!(
            stdout.contains(r"\u{1b}[")
                && !stdout.contains(['\u{1b}', '\u{7}', '\u{202e}'])
                && !stdout.contains("\nALLOW"),
            "{stdout}"
        );
    }
}

#[test]
fn findings_can_annotate_a_pull_request() {
    let folder = Folder::with(&[("a, b/p.yaml", &format!("{RULES}  \"50%\\n::error::x\": 1\n"))]);
    let github = folder.run("lint -o github .", "");
    assert_eq!((github.code, github.stdout.lines().count()), (1, 1));
    assert!(github.stdout.starts_with(r"::error file=a%2C b/p.yaml,line=5,col=3,title=invalid_rule::AA-01: unknown key `50%25\n::error::x`"), "{github:?}");

    let sarif = folder.run("lint -o sarif .", "").lines().remove(0);
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(
        json!([sarif["version"], result["ruleId"], result["level"]]),
        json!(["2.1.0", "invalid_rule", "error"])
    );
    let place = json!({"artifactLocation": {"uri": "a%2C%20b/p.yaml"}, "region": {"startLine": 5, "startColumn": 3}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);
}

#[test]
fn bash_completes_a_command() {
    let script = Folder::with(&[]).run("completions bash", "").stdout
        + "COMP_WORDS=(kuberein expl); COMP_CWORD=1; _kuberein kuberein expl; echo $COMPREPLY";
    assert_eq!(Command::new("bash").args(["-c", &script]).output().unwrap().stdout, b"explain\n");
}
