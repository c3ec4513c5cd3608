//! The secret path at which the API server calls the admission webhook for agents. The API server
//! sends no credential, so the path serves as one.
//!
//! When a call to a webhook fails, the API server shows its URL to the very agent that made the request.
//! So the path keeps changing while it is registered, and webhooks know each next one in advance.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::Api;
use kuberein_cluster::secrets::{
    ADMISSION_PATH, ADMISSION_SECRET, ADMISSION_SECRET_ENTRIES, random_text,
};
use kuberein_cluster::with_timeout;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::objects::{ADMISSION, apply, bytes, entry, patch_webhooks};

const WEBHOOK: &str = "agents.kuberein.io";
const LIFETIME: SignedDuration = SignedDuration::from_mins(10);
const INTERVAL: Duration = Duration::from_secs(2);

/// Never returns.
pub async fn maintain(cluster: &Cluster, owners: &[OwnerReference]) {
    loop {
        if let Err(error) = pass(cluster, owners).await {
            // Only the status code is logged, because the API server's message could repeat the
            // secret path.
            tracing::warn!(
                status = kuberein_cluster::status_code(&error),
                "can't register admission for agents"
            );
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

async fn pass(
    Cluster { client, operator_namespace, .. }: &Cluster,
    owners: &[OwnerReference],
) -> kube::Result<()> {
    let configuration =
        with_timeout(Api::<ValidatingWebhookConfiguration>::all(client.clone()).get_opt(ADMISSION))
            .await?;
    let registered = configuration
        .and_then(|it| it.webhooks?.into_iter().find(|webhook| webhook.name == WEBHOOK));
    let secrets = Api::<Secret>::namespaced(client.clone(), operator_namespace);
    let (secret, now) = (with_timeout(secrets.get_opt(ADMISSION_SECRET)).await?, Timestamp::now());
    let stored = |key| entry(secret.as_ref(), key).map(str::to_owned);
    let changed = stored("changed").and_then(|time| time.parse::<Timestamp>().ok());
    let mut current = stored("current").unwrap_or_default();
    if current.is_empty()
        || registered.is_some()
            && changed.is_none_or(|changed| now.duration_since(changed) >= LIFETIME)
    {
        let values = [current, stored("next").unwrap_or_else(random_text), random_text()];
        let entries = ADMISSION_SECRET_ENTRIES
            .into_iter()
            .zip(values.clone())
            .chain([("changed", now.to_string())]);
        let data: Value = entries.map(|(key, value)| (key, json!(bytes(&value)))).collect();
        apply(&secrets, owners, ADMISSION_SECRET, json!({"data": data})).await?;
        [_, current, _] = values;
    }

    let (Some(webhook), path) = (registered, format!("{ADMISSION_PATH}{current}")) else {
        return Ok(());
    };
    let config = match (webhook.client_config.url, webhook.client_config.service) {
        (Some(url), _) if !url.ends_with(&path) => {
            json!({"url": url.split('/').take(3).collect::<Vec<_>>().join("/") + &path})
        }
        (None, Some(service)) if service.path.as_ref() != Some(&path) => {
            json!({"service": {"path": path}})
        }
        _ => return Ok(()),
    };
    patch_webhooks(client, vec![json!({"name": WEBHOOK, "clientConfig": config})]).await
}
