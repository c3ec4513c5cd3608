use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use kuberein_engine::text::{printable, quoted};
use kuberein_proxy::PinFile;
use serde_json::Value;

use crate::terminal::{BOLD, GREEN, RED, paint};

#[derive(clap::Args)]
pub struct Args {
    /// The file that `kuberein proxy --pin` keeps
    file: PathBuf,
    /// Accept this tool as it now is; repeat it for more
    #[arg(long, value_name = "TOOL")]
    accept: Vec<String>,
    /// Accept every tool that is waiting
    #[arg(long, conflicts_with = "accept")]
    accept_all: bool,
}

pub fn run(Args { file, mut accept, accept_all }: Args) -> anyhow::Result<ExitCode> {
    let mut pins = PinFile::read(&file)?
        .with_context(|| format!("there are no pins in {}", file.display()))?;
    let mut out = anstream::stdout().lock();
    if accept_all {
        accept = pins.waiting.keys().cloned().collect();
    }
    for name in &accept {
        let definition = pins
            .waiting
            .remove(name)
            .with_context(|| format!("no tool {} is waiting", quoted(name)))?;
        show(&mut out, "Accepting", name, pins.accepted.get(name), &definition)?;
        pins.accepted.insert(name.clone(), definition);
    }
    if !accept.is_empty() {
        pins.write(&file)?;
    }
    for (name, definition) in &pins.waiting {
        show(&mut out, "Waiting", name, pins.accepted.get(name), definition)?;
    }
    writeln!(out, "{} accepted, {} waiting.", pins.accepted.len(), pins.waiting.len())?;
    Ok(ExitCode::SUCCESS)
}

/// Each key that differs, whole, since an instruction to the model can hide anywhere in it.
fn show(
    out: &mut impl Write,
    state: &str,
    name: &str,
    old: Option<&Value>,
    new: &Value,
) -> std::io::Result<()> {
    writeln!(
        out,
        "{state}: {} ({})",
        paint(BOLD, printable(name)),
        if old.is_some() { "changed" } else { "new" }
    )?;
    let keys: BTreeSet<_> = old
        .into_iter()
        .chain([new])
        .filter_map(Value::as_object)
        .flat_map(|it| it.keys())
        .collect();
    for key in keys {
        let (was, is) = (old.and_then(|it| it.get(key)), new.get(key));
        for (style, mark, value) in [(RED, '-', was), (GREEN, '+', is)] {
            if let Some(value) = value.filter(|_| was != is) {
                writeln!(
                    out,
                    "  {} {}",
                    paint(style, mark),
                    printable(&format!("{key}: {value}"))
                )?;
            }
        }
    }
    Ok(())
}
