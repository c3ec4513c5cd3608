use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use kuberein_engine::json::canonical;
use kuberein_engine::text::printable;
use serde_json::{Value, json};

use super::Output;
use crate::files::{self, CompiledPolicy, ContextArgs, PolicyFiles};

#[derive(clap::Args)]
pub struct Args {
    /// Policy files, or folders of them, with the libraries that they import
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    context: ContextArgs,
    /// Write a folder of files for each policy here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    output: Output,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let policy_files = PolicyFiles::keeping_texts(files::read(&args.paths), &args.context)?
        .fail_on_errors(|_| true)?;
    let mut folders = HashSet::new();
    for CompiledPolicy { label, id, source, canonical_text, .. } in &policy_files.sources {
        let (lock, capabilities) = (
            json!({"digest": source.digest, "imports": source.lock}),
            json!(source.capabilities()),
        );
        if let Some(out) = &args.out {
            ensure!(
                folders.insert(id),
                "two policies would be written to {id}; give each a `name`"
            );
            let files = [
                ("bundle.json", canonical_text.clone()),
                ("lock.json", canonical(&lock)),
                ("capabilities.json", canonical(&capabilities)),
                ("digest", format!("{}\n", source.digest)),
            ];
            write(&out.join(id), files)?;
        }
        let line = match args.output {
            Output::Human => format!("{}  {}", source.digest, printable(label)),
            Output::Json => {
                let bundle: Value = serde_json::from_str(canonical_text)?;
                json!({"source": id, "digest": source.digest, "bundle": bundle, "lock": lock, "capabilities": capabilities}).to_string()
            }
        };
        writeln!(std::io::stdout(), "{line}")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn write(folder: &Path, files: [(&str, String); 4]) -> anyhow::Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| {
            files.iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text))
        })
        .with_context(|| format!("can't write to {}", folder.display()))
}
