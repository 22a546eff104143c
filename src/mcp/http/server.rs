//! The listener, its routes, and the drain.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum_server::Handle;
use axum_server::accept::Accept;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use hyper_util::rt::TokioTimer;
use tokio::net::TcpStream;
use tokio_io_timeout::TimeoutWriter;

use super::cors;
use super::discovery::Discovery;
use super::gate::Gate;
use super::options::{Options, SLOW_CLIENT};
use crate::mcp::Service;

const MAX_CONNECTIONS: usize = 10_000;
/// A client that reads none of its reply for this long is disconnected, which frees the reply.
const STALLED_READER: Duration = Duration::from_secs(30);
/// This exceeds the 60 s for which proxies usually keep an idle connection, so that the proxy closes first.
const IDLE_CONNECTION: Duration = Duration::from_secs(75);
const MAX_DRAIN: Duration = Duration::from_secs(20);

#[derive(Clone)]
struct Doorman(Handle<SocketAddr>);

impl<S> Accept<TcpStream, S> for Doorman {
    type Stream = Pin<Box<TimeoutWriter<TcpStream>>>;
    type Service = S;
    type Future = std::future::Ready<io::Result<(Self::Stream, S)>>;

    fn accept(&self, stream: TcpStream, service: S) -> Self::Future {
        std::future::ready(match self.0.connection_count() {
            // With Nagle's algorithm a reply in two writes waits 40 ms.
            0..=MAX_CONNECTIONS => stream.set_nodelay(true).map(|()| {
                let mut stream = TimeoutWriter::new(stream);
                stream.set_timeout(Some(STALLED_READER));
                (Box::pin(stream), service)
            }),
            _ => Err(io::ErrorKind::ConnectionRefused.into()),
        })
    }
}

/// Serves until `stop` ends, and then lets the requests in flight finish.
pub async fn serve(
    service: Arc<Service>,
    listener: TcpListener,
    mut options: Options,
    stop: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    let tls = match options.tls.take() {
        Some((certificate, key)) => {
            let unusable = |error: io::Error| {
                io::Error::other(format!(
                    "--ssl-certfile and --ssl-keyfile must hold a PEM certificate and its key: {error}"
                ))
            };
            Some(RustlsConfig::from_pem_file(certificate, key).await.map_err(unusable)?)
        }
        None => None,
    };
    let address = listener.local_addr()?;
    let gate = Arc::new(Gate::new(service, options, address, if tls.is_some() { "https" } else { "http" }));
    tracing::info!("listening on {}://{address}{}", gate.scheme, gate.options.path);
    let routes = Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .fallback(route);
    let routes = routes.with_state(gate.clone()).into_make_service_with_connect_info::<SocketAddr>();

    let handle = Handle::new();
    tokio::spawn(tidy(gate.clone()));
    tokio::spawn(drain(gate, handle.clone(), stop));
    listener.set_nonblocking(true)?;
    let mut server = axum_server::from_tcp(listener)?.handle(handle.clone()).first_request_timeout(SLOW_CLIENT);
    server.http_builder().http1().timer(TokioTimer::new()).header_read_timeout(IDLE_CONNECTION);
    match tls {
        Some(tls) => {
            server
                .acceptor(RustlsAcceptor::new(tls).handshake_timeout(SLOW_CLIENT).acceptor(Doorman(handle)))
                .serve(routes)
                .await
        }
        None => server.acceptor(Doorman(handle)).serve(routes).await,
    }
}

/// Prunes the gate's tables. This timer is always due before a request's timeout, so setting a timeout never has to
/// wake the timer's thread.
async fn tidy(gate: Arc<Gate>) {
    loop {
        tokio::time::sleep(SLOW_CLIENT / 2).await;
        gate.limits.tidy();
        gate.uses.tidy();
    }
}

async fn drain(gate: Arc<Gate>, handle: Handle<SocketAddr>, stop: impl Future<Output = ()>) {
    stop.await;
    tracing::info!("draining");
    gate.is_draining.store(true, Ordering::Relaxed);
    tokio::time::sleep(gate.options.drain_delay).await;
    gate.service.stopping.cancel();
    handle.graceful_shutdown(Some(MAX_DRAIN));
}

/// [TEAM-8]
async fn ready(State(gate): State<Arc<Gate>>) -> (StatusCode, &'static str) {
    let has_store = async { Some(gate.service.database.as_ref()?.is_ready().await) };
    match !gate.is_draining.load(Ordering::Relaxed) && has_store.await != Some(false) {
        true => (StatusCode::OK, "ready\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
    }
}

async fn metrics(State(gate): State<Arc<Gate>>) -> Response {
    let text = gate.metrics.render(gate.service.database.as_deref());
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
}

/// The endpoint's path is the user's text, so it is compared, never parsed as a route.
async fn route(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    let (path, headers, endpoint) = (request.uri().path(), request.headers(), &gate.options.path);
    let origin = cors::allowed(&gate.options.allowed_origins, headers);
    let metadata = || Discovery::of(&gate.options, gate.scheme, headers)?.at(path, endpoint);
    let mut response = if let Some(answer) = origin.as_ref().and_then(|_| cors::preflight(request.method(), headers)) {
        answer
    } else if path.strip_suffix('/').unwrap_or(path) == endpoint {
        gate.serve(request).await
    } else if let Some(metadata) = metadata() {
        ([(header::CONTENT_TYPE, "application/json")], metadata).into_response()
    } else {
        (StatusCode::NOT_FOUND, format!("The MCP endpoint is {endpoint}\n")).into_response()
    };
    origin.into_iter().for_each(|origin| cors::grant(origin, response.headers_mut()));
    if gate.is_draining.load(Ordering::Relaxed) {
        response.headers_mut().insert(header::CONNECTION, header::HeaderValue::from_static("close"));
    }
    response
}

/// Nagle's algorithm would hold the second write of each reply until a delayed acknowledgement.
#[cfg(test)]
#[tokio::test]
async fn an_accepted_connection_sends_each_write_at_once() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let _client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let (stream, _) = listener.accept().await.unwrap();
    assert!(!stream.nodelay().unwrap());
    let (accepted, ()) = Doorman(Handle::new()).accept(stream, ()).await.unwrap();
    assert!(accepted.get_ref().nodelay().unwrap());
}
