use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use jiff::Timestamp;
use kuberein_decision::{Detectors, run_detectors};
use kuberein_engine::replay::FactsPair;
use kuberein_engine::{Decision, Envelope, Evaluation, Stack, evaluate_both};

use super::Output;
use crate::files::{Callers, PolicyArgs};
use crate::{proposals, render};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    pub(super) policies: PolicyArgs,
    /// Proposals, one JSON value after another [default: standard input]
    pub(super) file: Option<PathBuf>,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    pub(super) output: Output,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    each_proposal(
        args,
        crate::files::open_input(args.file.as_deref())?,
        |out, stack, (own, other)| {
            let (Evaluation { verdict, .. }, facts) = evaluate_both(stack, own, other.as_ref());
            match args.output {
                Output::Json => writeln!(out, "{}", serde_json::to_string(&verdict)?)?,
                Output::Human => render::verdict(out, facts.proposal(), &verdict)?,
            }
            Ok(verdict.decision)
        },
    )
}

/// Runs `decide` over the input, and exits by the strictest decision.
pub fn each_proposal(
    args: &Args,
    input: impl Read,
    decide: impl Fn(&mut dyn Write, &Stack, &FactsPair<'_>) -> io::Result<Decision>,
) -> anyhow::Result<ExitCode> {
    let policy_files = args.policies.load(crate::files::read_to_decide(&args.policies.paths))?;
    let mut callers = Callers::new(&policy_files, &args.policies.context);
    let detectors = args.policies.context.detectors.connected()?;
    let runtime = crate::runtime::single_threaded()?;
    let mut out = anstream::stdout().lock();
    let mut strictest = None;
    for envelope in proposals::read(input) {
        let Envelope { claim, given } = envelope?;
        let governed = callers.get(given.caller())?;
        let new_id = || uuid::Uuid::new_v4().to_string();
        let facts = governed.context.facts(governed.stack, &given, claim, Timestamp::now(), new_id);
        runtime.block_on(detect(&detectors, governed.stack, &facts));
        strictest = strictest.max(Some(decide(&mut out, governed.stack, &facts)?));
    }
    // Exiting 0 would read as ALLOW.
    strictest.map(exit_code).context("there is no proposal in the input")
}

pub fn exit_code(decision: Decision) -> ExitCode {
    ExitCode::from(match decision {
        Decision::Allow => 0,
        Decision::Block => 2,
        Decision::RequireApproval => 3,
        Decision::Redact => 4,
    })
}

/// Calls the external detectors that either environment needs. The two share the answers.
pub async fn detect(detectors: &dyn Detectors, stack: &Stack, (own, other): &FactsPair<'_>) {
    let runs: Vec<_> = [own].into_iter().chain(other).map(|facts| (stack, facts)).collect();
    run_detectors(detectors, &runs).await;
}
