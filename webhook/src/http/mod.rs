//! The routes.

mod admission;
mod agents;
mod approvals;
mod authz;
mod body;
mod caller;
mod hook;
mod openapi;
mod proposals;
mod tool_calls;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use kuberein_adapters::gateway;
use kuberein_server::{Peer, Problem, Routes};

use caller::conclude;

use crate::service::Service;

/// Everything that agents, gateways and the API server can call.
pub struct Api {
    service: Arc<Service>,
    router: Router,
}

impl Api {
    /// `ops` is served beside it.
    pub fn new(service: Arc<Service>, ops: Router) -> Self {
        Self { router: router(Arc::clone(&service), ops), service }
    }
}

impl Routes for Api {
    async fn answer(&self, request: Request, peer: &Arc<Peer>) -> Response {
        // Nearly every request is one of these, and the router costs as much as the rules do.
        match request.uri().path() {
            "/v1/proposals" if request.method() == Method::POST => {
                let result = proposals::handle(&self.service, peer, request).await;
                conclude(&self.service, result, Problem::into_response)
            }
            "/v1/hooks/claude-code" => hook::claude_code(&self.service, peer, request).await,
            _ => self.router.answer(request, peer).await,
        }
    }

    fn only_waits(&self, method: &Method, path: &str) -> bool {
        method == Method::GET && path.starts_with("/v1/approvals/")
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
        .route("/v1/results", post(proposals::result))
        .route("/v1/tool-calls", post(tool_calls::call))
        .route("/v1/tool-lists", post(tool_calls::list))
        .route("/v1/approvals/{id}", get(approvals::poll))
        .route("/v1/admission/agents", post(agents::review))
        .route("/v1/admission/agents/{secret}", post(agents::review))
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
