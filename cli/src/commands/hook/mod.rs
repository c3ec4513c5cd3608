//! `hook`. Agents run a tool when its hook fails, so every failure here must become a denial.

mod config;
mod folders;

use std::io::{Read, Write};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use clap::ValueEnum;
use kuberein_adapters::hook::{Event, Stage, can_prompt, denial};
use kuberein_adapters::mcp::MAX_MESSAGE_BYTES;
use kuberein_adapters::tool_call::{Question, Ruling, Source};
use kuberein_decider::{Decider, Local, UsageFile};
use kuberein_decision::cannot_judge;
use kuberein_engine::text::printable;

use super::daemon;
use super::decider::{Choice, DeciderArgs};

#[derive(clap::Args)]
pub struct Args {
    agent: Agent,
    #[command(flatten)]
    decider: DeciderArgs,
    /// Deny if there is no verdict by then. It must be less than the agent's own timeout
    #[arg(long, value_name = "DURATION", default_value = "8s", value_parser = daemon::duration)]
    timeout: Duration,
    /// Print the agent's settings for this hook, with the other arguments as given
    #[arg(long)]
    print_config: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Agent {
    ClaudeCode,
    Codex,
    Gemini,
    Copilot,
}

impl From<Agent> for Source {
    fn from(agent: Agent) -> Self {
        match agent {
            Agent::ClaudeCode => Self::ClaudeCode,
            Agent::Codex => Self::Codex,
            Agent::Gemini => Self::Gemini,
            Agent::Copilot => Self::Copilot,
        }
    }
}

pub fn run(Args { agent, decider, timeout, print_config }: Args) -> anyhow::Result<ExitCode> {
    let (source, started) = (Source::from(agent), Instant::now());
    if print_config {
        decider.choose()?;
        return config::print(source, timeout);
    }
    if decider.is_local() {
        let _ = std::thread::Builder::new().spawn(kuberein_engine::warm_up);
    }
    let left = || timeout.saturating_sub(started.elapsed());
    let workspace = decider.workspace();
    let mut event = match within(left(), move || read(source, workspace?)) {
        Ok(event) => event,
        Err(error) => return Ok(deny_unread(Some(source), &format!("{error:#}"))),
    };
    let result = match &event.stage {
        Stage::Before => None,
        Stage::After(result, _) => Some(Arc::clone(result)),
        Stage::AfterFailure => return Ok(ExitCode::SUCCESS),
    };
    let (is_about_result, question) = (
        result.is_some(),
        Question { call: Arc::new(event.call.clone()), result, is_later_round: false },
    );
    let ruling = within(left(), move || rule(decider, &question)).unwrap_or_else(|error| {
        Ruling::of_failure(&printable(&format!("{error:#}")), is_about_result)
    });
    Ok(match event.answer(ruling).map(|answer| writeln!(std::io::stdout(), "{answer}")) {
        Some(Err(error)) => deny_unread(None, &error.to_string()),
        _ => ExitCode::SUCCESS,
    })
}

/// The denial for a command line that can't be parsed. `None` unless it is that of a hook.
pub fn deny_usage(error: &clap::Error) -> Option<ExitCode> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    if *arguments.first()? != "hook" || arguments.iter().any(|it| it == "--print-config") {
        return None;
    }
    let agent = arguments.iter().find_map(|it| Agent::from_str(it.to_str()?, false).ok());
    Some(deny_unread(
        agent.map(Source::from),
        &format!("the hook's command line is wrong: {}", error.kind()),
    ))
}

/// Every agent takes exit code 2 for a denial, whatever the event.
fn deny_unread(source: Option<Source>, why: &str) -> ExitCode {
    let reason = printable(&cannot_judge(why)).into_owned();
    let _ = source.map(|it| writeln!(std::io::stdout(), "{}", denial(it, &reason)));
    let _ = writeln!(std::io::stderr(), "{reason}");
    ExitCode::from(2)
}

/// On a thread of its own, so that neither a wait nor a crash can keep the answer from being given.
fn within<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let (sender, done) = mpsc::channel();
    std::thread::Builder::new().stack_size(8 << 20).spawn(move || sender.send(work()))?;
    done.recv_timeout(time).map_err(|error| match error {
        mpsc::RecvTimeoutError::Timeout => anyhow!("there was no verdict in time"),
        mpsc::RecvTimeoutError::Disconnected => anyhow!("the hook has crashed"),
    })?
}

fn read(source: Source, workspace: Option<String>) -> anyhow::Result<Event> {
    let mut input = Vec::new();
    std::io::stdin()
        .take(MAX_MESSAGE_BYTES as u64 + 1)
        .read_to_end(&mut input)
        .context("can't read the hook's input")?;
    ensure!(input.len() <= MAX_MESSAGE_BYTES, "the hook's input is larger than 64 MiB");
    let mut event = Event::read(source, &input).map_err(|why| anyhow!(why))?;
    if let Some(workspace) = workspace.or_else(|| folders::project(&event)) {
        event.call.workspace = Some(workspace);
    }
    if event.call.home.is_empty() {
        event.call.home = std::env::home_dir().unwrap_or_default().display().to_string();
    }
    Ok(event)
}

fn rule(args: DeciderArgs, question: &Question) -> anyhow::Result<Ruling> {
    let runtime = crate::runtime::single_threaded()?;
    let (_inside, mut usage_file) = (runtime.enter(), None);
    let decider = match args.choose()? {
        Choice::Webhook(decider) => decider,
        Choice::Files(files) => {
            let (watched, mut options) = *files;
            if UsageFile::is_needed_by(&watched.context) {
                options.usage = usage_file
                    .insert(UsageFile::open(folders::usage_file(&watched.policies.paths)?)?)
                    .usage
                    .clone();
            }
            options.can_prompt = can_prompt(question.call.source);
            Decider::Local(Local::new(watched.context, options).into())
        }
    };
    let ruling = runtime.block_on(decider.rule(question));
    usage_file.map(UsageFile::save).transpose()?;
    runtime.block_on(decider.finish());
    // The process is about to end, and freeing the rules one by one takes a good part of its time.
    std::mem::forget(decider);
    Ok(ruling)
}
