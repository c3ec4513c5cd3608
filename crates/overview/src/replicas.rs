//! What each replica of the webhook serves.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Pod, PodSpec};
use kube::Client;
use kube::api::ListParams;
use kuberein_cluster::{Stored, api, reason, with_timeout};

use crate::layers::{Overview, Replica};

const WEBHOOK_PODS: &str = "app.kubernetes.io/name=kuberein,app.kubernetes.io/component=webhook";
const OPS_PORT: u16 = 8081;

/// Asks each webhook pod through the API server's proxy, so that no port has to be exposed.
pub async fn ask_replicas(
    client: &Client,
    operator_namespace: &str,
    Overview { layers, notes, replicas, .. }: &mut Overview,
) {
    let pods = with_timeout(
        api::<Pod>(client, Some(operator_namespace))
            .list(&ListParams::default().labels(WEBHOOK_PODS)),
    )
    .await;
    for pod in pods.inspect_err(|error| notes.push(reason(error))).into_iter().flatten() {
        let url = kube::core::Request::new(format!(
            "/api/v1/namespaces/{operator_namespace}/pods/{}:{OPS_PORT}/proxy",
            pod.name()
        ));
        let ask = async {
            client
                .request(url.get("layers", &Default::default()).map_err(kube::Error::BuildRequest)?)
                .await
        };
        let answer = with_timeout(ask).await.inspect_err(|error| {
            notes.push(format!("can't ask {}: {}", pod.name(), reason(error)))
        });
        let has_answered = answer.is_ok();
        let mut digests: BTreeMap<String, String> = answer.unwrap_or_default();
        digests.retain(|name, _| layers.iter().any(|layer| layer.name == *name));
        let behind = layers.iter().filter(|layer| {
            has_answered && digests.get(&layer.name) != layer.status.digest.as_ref()
        });
        replicas.push(Replica {
            name: pod.name().to_owned(),
            is_in_shadow_mode: is_in_shadow_mode(&pod),
            has_answered,
            behind: behind.map(|layer| layer.name.clone()).collect(),
            digests,
        });
    }
}

/// By the argument that the chart gives it, so that a replica which is stopping shows too.
fn is_in_shadow_mode(pod: &Stored) -> bool {
    let containers = pod.spec_as::<PodSpec>().map(|it| it.containers).unwrap_or_default();
    containers.iter().flat_map(|it| it.args.iter().flatten()).any(|it| it == "--mode=shadow")
}
