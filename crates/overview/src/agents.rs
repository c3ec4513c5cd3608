//! The agents whose writes to the Kubernetes API are checked.

use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use kube::{Api, Client, ResourceExt};
use kuberein_cluster::with_timeout;

use crate::callers::{is_name, missing_kind};
use crate::layers::{Agents, Overview};

const CONFIGURATION: &str = "kuberein";
/// The chart repeats its `agents` here, with spaces between them.
const ANNOTATION: &str = "kuberein.io/agents";

/// Lists none for somebody who may not read webhook configurations, as a tenant may not.
pub async fn list_agents(
    client: &Client,
    operator_namespace: &str,
    only_in: Option<&str>,
    overview: &mut Overview,
) {
    let configurations = Api::<ValidatingWebhookConfiguration>::all(client.clone());
    let Ok(configuration) = with_timeout(configurations.get(CONFIGURATION)).await else { return };
    for name in
        configuration.annotations().get(ANNOTATION).into_iter().flat_map(|it| it.split_whitespace())
    {
        let (namespace, account) =
            name.split_once('/').map_or((name, None), |(one, other)| (one, Some(other)));
        if only_in.is_none_or(|it| it == namespace)
            && is_name(namespace)
            && account.is_none_or(is_name)
        {
            let missing = missing_kind(client, namespace, account).await;
            let problem = match missing {
                _ if namespace == operator_namespace => {
                    Some("accounts in Kuberein's own namespace are never checked".to_owned())
                }
                missing => missing.map(|kind| format!("there is no such {kind}")),
            };
            overview.agents.push(Agents { name: name.to_owned(), problem });
        }
    }
}
