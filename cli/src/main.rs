//! The `kuberein` command.

mod agents;
mod caller_changes;
mod commands;
mod covering_globs;
mod files;
mod impact;
mod kubeconfig;
mod progress;
mod proposals;
mod read_ahead;
mod records;
mod render;
mod report;
mod runtime;
mod terminal;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// As a shell reports it.
const KILLED_BY_SIGPIPE: u8 = 141;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let command = match commands::Command::try_parse_from(arguments()) {
        Ok(command) => command,
        Err(usage) => {
            let _ = usage.print();
            if let Some(denial) = usage.use_stderr().then(|| commands::deny_usage(&usage)).flatten()
            {
                return denial;
            }
            // A usage error exits 1, because clap's usual 2 means BLOCK here.
            return ExitCode::from(u8::from(usage.use_stderr()));
        }
    };
    command.run().unwrap_or_else(|error| {
        // A reader such as `head` has had enough. This is no success, which would read as ALLOW.
        if error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::from(KILLED_BY_SIGPIPE);
        }
        terminal::error(&error);
        ExitCode::FAILURE
    })
}

/// When it runs as a kubectl plugin, help and errors name the command `kubectl kuberein`.
fn arguments() -> impl Iterator<Item = std::ffi::OsString> {
    let mut arguments = std::env::args_os();
    let is_plugin = arguments
        .next()
        .is_some_and(|program| std::path::Path::new(&program).ends_with("kubectl-kuberein"));
    [if is_plugin { "kubectl kuberein" } else { "kuberein" }.into()].into_iter().chain(arguments)
}
