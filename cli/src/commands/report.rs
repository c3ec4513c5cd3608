use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::ValueEnum;
use kuberein_engine::text::listed;

use crate::files::{self, ContextArgs, PolicyFiles};
use crate::records::RecordArgs;
use crate::report::{GroupBy, KnownRules, ReportBuilder};
use crate::{render, terminal};

#[derive(clap::Args)]
#[command(
    mut_arg("namespace", |it| it.help("The namespace for manifests that name none")),
    mut_arg("service_account", |it| it.hide(true)),
    mut_arg("namespace_labels", |it| it.hide(true)),
)]
pub struct Args {
    #[command(flatten)]
    records: RecordArgs,
    /// The policies, for rules' names, their controls and those that never fired; repeat it for more
    #[arg(short = 'p', long = "policy", value_name = "PATH")]
    policies: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t = GroupBy::Rule)]
    by: GroupBy,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    output: Output,
    #[command(flatten)]
    context: ContextArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Human,
    Json,
    Markdown,
    Html,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let has_policies = !args.policies.is_empty();
    ensure!(
        has_policies || args.by != GroupBy::Control,
        "--by control needs -p, since only the policies say which controls a rule serves"
    );
    ensure!(
        args.context.service_account.is_none()
            && (has_policies || args.context.namespace.is_none()),
        "choose whose verdicts to count with --caller; -n only places manifests that name no namespace"
    );
    let load =
        || PolicyFiles::new(files::read(&args.policies), &args.context)?.fail_on_errors(|_| true);
    let policy_files = has_policies.then(load).transpose()?;
    let rules = policy_files.as_ref().map(|it| KnownRules::new(it, args.records.caller.as_ref()));
    let mut builder = ReportBuilder::new(args.by, rules);
    args.records.each_verdict(|verdict, _| builder.add(verdict))?;
    let (report, unknown) = builder.finish();
    if report.total == 0 {
        terminal::warning("no verdict in the record matches");
    }
    if !unknown.is_empty() {
        terminal::warning(&format!(
            "these rules fired and are not in the policies, so their names and controls are missing: {}",
            listed(unknown.iter().take(20))
        ));
    }
    let mut out = anstream::stdout().lock();
    match args.output {
        Output::Human => render::report(&mut out, &report)?,
        Output::Markdown => render::report_markdown(&mut out, &report)?,
        Output::Html => render::report_page(&mut out, &report)?,
        Output::Json => writeln!(out, "{}", serde_json::to_string(&report)?)?,
    }
    Ok(ExitCode::SUCCESS)
}
