//! Calls to the API server.

use std::time::Duration;

use kube::api::{ApiResource, DeleteParams, PostParams, Preconditions};
use kube::core::Request;
use kube::{Api, Client, Resource};
use serde::Serialize;

use crate::stored::{FIELD_MANAGER, Stored};

/// `K`'s objects in one namespace, or in all.
pub fn api<K: Resource<DynamicType = ()>>(client: &Client, namespace: Option<&str>) -> Api<Stored> {
    let resource = ApiResource::erase::<K>(&());
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
        None => Api::all_with(client.clone(), &resource),
    }
}

/// Gives up on a call that a silent connection would leave hanging for minutes.
pub async fn with_timeout<T>(call: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
    let answer = tokio::time::timeout(Duration::from_secs(10), call).await;
    answer.map_err(|elapsed| kube::Error::Service(Box::new(elapsed)))?
}

/// The API server's own message, without kube's prefix.
pub fn reason(error: &kube::Error) -> String {
    if let kube::Error::Api(status) = error { status.message.clone() } else { error.to_string() }
}

/// Calls the API server with a timeout, and fails with the server's own message.
pub async fn call<T>(call: impl Future<Output = kube::Result<T>>) -> anyhow::Result<T> {
    with_timeout(call).await.map_err(|error| anyhow::anyhow!(reason(&error)))
}

/// The HTTP status with which the API server refused a call.
pub fn status_code(error: &kube::Error) -> Option<u16> {
    if let kube::Error::Api(status) = error { Some(status.code) } else { None }
}

/// Replaces the object if it has a resourceVersion, and creates it otherwise. Either fails with 409
/// if somebody else got there first.
pub async fn write<K: Resource<DynamicType = ()> + Serialize>(
    client: &Client,
    namespace: &str,
    object: &K,
) -> kube::Result<Stored> {
    let url = Request::new(K::url_path(&(), Some(namespace)));
    let params =
        PostParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PostParams::default() };
    let body = serde_json::to_vec(object).map_err(kube::Error::SerdeError)?;
    let request = match (&object.meta().name, &object.meta().resource_version) {
        (Some(name), Some(_)) => url.replace(name, &params, body),
        _ => url.create(&params, body),
    };
    with_timeout(client.request(request.map_err(kube::Error::BuildRequest)?)).await
}

/// Deletes the object with this uid, never another that has taken its name. A 404 counts as
/// success.
pub async fn delete<K: Resource<DynamicType = ()>>(
    client: &Client,
    object: &Stored,
) -> kube::Result<()> {
    delete_version::<K>(client, object, None).await
}

/// As `delete`, but it fails with 409 if the object has been written since.
pub async fn delete_if_unchanged<K: Resource<DynamicType = ()>>(
    client: &Client,
    object: &Stored,
) -> kube::Result<()> {
    delete_version::<K>(client, object, object.metadata.resource_version.clone()).await
}

async fn delete_version<K: Resource<DynamicType = ()>>(
    client: &Client,
    object: &Stored,
    resource_version: Option<String>,
) -> kube::Result<()> {
    let this_one = Preconditions { uid: object.metadata.uid.clone(), resource_version };
    let api = api::<K>(client, object.metadata.namespace.as_deref());
    match with_timeout(api.delete(object.name(), &DeleteParams::default().preconditions(this_one)))
        .await
    {
        Err(error) if status_code(&error) != Some(404) => Err(error),
        _ => Ok(()),
    }
}
