//! The webhook's certificate, and its CA wherever callers need it.

mod chain;

use std::fmt::Debug;
use std::time::Duration;

use anyhow::Context;
use futures::StreamExt;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource, ResourceExt};
use kuberein_cluster::with_timeout;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use chain::Chain;
pub use chain::Issuing;

use crate::cluster::Cluster;
use crate::objects::{ADMISSION, apply, bytes, entry, patch_webhooks};

/// The ConfigMap in each namespace, and the Secret with the CAs' keys, which no webhook can read.
const CA: &str = "kuberein-ca";
const INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct Certificates {
    /// The Secret that the webhook mounts.
    pub secret: String,
    /// `None` if something else, such as cert-manager, fills the Secret. Its `ca.crt` is then only
    /// published.
    pub issuing: Option<Issuing>,
    /// A label selector for the namespaces that get the CA.
    pub namespaces: String,
}

struct CertificateManager<'a> {
    cluster: &'a Cluster,
    owners: &'a [OwnerReference],
    namespaces: Store<Namespace>,
    config_maps: Store<ConfigMap>,
}

impl Certificates {
    /// Never returns.
    pub(crate) async fn maintain(&self, cluster: &Cluster, owners: &[OwnerReference]) {
        let (namespaces, following_namespaces) =
            follow(cluster, kuberein_cluster::watch_config().labels(&self.namespaces));
        let (config_maps, following_config_maps) = follow(
            cluster,
            kuberein_cluster::watch_config().fields(&format!("metadata.name={CA}")),
        );
        let manager = CertificateManager { cluster, owners, namespaces, config_maps };
        let maintaining = async {
            loop {
                if let Err(error) = manager.pass(self).await {
                    tracing::warn!("can't keep the certificates: {error:#}");
                }
                tokio::time::sleep(INTERVAL).await;
            }
        };
        tokio::join!(following_namespaces, following_config_maps, maintaining);
    }
}

fn follow<K>(
    cluster: &Cluster,
    config: watcher::Config,
) -> (Store<K>, impl Future<Output = ()> + use<K>)
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let (store, writer) = reflector::store();
    let events =
        watcher(Api::all(cluster.client.clone()), config).default_backoff().reflect(writer);
    (store, events.for_each(|_| async {}))
}

impl CertificateManager<'_> {
    /// Stores a CA, then publishes it, and only then serves a certificate that it signed.
    async fn pass(
        &self,
        Certificates { secret, issuing, .. }: &Certificates,
    ) -> anyhow::Result<()> {
        let secrets = Api::<Secret>::namespaced(
            self.cluster.client.clone(),
            &self.cluster.operator_namespace,
        );
        let served = with_timeout(secrets.get_opt(secret)).await?;
        let Some(issuing) = issuing else {
            let bundle = entry(served.as_ref(), "ca.crt")
                .with_context(|| format!("the Secret {secret} has no ca.crt"))?;
            return self.publish(bundle).await;
        };

        let stored = with_timeout(secrets.get_opt(CA)).await?;
        let before: Chain = entry(stored.as_ref(), "chain.json")
            .map(serde_json::from_str)
            .transpose()?
            .unwrap_or_default();
        let chain = before.clone().renewed(issuing, std::time::UNIX_EPOCH.elapsed()?.as_secs())?;
        if chain != before {
            apply(
                &secrets,
                self.owners,
                CA,
                json!({"data": {"chain.json": bytes(&serde_json::to_string(&chain)?)}}),
            )
            .await?;
        }
        let bundle = chain.bundle();
        self.publish(&bundle).await?;
        let leaf = &chain.leaf.as_ref().context("the CA's lifetime is too short")?.issued;
        let wanted = [("tls.crt", &leaf.certificate), ("tls.key", &leaf.key), ("ca.crt", &bundle)];
        if wanted.iter().any(|(key, text)| entry(served.as_ref(), key) != Some(text)) {
            let data: Value = wanted.iter().map(|(key, text)| (*key, json!(bytes(text)))).collect();
            apply(
                &secrets,
                self.owners,
                secret,
                json!({"type": "kubernetes.io/tls", "data": data}),
            )
            .await?;
            tracing::info!(secret, "wrote the webhook's certificate");
        }
        self.cluster.metrics.certificate_expiry.set(leaf.expires as i64);
        Ok(())
    }

    async fn publish(&self, bundle: &str) -> anyhow::Result<()> {
        let client = &self.cluster.client;
        let configurations = Api::<ValidatingWebhookConfiguration>::all(client.clone());
        let webhooks = with_timeout(configurations.get_opt(ADMISSION))
            .await?
            .and_then(|found| found.webhooks)
            .unwrap_or_default();
        if webhooks.iter().any(|webhook| webhook.client_config.ca_bundle != Some(bytes(bundle))) {
            let webhooks = webhooks.iter().map(|webhook| json!({"name": webhook.name, "clientConfig": {"caBundle": bytes(bundle)}}));
            patch_webhooks(client, webhooks.collect()).await?;
        }

        self.namespaces.wait_until_ready().await?;
        self.config_maps.wait_until_ready().await?;
        for namespace in self
            .namespaces
            .state()
            .iter()
            .filter(|namespace| namespace.metadata.deletion_timestamp.is_none())
        {
            let name = namespace.name_any();
            let current = self.config_maps.get(&ObjectRef::new(CA).within(&name));
            if current.is_none_or(|map| {
                map.data
                    .as_ref()
                    .and_then(|data| data.get("ca.crt"))
                    .is_none_or(|text| text != bundle)
            }) {
                // One tenant's quota must not keep the others from their CA.
                let maps = Api::<ConfigMap>::namespaced(client.clone(), &name);
                if let Err(error) =
                    apply(&maps, self.owners, CA, json!({"data": {"ca.crt": bundle}})).await
                {
                    tracing::warn!(%error, namespace = name, "can't publish the CA");
                }
            }
        }
        Ok(())
    }
}
