//! Probes and metrics.

use std::future::pending;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;

use crate::listener::Listener;
use crate::problem::Problem;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn probes_router(
    readiness: impl Fn() -> Result<(), String> + Clone + Send + Sync + 'static,
) -> Router {
    let ready = async move || readiness().map(|()| "ok\n").map_err(Problem::unavailable);
    Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready))
}

/// In a cluster it names every tenant's namespaces and rules, so agents must not reach it.
pub fn metrics_router(registry: Registry) -> Router {
    let registry = Arc::new(registry);
    let metrics = async move || {
        let mut text = String::new();
        encode(&mut text, &registry).map_err(|error| Problem::unavailable(error.to_string()))?;
        Ok::<_, Problem>(([(CONTENT_TYPE, OPEN_METRICS)], text))
    };
    Router::new().route("/metrics", get(metrics))
}

/// Returns only on an error. With no address it serves nothing.
pub async fn serve_probes(address: Option<SocketAddr>, router: Router) -> io::Result<()> {
    match address {
        Some(address) => Listener::bind(address, "probes")?.serve(router, None, pending()).await,
        None => pending().await,
    }
}
