//! A server that is a child process, with one message to a line.
//!
//! Each direction has a thread that waits on its pipe, since that adds the least delay.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStdin, Command, ExitCode, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::FutureExt;
use kuberein_adapters::mcp::{Frame, Id, MAX_MESSAGE_BYTES};
use kuberein_server::terminated;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Child;
use tokio::runtime::Handle;
use tokio::task::{block_in_place, spawn_blocking};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use crate::pending::{Expected, Pending};
use crate::proxy::Proxy;
use crate::requests::{dispatch, unreadable};
use crate::responses::{Relayed, withhold};
use crate::tool_list::Server;

/// How long the server has to finish its work once the client has gone.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);
/// How long it has after SIGTERM, and how long its last output has once it has exited.
const GRACE: Duration = Duration::from_secs(1);
const TOO_LARGE: &str = "the message is larger than 64 MiB";

struct Session {
    proxy: Proxy,
    pending: Pending,
    /// `None` once it has been closed.
    to_server: Mutex<Option<ChildStdin>>,
}

/// Returns the server's exit code.
pub async fn run(proxy: Proxy, mut command: Command) -> anyhow::Result<ExitCode> {
    let (signal, program) = (terminated()?, command.get_program().display().to_string());
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let child = tokio::process::Command::from(command).kill_on_drop(true).spawn();
    let mut child = child.with_context(|| format!("can't start {program}"))?;
    let (input, output) =
        child.stdin.take().zip(child.stdout.take()).context("the server has no pipes")?;
    let (to_server, output) =
        (Mutex::new(Some(input.into_owned_fd()?.into())), output.into_owned_fd()?);
    let session = Arc::new(Session { proxy, pending: Pending::default(), to_server });

    let (of_client, of_server) = (Arc::clone(&session), Arc::clone(&session));
    let from_client = spawn_blocking(move || of_client.read_client());
    let from_server = spawn_blocking(move || of_server.read_server(std::fs::File::from(output)));
    let abandoned = async {
        let _ = from_client.await;
        tokio::time::sleep(EXIT_PATIENCE).await;
    };
    tokio::select! {
        _ = child.wait() => {}
        () = abandoned => stop(&mut child).await?,
        () = signal => stop(&mut child).await?,
    }
    let status = child.wait().await?;
    // Something that the server has started may hold its output open.
    let _ = timeout(GRACE, from_server).await;
    let code = status.code().or(status.signal().map(|it| 128 + it));
    Ok(code.and_then(|it| u8::try_from(it).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}

async fn stop(child: &mut Child) -> io::Result<()> {
    if let Some(pid) = child.id().and_then(|it| Pid::from_raw(it.cast_signed())) {
        kill_process(pid, Signal::TERM)?;
    }
    match timeout(GRACE, child.wait()).await {
        Ok(status) => status.map(drop),
        Err(_) => child.kill().await,
    }
}

impl Session {
    /// Returns once the client has closed its end, and each of its messages has been dealt with.
    fn read_client(self: Arc<Self>) {
        let (mut input, waiting) = (io::stdin().lock(), TaskTracker::new());
        while let Some(line) = Line::read(&mut input) {
            let frame = if line.is_whole { Frame::read(&line.bytes) } else { Err(TOO_LARGE) };
            match frame {
                Err(_) if line.bytes.trim_ascii().is_empty() => {}
                Err(why) => to_client(unreadable(&line.bytes, why).as_bytes()),
                Ok(frame) => {
                    // Most are done at once, and keep their order. One that must wait holds up no other.
                    let mut handling = Box::pin(Arc::clone(&self).handle(frame));
                    if (&mut handling).now_or_never().is_none() {
                        waiting.spawn(handling);
                    }
                }
            }
        }
        self.proxy.closing.cancel();
        waiting.close();
        Handle::current().block_on(waiting.wait());
        self.to_server.lock().take();
    }

    async fn handle(self: Arc<Self>, frame: Frame) {
        let dispositions = self.proxy.admit(&frame, "", &self.pending, &*self).await;
        block_in_place(|| {
            // Under the lock, so that a cancellation can't overtake its request.
            let mut to_server = self.to_server.lock();
            let (forwards, answers) = dispatch(dispositions, &self.pending);
            if let Some(text) = frame.holding(forwards.into_iter().map(|it| it.text).collect()) {
                write_line(to_server.as_mut(), text.as_bytes());
            }
            drop(to_server);
            if let Some(text) = frame.holding(answers) {
                to_client(text.as_bytes());
            }
        });
    }

    fn read_server(&self, output: impl Read) {
        let (mut output, runtime) = (BufReader::with_capacity(64 << 10, output), Handle::current());
        while let Some(Line { bytes, is_whole }) = Line::read(&mut output) {
            let relayed = match is_whole {
                true => runtime.block_on(self.proxy.relay(&bytes, &self.pending)),
                false => Relayed::Replaced(withhold(&bytes, TOO_LARGE, &self.pending)),
            };
            match relayed {
                Relayed::Unchanged => to_client(&bytes),
                Relayed::Replaced(texts) => texts.iter().for_each(|it| to_client(it.as_bytes())),
            }
        }
    }
}

impl Server for Session {
    async fn send(&self, id: &Id, request: String, expected: Expected) {
        self.pending.add(id, expected);
        block_in_place(|| write_line(self.to_server.lock().as_mut(), request.as_bytes()));
    }
}

fn to_client(line: &[u8]) {
    write_line(Some(&mut io::stdout().lock()), line);
}

/// A write fails only if the other side has gone, which `run` finds out by itself.
fn write_line(out: Option<&mut impl Write>, line: &[u8]) {
    let _ = out.map(|it| it.write_all(&[line, b"\n"].concat()));
}

struct Line {
    /// Of a line that is too long, only its two ends, at one of which its id will be.
    bytes: Vec<u8>,
    is_whole: bool,
}

impl Line {
    const END_BYTES: usize = 4096;

    fn read(input: &mut impl BufRead) -> Option<Self> {
        let (mut bytes, mut is_whole) = (Vec::new(), true);
        loop {
            let count =
                input.take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut bytes).ok()?;
            let has_ended = bytes.pop_if(|it| *it == b'\n').is_some() || count <= MAX_MESSAGE_BYTES;
            is_whole &= has_ended;
            if !is_whole {
                bytes.drain(
                    Self::END_BYTES
                        ..bytes.len().saturating_sub(Self::END_BYTES).max(Self::END_BYTES),
                );
            }
            if has_ended {
                return (count > 0 || !is_whole).then_some(Self { bytes, is_whole });
            }
        }
    }
}
