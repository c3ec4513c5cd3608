use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use jiff::Timestamp;
use kuberein_decision::run_detectors;
use kuberein_engine::{Decision, Envelope, Facts, Stack, evaluate};

use super::Output;
use crate::files::PolicyArgs;
use crate::{proposals, render};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policies: PolicyArgs,
    /// Proposals, one JSON value after another [default: standard input]
    file: Option<PathBuf>,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    pub(super) output: Output,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    each_proposal(args, |out, stack, facts| {
        let verdict = evaluate(stack, facts).verdict;
        match args.output {
            Output::Json => writeln!(out, "{}", serde_json::to_string(&verdict)?)?,
            Output::Human => render::verdict(out, facts.proposal(), &verdict)?,
        }
        Ok(verdict.decision)
    })
}

/// Runs `decide` over the input, and exits by the strictest decision.
pub fn each_proposal(
    args: &Args,
    decide: impl Fn(&mut dyn Write, &Stack, &Facts<'_>) -> io::Result<Decision>,
) -> anyhow::Result<ExitCode> {
    let workspace = args.policies.load(crate::files::read(&args.policies.paths))?;
    let governed = workspace.governed(&args.policies.context)?;
    let detectors = args.policies.context.detectors.connected()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut out = anstream::stdout().lock();
    let mut strictest = None;
    for envelope in proposals::read(proposals::open(args.file.as_deref())?) {
        let Envelope { claim, given } = envelope?;
        let facts = given.facts(
            claim,
            Timestamp::now(),
            || uuid::Uuid::new_v4().to_string(),
            &governed.caller,
            &governed.mandates,
        );
        runtime.block_on(run_detectors(&detectors, &[(governed.stack, &facts)]));
        strictest = strictest.max(Some(decide(&mut out, governed.stack, &facts)?));
    }
    Ok(ExitCode::from(match strictest {
        // Exiting 0 would read as ALLOW.
        None => bail!("there is no proposal in the input"),
        Some(Decision::Allow) => 0,
        Some(Decision::Block) => 2,
        Some(Decision::RequireApproval) => 3,
        Some(Decision::Redact) => 4,
    }))
}
