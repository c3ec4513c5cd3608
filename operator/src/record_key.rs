//! The key with which webhooks sign the record.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::Api;
use kuberein_cluster::secrets::{RECORD_PUBLIC_KEYS, RECORD_SECRET, RECORD_SECRET_ENTRY};
use kuberein_cluster::with_timeout;
use kuberein_signing::PrivateKey;
use serde_json::json;

use crate::cluster::Cluster;
use crate::objects::{apply, bytes, entry};

const LIFETIME: SignedDuration = SignedDuration::from_hours(90 * 24);
const INTERVAL: Duration = Duration::from_secs(5);

/// Never returns.
pub async fn maintain(cluster: &Cluster, owners: &[OwnerReference]) {
    loop {
        if let Err(error) = pass(cluster, owners).await {
            tracing::warn!(%error, "can't keep the record's key");
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

/// Rotates the key when it is due. The public key is published before anything can be signed with
/// it.
async fn pass(
    Cluster { client, operator_namespace, .. }: &Cluster,
    owners: &[OwnerReference],
) -> kube::Result<()> {
    let (secrets, maps) = (
        Api::<Secret>::namespaced(client.clone(), operator_namespace),
        Api::<ConfigMap>::namespaced(client.clone(), operator_namespace),
    );
    let (secret, now) = (with_timeout(secrets.get_opt(RECORD_SECRET)).await?, Timestamp::now());
    let created = entry(secret.as_ref(), "created").and_then(|time| time.parse::<Timestamp>().ok());
    let current = entry(secret.as_ref(), RECORD_SECRET_ENTRY).and_then(PrivateKey::from_pem);
    let current =
        current.filter(|_| created.is_some_and(|created| now.duration_since(created) < LIFETIME));
    let is_new = current.is_none();
    let key = current.unwrap_or_else(PrivateKey::generate);

    let mut published = with_timeout(maps.get_opt(RECORD_PUBLIC_KEYS))
        .await?
        .and_then(|map| map.data)
        .unwrap_or_default();
    if published.insert(format!("{}.pem", key.public().id()), key.public().pem()).is_none() {
        // The ConfigMap has no owner, so that old records can still be verified after an uninstall.
        apply(&maps, &[], RECORD_PUBLIC_KEYS, json!({"data": published})).await?;
    }
    if is_new {
        let data =
            json!({RECORD_SECRET_ENTRY: bytes(&key.pem()), "created": bytes(&now.to_string())});
        apply(&secrets, owners, RECORD_SECRET, json!({"data": data})).await?;
    }
    Ok(())
}
