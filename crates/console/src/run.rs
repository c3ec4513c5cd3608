//! Starting the console, on a person's own machine or for everybody.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use kube::Client;
use kuberein_cluster::approvals::User;
use kuberein_server::{
    Certificate, Listener, metrics_router, probes_router, serve_probes, terminated,
};
use prometheus_client::registry::Registry;
use url::Url;

use crate::access::{Access, Local, Provider, Sessions, Shared};
use crate::site::Site;
use crate::state::Console;
use crate::waiting::Requests;

pub struct Options {
    pub listen: SocketAddr,
    pub certificate: Option<Certificate>,
    pub ops_listen: Option<SocketAddr>,
    /// How long to go on answering after SIGTERM.
    pub drain_delay: Duration,
    pub operator_namespace: String,
    /// The only one to show.
    pub namespace: Option<String>,
    /// Without it, the console acts as its own kubeconfig for whoever has its link.
    pub sign_in: Option<SignIn>,
}

pub struct SignIn {
    /// Where people reach the console.
    pub url: Url,
    pub provider: Provider,
    pub session_lifetime: Duration,
    pub overview_groups: Vec<String>,
}

/// Serves until SIGTERM. `announce` is given the link to open, with the user that it acts as.
pub async fn run(
    client: Client,
    options: Options,
    mut registry: Registry,
    announce: impl FnOnce(&str, Option<&str>),
) -> anyhow::Result<()> {
    let Options {
        listen,
        certificate,
        ops_listen,
        drain_delay,
        operator_namespace,
        namespace,
        sign_in,
    } = options;
    ensure!(
        sign_in.is_some() || listen.ip().is_loopback(),
        "without --oidc-issuer-url the console acts as you, so it listens only on loopback"
    );
    let (stop, listener) = (terminated()?, Listener::bind(listen, "people")?);
    let mut requests = Requests::new(client.clone(), namespace.clone());
    let access = match sign_in {
        Some(SignIn { url, provider, session_lifetime, overview_groups }) => {
            announce(url.as_str(), None);
            if provider.claims.lets_people_pose_as_groups() {
                tracing::warn!(
                    "with these prefixes a user name could be a group's, so approvers count only by their groups"
                );
            }
            let sessions = Sessions::new(&url, session_lifetime);
            Access::Shared(Shared { url, provider, sessions, overview_groups }.into())
        }
        None => {
            let user = User::of(&client).await?;
            requests.check_access().await?;
            let (local, scheme) =
                (Local::new(&user), if certificate.is_some() { "https" } else { "http" });
            announce(
                &format!("{scheme}://{}{}/", listener.address()?, local.base()),
                Some(&user.name),
            );
            Access::Local(local)
        }
    };
    requests.export_staleness(&mut registry);
    let console = Arc::new(Console { client, operator_namespace, namespace, access, requests });
    let probed = Arc::clone(&console);
    let probes = probes_router(move || probed.readiness()).merge(metrics_router(registry));
    let stop = async {
        stop.await;
        tokio::time::sleep(drain_delay).await;
    };
    // A task of its own, so that a long list holds up no probe.
    let followed = Arc::clone(&console);
    let following = tokio::spawn(async move { followed.follow().await });
    tokio::select! {
        result = listener.serve(Site::new(console), certificate, stop) => Ok(result?),
        result = serve_probes(ops_listen, probes) => Ok(result?),
        result = following => Ok(result?),
    }
}
