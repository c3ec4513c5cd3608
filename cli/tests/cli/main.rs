//! The commands that need no cluster.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "helpers fail a test by panicking"
)]

mod baseline;
mod bundles;
mod callers;
mod check;
mod conformance;
mod diff;
mod diff_callers;
mod docs;
mod files;
mod hook;
mod human;
mod layout;
mod mistakes;
mod records;
mod time;
mod verify;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const RULES: &str = "- rule_id: AA-01\n  name: 'n'\n  message: m\n  verdict: BLOCK\n";
const HASH: &str = "72d5510732661210eb5b5ad762495e4f9d3defe50405bdd9f95378851214ecaa";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// A folder to run in.
struct Folder(TempDir);

#[derive(Debug)]
struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn run(&self, arguments: &str, input: &str) -> Ran {
        run_in(self.0.path(), arguments, input)
    }

    fn lint(&self, arguments: &str) -> Value {
        self.run(&format!("lint -o json {arguments}"), "").lines().remove(0)
    }
}

fn run_in(folder: &Path, arguments: &str, input: &str) -> Ran {
    let stdin = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&stdin, input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_kuberein"));
    command.args(arguments.split_whitespace()).current_dir(folder).env_remove("CLICOLOR_FORCE");
    command.env("XDG_STATE_HOME", folder.join("state")).env("HOME", "/home/kim");
    for variable in ["CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR", "GEMINI_PROJECT_DIR"] {
        command.env_remove(variable);
    }
    let output = command.stdin(stdin.reopen().unwrap()).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), stdout, stderr }
}

impl Ran {
    fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn manifest(kind: &str, metadata: &str, spec: &str) -> String {
    format!(
        "apiVersion: kuberein.io/v1alpha1\nkind: {kind}\nmetadata: {{{metadata}}}\nspec:\n{}",
        indented(spec)
    )
}

/// A further document: a Mandate in the namespace shop, with `more` in its spec.
fn mandate(name: &str, account: &str, more: &str) -> String {
    let spec =
        format!("service_account: {account}\nvalid: {{until: 2099-01-01T00:00:00Z}}\n{more}");
    format!("---\n{}", manifest("Mandate", &format!("name: {name}, namespace: shop"), &spec))
}

/// A further document.
fn namespace(name: &str, labels: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: {name}, labels: {{{labels}}}}}\n"
    )
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

fn proposal(name: &str) -> String {
    format!(
        "{}\n",
        json!({"principal": {"human_hash": "h"}, "action": {"kind": "shell", "name": name, "target": "t"}})
    )
}
