//! A server that speaks streamable HTTP.

mod exchange;
mod gate;
mod upstream;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Method, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use kuberein_adapters::mcp::{self, Frame, HEADER_MISMATCH, MAX_MESSAGE_BYTES, REFUSED};
use kuberein_server::{Listener, Peer, Routes, terminated};
use moka::sync::Cache;

use exchange::{Exchange, Resumable, json_response};
use gate::Gate;
pub use upstream::{Credential, Upstream};

use crate::pending::{Expected, Pending, RecentCalls};
use crate::proxy::Proxy;
use crate::requests::{dispatch, invalid, unreadable};
use crate::tool_list::Server;

/// How long after its request an answer can still be fetched on another stream.
const RESUMABLE_FOR: Duration = Duration::from_secs(3600);
const MAX_SESSIONS: u64 = 1000;

struct Service {
    proxy: Arc<Proxy>,
    upstream: Upstream,
    gate: Gate,
    resumable: Resumable,
    /// By session.
    recent: Cache<String, RecentCalls>,
}

/// The server, as one request of the client's would reach it.
struct Connection<'a> {
    service: &'a Service,
    headers: &'a HeaderMap,
}

/// Serves until SIGTERM. `origins` are the web pages that may call, besides those on loopback.
pub async fn run(
    proxy: Proxy,
    listen: SocketAddr,
    upstream: Upstream,
    origins: Vec<String>,
) -> anyhow::Result<()> {
    let (signal, closing) = (terminated()?, proxy.closing.clone());
    let gate = Gate {
        is_loopback: listen.ip().is_loopback(),
        origins,
        path: upstream.url.path().to_owned(),
    };
    let weight =
        |_: &_, it: &Expected| if let Expected::Result(it) = it { it.weight() } else { 1024 };
    let resumable = Cache::builder()
        .time_to_live(RESUMABLE_FOR)
        .max_capacity(crate::proxy::REMEMBERED_BYTES)
        .weigher(weight)
        .build();
    let stop = async {
        signal.await;
        closing.cancel();
    };
    let service = Service {
        proxy: Arc::new(proxy),
        upstream,
        gate,
        resumable,
        recent: Cache::new(MAX_SESSIONS),
    };
    Ok(Listener::bind(listen, "MCP")?.serve(service, None, stop).await?)
}

impl Routes for Service {
    async fn answer(&self, request: Request<Body>, _: &Arc<Peer>) -> Response {
        let (head, body) = request.into_parts();
        if head.method == Method::GET && head.uri.path() == "/healthz" {
            return "ok".into_response();
        }
        if let Err((status, why)) = self.gate.check(&head) {
            return json_response(status, invalid(None, why));
        }
        if head.method != Method::POST {
            let pending = Pending::of_listener(self.recent_calls(&head.headers));
            let exchange = self.exchange(&head.headers, pending);
            return self.forward(head.method, head.headers, None, exchange).await;
        }
        let Ok(body) = to_bytes(body, MAX_MESSAGE_BYTES).await else {
            return json_response(
                StatusCode::PAYLOAD_TOO_LARGE,
                invalid(None, "it is cut short, or larger than 64 MiB"),
            );
        };
        match Frame::read(&body) {
            Ok(frame) => self.post(head.headers, frame).await,
            Err(why) => json_response(StatusCode::BAD_REQUEST, unreadable(&body, why)),
        }
    }

    /// Hanging up is how a client cancels, and that must reach the server too.
    fn only_waits(&self, _: &Method, _: &str) -> bool {
        true
    }
}

impl Service {
    async fn post(&self, mut headers: HeaderMap, frame: Frame) -> Response {
        let first_id = frame.messages.first().and_then(|it| it.id.as_ref());
        if let Err(why) = mcp::check_headers(&headers, &frame) {
            let message = format!("Kuberein did not pass this message on: {why}.");
            return json_response(
                StatusCode::BAD_REQUEST,
                mcp::error(first_id, HEADER_MISMATCH, &message),
            );
        }
        let mut exchange =
            self.exchange(&headers, Pending::of_exchange(self.recent_calls(&headers)));
        let connection = Connection { service: self, headers: &headers };
        let dispositions =
            self.proxy.admit(&frame, &exchange.session, &exchange.pending, &connection).await;
        let (forwards, answers) = dispatch(dispositions, &exchange.pending);
        for forward in &forwards {
            exchange.allow_resuming(forward);
            let Expected::Result(admitted) = &forward.expected else { continue };
            if let Some(masked) = &admitted.permission.masked {
                mcp::mask_headers(&mut headers, &admitted.call.input.clone().into(), masked);
            }
        }
        let Some(body) = frame.holding(forwards.into_iter().map(|it| it.text).collect()) else {
            // A request needs some answer, even if it has been cancelled.
            let answer = frame
                .holding(answers)
                .unwrap_or_else(|| mcp::error(first_id, REFUSED, "The request was cancelled."));
            return json_response(
                if first_id.is_some() { StatusCode::OK } else { StatusCode::BAD_REQUEST },
                answer,
            );
        };
        (exchange.answers, exchange.is_batch) = (answers, frame.is_batch);
        self.forward(Method::POST, headers, Some(body), exchange).await
    }

    fn recent_calls(&self, headers: &HeaderMap) -> RecentCalls {
        self.recent.get_with_by_ref(session(headers), RecentCalls::default)
    }

    fn exchange(&self, headers: &HeaderMap, pending: Pending) -> Exchange {
        Exchange {
            proxy: Arc::clone(&self.proxy),
            resumable: self.resumable.clone(),
            session: session(headers).to_owned(),
            pending,
            answers: Vec::new(),
            is_batch: false,
        }
    }

    async fn forward(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Option<String>,
        exchange: Exchange,
    ) -> Response {
        match self.upstream.send(method, headers, body).await {
            Ok(response) => exchange.relay(response).await,
            Err(why) => exchange.fail(&why),
        }
    }
}

/// Empty if there is none.
fn session(headers: &HeaderMap) -> &str {
    headers.get("mcp-session-id").and_then(|it| it.to_str().ok()).unwrap_or_default()
}

impl Server for Connection<'_> {
    async fn send(&self, id: &mcp::Id, request: String, expected: Expected) {
        let mut headers: HeaderMap = (self.headers.iter())
            .filter(|(name, _)| *name != "mcp-name" && !name.as_str().starts_with("mcp-param-"))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        if let Some(method) = headers.get_mut("mcp-method") {
            *method = const { axum::http::HeaderValue::from_static("tools/list") };
        }
        let exchange =
            self.service.exchange(&headers, Pending::of_exchange(RecentCalls::default()));
        exchange.pending.add(id, expected);
        let response = self.service.forward(Method::POST, headers, Some(request), exchange).await;
        // The answer is taken out as the body is read. A server may keep its stream open after that.
        tokio::spawn(tokio::time::timeout(
            Duration::from_secs(10),
            to_bytes(response.into_body(), MAX_MESSAGE_BYTES),
        ));
    }
}
