//! The token that a gateway passes on, and its answers. Some gateways allow on any 2xx and fail open on
//! a 5xx, so the answer is 200 or 403.

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::headers::TOKEN_HEADER;
use crate::mcp::{MAX_BATCH, REFUSED};

/// `None` if the agent has not used the header, and its token is then the bearer token.
pub fn own_token(headers: &HeaderMap) -> Option<&str> {
    let token = headers.get(TOKEN_HEADER)?.to_str().unwrap_or_default();
    Some(token.strip_prefix("Bearer ").unwrap_or(token))
}

/// Envoy removes the headers that are named. Traefik replaces those in its `authResponseHeaders` with the ones here.
pub fn allow(request: &HeaderMap) -> Response<String> {
    let own = request.get(TOKEN_HEADER).map(HeaderValue::as_bytes);
    let is_upstreams =
        |value: &&HeaderValue| own.is_some_and(|own| !value.as_bytes().ends_with(own));
    let mut response = Response::default();
    let removed = match request.get(AUTHORIZATION).filter(is_upstreams) {
        Some(kept) => {
            response.headers_mut().insert(AUTHORIZATION, kept.clone());
            "x-kuberein-token,x-kuberein-human"
        }
        None => "authorization,x-kuberein-token,x-kuberein-human",
    };
    response
        .headers_mut()
        .insert("x-envoy-auth-headers-to-remove", HeaderValue::from_static(removed));
    response
}

/// All that an error needs of a message. The rest is not parsed, since no limit would count it.
#[derive(Deserialize)]
struct Message<'a> {
    jsonrpc: Option<IgnoredAny>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
}

impl<'a> Message<'a> {
    fn of(text: &'a [u8]) -> Option<Self> {
        serde_json::from_slice(text).ok().filter(|_| text.trim_ascii_start().starts_with(b"{"))
    }
}

/// As a JSON-RPC error, which any other client can read too.
pub fn deny(request: &[u8], refusal: &str) -> Response<String> {
    let error = |message: Option<&Message<'_>>| {
        let id = message
            .and_then(|it| it.id)
            .filter(|id| id.get().starts_with(|c: char| matches!(c, '"' | '-' | '0'..='9')));
        let id: Option<Value> = id.and_then(|id| serde_json::from_str(id.get()).ok());
        json!({"jsonrpc": "2.0", "id": id, "error": {"code": REFUSED, "message": refusal}})
    };
    let batch: Vec<&RawValue> = serde_json::from_slice(request).unwrap_or_default();
    let batch: Vec<_> =
        batch.iter().take(MAX_BATCH).map(|it| Message::of(it.get().as_bytes())).collect();
    let answer = match batch.first() {
        Some(Some(Message { jsonrpc: Some(_), .. })) => {
            batch.iter().map(|it| error(it.as_ref())).collect()
        }
        _ => error(Message::of(request).as_ref()),
    };
    let mut response = Response::new(answer.to_string());
    *response.status_mut() = StatusCode::FORBIDDEN;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
