//! One caller's layers, linked from the stored revisions as the webhook links them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use kube::Client;
use kuberein_cluster::{LayerState, Reports, Resolved, Revisions, Stored, reason, status_code};
use kuberein_crds::{ClusterPolicy, Policy, PolicyBundle};
use kuberein_decision::policy::EffectivePolicy;
use kuberein_engine::Scope;

use crate::layers::{get_platform_bundle, list};

pub struct CallerLayers {
    pub policy: Arc<EffectivePolicy>,
    /// The namespace's other accounts that have a layer of their own.
    pub other_accounts: Vec<String>,
}

pub async fn link(
    client: &Client,
    operator_namespace: &str,
    namespace: &str,
    service_account: Option<&str>,
) -> anyhow::Result<CallerLayers> {
    // Policies are read first, because a bundle is written before the status that tells of it.
    let (reports, policies) = (Reports::default(), list::<Policy>(client, Some(namespace)).await);
    // A tenant may not list these, and loses only a note.
    let of_platform = list::<ClusterPolicy>(client, None).await.unwrap_or_default();
    for policy in policies.map_err(with_advice)?.iter().chain(&of_platform) {
        reports.update(policy.namespace(), policy.name(), Some(policy));
    }
    let reports: BTreeMap<_, _> =
        ["", namespace].into_iter().flat_map(|it| reports.by_layer(it)).collect();
    let bundles = list::<PolicyBundle>(client, Some(namespace)).await.map_err(with_advice)?;
    let scoped = |bundle: Stored| Some((Scope::of_bundle(namespace, bundle.name())?, bundle));
    let mut bundles: BTreeMap<_, _> = bundles.into_iter().filter_map(scoped).collect();
    bundles.insert(Scope::Platform, platform_bundle(client, operator_namespace).await?);

    let (revisions, mut other_accounts) = (Revisions::new(client, operator_namespace), Vec::new());
    let mut linked: Resolved = Ok(Arc::default());
    for scope in bundles.keys().chain(reports.keys()).collect::<BTreeSet<_>>() {
        if let Some(other) = scope.service_account().filter(|it| Some(*it) != service_account) {
            other_accounts.push(other.to_owned());
            continue;
        }
        let (mut state, report) = (LayerState::default(), reports.get(scope));
        match bundles.get(scope) {
            Some(bundle) => _ = state.update(scope, bundle, &revisions).await,
            None => ensure!(
                !report.is_some_and(|it| it.is_serving),
                "the bundle of {scope} is missing, so its rules can't be shown; replicas that had them still enforce them"
            ),
        }
        ensure!(
            !state.is_behind,
            "a revision of {scope} can't be read; try again, or see `kuberein status`"
        );
        state.note_unstored(scope, report.map_or(&[], |it| &it.unstored));
        linked = state.link_under(&linked);
    }
    let policy = linked.map_err(|why| anyhow!("every action of this caller is refused: {why}"))?;
    Ok(CallerLayers { policy, other_accounts })
}

fn with_advice(error: kube::Error) -> anyhow::Error {
    anyhow!(reason(&error)).context(match status_code(&error) {
        Some(403) => "can't read the namespace's policies; the role kuberein-viewer allows it",
        _ => "can't read the namespace's policies; is Kuberein installed?",
    })
}

async fn platform_bundle(client: &Client, operator_namespace: &str) -> anyhow::Result<Stored> {
    let bundle = get_platform_bundle(client, operator_namespace).await;
    let bundle = bundle.map_err(|error| anyhow!(reason(&error))).with_context(|| {
        format!(
            "can't read the platform's rules in {operator_namespace}; the operator allows that moments after a RoleBinding to kuberein-viewer is made"
        )
    })?;
    bundle.with_context(|| {
        format!("{operator_namespace} has no platform bundle; is the operator running there?")
    })
}
