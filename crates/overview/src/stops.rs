//! Finding the Stops that bear on a namespace.

use kube::Client;
use kube::api::ListParams;
use kuberein_cluster::{Stored, api, call};
use kuberein_engine::Stop;

use crate::callers::missing_kind;

#[derive(Default)]
pub struct Listed {
    /// Those that have ended too.
    pub stops: Vec<(Stored, Stop)>,
    /// Why some could not be listed.
    pub unseen: Vec<String>,
}

/// With no `namespace`, those of the whole cluster.
pub async fn list(client: &Client, operator_namespace: &str, namespace: Option<&str>) -> Listed {
    let mut listed = Listed::default();
    let own = namespace.filter(|it| *it != operator_namespace).map(|_| Some(operator_namespace));
    for place in [namespace].into_iter().chain(own) {
        let list = async |place| {
            call(api::<kuberein_crds::Stop>(client, place).list(&ListParams::default())).await
        };
        let mut objects = list(place).await;
        // Whoever may stop everything need not be able to see into every namespace.
        if let Some(error) = objects.as_ref().err().filter(|_| place.is_none()) {
            listed.unseen.push(error.to_string());
            objects = list(Some(operator_namespace)).await;
        }
        for object in
            objects.inspect_err(|error| listed.unseen.push(error.to_string())).into_iter().flatten()
        {
            let bears = |stop: &Stop| {
                stop.namespace.as_deref().zip(namespace).is_none_or(|(one, other)| one == other)
            };
            listed.stops.extend(
                object.as_stop(operator_namespace).filter(bears).map(|stop| (object, stop)),
            );
        }
    }
    listed
}

/// A warning if the Stop names something that does not exist. Whoever may not look that up gets none.
pub async fn misses(client: &Client, stop: &Stop) -> Option<String> {
    let kind =
        missing_kind(client, stop.namespace.as_deref()?, stop.service_account.as_deref()).await?;
    Some(format!(
        "there is no such {kind}, so the Stop {} stops nothing yet; check the name",
        stop.id
    ))
}
