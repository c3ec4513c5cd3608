use std::collections::{BTreeSet, HashSet};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use kuberein_engine::text::quoted;
use kuberein_engine::{Code, OfflineContext, run_cases};
use serde_json::json;

use super::Output;
use crate::files::{self, Callers, PolicyArgs, PolicyFiles};
use crate::render::{self, Suite};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policies: PolicyArgs,
    /// Files of tests, or folders of them. Those among the policies run too
    files: Vec<PathBuf>,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    output: Output,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let paths = [args.policies.paths.as_slice(), &args.files].concat();
    let mut policy_files = PolicyFiles::new(files::read(&paths), &args.policies.context)?
        .fail_on_errors(|code| code != Code::TestFailed)?;
    let inline =
        policy_files.sources.iter().filter(|compiled| !compiled.source.test_results.is_empty());
    let mut suites: Vec<Suite> = inline
        .map(|compiled| Suite {
            name: compiled.label.clone(),
            results: compiled.source.test_results.clone(),
        })
        .collect();
    let test_files = std::mem::take(&mut policy_files.test_files);
    let mut callers = Callers::new(&policy_files, &args.policies.context);
    for (name, cases) in test_files {
        let mut runs = Vec::new();
        for case in cases {
            let governed = callers.get(case.envelope.given.caller()).with_context(|| {
                format!("the `caller` of the case {} in {name} is not clear", quoted(&case.id))
            })?;
            // A Stop is an order for now, and no part of the policies under test.
            runs.push((
                case,
                governed.stack,
                OfflineContext { stops: Vec::new(), ..governed.context.clone() },
            ));
        }
        suites.push(Suite { name, results: run_cases(runs) });
    }
    ensure!(
        !suites.is_empty(),
        "there are no tests; add `tests` to a policy, or name a file of them"
    );

    let results = || suites.iter().flat_map(|suite| &suite.results);
    let hit: HashSet<&String> = results().flat_map(|result| &result.hits).collect();
    let rules = policy_files
        .sources
        .iter()
        .flat_map(|compiled| &compiled.source.rules)
        .filter(|(_, rule)| !rule.disabled);
    let uncovered: BTreeSet<&String> =
        rules.map(|(_, rule)| &rule.rule_id).filter(|id| !hit.contains(id)).collect();
    if let Some(path) = &args.junit {
        std::fs::write(path, render::junit(&suites)?)
            .with_context(|| format!("can't write {}", path.display()))?;
    }
    let mut out = anstream::stdout().lock();
    if args.output == Output::Json {
        let cases = suites.iter().flat_map(|suite| {
            suite.results.iter().map(
                |result| json!({"suite": suite.name, "id": result.id, "failure": result.failure}),
            )
        });
        writeln!(out, "{}", json!({"cases": cases.collect::<Vec<_>>(), "uncovered": uncovered}))?;
    } else {
        render::tests(&mut out, &suites, &uncovered)?;
    }
    Ok(ExitCode::from(u8::from(results().any(|result| result.failure.is_some()))))
}
