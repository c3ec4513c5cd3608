//! The readers, through the crate's public interface. Commands here are only read, except for the
//! harmless ones that `bash.rs` generates.

#![expect(clippy::unwrap_used, reason = "helpers fail a test by panicking")]

mod bash;
mod files;
mod kubernetes;
mod limits;
mod shell;
mod sql;
mod tools;

use kuberein_readers::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn action(kind: ActionKind, name: &str, target: &str, params: &Value) -> Lists {
    read(Action { kind, name, target, method: None, params, tags: &[], workspace: None })
}

fn bash(command: &str) -> Lists {
    action(ActionKind::Shell, "bash", "cwd:/work/app", &json!({"command": command}))
}

fn powershell(command: &str) -> Lists {
    action(ActionKind::Shell, "powershell", r"cwd:C:\work", &json!({"command": command}))
}

fn tool(name: &str, params: Value) -> Lists {
    action(ActionKind::Tool, name, "mcp:server", &params)
}

fn sql(text: &str) -> Lists {
    tool("execute_sql", json!({"sql": text}))
}

/// Each different item once, in order.
fn joined(items: impl Iterator<Item = String>) -> String {
    let mut seen = std::collections::HashSet::new();
    items.filter(|it| seen.insert(it.clone())).collect::<Vec<_>>().join("; ")
}

fn programs(lists: &Lists) -> String {
    joined(lists.commands.iter().map(|it| it.program.to_string())).replace(';', "")
}

/// Such as `delete -r /work/app/a`. A `+` after the path says that it is in the workspace.
fn files(lists: &Lists) -> String {
    joined(lists.files.iter().map(|File { access, path, recursive, in_workspace, .. }| {
        let (recursive, inside) =
            (if *recursive { " -r" } else { "" }, if *in_workspace { "+" } else { "" });
        format!("{}{recursive} {path}{inside}", <&str>::from(*access))
    }))
}

fn hosts(lists: &Lists) -> String {
    joined(lists.urls.iter().map(|it| it.host.clone()))
}

/// Such as `delete a,b all`. The object is left out for rows, where it is always `table`.
fn statements(lists: &Lists) -> String {
    joined(lists.statements.iter().map(|it| {
        let object = it.object.filter(|_| ["create", "alter", "drop"].contains(&it.verb));
        let tables = it.tables.join(",");
        let words = [
            Some(it.verb),
            object,
            Some(&tables),
            it.all_rows.then_some("all"),
            it.temporary.then_some("temporary"),
        ];
        words.into_iter().flatten().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ")
    }))
}

/// Such as `update shop/deployments/web/scale =0 [spec.replicas]`.
fn resources(lists: &Lists) -> String {
    joined(lists.resources.iter().map(|it| {
        let path = [
            it.namespace.as_deref(),
            Some(&it.resource),
            Some(&it.name),
            it.subresource.as_deref(),
        ];
        let mut text = format!(
            "{} {}",
            <&str>::from(it.verb),
            path.into_iter().flatten().collect::<Vec<_>>().join("/")
        );
        text.extend(it.replicas.map(|count| format!(" ={count}")));
        text.extend((!it.changed.is_empty()).then(|| format!(" [{}]", it.changed.join(","))));
        text.extend(it.privileged.then_some(" privileged"));
        text.extend(it.shows_content.then_some(" content"));
        text
    }))
}

/// Checks every case, so that one run shows all that are wrong.
#[track_caller]
fn expect(read: impl Fn(&str) -> String, cases: &[(&str, &str)]) {
    let got = cases.iter().map(|(text, wanted)| (text, wanted, read(text)));
    let wrong = got.filter(|(_, wanted, got)| *wanted != got);
    let wrong: Vec<_> = wrong
        .map(|(text, wanted, got)| format!("{text}\n  wanted {wanted}\n     got {got}"))
        .collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn seeded(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |it| it.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Up to `most` of these pieces, joined.
fn pieces(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    proptest::collection::vec(proptest::sample::select(pieces), 0..=most)
        .prop_map(String::from_iter)
}
