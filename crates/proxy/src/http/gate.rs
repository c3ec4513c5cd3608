//! Which HTTP requests are for the MCP endpoint, and from whom they are taken.

use axum::http::header::{CONTENT_ENCODING, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode};
use kuberein_outbound::is_loopback;
use url::Url;

pub struct Gate {
    pub is_loopback: bool,
    pub origins: Vec<String>,
    /// The path of the upstream URL.
    pub path: String,
}

impl Gate {
    pub fn check(&self, head: &Parts) -> Result<(), (StatusCode, &'static str)> {
        let all = |name| head.headers.get_all(name).into_iter();
        // A web page can point a name of its own at 127.0.0.1, and then sends no Origin with a GET.
        let is_own_host = |host: &HeaderValue| {
            Authority::try_from(host.as_bytes()).is_ok_and(|it| is_loopback(it.host()))
        };
        let path = head.uri.path().trim_end_matches('/');
        if !all(ORIGIN).all(|it| self.allows(it)) {
            Err((StatusCode::FORBIDDEN, "its Origin is not loopback, nor given to --allow-origin"))
        } else if self.is_loopback && !all(HOST).all(is_own_host) {
            Err((StatusCode::FORBIDDEN, "its Host is not loopback"))
        } else if !["", "/mcp", self.path.trim_end_matches('/')].contains(&path) {
            Err((StatusCode::NOT_FOUND, "the MCP endpoint is /mcp"))
        } else if ![Method::POST, Method::GET, Method::DELETE].contains(&head.method) {
            Err((StatusCode::METHOD_NOT_ALLOWED, "MCP uses only POST, GET and DELETE"))
        } else if all(CONTENT_ENCODING).any(|it| it != "identity") {
            Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "its body is compressed"))
        } else {
            Ok(())
        }
    }

    fn allows(&self, origin: &HeaderValue) -> bool {
        let origin = origin.to_str().unwrap_or_default();
        Url::parse(origin).is_ok_and(|it| it.host_str().is_some_and(is_loopback))
            || self.origins.iter().any(|it| it.trim_end_matches('/').eq_ignore_ascii_case(origin))
    }
}
