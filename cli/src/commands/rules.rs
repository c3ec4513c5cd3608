use std::io::Write;
use std::process::ExitCode;

use kuberein_overview::rules;

use super::Output;
use crate::kubeconfig::InstallArgs;
use crate::render;

#[derive(clap::Args)]
pub struct Args {
    /// The caller's namespace [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The caller's account, for the rules that are its alone too
    #[arg(long, value_name = "NAME")]
    service_account: Option<String>,
    #[command(flatten)]
    install: InstallArgs,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    output: Output,
}

pub async fn run(
    Args { namespace, service_account, install, output }: Args,
) -> anyhow::Result<ExitCode> {
    let client = install.kubeconfig.client().await?;
    let namespace = namespace.as_deref().unwrap_or(client.default_namespace());
    let rules =
        rules::read(&client, &install.operator_namespace, namespace, service_account.as_deref())
            .await?;
    let mut out = anstream::stdout().lock();
    match output {
        Output::Json => writeln!(out, "{}", serde_json::to_string(&rules)?)?,
        Output::Human => render::rules(&mut out, &rules)?,
    }
    Ok(ExitCode::SUCCESS)
}
