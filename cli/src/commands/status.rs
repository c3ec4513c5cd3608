use std::io::Write;
use std::process::ExitCode;

use kuberein_overview::{ask_replicas, layers, list_agents};

use super::Output;
use crate::kubeconfig::InstallArgs;
use crate::render;

#[derive(clap::Args)]
pub struct Args {
    /// Show only the platform layer and this namespace's [default: all namespaces]
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    install: InstallArgs,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    output: Output,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (client, operator_namespace) =
        (args.install.kubeconfig.client().await?, &args.install.operator_namespace);
    let mut overview = layers::read(&client, operator_namespace, args.namespace.as_deref()).await?;
    ask_replicas(&client, operator_namespace, &mut overview).await;
    list_agents(&client, operator_namespace, args.namespace.as_deref(), &mut overview).await;
    let mut out = anstream::stdout().lock();
    match args.output {
        Output::Json => writeln!(out, "{}", serde_json::to_string(&overview)?)?,
        Output::Human => render::overview(&mut out, &overview)?,
    }
    Ok(ExitCode::from(u8::from(!overview.is_healthy())))
}
