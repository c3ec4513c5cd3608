use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Write};
use std::process::ExitCode;

use anyhow::{Context, bail};
use kuberein_engine::replay::FactsPair;
use kuberein_engine::text::{listed, printable};
use kuberein_engine::{Builtin, Decision, Explanation, Proposal, Stack, evaluate_both, explain};
use kuberein_record::entry::VerdictEntry;
use kuberein_record::{Line, each_line, read_verdict};
use serde_json::json;

use super::Output;
use super::check::{self, each_proposal, exit_code};
use crate::files::{self, PolicyFiles, scope_of};
use crate::{records, render, terminal};

#[derive(clap::Args)]
#[command(mut_arg("file", |it| it.help("Proposals, or lines of a record [default: standard input]")))]
pub struct Args {
    #[command(flatten)]
    check: check::Args,
    /// Also show the rules that did not fire. JSON always has them
    #[arg(long)]
    all: bool,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let input = BufReader::new(files::open_input(args.check.file.as_deref())?);
    let (is_record, input) = records::look_for_record(input)?;
    if is_record {
        return args.explain_record(input);
    }
    each_proposal(&args.check, input, |out, stack, facts| {
        let (explanation, proposal) = explained(stack, facts);
        args.show(out, proposal, &explanation)
    })
}

/// An action can be decided in two environments. This explains the one whose verdict counts.
fn explained<'a, 'f>(
    stack: &'a Stack,
    (own, other): &'f FactsPair<'f>,
) -> (Explanation<'a>, &'f Proposal) {
    let (_, facts) = evaluate_both(stack, own, other.as_ref());
    (explain(stack, facts), facts.proposal())
}

impl Args {
    fn show(
        &self,
        out: &mut dyn Write,
        proposal: &Proposal,
        explanation: &Explanation<'_>,
    ) -> io::Result<Decision> {
        match self.check.output {
            Output::Json => writeln!(out, "{}", serde_json::to_string(explanation)?)?,
            Output::Human => render::explanation(out, proposal, explanation, self.all)?,
        }
        Ok(explanation.verdict.decision)
    }

    fn explain_record(&self, input: impl BufRead) -> anyhow::Result<ExitCode> {
        let policies = &self.check.policies;
        let policy_files = policies.load(files::read_to_decide(&policies.paths))?;
        let (mut out, mut strictest) = (anstream::stdout().lock(), anyhow::Ok(None));
        each_line(input, |number, line| {
            if let Ok(so_far) = strictest {
                let decision = self.explain_line(&mut out, &policy_files, line);
                strictest =
                    decision.map(|it| it.max(so_far)).with_context(|| format!("line {number}"));
            }
        })?;
        strictest?.map(exit_code).context("there is no verdict in the input")
    }

    fn explain_line(
        &self,
        out: &mut dyn Write,
        policy_files: &PolicyFiles,
        line: Option<Line<'_>>,
    ) -> anyhow::Result<Option<Decision>> {
        let Some(line) = line.filter(Line::is_known) else {
            bail!("it is cut short, edited, or in a newer format");
        };
        let Some(entry) = records::verdict_in(line.entry.get())? else { return Ok(None) };
        let recorded = read_verdict(line.entry.get())?;
        let (_, stack) =
            policy_files.stack(&scope_of(&recorded.caller)).context("there is no policy")?;
        let facts = recorded.facts();
        let (explanation, proposal) = explained(stack, &facts);
        let verdict = &explanation.verdict;
        let ids: BTreeSet<_> = verdict.hits.iter().map(|it| it.rule_id).collect();
        let is_same = verdict.decision == entry.decision
            && ids == entry.hits.iter().map(|it| &*it.rule_id).collect();
        let lacks = lacking(&entry, stack, is_same);
        if self.check.output == Output::Human {
            writeln!(out, "{}\n", render::timeline_line(&entry))?;
        }
        if !lacks.is_empty() {
            terminal::warning(&format!(
                "the record lacks {}; a field from there shows as absent",
                listed(&lacks)
            ));
        }
        // A verdict reached from less than the rules saw would mislead.
        if entry.of_result || (!is_same || entry.if_mandated.is_some()) && !lacks.is_empty() {
            self.show_as_recorded(out, &entry, stack, &lacks)?;
            return Ok(Some(entry.decision));
        }
        if verdict.policy_hash != entry.policy_hash {
            let outcome = if is_same { "the same" } else { "another" };
            terminal::warning(&format!(
                "it was decided under policy hash {}; these policies differ, and give {outcome} verdict",
                entry.policy_hash
            ));
        }
        Ok(Some(self.show(out, proposal, &explanation)?))
    }

    fn show_as_recorded(
        &self,
        out: &mut dyn Write,
        entry: &VerdictEntry<'_>,
        stack: &Stack,
        lacks: &[&str],
    ) -> io::Result<()> {
        if self.check.output == Output::Json {
            let VerdictEntry { decision, would_decision, hits, policy_hash, .. } = entry;
            let shown = json!({"decision": decision, "would_decision": would_decision, "hits": hits, "policy_hash": policy_hash, "lacks": lacks});
            return writeln!(out, "{shown}");
        }
        writeln!(out, "It can't be decided again from the record. As recorded:")?;
        for hit in entry.all_hits() {
            let rule = stack.rules().find(|it| it.rule.rule_id == hit.rule_id);
            let message = hit.message.as_deref().or(rule.map(|it| it.rule.message.trim_end()));
            let message = message.map(|it| format!(": {it}")).unwrap_or_default();
            writeln!(out, "  {}", printable(&format!("{} {}{message}", hit.rule_id, hit.verdict)))?;
        }
        writeln!(out)
    }
}

/// What the verdict rested on, and the record does not hold.
fn lacking<'a>(entry: &'a VerdictEntry<'_>, stack: &Stack, is_same: bool) -> Vec<&'a str> {
    let is_unexplained = !is_same && entry.policy_hash == stack.hash();
    let others = [
        (entry.of_result, "the result"),
        (entry.has(Builtin::OutsideMandate), "the Mandates"),
        (entry.has(Builtin::Stopped), "the Stop"),
        (entry.approval_id.is_some() && !is_same, "the approvers' answers"),
        (!is_same && stack.depends_on_earlier_actions(), "the caller's earlier actions"),
        (!is_same && stack.has_external_checks(), "the detectors' answers"),
    ];
    let others = others.into_iter().filter(|(is_lacking, _)| *is_lacking).map(|(_, what)| what);
    let mut lacks: Vec<_> = entry.redacted.iter().map(|it| &**it).chain(others).collect();
    lacks.extend((lacks.is_empty() && is_unexplained).then_some("the request as it was sent"));
    lacks
}
