//! `approve` and `deny`. The checks here only give better messages; the API server makes its own.

use std::process::ExitCode;

use anyhow::{bail, ensure};
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, ResourceExt};
use kuberein_crds::approval::{ApproverDecision, ApproverVerdict, Phase};
use kuberein_engine::Duration;
use kuberein_engine::text::listed;
use serde_json::{Value, json};

use crate::kubeconfig::{KubeconfigArgs, call};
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
    let (api, approval) = super::approvals::get(&client, namespace.as_deref(), &name).await?;
    let name = approval.name_any();
    let (request, status) = (&approval.spec.request, approval.status.clone().unwrap_or_default());
    ensure!(status.phase == Phase::Pending, "{name} is {} already", status.phase.as_str());
    ensure!(
        request.guard.is_some(),
        "no decision would count: the ValidatingAdmissionPolicy kuberein-guard was not in force when {name} was opened"
    );

    let me = call(Api::all(client).create(&PostParams::default(), &SelfSubjectReview::default()))
        .await?;
    let me = me.status.and_then(|status| status.user_info).unwrap_or_default();
    let (by, groups) = (me.username.unwrap_or_default(), me.groups.unwrap_or_default());
    ensure!(
        verdict == ApproverVerdict::Deny || !request.is_requester(&by),
        "you are attending this agent, so somebody else must approve"
    );
    let open =
        || request.asks.iter().filter(|ask| !approval.spec.decisions.contains_key(&ask.name));
    let mine: Vec<_> = open()
        .filter(|ask| ask.deciders(&status).any(|it| *it == by || groups.contains(it)))
        .collect();
    if mine.is_empty() {
        bail!(
            "{by} may not decide {name}; it waits for {}",
            listed(open().flat_map(|ask| ask.deciders(&status)))
        );
    }
    let limit =
        request.asks.iter().map(|ask| ask.window_max_seconds.unsigned_abs()).min().unwrap_or(0);
    if window.as_ref().is_some_and(|window| window.length.as_secs() > limit) {
        terminal::warning(&format!("the rules cut the window to {limit}s"));
    }

    let decision = json!(ApproverDecision { verdict, by, reason, window });
    let decisions: Value = mine.iter().map(|ask| (ask.name.clone(), decision.clone())).collect();
    // The uid makes the patch fail if another Approval has taken this name.
    let patch =
        json!({"metadata": {"uid": approval.metadata.uid}, "spec": {"decisions": decisions}});
    let decided = call(api.patch(&name, &PatchParams::default(), &Patch::Merge(patch))).await?;
    render::approval(&mut anstream::stdout().lock(), &decided, true)?;
    Ok(ExitCode::SUCCESS)
}
