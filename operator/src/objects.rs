//! The objects of Kubernetes' own kinds that the operator keeps.

use std::fmt::Debug;

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client, Resource};
use kuberein_cluster::with_timeout;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::cluster::MANAGER;

/// The chart's ValidatingWebhookConfiguration.
pub const ADMISSION: &str = "kuberein";

/// `content` is all of the object but its kind and metadata.
pub async fn apply<K>(
    api: &Api<K>,
    owners: &[OwnerReference],
    name: &str,
    mut content: Value,
) -> kube::Result<()>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned,
{
    let metadata = json!({"name": name, "ownerReferences": owners, "labels": {"app.kubernetes.io/managed-by": MANAGER}});
    let head = [
        ("apiVersion", json!(K::api_version(&()))),
        ("kind", json!(K::kind(&()))),
        ("metadata", metadata),
    ];
    if let Value::Object(content) = &mut content {
        content.extend(head.map(|(key, value)| (key.to_owned(), value)));
    }
    with_timeout(api.patch(name, &PatchParams::apply(MANAGER).force(), &Patch::Apply(content)))
        .await
        .map(drop)
}

pub fn entry<'a>(secret: Option<&'a Secret>, key: &str) -> Option<&'a str> {
    str::from_utf8(&secret?.data.as_ref()?.get(key)?.0).ok().filter(|text| !text.is_empty())
}

pub fn bytes(text: &str) -> ByteString {
    ByteString(text.into())
}

/// Changes only the fields given, so that whatever applies the rest sees no drift.
pub async fn patch_webhooks(client: &Client, webhooks: Vec<Value>) -> kube::Result<()> {
    let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
    let configurations = Api::<ValidatingWebhookConfiguration>::all(client.clone());
    with_timeout(configurations.patch(
        ADMISSION,
        &params,
        &Patch::Strategic(json!({"webhooks": webhooks})),
    ))
    .await
    .map(drop)
}
