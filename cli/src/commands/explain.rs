use std::process::ExitCode;

use kuberein_engine::{evaluate_both, explain};

use super::Output;
use super::check::{self, each_proposal};
use crate::render;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    check: check::Args,
    /// Also show the rules that did not fire. JSON always has them
    #[arg(long)]
    all: bool,
}

pub fn run(Args { check: args, all }: &Args) -> anyhow::Result<ExitCode> {
    each_proposal(args, |out, stack, (own, other)| {
        // An action can be decided in two environments. Explain the one whose verdict counts.
        let (_, facts) = evaluate_both(stack, own, other.as_ref());
        let explanation = explain(stack, facts);
        match args.output {
            Output::Json => writeln!(out, "{}", serde_json::to_string(&explanation)?)?,
            Output::Human => render::explanation(out, facts.proposal(), &explanation, *all)?,
        }
        Ok(explanation.verdict.decision)
    })
}
