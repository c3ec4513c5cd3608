//! The routes.

mod admission;
mod agents;
mod approvals;
mod authz;
mod body;
mod caller;
mod hook;
mod openapi;
mod ops;
mod proposals;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use kuberein_adapters::gateway;
use tower::ServiceExt;

use caller::conclude;
pub use ops::{layers_router, metrics_router, probes_router};

use crate::limits::Peer;
use crate::problem::Problem;
use crate::service::Service;

/// What one listener answers.
#[derive(Clone)]
pub struct Routes {
    router: Router,
    service: Option<Arc<Service>>,
}

impl From<Router> for Routes {
    fn from(router: Router) -> Self {
        Self { router, service: None }
    }
}

impl Routes {
    /// `ops` is served beside the API.
    pub fn of_service(service: Arc<Service>, ops: Router) -> Self {
        Self { router: router(Arc::clone(&service), ops), service: Some(service) }
    }

    pub(crate) async fn answer(&self, mut request: Request, peer: &Arc<Peer>) -> Response {
        match &self.service {
            // Nearly every request is this one, and the router costs as much as the rules do.
            Some(service)
                if request.method() == Method::POST && request.uri().path() == "/v1/proposals" =>
            {
                conclude(
                    service,
                    proposals::handle(service, peer, request).await,
                    Problem::into_response,
                )
            }
            _ => {
                request.extensions_mut().insert(Arc::clone(peer));
                self.router.clone().oneshot(request).await.into_response()
            }
        }
    }
}

fn router(service: Arc<Service>, ops: Router) -> Router {
    let in_cluster = match service.cluster() {
        Some(cluster) => Router::new()
            .route("/v1/admission/policies", post(admission::policy))
            .route("/v1/admission/approvals", post(admission::approval))
            .with_state(Arc::clone(cluster)),
        None => Router::new(),
    };
    let for_gateways = gateway::prefixes()
        .into_iter()
        .flat_map(|prefix| ["", "/", "/{*path}"].map(|rest| format!("{prefix}{rest}")));
    for_gateways
        .fold(Router::new(), |router, path| router.route(&path, any(authz::check)))
        .route("/v1/proposals", any(wrong_method))
        .route("/v1/approvals/{id}", get(approvals::poll))
        .route("/v1/admission/agents", post(agents::review))
        .route("/v1/admission/agents/{secret}", post(agents::review))
        .route("/v1/hooks/claude-code", any(hook::claude_code))
        .route("/openapi.json", get(async || axum::Json(openapi::document())))
        .with_state(service)
        .merge(in_cluster)
        .merge(ops)
        .fallback(async || {
            Problem::not_found("there is nothing here; send proposals to POST /v1/proposals")
        })
        .method_not_allowed_fallback(wrong_method)
}

async fn wrong_method() -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "see /openapi.json for this path's method")
}
