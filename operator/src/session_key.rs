//! The key with which the console's replicas seal people's sessions.

use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::Api;
use kuberein_cluster::secrets::{SESSION_SECRET, SESSION_SECRET_ENTRY, random_text};
use kuberein_cluster::with_timeout;
use serde_json::json;

use crate::cluster::Cluster;
use crate::objects::{apply, bytes, entry};

const INTERVAL: Duration = Duration::from_secs(5);

/// Never returns. Deleting the Secret makes a new key, which signs everyone out.
pub async fn maintain(cluster: &Cluster, owners: &[OwnerReference]) {
    let secrets = Api::<Secret>::namespaced(cluster.client.clone(), &cluster.operator_namespace);
    loop {
        if let Err(error) = pass(&secrets, owners).await {
            tracing::warn!(%error, "can't keep the console's key");
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

async fn pass(secrets: &Api<Secret>, owners: &[OwnerReference]) -> kube::Result<()> {
    let secret = with_timeout(secrets.get_opt(SESSION_SECRET)).await?;
    if entry(secret.as_ref(), SESSION_SECRET_ENTRY).is_some() {
        return Ok(());
    }
    let data = json!({SESSION_SECRET_ENTRY: bytes(&random_text())});
    apply(secrets, owners, SESSION_SECRET, json!({"data": data})).await
}
