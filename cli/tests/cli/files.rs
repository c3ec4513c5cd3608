use super::*;

fn cluster_policy() -> String {
    manifest("ClusterPolicy", "name: p", &format!("rules:\n{RULES}"))
}

#[test]
fn a_policy_is_the_same_however_it_is_saved() {
    let item = indented(&format!("{}status: {{observedGeneration: 1}}", cluster_policy()));
    let kyverno = "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nspec: {on: 08}\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{RULES}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [(&str, Vec<u8>); 8] = [
        ("p.yml", RULES.into()),
        ("P.YAML", format!("\u{feff}---\n{}", cluster_policy()).replace('\n', "\r\n").into()),
        ("p.yaml", utf16),
        ("a/b/p.yaml", format!("# only a comment\n---\n{kyverno}--- # next\nrules:\n{RULES}---\n").into()),
        ("p.yaml", format!("apiVersion: v1\nkind: List\nitems:\n-{}", item.strip_prefix(' ').unwrap()).into()),
        ("p.yaml", "- <<: &shared {name: 'n', message: m}\n  rule_id: AA-01\n  verdict: BLOCK".into()),
        ("p.json", "\u{feff}{\r\n\t\"rules\": [{\"rule_id\": \"AA-01\", \"name\": \"n\", \"message\": \"m\", \"verdict\": \"BLOCK\"}]}".into()),
        ("p.yaml", manifest("Policy", "name: p", &format!("rules:\n{RULES}")).into()),
    ];
    for (name, content) in forms {
        let folder = Folder::with(&[("README.md", "# Not a policy")]);
        folder.write(name, &content);
        let report = folder.lint(&format!(". {name}"));
        assert_eq!(
            (&report["policy_hash"], &report["findings"]),
            (&json!(HASH), &json!([])),
            "{}",
            String::from_utf8_lossy(&content)
        );
    }
}

#[test]
fn a_configmap_mount_is_read_once() {
    let folder = Folder::with(&[("..2026_01_01/p.yaml", RULES), ("..2025_old/p.yaml", RULES)]);
    std::os::unix::fs::symlink("..2026_01_01", folder.0.path().join("..data")).unwrap();
    std::os::unix::fs::symlink("..data/p.yaml", folder.0.path().join("p.yaml")).unwrap();
    assert_eq!(folder.lint(".")["policy_hash"], HASH);
}

#[test]
fn nothing_that_might_be_a_policy_is_passed_over() {
    let bomb: String =
        (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    for (text, words) in [
        (cluster_policy().replace("kuberein.io", "kuberien.io"), "is not Kuberein's API version"),
        (cluster_policy().replace("v1alpha1", "v1"), "is not Kuberein's API version"),
        (
            cluster_policy().replace("ClusterPolicy", "Clusterpolicy"),
            "did you mean `ClusterPolicy`?",
        ),
        (
            cluster_policy().replace("apiVersion", "apiversion"),
            "needs both `apiVersion` and `kind`",
        ),
        (cluster_policy().replace("name: p", "name: p, namspace: a"), "did you mean `namespace`?"),
        (cluster_policy() + "default_verdict: BLOCK\n", "go under `spec`"),
        (format!("{0}---\n{0}", cluster_policy()), "would keep only one"),
        ("rule_id: AA-01\n".to_owned(), "one rule, not a list"),
        ("replicas: 3\n".to_owned(), "not a manifest, a policy or a list of rules"),
        ("# nothing\n".to_owned(), "there is no policy"),
        ("\n".to_owned(), "is empty"),
        ("apiVersion: v1\nkind: Namespace\n".to_owned(), "there is no policy"),
        (format!("a0: &a0 x\n{bomb}"), "alias"),
        ("- ".repeat(100_000), "depth"),
        (format!("{}x", "- ".repeat(99)), "must be an object"),
    ] {
        let ran = Folder::with(&[("p.yaml", &text)]).run("lint .", "");
        assert!(
            ran.code == 1
                && ran.stdout.starts_with("error[invalid_")
                && ran.stdout.to_lowercase().contains(&words.to_lowercase()),
            "{words}: {ran:?}"
        );
    }
    let folder = Folder::with(&[("p.yaml", RULES), ("empty/notes.txt", "")]);
    folder.write("latin1.yaml", b"- name: Gr\xf6\xdfe");
    for (path, words) in
        [("missing", "No such file"), ("empty", "no .yaml"), ("latin1.yaml", "valid UTF-8")]
    {
        let finding = folder.lint(&format!("p.yaml {path}"))["findings"][0].clone();
        assert!(
            finding["file"] == path && finding["message"].as_str().unwrap().contains(words),
            "{finding}"
        );
    }
}

#[test]
fn findings_carry_their_file_and_line() {
    let second = format!(
        "{}---\n{}",
        cluster_policy(),
        manifest("Policy", "name: q", &format!("rules:\n{RULES}  mode: é"))
    );
    let json = "[\n\t{\"rule_id\": \"BB-01\", \"name\": \"\\ud83d\\uded1\", \"message\": \"m\",\n\t\"verdict\": \"ALLOW\"}]";
    let folder = Folder::with(&[
        ("a.yaml", &second.replace('\n', "\r\n")),
        ("b.json", json),
        ("c.yaml", "rules:\n  - a: [\n  b\n"),
    ]);
    let report = folder.lint("a.yaml b.json c.yaml");
    let places = report["findings"].as_array().unwrap().iter().map(|f| {
        format!("{} {}:{} {}", f["code"], f["file"], f["line"], f["rule_id"]).replace('"', "")
    });
    assert_eq!(
        places.collect::<Vec<_>>(),
        [
            "duplicate_rule_id a.yaml:16 AA-01",
            "invalid_rule a.yaml:20 AA-01",
            "allow_rule b.json:3 BB-01",
            "invalid_file c.yaml:2 null"
        ]
    );
}

#[test]
fn a_walk_skips_other_tools_files_and_what_kuberein_wrote_itself() {
    let written: String = ["Approval", "Usage", "History", "PolicyBundle", "PolicyRevision"]
        .map(|kind| format!("---\n{}", manifest(kind, "name: a", "steps: 1")))
        .concat();
    let folder = Folder::with(&[
        ("p.yaml", RULES),
        ("kustomization.yaml", "resources: [p.yaml]"),
        ("patch.yaml", "- {op: add, path: /metadata/labels/a, value: b}"),
        ("renovate.json", r#"{"extends": []}"#),
        ("chart/Chart.yaml", "apiVersion: v2\nname: c"),
        ("chart/values.yaml", &format!("rules:\n{RULES}")),
        ("chart/values-prod.yaml", "replicas: 3"),
        (".yamllint.yml", "rules: {line-length: disable}"),
        (".vscode/settings.json", "{ // not JSON"),
        ("cluster.yaml", &written),
    ]);
    let report = folder.lint(".");
    assert_eq!((&report["policy_hash"], &report["findings"]), (&json!(HASH), &json!([])));
    assert_eq!(folder.lint(". kustomization.yaml")["findings"][0]["code"], "invalid_file");
}

#[test]
fn a_policy_is_read_whatever_its_file_is_called() {
    let list = format!(
        "apiVersion: v1\nkind: List\nitems:\n- {}",
        indented(&cluster_policy()).trim_start()
    );
    for name in [".old.yaml", ".policies/p.yaml", "values.yaml"] {
        for text in [&cluster_policy(), &list, RULES, "default_verdict: BLOCK"] {
            let folder = Folder::with(&[("none.yaml", "rules: []"), (name, text)]);
            let ran = folder.run("check -p .", &proposal("a"));
            assert_eq!((ran.code, ran.stderr.as_str()), (2, ""), "{name}: {text}");
        }
        let folder = Folder::with(&[("none.yaml", "rules: []"), (name, "- rule_id: [")]);
        assert_eq!(folder.lint(".")["findings"][0]["code"], "invalid_file", "{name}");
    }
}
