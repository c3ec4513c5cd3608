//! Probes and metrics, and the layers in force.

use std::sync::Arc;

use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use axum::{Json, Router};
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;

use crate::problem::Problem;
use crate::service::Service;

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

/// `/layers`, which `kuberein status` reads. Agents must not reach it either.
pub fn layers_router(service: Arc<Service>) -> Router {
    let digests = async move || {
        Json(service.cluster().map(|it| it.policies.snapshot.load().digests()).unwrap_or_default())
    };
    Router::new().route("/layers", get(digests))
}
