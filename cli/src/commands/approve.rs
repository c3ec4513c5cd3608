//! `approve` and `deny`.

use std::process::ExitCode;

use kuberein_cluster::approvals::{User, decide};
use kuberein_decision::approval::{ApproverDecision, ApproverVerdict};
use kuberein_engine::Duration;

use crate::kubeconfig::KubeconfigArgs;
use crate::render;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The Approval, as `kuberein approvals` lists it
    name: String,
    /// [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Why; the agent sees it
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    kubeconfig: KubeconfigArgs,
}

#[derive(clap::Args)]
pub struct ApproveArgs {
    #[command(flatten)]
    pub common: Args,
    /// Let the same action through again and again for this long, up to the rule's window_max [default: once]
    #[arg(long, value_name = "DURATION", value_parser = |text: &str| Duration::try_from(text.to_owned()))]
    pub window: Option<Duration>,
}

pub async fn run(
    args: Args,
    verdict: ApproverVerdict,
    window: Option<Duration>,
) -> anyhow::Result<ExitCode> {
    let Args { name, namespace, reason, kubeconfig } = args;
    let client = kubeconfig.client().await?;
    let me = User::of(&client).await?;
    let decision = ApproverDecision { verdict, by: me.name.clone(), reason, window, groups: None };
    let approval = super::approvals::get(&client, namespace.as_deref(), &name).await?;
    let decided = decide(&client, approval.into(), &me, &decision).await?;
    let limit = decided.request.window_max();
    if decision.window.is_some_and(|window| window.length > limit) {
        terminal::warning(&format!("the rules cut the window to {}s", limit.as_secs()));
    }
    render::approval(&mut anstream::stdout().lock(), &decided, true)?;
    Ok(ExitCode::SUCCESS)
}
