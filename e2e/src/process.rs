//! Running programs.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::{eventually, profile_folder};

/// A program that finds the pinned tools first, and no kubeconfig of the user's.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let tools = profile_folder().with_file_name("tools").join("bin");
    assert!(tools.is_dir(), "{} is missing; run `make tools`", tools.display());
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut command = Command::new(program);
    command.env(
        "PATH",
        std::env::join_paths([tools].into_iter().chain(std::env::split_paths(&path))).unwrap(),
    );
    command
        .env("KUBECONFIG", "/dev/null")
        .env("NO_PROXY", "*")
        .env_remove("RUST_LOG")
        .current_dir(crate::repository());
    command
}

pub fn kuberein() -> Command {
    command(profile_folder().join("kuberein"))
}

/// Runs the examples of a page of the manual.
pub fn run_page(page: &str) -> Command {
    let mut python = command("python");
    python.args(["-B", "e2e/manual/run_page.py"]).arg(kuberein().get_program()).arg(page);
    python
}

/// Standard output, or on failure both streams.
pub fn try_run(command: &mut Command, input: &str) -> Result<String, String> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_owned());
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(stdout) } else { Err(stdout + &stderr) }
}

#[track_caller]
pub fn run(command: &mut Command, input: &str) -> String {
    match try_run(command, input) {
        Ok(output) => output,
        Err(output) => panic!("{:?} failed: {output}", command.get_args().collect::<Vec<_>>()),
    }
}

/// A background process, killed when dropped.
pub struct Daemon {
    child: Child,
    log: NamedTempFile,
}

impl Daemon {
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let file = log.reopen().unwrap();
        let child = command
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn()
            .unwrap();
        Self { child, log }
    }

    /// Only its standard error is logged.
    pub(crate) fn start_piped(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        Self { child: command.stderr(log.reopen().unwrap()).spawn().unwrap(), log }
    }

    pub(crate) fn pipes(&mut self) -> (ChildStdout, ChildStdin) {
        (self.child.stdout.take().unwrap(), self.child.stdin.take().unwrap())
    }

    /// Both of its streams, as `kubectl logs` would give them.
    pub fn log_file(&self) -> &std::path::Path {
        self.log.path()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    /// The entries of its record that have this `type`.
    pub fn recorded(&self, kind: &str) -> Vec<Value> {
        record_entries(&self.log(), kind)
    }

    /// The address on which it says that it is listening for `purpose`.
    pub fn address(&self, purpose: &str) -> String {
        let marker = format!("listening for {purpose} on ");
        let after = |log: &str| Some(log.split_once(&marker)?.1.split_once('\n')?.0.to_owned());
        after(&eventually(|| self.log(), |log| after(log).is_some())).unwrap()
    }

    pub fn signal(&self, name: &str) {
        run(command("sh").args(["-c", &format!("kill -s {name} {}", self.child.id())]), "");
    }

    pub fn exit_status(&mut self) -> ExitStatus {
        eventually(|| self.child.try_wait().unwrap(), Option::is_some).unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.log();
            let log: String =
                log.split_inclusive('\n').filter(|line| !line.starts_with('{')).collect();
            eprintln!(
                "--- the end of a process's log\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(3000))..]
            );
        }
    }
}

/// The entries in a log that have this `type`.
pub fn record_entries(log: &str, kind: &str) -> Vec<Value> {
    let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    lines.map(|line| line["entry"].clone()).filter(|entry| entry["type"] == kind).collect()
}
