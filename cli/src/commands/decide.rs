//! `approve` and `deny`. The checks here only give better messages; the API server makes its own.

use std::process::ExitCode;

use anyhow::ensure;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, ResourceExt};
use kuberein_cluster::{status_code, with_timeout};
use kuberein_crds::approval::{
    Approval, ApprovalSpec, ApproverDecision, ApproverVerdict, Phase, RequiredDecision,
};
use kuberein_engine::Duration;
use kuberein_engine::text::listed;
use serde_json::{Value, json};

use crate::kubeconfig::{KubeconfigArgs, call};
use crate::render;
use crate::terminal;

const MAX_TRIES: usize = 10;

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
    let me = call(
        Api::all(client.clone()).create(&PostParams::default(), &SelfSubjectReview::default()),
    )
    .await?;
    let me = me.status.and_then(|status| status.user_info).unwrap_or_default();
    let (by, groups) = (me.username.unwrap_or_default(), me.groups.unwrap_or_default());
    let decision = ApproverDecision { verdict, by, reason, window };
    let (mut tries, mut uid) = (0..MAX_TRIES, None);
    loop {
        let (api, approval) = super::approvals::get(&client, namespace.as_deref(), &name).await?;
        ensure!(
            *uid.get_or_insert(approval.uid()) == approval.uid(),
            "another Approval has taken the name {name}"
        );
        let mine = entries_to_answer(&approval, &decision, &groups)?;
        let decisions: Value = mine.iter().map(|ask| (ask.name.clone(), json!(decision))).collect();
        // The version makes the patch fail if somebody else has just taken the same entry.
        let patch = json!({"metadata": {"resourceVersion": approval.resource_version()}, "spec": {"decisions": decisions}});
        let decided = match with_timeout(api.patch(
            &approval.name_any(),
            &PatchParams::default(),
            &Patch::Merge(patch),
        ))
        .await
        {
            Err(error) if status_code(&error) == Some(409) && tries.next().is_some() => continue,
            decided => call(async { decided }).await?,
        };
        let limits =
            approval.spec.request.asks.iter().map(|ask| ask.window_max_seconds.unsigned_abs());
        let limit = limits.min().unwrap_or(0);
        if decision.window.as_ref().is_some_and(|window| window.length.as_secs() > limit) {
            terminal::warning(&format!("the rules cut the window to {limit}s"));
        }
        render::approval(&mut anstream::stdout().lock(), &decided, true)?;
        return Ok(ExitCode::SUCCESS);
    }
}

/// Each open entry that this person may answer, and only one of those that need different people.
fn entries_to_answer<'a>(
    approval: &'a Approval,
    ApproverDecision { verdict, by, .. }: &ApproverDecision,
    groups: &[String],
) -> anyhow::Result<Vec<&'a RequiredDecision>> {
    let (name, ApprovalSpec { request, decisions }) = (approval.name_any(), &approval.spec);
    let (status, approves) =
        (approval.status.clone().unwrap_or_default(), *verdict == ApproverVerdict::Approve);
    ensure!(status.phase == Phase::Pending, "{name} is {} already", status.phase.as_str());
    ensure!(
        request.guard.is_some(),
        "no decision would count: the ValidatingAdmissionPolicy kuberein-guard was not in force when {name} was opened"
    );
    ensure!(
        !approves || !request.is_requester(by),
        "you are attending this agent, so somebody else must approve"
    );
    let open = || request.asks.iter().filter(|ask| !decisions.contains_key(&ask.name));
    let mut mine: Vec<_> = open()
        .filter(|ask| ask.deciders(&status).any(|it| it == by || groups.contains(it)))
        .collect();
    ensure!(
        !mine.is_empty(),
        "{by} may not decide {name}; it waits for {}",
        listed(open().flat_map(|ask| ask.deciders(&status)))
    );
    mine.dedup_by(|one, other| one.group.is_some() && one.group == other.group);
    let has_answered = |ask| {
        request.group_of(ask).any(|it| decisions.get(&it.name).is_some_and(|it| it.by == *by))
    };
    mine.retain(|ask| !approves || !has_answered(ask));
    ensure!(!mine.is_empty(), "you have approved {name} already; it needs different people");
    Ok(mine)
}
