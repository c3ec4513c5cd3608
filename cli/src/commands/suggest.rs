use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use kuberein_engine::text::{counted, listed};
use kuberein_engine::{Decision, Environment, Kind, compile_mandate, later};
use kuberein_record::entry::VerdictEntry;
use serde_json::{Value, json};

use crate::covering_globs::{CoveringGlob, CoveringGlobs};
use crate::records::RecordArgs;
use crate::terminal;

/// Tools differ too much for one to stand for another, so names are joined later than targets.
const WANTED_NAMES: usize = 200;
const WANTED_TARGETS: usize = 25;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    records: RecordArgs,
    /// How long the Mandate holds, from now
    #[arg(long = "for", value_name = "DURATION", default_value = "30d", value_parser = super::daemon::duration)]
    lasts: std::time::Duration,
}

/// What a caller was allowed to do.
struct Actions {
    count: usize,
    left_out: usize,
    had_budget: bool,
    last: Timestamp,
    kinds: BTreeSet<Kind>,
    environments: BTreeSet<Environment>,
    names: CoveringGlobs,
    targets: CoveringGlobs,
}

pub fn run(Args { records, lasts }: &Args) -> anyhow::Result<ExitCode> {
    ensure!(!lasts.is_zero(), "--for must be longer than nothing");
    let caller = records.caller.as_ref();
    let (namespace, account) = caller
        .and_then(|it| Some((&it.namespace, it.service_account.as_ref()?)))
        .context("a Mandate is for one ServiceAccount; name it with --caller NAMESPACE/ACCOUNT")?;
    let mut actions = Actions {
        count: 0,
        left_out: 0,
        had_budget: false,
        last: Timestamp::now(),
        kinds: BTreeSet::new(),
        environments: BTreeSet::new(),
        names: CoveringGlobs::new(WANTED_NAMES),
        targets: CoveringGlobs::new(WANTED_TARGETS),
    };
    records.each_verdict(|verdict, _| actions.add(verdict))?;
    let Actions { count, left_out, had_budget, last, kinds, environments, names, targets } =
        actions;
    ensure!(count + left_out > 0, "the record has no action of {namespace}/{account}");
    ensure!(
        count > 0,
        "every action of {namespace}/{account} was stopped; run the service in shadow mode to learn what it does"
    );

    let until = format!("{:.0}", later(last, *lasts));
    let lists = [("name_globs", names.finish()), ("target_globs", targets.finish())];
    let mut allowed = serde_json::Map::new();
    for (key, globs) in &lists {
        let globs = globs.as_ref().map(|it| it.iter().map(|it| it.glob.as_str()).collect());
        allowed.extend(globs.map(|it: Value| ((*key).to_owned(), it)));
    }
    let spec = json!({"service_account": account, "allowed": allowed, "valid": {"until": until}});
    let (spec, findings) = compile_mandate(spec);
    for finding in findings {
        terminal::warning(&format!("{}: {}", finding.place, finding.message));
    }
    ensure!(spec.is_some(), "no valid Mandate can name what {namespace}/{account} did");

    let mut out = io::stdout().lock();
    writeln!(
        out,
        "# Covers {} of {namespace}/{account}, and any other mix of these lists.",
        counted(count, "action")
    )?;
    if left_out > 0 {
        writeln!(
            out,
            "# Left out: {} that the policy stopped, or would have blocked.",
            counted(left_out, "action")
        )?;
    }
    if had_budget {
        writeln!(
            out,
            "# The account has had a Mandate with a budget. Copy that here, or it will not apply."
        )?;
    }
    writeln!(
        out,
        "apiVersion: kuberein.io/v1alpha1
kind: Mandate
metadata: {{name: \"{account}\", namespace: \"{namespace}\"}}
spec:
  service_account: \"{account}\"
  valid: {{until: \"{until}\"}}
  allowed:
    kinds: [{}]
    environments: [{}]",
        listed(kinds),
        listed(environments)
    )?;
    for (key, globs) in &lists {
        write_globs(&mut out, key, globs.as_deref())?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Actions {
    fn add(&mut self, verdict: &VerdictEntry<'_>) {
        if verdict.dry_run || verdict.of_result {
            return;
        }
        // Shadow mode lets everything through, also what nobody would want covered.
        let is_blocked = match &verdict.if_mandated {
            Some(it) => it.decision == Decision::Block,
            None => verdict.decision == Decision::Block && !verdict.lacked_mandate(),
        };
        if is_blocked || verdict.effective_decision > Decision::Redact {
            self.left_out += 1;
            return;
        }
        let (proposal, derived) = (&verdict.proposal, &verdict.derived);
        self.count += 1;
        self.had_budget |= derived.budget.is_some();
        self.last = self.last.max(verdict.time);
        self.kinds.insert(proposal.action.kind);
        self.environments.insert(proposal.context.environment);
        self.environments.extend(derived.also_in.as_ref().map(|it| it.environment));
        self.names.add(&proposal.action.name);
        self.targets.add(&proposal.action.target);
    }
}

fn write_globs(out: &mut impl Write, key: &str, globs: Option<&[CoveringGlob]>) -> io::Result<()> {
    let Some(globs) = globs else {
        return writeln!(
            out,
            "    # Generalised: any, as there were too many or too unlike for {key}."
        );
    };
    writeln!(out, "    {key}:")?;
    for CoveringGlob { glob, widened_for } in globs {
        let note = widened_for
            .map(|it| format!("  # generalised from {}", counted(it as usize, "action")));
        // A JSON string is a YAML string too.
        writeln!(out, "      - {}{}", json!(glob), note.unwrap_or_default())?;
    }
    Ok(())
}
