use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kuberein_cluster::call;
use kuberein_cluster::secrets::RECORD_PUBLIC_KEYS;
use kuberein_record::{Verifier, each_line};
use kuberein_signing::PublicKey;
use serde_json::json;

use super::Output;
use crate::kubeconfig::InstallArgs;
use crate::progress::InputProgress;
use crate::{files, render};

const MAX_UNREADABLE_NAMED: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// Records, or logs with records in them, oldest first; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Public keys in PEM; repeat it for more [default: the cluster's ConfigMap kuberein-record-keys]
    #[arg(long, value_name = "FILE")]
    key: Vec<PathBuf>,
    /// Accept chains without their start or end, as from a running pod
    #[arg(long)]
    partial: bool,
    #[command(flatten)]
    install: InstallArgs,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    output: Output,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (mut verifier, mut unreadable) = (Verifier::new(keys(&args).await?), Vec::new());
    let progress = InputProgress::over(&args.files);
    for path in &args.files {
        let read = each_line(progress.open(path)?, |number, line| {
            let at = || format!("{}:{number}", path.display());
            match line {
                Some(line) => verifier.add(&line, at),
                None if unreadable.len() < MAX_UNREADABLE_NAMED => unreadable.push(at()),
                None => {}
            }
        });
        read.with_context(|| format!("can't read {}", path.display()))?;
    }
    drop(progress);
    let chains = verifier.finish(args.partial);
    ensure!(
        !chains.is_empty() || !unreadable.is_empty(),
        "there is no line of a record in the input"
    );
    let is_intact = unreadable.is_empty() && chains.iter().all(|chain| chain.faults.is_empty());
    let mut out = anstream::stdout().lock();
    match args.output {
        Output::Json => writeln!(
            out,
            "{}",
            json!({"intact": is_intact, "chains": chains, "unreadable": unreadable})
        )?,
        Output::Human => render::chains(&mut out, &chains, &unreadable)?,
    }
    Ok(ExitCode::from(u8::from(!is_intact)))
}

async fn keys(
    Args { key: files, install: InstallArgs { operator_namespace, kubeconfig }, .. }: &Args,
) -> anyhow::Result<Vec<PublicKey>> {
    let mut text = String::new();
    for path in files {
        text += &std::io::read_to_string(files::open_input(Some(path))?)?;
    }
    if files.is_empty() {
        let published = async {
            call(
                Api::<ConfigMap>::namespaced(kubeconfig.client().await?, operator_namespace)
                    .get(RECORD_PUBLIC_KEYS),
            )
            .await
        };
        text.extend(
            published
                .await
                .context("there is no --key, and the cluster's keys can't be read; only a signed record can be verified")?
                .data
                .unwrap_or_default()
                .into_values(),
        );
    }
    PublicKey::all_in(&text).context("the keys must be ECDSA P-256 public keys in PEM")
}
