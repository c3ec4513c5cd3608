use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Value, json};

use crate::files::{self, ContextArgs, PolicyFiles};
use crate::render;

#[derive(clap::Args)]
pub struct Args {
    /// Policy files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    context: ContextArgs,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Human,
    Json,
    /// Annotations, in a GitHub Actions step
    Github,
    Sarif,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let policy_files = PolicyFiles::new(files::read(&args.paths), &args.context)?;
    let mut out = anstream::stdout().lock();
    match args.output {
        Output::Human => {
            crate::files::write_diagnostics(&mut out, &policy_files.diagnostics)?;
            render::lint_summary(&mut out, &policy_files)?;
        }
        Output::Json => writeln!(out, "{}", report(&policy_files, &args.context))?,
        Output::Github => {
            for diagnostic in &policy_files.diagnostics {
                writeln!(out, "{}", render::github(diagnostic))?;
            }
        }
        Output::Sarif => writeln!(out, "{}", render::sarif(&policy_files.diagnostics))?,
    }
    Ok(ExitCode::from(u8::from(policy_files.has_errors())))
}

fn report(policy_files: &PolicyFiles, context: &ContextArgs) -> Value {
    let is_clean = !policy_files.has_errors();
    let scopes = policy_files.layers.iter().filter(|_| is_clean).map(|(scope, linked)| {
        json!({"namespace": scope.namespace(), "service_account": scope.service_account(), "policy_hash": linked.stack.hash()})
    });
    json!({
        "policy_hash": policy_files.hash(context).filter(|_| is_clean),
        "scopes": scopes.collect::<Vec<_>>(),
        "findings": policy_files.diagnostics,
    })
}
