//! The manual stays true.

use std::collections::BTreeSet;

use kuberein_engine::{Code, field_paths};

use super::*;

fn pages() -> Vec<(PathBuf, String)> {
    let docs = walkdir::WalkDir::new(repository().join("docs"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let paths = docs
        .chain(
            ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "SECURITY.md"]
                .map(|name| repository().join(name)),
        )
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_lint_code_is_in_its_tables() {
    let page = std::fs::read_to_string(repository().join("docs/reference/lint.md")).unwrap();
    let artefacts = std::fs::read_to_string(repository().join("docs/guides/artefacts.md")).unwrap();
    let rows = table_rows(&page).chain(table_rows(&artefacts));
    let listed: BTreeSet<&str> = rows.flat_map(|(first, _)| in_backticks(first)).collect();
    let missing = Code::ALL.iter().map(|code| code.as_str()).filter(|code| !listed.contains(code));
    assert_eq!(missing.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_field_is_listed_under_its_own_parent() {
    let page = std::fs::read_to_string(repository().join("docs/reference/language.md")).unwrap();
    let section = page.split("## Fields").nth(1).unwrap().split("\n## ").next().unwrap();
    let mut listed = BTreeSet::new();
    for (parent, fields) in table_rows(section) {
        let parent = in_backticks(parent).next().map_or(String::new(), |it| format!("{it}."));
        listed.extend(in_backticks(fields).map(|field| format!("{parent}{field}")));
    }
    assert_eq!(field_paths().filter(|path| !listed.contains(*path)).collect::<Vec<_>>(), [""; 0]);
}

/// Each row's first cell, and the rest of it.
fn table_rows(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.lines().filter_map(|line| line.strip_prefix("| ")?.split_once(" | "))
}

fn in_backticks(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

#[test]
fn the_policies_on_each_page_lint_clean() {
    let mut checked = 0;
    for (path, text) in pages() {
        // A block that is written to a file, or given to Helm, is checked as the page's examples are run.
        let blocks =
            text.split("\n```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        let policies: Vec<&str> = blocks.filter(|block| block.contains("rule_id:")).collect();
        if !policies.is_empty() {
            let report = Folder::with(&[("page.yaml", &policies.join("---\n"))]).lint("page.yaml");
            assert_eq!(report["findings"], json!([]), "{}", path.display());
            checked += 1;
        }
    }
    assert!(checked >= 4);
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
}

#[test]
fn every_link_leads_somewhere() {
    for (path, text) in pages() {
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                let page = std::fs::read_to_string(&target).unwrap();
                page.lines().filter(|it| it.starts_with('#')).any(|it| anchor(it) == heading)
            };
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "{}: {link}",
                path.display()
            );
        }
    }
}
