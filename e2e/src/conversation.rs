//! Talking with a program a line at a time.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

use crate::{Daemon, command, profile_folder};

/// One end of a stream of lines.
pub struct Lines {
    output: Option<Box<dyn Write>>,
    input: mpsc::Receiver<String>,
}

impl Lines {
    pub fn new(input: impl Read + Send + 'static, output: impl Write + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(input)
                .split(b'\n')
                .map_while(Result::ok)
                .try_for_each(|it| sender.send(String::from_utf8(it).unwrap()))
        });
        Self { output: Some(Box::new(output)), input: lines }
    }

    /// The program's standard error is the daemon's log.
    pub fn with(command: &mut Command) -> (Self, Daemon) {
        let mut daemon = Daemon::start_piped(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let (input, output) = daemon.pipes();
        (Self::new(input, output), daemon)
    }

    pub fn send(&mut self, line: impl ToString) {
        self.send_bytes(line.to_string().as_bytes());
    }

    pub fn send_bytes(&mut self, line: &[u8]) {
        self.output.as_mut().unwrap().write_all(&[line, b"\n"].concat()).unwrap();
    }

    #[track_caller]
    pub fn line(&self) -> String {
        self.input.recv_timeout(Duration::from_secs(120)).unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    #[track_caller]
    pub fn ask(&mut self, line: impl ToString) -> Value {
        self.send(line);
        self.json()
    }

    pub fn close(&mut self) {
        self.output = None;
    }
}

/// Python, with this major version of MCP's SDK.
pub fn python_with_mcp(version: u8) -> Command {
    let mut python = command("python");
    if version == 2 {
        python.env("PYTHONPATH", profile_folder().with_file_name("tools").join("mcp2"));
    }
    python.arg("-B");
    python
}
