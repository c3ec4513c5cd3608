use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use kube::api::ListParams;
use kube::{Api, Client};
use kuberein_cluster::call;
use kuberein_crds::approval::Approval;
use kuberein_decision::approval::StoredApproval;
use kuberein_engine::text::quoted;
use kuberein_overview::is_name;

use super::Output;
use crate::kubeconfig::KubeconfigArgs;
use crate::render;

const ROLE: &str = "can't read Approvals, which takes the ClusterRole kuberein-approver";

#[derive(clap::Args)]
pub struct Args {
    /// Show this one whole
    name: Option<String>,
    /// [default: all namespaces or, with NAME, the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// As in kubectl; it is the default
    #[arg(short = 'A', long = "all-namespaces", conflicts_with_all = ["namespace", "name"])]
    _all_namespaces: bool,
    /// List finished ones too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    kubeconfig: KubeconfigArgs,
    #[arg(short, long, value_enum, default_value_t = Output::Human)]
    output: Output,
}

pub async fn run(
    Args { name, namespace, all, kubeconfig, output, .. }: Args,
) -> anyhow::Result<ExitCode> {
    let client = kubeconfig.client().await?;
    let mut approvals = match (&name, &namespace) {
        (Some(name), _) => vec![get(&client, namespace.as_deref(), name).await?],
        (None, Some(namespace)) => {
            call(Api::namespaced(client, namespace).list(&ListParams::default()))
                .await
                .context(ROLE)?
                .items
        }
        (None, None) => {
            call(Api::all(client).list(&ListParams::default()))
                .await
                .context("can't list every namespace's; try -n")?
                .items
        }
    };
    let is_pending = |approval: &Approval| {
        approval.status.is_some()
            && StoredApproval::from(approval.clone()).is_open(Timestamp::now())
    };
    approvals.retain(|approval| all || name.is_some() || is_pending(approval));
    approvals.sort_by_key(|approval| approval.metadata.creation_timestamp.clone());

    let mut out = anstream::stdout().lock();
    if approvals.is_empty() && output == Output::Human {
        writeln!(out, "Nothing is waiting for approval.")?;
    }
    for approval in approvals {
        match output {
            Output::Json => writeln!(out, "{}", serde_json::to_string(&approval)?)?,
            Output::Human => render::approval(&mut out, &approval.into(), name.is_some())?,
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The name may be as kubectl prints it, after its kind.
pub async fn get(client: &Client, namespace: Option<&str>, name: &str) -> anyhow::Result<Approval> {
    let (namespace, name) =
        (namespace.unwrap_or(client.default_namespace()), name.rsplit('/').next().unwrap_or(name));
    ensure!(
        is_name(name),
        "{} is not the name of one Approval; `kuberein approvals` lists them",
        quoted(name)
    );
    let api = Api::<Approval>::namespaced(client.clone(), namespace);
    let approval = call(api.get_opt(name)).await.context(ROLE)?;
    approval.with_context(|| {
        format!("there is no Approval {name} in the namespace {namespace}; choose another with -n")
    })
}
