use std::process::ExitCode;

use kuberein_engine::{evaluate_both, explain};

use super::Output;
use super::check::{Args, each_proposal};
use crate::render;

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    each_proposal(args, |out, stack, (own, other)| {
        // An action can be decided in two environments. Explain the one whose verdict counts.
        let (_, facts) = evaluate_both(stack, own, other.as_ref());
        let explanation = explain(stack, facts);
        match args.output {
            Output::Json => writeln!(out, "{}", serde_json::to_string(&explanation)?)?,
            Output::Human => render::explanation(out, facts.proposal(), &explanation)?,
        }
        Ok(explanation.verdict.decision)
    })
}
