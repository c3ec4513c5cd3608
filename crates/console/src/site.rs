//! The routes, and what every request and every answer goes through.

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::header::{self, CONTENT_TYPE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::Response;
use axum::routing::{get, post};
use kuberein_server::{Peer, Routes};

use crate::access::{Access, CALLBACK_PATH};
use crate::pages::{Notice, approvals, overview, request, rules, sign_in};
use crate::state::Console;

const MAX_FORM_BYTES: usize = 32 << 10;
const ASSETS: [(&str, &str, &str); 3] = [
    ("/assets/console.css", "text/css; charset=utf-8", include_str!("../assets/console.css")),
    ("/assets/console.js", "text/javascript; charset=utf-8", include_str!("../assets/console.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];
const HEADERS: [(HeaderName, &str); 6] = [
    (header::CACHE_CONTROL, "no-store"),
    // With no referrer at all, browsers leave the origin out of our own forms too.
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub struct Site {
    console: Arc<Console>,
    router: Router,
    content_policy: HeaderValue,
}

impl Site {
    pub fn new(console: Arc<Console>) -> Self {
        let assets = ASSETS.into_iter().fold(Router::new(), |router, (path, kind, content)| {
            router.route(path, get(async move || ([(CONTENT_TYPE, kind)], content)))
        });
        let router = assets
            .route("/", get(approvals::page))
            .route("/live", get(approvals::live))
            .route("/approvals/{namespace}/{name}", get(request::page).post(request::decide))
            .route("/approvals/{namespace}/{name}/live", get(request::live))
            .route("/overview", get(overview::page))
            .route("/rules", get(rules::page))
            .route(CALLBACK_PATH, get(sign_in::callback))
            .route("/sign-out", post(sign_in::sign_out))
            .fallback(async || {
                Notice::new(StatusCode::NOT_FOUND, "No such page", "Check the link.")
            })
            .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
            .with_state(Arc::clone(&console));
        Self { content_policy: content_policy(&console.access), console, router }
    }
}

impl Routes for Site {
    async fn answer(&self, mut request: Request, peer: &Arc<Peer>) -> Response {
        let admitted = self.console.access.admit(&mut request);
        let is_asset = ASSETS.iter().any(|(path, ..)| *path == request.uri().path());
        let mut response = match admitted {
            None if !is_asset && request.uri().path() != CALLBACK_PATH => {
                sign_in::ask(&self.console.access, request.into_parts().0).await
            }
            viewer => {
                if let Some(viewer) = viewer {
                    request.extensions_mut().insert(viewer);
                }
                self.router.answer(request, peer).await
            }
        };
        let headers = response.headers_mut();
        headers.extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
        headers.insert(header::CONTENT_SECURITY_POLICY, self.content_policy.clone());
        response
    }
}

fn content_policy(access: &Access) -> HeaderValue {
    // A search that is sent after the session has ended goes on to the provider.
    let provider = match access {
        Access::Shared(shared) => format!(" {}", shared.provider.origin()),
        Access::Local(_) => String::new(),
    };
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'{provider}; base-uri 'none'; frame-ancestors 'none'"
    );
    HeaderValue::try_from(policy).unwrap_or(HeaderValue::from_static("default-src 'none'"))
}
