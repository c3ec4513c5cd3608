//! Running a service: its listeners, its background work, and draining at the end.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::routing::get;
use axum::{Json, Router};
use kuberein_server::{
    Certificate, Listener, metrics_router, probes_router, serve_probes, terminated,
};
use prometheus_client::registry::Registry;

use crate::http::Api;
use crate::service::Service;

/// How a service meets the network.
pub struct Serving {
    pub listen: SocketAddr,
    pub ops: Ops,
    pub certificate: Option<Certificate>,
    pub drain_delay: Duration,
}

/// Where metrics are served. Probes are always beside the proposals too.
pub enum Ops {
    /// Beside the proposals, for a service with one caller.
    Shared,
    /// On a port that agents don't reach, if at all.
    Apart(Option<SocketAddr>),
}

/// Answers proposals until SIGTERM, then drains.
pub async fn serve(
    service: Arc<Service>,
    registry: Registry,
    serving: Serving,
) -> anyhow::Result<()> {
    let Serving { listen, ops, certificate, drain_delay } = serving;
    let probed = Arc::clone(&service);
    let probes = probes_router(move || probed.readiness());
    let private = probes.clone().merge(metrics_router(registry));
    let (public, ops_listen) = match ops {
        Ops::Shared => (private.clone(), None),
        Ops::Apart(address) => (probes, address),
    };
    let signal = terminated()?;
    let stop = async {
        signal.await;
        service.leave();
        tokio::time::sleep(drain_delay).await;
    };
    let answering = async {
        Listener::bind(listen, "proposals")?
            .serve(Api::new(Arc::clone(&service), public), certificate, stop)
            .await?;
        service.finish().await;
        Ok(())
    };
    tokio::select! {
        result = answering => result,
        result = serve_probes(ops_listen, private.merge(layers_router(Arc::clone(&service)))) => Ok(result?),
        result = service.run() => Ok(result?),
    }
}

/// `/layers`, which `kuberein status` reads. Agents must not reach it either.
fn layers_router(service: Arc<Service>) -> Router {
    let digests = async move || {
        Json(service.cluster().map(|it| it.policies.snapshot.load().digests()).unwrap_or_default())
    };
    Router::new().route("/layers", get(digests))
}
