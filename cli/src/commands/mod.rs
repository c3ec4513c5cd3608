//! One file for each command. `daemon` and `decider` hold the arguments that several share.

mod approvals;
mod approve;
mod baseline;
mod check;
mod compile;
mod completions;
mod console;
mod crds;
mod daemon;
mod decider;
mod diff;
mod explain;
mod history;
mod hook;
mod lint;
mod log;
mod operator;
mod pins;
mod proxy;
mod push;
mod report;
mod rules;
mod schema;
mod serve;
mod status;
mod stop;
mod suggest;
mod test;
mod verify;
mod webhook;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};
pub use hook::deny_usage;
use kuberein_decision::approval::ApproverVerdict;

/// Governs what AI agents may do.
#[derive(Parser)]
#[command(name = "kuberein", version)]
pub enum Command {
    /// Report mistakes in policies, and print their hash
    Lint(lint::Args),
    /// Decide proposals. Exits 0 for ALLOW, 2 for BLOCK, 3 for REQUIRE_APPROVAL, 4 for REDACT and 1 for an error
    Check(check::Args),
    /// Decide proposals or lines of a record, showing what was read from each and why its rules fired
    Explain(explain::Args),
    /// Run the policies' own tests, and files of tests against the linked layers
    Test(test::Args),
    /// Print each policy's digest, and write its canonical JSON, lockfile and required capabilities
    Compile(compile::Args),
    /// Show which rules a change touches, and which past decisions it would alter
    Diff(diff::Args),
    /// Publish a library as a signed OCI artefact
    Push(push::Args),
    /// Check that records are whole, in order, unedited and signed
    Verify(verify::Args),
    /// Print the verdicts in records as a timeline
    Log(log::Args),
    /// Count what was or would have been stopped in records, by rule, caller or control
    Report(report::Args),
    /// Print a Mandate that covers what records show a caller was allowed to do
    Suggest(suggest::Args),
    /// List a cluster's retained revisions, or print one as a manifest
    History(history::Args),
    /// Answer proposals over plain HTTP from policy files, with no cluster and no authentication
    Serve(serve::Args),
    /// Answer one hook call of a coding agent, from standard input
    Hook(hook::Args),
    /// Govern an MCP server, on standard input and output or over HTTP
    Proxy(proxy::Args),
    /// Show the tools that have changed since the proxy pinned them, and accept them
    Pins(pins::Args),
    /// Show a cluster's layers, their policies and findings, and what each replica serves
    Status(status::Args),
    /// List the rules in force for a caller, with their layers and overrides
    Rules(rules::Args),
    /// Serve the web page on which people approve, and see what is in force
    Console(console::Args),
    /// List the actions that are waiting for approval, or show one whole
    Approvals(approvals::Args),
    /// Let an action through, once or for a while
    Approve(approve::ApproveArgs),
    /// Block an action that is waiting for approval
    Deny(approve::Args),
    /// Block every action of an agent, of a namespace or of the cluster, at once
    Stop(stop::Args),
    /// Lift a stop
    Resume(stop::Target),
    /// Compile a cluster's policies into bundles
    Operator(operator::Args),
    /// Answer a cluster's agents over HTTPS
    Webhook(webhook::Args),
    /// Print the baseline policy, which `-p builtin:baseline` names
    Baseline,
    /// Print the CustomResourceDefinitions
    Crds,
    /// Print the JSON Schema of policy files, for editors
    Schema,
    /// Print a shell's completion script
    Completions(completions::Args),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Output {
    Human,
    Json,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Lint(args) => lint::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Explain(args) => explain::run(&args),
            Self::Serve(args) => daemon::run(kuberein_webhook::SPARE_THREADS, serve::run(args)),
            Self::Operator(args) => {
                daemon::run(kuberein_operator::SPARE_THREADS, operator::run(args))
            }
            Self::Webhook(args) => daemon::run(kuberein_webhook::SPARE_THREADS, webhook::run(args)),
            Self::Hook(args) => hook::run(args),
            Self::Proxy(args) => daemon::run(proxy::SPARE_THREADS, proxy::run(args)),
            Self::Pins(args) => pins::run(args),
            Self::Test(args) => test::run(&args),
            Self::Compile(args) => compile::run(&args),
            Self::Schema => schema::run(),
            Self::Status(args) => block_on(status::run(args)),
            // Loading revisions uses `block_in_place`, which needs a runtime with several threads.
            Self::Rules(args) => tokio::runtime::Runtime::new()?.block_on(rules::run(args)),
            Self::Console(args) => daemon::run(console::SPARE_THREADS, console::run(args)),
            Self::Approvals(args) => block_on(approvals::run(args)),
            Self::Approve(args) => {
                block_on(approve::run(args.common, ApproverVerdict::Approve, args.window))
            }
            Self::Deny(args) => block_on(approve::run(args, ApproverVerdict::Deny, None)),
            Self::Stop(args) => block_on(stop::stop(args)),
            Self::Resume(target) => block_on(stop::resume(target)),
            Self::Diff(args) => diff::run(&args),
            Self::Push(args) => push::run(&args),
            Self::Verify(args) => block_on(verify::run(args)),
            Self::Log(args) => log::run(&args),
            Self::Report(args) => report::run(&args),
            Self::Suggest(args) => suggest::run(&args),
            Self::History(args) => block_on(history::run(args)),
            Self::Completions(args) => completions::run(&args),
            Self::Baseline => baseline::run(),
            Self::Crds => crds::run(),
        }
    }
}

fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    crate::runtime::single_threaded()?.block_on(command)
}
