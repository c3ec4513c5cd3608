//! `stop` and `resume`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kuberein_cluster::{api, call, delete};
use kuberein_crds::{StopOrder, name_for};
use kuberein_engine::text::{listed, printable};
use kuberein_engine::{Stop, StopSpec, Time, later};
use kuberein_overview::stops;

use crate::agents::Agents;
use crate::kubeconfig::InstallArgs;
use crate::terminal;

const ROLE: &str = "this takes the ClusterRole kuberein-stopper";

#[derive(clap::Args)]
pub struct Target {
    /// Every agent in a namespace, or one ServiceAccount
    #[arg(
        value_name = "NAMESPACE[/ACCOUNT]",
        required_unless_present = "all",
        conflicts_with = "all"
    )]
    agents: Option<Agents>,
    /// Every agent in the cluster
    #[arg(long)]
    all: bool,
    /// The Stop is in Kuberein's own namespace, where tenants can't lift it. --all implies this
    #[arg(long)]
    platform: bool,
    #[command(flatten)]
    install: InstallArgs,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Why; the agent sees it
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// End by itself after this long, such as 1h [default: not until `kuberein resume`]
    #[arg(long = "for", value_name = "DURATION", value_parser = super::daemon::duration)]
    lasts: Option<std::time::Duration>,
}

impl Target {
    fn namespace(&self) -> Option<&str> {
        self.agents.as_ref().map(|it| it.namespace.as_str())
    }

    fn account(&self) -> Option<&str> {
        self.agents.as_ref()?.service_account.as_deref()
    }

    /// The namespace that holds its Stop.
    fn stop_namespace(&self) -> &str {
        self.namespace().filter(|_| !self.platform).unwrap_or(&self.install.operator_namespace)
    }

    fn is_that_of(&self, stop: &Stop) -> bool {
        (stop.namespace.as_deref(), stop.service_account.as_deref())
            == (self.namespace(), self.account())
    }
}

pub async fn stop(Args { target, reason, lasts }: Args) -> anyhow::Result<ExitCode> {
    ensure!(!reason.trim().is_empty(), "--reason must say why");
    ensure!(lasts.is_none_or(|it| it.as_secs() > 0), "--for must be 1s or more");
    let (client, stop_namespace) =
        (target.install.kubeconfig.client().await?, target.stop_namespace());
    let other = target.namespace().filter(|it| *it != stop_namespace);
    let name = match other {
        _ if target.all => "all".to_owned(),
        Some(namespace) => format!("in.{namespace}.{}", name_for(target.account())),
        None => name_for(target.account()),
    };
    let end = |lasts| later(Timestamp::now(), lasts).round(jiff::Unit::Second).map(Time);
    let order = StopSpec {
        reason,
        service_account: target.account().map(str::to_owned),
        until: lasts.map(end).transpose().context("--for is too long")?,
        namespace: other.map(str::to_owned),
        all: target.all,
    };
    let until = order.until;
    let mut object = serde_json::json!(kuberein_crds::Stop::new(&name, StopOrder { order }));
    let (stops, params) = (
        api::<kuberein_crds::Stop>(&client, Some(stop_namespace)),
        PatchParams::apply("kuberein-stop").force(),
    );
    let failed =
        || format!("can't write a Stop in {stop_namespace}. The namespace must exist, and {ROLE}");
    let stop_of = |it: &kuberein_cluster::Stored| it.as_stop(&target.install.operator_namespace);
    // Two people may answer one incident, and the second must not end the first one's Stop early.
    let existing = call(stops.get_opt(&name)).await.with_context(failed)?;
    let lasts_longer = |it: &Stop| until.is_some_and(|new| it.until.is_none_or(|old| old > new));
    if let Some(stop) =
        existing.as_ref().and_then(stop_of).filter(|it| target.is_that_of(it) && lasts_longer(it))
    {
        writeln!(
            anstream::stdout(),
            "The Stop {} lasts longer, and is left as it is. It stops {}: {}",
            stop.id,
            stop.describe(),
            stop.reason
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut stored =
        call(stops.patch(&name, &params, &Patch::Apply(&object))).await.with_context(failed)?;
    // An apply leaves an `until` that somebody else wrote.
    if lasts.is_none() && stop_of(&stored).is_some_and(|it| it.until.is_some()) {
        object = serde_json::json!({"spec": {"until": null}});
        stored = call(stops.patch(&name, &PatchParams::default(), &Patch::Merge(&object)))
            .await
            .with_context(failed)?;
    }
    let stop = stop_of(&stored).filter(|it| target.is_that_of(it));
    let stop = stop.with_context(|| format!("the Stop {stop_namespace}/{name} is being deleted, or is for other agents; remove it and try again"))?;
    writeln!(anstream::stdout(), "Stopped {}, by the Stop {}.", stop.describe(), stop.id)?;
    if let Some(warning) = stops::misses(&client, &stop).await {
        terminal::warning(&warning);
    }
    Ok(ExitCode::SUCCESS)
}

/// Lifts each Stop for exactly these agents, whoever wrote it. It fails if others still stop them.
pub async fn resume(target: Target) -> anyhow::Result<ExitCode> {
    let (client, own) =
        (target.install.kubeconfig.client().await?, &target.install.operator_namespace);
    let stops::Listed { stops: all, unseen } = stops::list(&client, own, target.namespace()).await;
    let (lifted, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|(object, stop)| {
        object.namespace() == target.stop_namespace() && target.is_that_of(stop)
    });
    let mut out = anstream::stdout();
    for (object, stop) in &lifted {
        call(delete::<kuberein_crds::Stop>(&client, object))
            .await
            .with_context(|| format!("can't delete the Stop {}; {ROLE}", stop.id))?;
        writeln!(out, "Lifted the Stop {} on {}.", stop.id, stop.describe())?;
    }
    let others = others.iter().map(|(_, stop)| stop).filter(|it| !it.is_over(Timestamp::now()));
    let overlaps = |it: &&Stop| {
        it.service_account.as_deref().zip(target.account()).is_none_or(|(one, other)| one == other)
    };
    let left: Vec<_> =
        others.filter(overlaps).map(|it| format!("{} on {}", it.id, it.describe())).collect();
    unseen.iter().for_each(|why| {
        terminal::warning(&format!("there may be other Stops: {}", printable(why)))
    });
    if !left.is_empty() {
        bail!(
            "still in force: {}. Name each one's agents exactly, with --platform for one in {own}",
            listed(left.iter().take(10))
        );
    }
    ensure!(!lifted.is_empty(), "there is no Stop for these agents in {}", target.stop_namespace());
    Ok(ExitCode::SUCCESS)
}
