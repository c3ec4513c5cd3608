//! `hook --print-config`.

use std::ffi::OsStr;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use clap::parser::ValueSource;
use kuberein_adapters::hook::{settings, settings_file};
use kuberein_adapters::tool_call::Source;

/// How much longer than the hook the agent waits, so that a busy machine still gets the denial out.
const MARGIN: Duration = Duration::from_secs(22);

pub fn print(source: Source, timeout: Duration) -> anyhow::Result<ExitCode> {
    let settings = settings(source, &command_line(source)?, timeout.saturating_add(MARGIN));
    writeln!(std::io::stdout(), "{settings:#}")?;
    let file = settings_file(source);
    writeln!(std::io::stderr(), "These settings belong in {file}, beside any that are there.")?;
    Ok(ExitCode::SUCCESS)
}

/// This very command, with each path made absolute, since the agent runs it in another folder.
fn command_line(source: Source) -> anyhow::Result<String> {
    let command = super::Args::augment_args(clap::Command::new("hook"));
    let matches = command.clone().try_get_matches_from(std::env::args_os().skip(1))?;
    let mut words = vec![
        quoted(std::env::current_exe()?.as_os_str())?,
        "hook".to_owned(),
        source.name().to_owned(),
    ];
    for argument in command.get_arguments() {
        let id = argument.get_id().as_str();
        let is_given =
            matches.value_source(id) == Some(ValueSource::CommandLine) && id != "print_config";
        let Some(flag) = argument.get_long().filter(|_| is_given) else { continue };
        let is_path = argument
            .get_value_names()
            .into_iter()
            .flatten()
            .any(|it| ["PATH", "FILE", "DIR"].contains(&it.as_str()));
        for value in matches.get_raw(id).into_iter().flatten() {
            words.push(format!("--{flag}"));
            if is_path && !crate::files::is_builtin(value.as_ref()) {
                words.push(quoted(std::path::absolute(value)?.as_os_str())?);
            } else if argument.get_action().takes_values() {
                words.push(quoted(value)?);
            }
        }
    }
    Ok(words.join(" "))
}

fn quoted(word: &OsStr) -> anyhow::Result<String> {
    let word = word.to_str().with_context(|| format!("{} is not UTF-8", word.display()))?;
    let is_plain = !word.is_empty()
        && word.chars().all(|it| it.is_ascii_alphanumeric() || "-_./:=@".contains(it));
    Ok(if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) })
}
