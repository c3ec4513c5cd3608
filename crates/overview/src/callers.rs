//! Checking a caller's name that a person has typed.

use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use kube::{Api, Client};
use kuberein_cluster::with_timeout;

/// Whether Kubernetes could have a namespace or an object of this name. Any other must not get into a URL.
pub fn is_name(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '.';
    text.len() <= 253
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(is_allowed)
}

/// The kind of what does not exist. `None` too for whoever may not look that up.
pub async fn missing_kind(
    client: &Client,
    namespace: &str,
    service_account: Option<&str>,
) -> Option<&'static str> {
    match service_account {
        Some(account) => {
            let accounts = Api::<ServiceAccount>::namespaced(client.clone(), namespace);
            with_timeout(accounts.get_opt(account))
                .await
                .ok()?
                .is_none()
                .then_some("ServiceAccount")
        }
        None => {
            let namespaces = Api::<Namespace>::all(client.clone());
            with_timeout(namespaces.get_opt(namespace)).await.ok()?.is_none().then_some("namespace")
        }
    }
}
