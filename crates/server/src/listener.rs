//! Listening, and draining at the end.

use std::convert::Infallible;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::{Method, Request};
use axum::response::{IntoResponse, Response};
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::RustlsAcceptor;
use axum_server::{Handle, Server};
use futures::FutureExt;
use futures::future::Either;
use hyper_util::rt::TokioTimer;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::task::TaskTracker;
use tower::{ServiceExt, service_fn};

use crate::peer::{Addresses, Peer};
use crate::tls::Certificate;
use crate::unstoppable::Unstoppable;

/// With the delay before it and the last Events after it, this must fit the pod's grace period.
const DRAIN: Duration = Duration::from_secs(20);
/// How much longer requests whose clients have gone get.
const ABANDONED_DRAIN: Duration = Duration::from_secs(3);
/// Also how long an idle connection is kept: longer than clients' pools keep theirs, so that they close first.
const HEADER_TIMEOUT: Duration = Duration::from_secs(120);

/// What a connection may have read ahead, which no limit on bodies counts. A request's head must fit in it.
const MAX_BUFFER_BYTES: usize = 128 << 10;

/// For each HTTP/2 connection.
const MAX_STREAMS: u32 = 200;
/// Small, so that a request which waits for memory leaves its connection's window to the others.
const STREAM_WINDOW_BYTES: u32 = 64 << 10;

/// What one listener answers.
pub trait Routes: Send + Sync + 'static {
    fn answer(
        &self,
        request: Request<Body>,
        peer: &Arc<Peer>,
    ) -> impl Future<Output = Response> + Send;

    /// Whether the request only waits, and so may be dropped when its client hangs up.
    fn only_waits(&self, _: &Method, _path: &str) -> bool {
        false
    }
}

/// Its handlers get the `Arc<Peer>` as an extension.
impl Routes for Router {
    async fn answer(&self, mut request: Request<Body>, peer: &Arc<Peer>) -> Response {
        request.extensions_mut().insert(Arc::clone(peer));
        self.clone().oneshot(request).await.into_response()
    }
}

pub struct Listener(TcpListener);

impl Listener {
    /// Logs the address, which is how to learn the port behind `:0`.
    pub fn bind(address: SocketAddr, purpose: &str) -> io::Result<Self> {
        let listener = TcpListener::bind(address).map_err(|error| {
            io::Error::new(error.kind(), format!("can't listen on {address}: {error}"))
        })?;
        listener.set_nonblocking(true)?;
        tracing::info!("listening for {purpose} on {}", listener.local_addr()?);
        Ok(Self(listener))
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }

    /// Once `stop` is done, takes no more connections and finishes the requests under way.
    pub async fn serve(
        self,
        routes: impl Routes,
        certificate: Option<Certificate>,
        stop: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let handle = Handle::new();
        let mut server: Server<_, _> =
            axum_server::from_tcp(self.0)?.handle(handle.clone()).acceptor(NoDelayAcceptor::new());
        server
            .http_builder()
            .http1()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .max_buf_size(MAX_BUFFER_BYTES);
        server
            .http_builder()
            .http2()
            .timer(TokioTimer::new())
            .keep_alive_interval(HEADER_TIMEOUT)
            .max_concurrent_streams(MAX_STREAMS)
            .initial_stream_window_size(STREAM_WINDOW_BYTES);
        let (addresses, routes) = (Arc::new(Addresses::default()), Arc::new(routes));
        let abandoned = TaskTracker::new();
        let tracker = abandoned.clone();
        let service = service_fn(move |from: SocketAddr| {
            let answering = addresses.admit(from.ip()).map(|peer| {
                let (connection, tracker) =
                    (Arc::new((Arc::clone(&routes), peer)), tracker.clone());
                service_fn(move |request: Request<_>| {
                    let may_stop = connection.0.only_waits(request.method(), request.uri().path());
                    let connection = Arc::clone(&connection);
                    let answer = async move {
                        let (routes, peer) = &*connection;
                        Ok::<_, Infallible>(routes.answer(request.map(Body::new), peer).await)
                    };
                    match may_stop {
                        true => Either::Left(answer.boxed()),
                        false => Either::Right(Unstoppable::new(answer.boxed(), tracker.clone())),
                    }
                })
            });
            std::future::ready(answering.ok_or("too many connections from this address"))
        });
        let serving = async {
            match certificate {
                None => server.serve(service).await,
                Some(certificate) => {
                    let server =
                        server.map(|tcp| RustlsAcceptor::new(certificate.config()).acceptor(tcp));
                    tokio::select! {
                        result = server.serve(service) => result,
                        () = certificate.keep_current() => Ok(()),
                    }
                }
            }
        };
        let draining = async {
            stop.await;
            tracing::info!("draining");
            handle.graceful_shutdown(Some(DRAIN));
            std::future::pending().await
        };
        let result = tokio::select! {
            result = serving => result,
            never = draining => never,
        };
        abandoned.close();
        let _ = tokio::time::timeout(ABANDONED_DRAIN, abandoned.wait()).await;
        result
    }
}

/// Starts listening for SIGTERM and SIGINT at once, and resolves on the first.
pub fn terminated() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
