//! A cluster's layers, with their policies and findings.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::events::v1::Event;
use kube::api::ListParams;
use kube::{Api, Client, Resource};
use kuberein_cluster::event::{CANDIDATE_LOOSER, CANDIDATE_STRICTER, candidate_label};
use kuberein_cluster::{Stored, api, reason, status_code, with_timeout};
use kuberein_crds::{BundleSpec, ClusterPolicy, Mandate, Policy, PolicyBundle, Status};
use kuberein_engine::{Scope, Stop};
use serde::Serialize;

use crate::callers::missing_kind;
use crate::stops::Listed;

#[derive(Serialize)]
pub struct Overview {
    pub stops: Vec<ShownStop>,
    pub layers: Vec<Layer>,
    /// Libraries, Mandates, and policies that the operator has not placed yet.
    pub others: Vec<Source>,
    /// Empty until `ask_replicas`.
    pub replicas: Vec<Replica>,
    /// Those whose writes to the Kubernetes API are checked. Empty until `list_agents`.
    pub agents: Vec<Agents>,
    /// What could not be seen, and why.
    pub notes: Vec<String>,
    /// The namespace asked about, if it has no layer of its own and needs none.
    #[serde(skip)]
    pub without_policy: Option<String>,
    /// A tenant can't see the Stops that the platform has made.
    pub sees_every_stop: bool,
}

#[derive(Serialize)]
pub struct ShownStop {
    #[serde(flatten)]
    pub stop: Stop,
    pub is_in_force: bool,
}

#[derive(Serialize)]
pub struct Layer {
    pub name: String,
    #[serde(skip)]
    pub scope: Scope,
    pub status: Status,
    pub sources: Vec<Source>,
    /// Present during a rollout.
    pub disagreements: Option<Disagreements>,
}

/// The verdicts in which the candidate differed, as far back as Events go.
#[derive(Default, Serialize)]
pub struct Disagreements {
    pub stricter: i64,
    pub looser: i64,
}

#[derive(Serialize)]
pub struct Source {
    pub name: String,
    /// `None` if the policy was deleted but stays in force while its layer has a broken policy.
    pub status: Option<Status>,
    pub is_ready: bool,
}

#[derive(Serialize)]
pub struct Replica {
    pub name: String,
    /// It records verdicts, and lets through what they would stop.
    pub is_in_shadow_mode: bool,
    /// False if it could not be asked. It is then behind on no layer, and a note says why.
    pub has_answered: bool,
    /// The digest that it serves for each of the layers.
    pub digests: BTreeMap<String, String>,
    /// The layers whose served digest differs from their bundle's.
    pub behind: Vec<String>,
}

/// One entry of the chart's `agents`.
#[derive(Serialize)]
pub struct Agents {
    /// A namespace, or a namespace and a ServiceAccount.
    pub name: String,
    /// Why nothing is checked under this name, such as a typo in it.
    pub problem: Option<String>,
}

impl Overview {
    pub fn is_healthy(&self) -> bool {
        let mut sources = self.layers.iter().flat_map(|layer| &layer.sources).chain(&self.others);
        (!self.layers.is_empty() || self.without_policy.is_some())
            && self.layers.iter().all(|layer| layer.status.policy_hash.is_some())
            && sources.all(|source| source.is_ready)
            && self.replicas.iter().all(|replica| replica.has_answered && replica.behind.is_empty())
    }
}

impl Source {
    /// One word or phrase for how it stands.
    pub fn state(&self) -> &str {
        match &self.status {
            Some(status) => {
                status.condition("Ready").map_or("not seen by the operator yet", |it| &it.reason)
            }
            None => "deleted, or not visible to you",
        }
    }

    /// A Mandate stays Ready outside its validity period, though it covers nothing then.
    pub fn is_dormant(&self) -> bool {
        matches!(self.state(), "Expired" | "NotYetValid")
    }

    /// What is in force, if that is not simply what it says.
    pub fn detail(&self) -> Option<&str> {
        let status = self.status.as_ref()?;
        let serving =
            status.condition("Serving").filter(|it| !self.is_ready || it.status == "False");
        serving.or(status.condition("Ready").filter(|_| self.is_dormant())).map(|it| &*it.message)
    }
}

/// With no `namespace`, those of the whole cluster.
pub async fn read(
    client: &Client,
    operator_namespace: &str,
    namespace: Option<&str>,
) -> anyhow::Result<Overview> {
    let mut notes = Vec::new();
    let mut bundles = list::<PolicyBundle>(client, namespace).await.map_err(|error| {
        let advice = match (status_code(&error), namespace) {
            (Some(403), None) => "can't list the bundles of every namespace; name yours with -n",
            (Some(403), Some(_)) => "can't list bundles; the role kuberein-viewer allows it",
            _ => "can't list bundles; is Kuberein installed?",
        };
        anyhow::Error::new(error).context(advice)
    })?;
    let mut sources = BTreeMap::new();
    let mut add = |label: fn(&Stored) -> String, listed: kube::Result<Vec<Stored>>| match listed {
        Ok(objects) => sources.extend(objects.into_iter().map(|object| (label(&object), object))),
        Err(error) => notes.push(reason(&error)),
    };
    let policy = |object: &Stored| {
        Scope::new(object.metadata.namespace.as_deref(), None).source_label(object.name())
    };
    let cluster_policies = list::<ClusterPolicy>(client, None).await;
    let sees_cluster_policies =
        !cluster_policies.as_ref().is_err_and(|it| status_code(it) == Some(403));
    add(policy, cluster_policies);
    add(policy, list::<Policy>(client, namespace).await);
    add(
        |object| format!("Mandate {}/{}", object.namespace(), object.name()),
        list::<Mandate>(client, namespace).await,
    );
    let mut sees_platform = true;
    if namespace.is_some_and(|namespace| namespace != operator_namespace) {
        let platform = get_platform_bundle(client, operator_namespace).await;
        sees_platform = platform.is_ok();
        bundles.extend(platform.inspect_err(|error| notes.push(reason(error))).unwrap_or_default());
    }

    let scope = |bundle: &Stored| match (bundle.namespace(), bundle.name()) {
        (here, name) if here == operator_namespace && name == Scope::Platform.bundle_name() => {
            Some(Scope::Platform)
        }
        (here, name) => {
            Scope::of_bundle(here, name).filter(|_| namespace.is_none_or(|wanted| wanted == here))
        }
    };
    let bundles: BTreeMap<Scope, &Stored> =
        bundles.iter().filter_map(|bundle| Some((scope(bundle)?, bundle))).collect();
    let mut layers: Vec<Layer> =
        bundles.iter().map(|(scope, bundle)| layer(scope, bundle, &mut sources)).collect();
    for (layer, scope) in layers.iter_mut().zip(bundles.keys()) {
        if *scope == Scope::Platform && !sees_cluster_policies {
            layer.sources.clear();
        }
        if let Some(rollout) = &layer.status.rollout {
            let counted = disagreements(client, scope, &rollout.revision).await;
            layer.disagreements = counted.inspect_err(|error| notes.push(reason(error))).ok();
        }
    }
    let others: Vec<Source> =
        sources.into_iter().map(|(name, object)| source(name, Some(&object))).collect();
    // The operator always writes the platform's bundle, but a tenant may not be able to see it.
    let is_operator_missing = sees_platform && layers.is_empty()
        || others
            .iter()
            .any(|it| it.status.as_ref().is_some_and(|it| it.condition("Ready").is_none()));
    let has_own_layer = bundles.keys().any(|scope| *scope != Scope::Platform);
    let without_policy =
        namespace.filter(|_| !has_own_layer && !is_operator_missing).map(str::to_owned);
    let Listed { stops, unseen } = crate::stops::list(client, operator_namespace, namespace).await;
    let sees_every_stop = unseen.is_empty();
    notes.extend(unseen);
    if let Some(namespace) = namespace {
        notes.extend(
            missing_kind(client, namespace, None)
                .await
                .map(|_| format!("there is no namespace {namespace}")),
        );
    }
    for (_, stop) in stops.iter().filter(|(_, it)| !it.is_over(Timestamp::now())) {
        notes.extend(crate::stops::misses(client, stop).await);
    }
    let shown =
        |(_, stop): (_, Stop)| ShownStop { is_in_force: !stop.is_over(Timestamp::now()), stop };
    Ok(Overview {
        stops: stops.into_iter().map(shown).collect(),
        layers,
        others,
        replicas: Vec::new(),
        agents: Vec::new(),
        notes,
        without_policy,
        sees_every_stop,
    })
}

/// Describes one layer, and removes its policies from `sources`.
fn layer(scope: &Scope, bundle: &Stored, sources: &mut BTreeMap<String, Stored>) -> Layer {
    let BundleSpec { sources: pointers, broken: mut names, candidate, .. } =
        bundle.spec_as().unwrap_or_default();
    names.extend(
        pointers.into_iter().chain(candidate.map(|it| it.source)).map(|pointer| pointer.name),
    );
    names.sort();
    names.dedup();
    let sources =
        names.iter().map(|name| scope.source_label(name)).map(|name| (sources.remove(&name), name));
    let sources = sources.map(|(object, name)| source(name, object.as_ref())).collect();
    Layer {
        name: scope.key(),
        scope: scope.clone(),
        status: bundle.status().unwrap_or_default(),
        sources,
        disagreements: None,
    }
}

async fn disagreements(
    client: &Client,
    scope: &Scope,
    revision: &str,
) -> kube::Result<Disagreements> {
    let events = Api::<Event>::namespaced(client.clone(), scope.namespace().unwrap_or("default"));
    let count = async |reason: &str| {
        let all =
            with_timeout(events.list(&ListParams::default().fields(&format!("reason={reason}"))))
                .await?;
        let own = all.iter().filter(|it| {
            it.note.as_ref().is_some_and(|note| note.starts_with(&candidate_label(revision)))
        });
        Ok::<_, kube::Error>(
            own.map(|it| it.series.as_ref().map_or(1, |series| i64::from(series.count))).sum(),
        )
    };
    Ok(Disagreements {
        stricter: count(CANDIDATE_STRICTER).await?,
        looser: count(CANDIDATE_LOOSER).await?,
    })
}

fn source(name: String, object: Option<&Stored>) -> Source {
    let status = object.map(|object| {
        object
            .status()
            .filter(|status| status.observed_generation == object.generation())
            .unwrap_or_default()
    });
    let is_ready = status
        .as_ref()
        .and_then(|status| status.condition("Ready"))
        .is_some_and(|ready| ready.status == "True");
    Source { name, status, is_ready }
}

/// A tenant's viewer may get it, but not list it.
pub async fn get_platform_bundle(
    client: &Client,
    operator_namespace: &str,
) -> kube::Result<Option<Stored>> {
    with_timeout(
        api::<PolicyBundle>(client, Some(operator_namespace))
            .get_opt(&Scope::Platform.bundle_name()),
    )
    .await
}

pub async fn list<K: Resource<DynamicType = ()>>(
    client: &Client,
    namespace: Option<&str>,
) -> kube::Result<Vec<Stored>> {
    Ok(with_timeout(api::<K>(client, namespace).list(&ListParams::default())).await?.items)
}
