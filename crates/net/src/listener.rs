//! Serves one page over HTTP/1, to a bounded number of clients and for a bounded time each.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Further clients wait in the system's queue.
const MAX_CONNECTIONS: usize = 64;
const MAX_HEAD_BYTES: usize = 16 << 10;
const HEAD_TIMEOUT: Duration = Duration::from_secs(5);
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);

/// After `accept` has failed, as it does for want of file descriptors.
pub(crate) const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Why nothing listens at an address.
#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {cause}. {}", advice(cause))]
pub struct ListenError {
    address: String,
    cause: io::Error,
}

fn advice(cause: &io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::AddrInUse => "Stop what has that port, or choose another.",
        ErrorKind::PermissionDenied => "Choose a port above 1023.",
        _ => "Give PORT for loopback, or HOST:PORT with an address of this machine.",
    }
}

/// What is served at a path.
pub struct Page {
    path: &'static str,
    content_type: &'static str,
    render: Box<dyn Fn() -> Result<String, String> + Send + Sync>,
}

/// A bound port.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    /// Binds `HOST:PORT`. `PORT` and `:PORT` mean loopback, and port 0 any that is free.
    #[expect(clippy::disallowed_methods, reason = "network: the one listener")]
    pub async fn bind(address: &str) -> Result<Self, ListenError> {
        let address = match address.strip_prefix(':').unwrap_or(address).parse::<u16>() {
            Ok(port) => format!("127.0.0.1:{port}"),
            Err(_) => address.to_owned(),
        };
        let bound = TcpListener::bind(&address).await;
        let bound = bound.and_then(|socket| Ok(Self { address: socket.local_addr()?, socket }));
        bound.map_err(|cause| ListenError { address, cause })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers one request on each connection, for as long as it is polled.
    pub async fn serve(self, page: Page) {
        let (page, places) = (Arc::new(page), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        while let Ok(place) = Arc::clone(&places).acquire_owned().await {
            match self.socket.accept().await {
                Ok((stream, _)) => _ = tokio::spawn(converse(stream, Arc::clone(&page), place)),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
        }
    }
}

async fn converse(stream: TcpStream, page: Arc<Page>, place: OwnedSemaphorePermit) {
    let place = Arc::new(place);
    let service = service_fn(|request| {
        let (page, place, (head, _)) =
            (Arc::clone(&page), Arc::clone(&place), request.into_parts());
        // The place stays taken until the page is made, even if its client has left.
        let answer = tokio::task::spawn_blocking(move || {
            let _place = place;
            page.answer(&head.method, head.uri.path())
        });
        async {
            let failed = |error| plain(StatusCode::INTERNAL_SERVER_ERROR, format!("{error}"));
            Ok::<_, Infallible>(answer.await.unwrap_or_else(failed))
        }
    });
    let connection = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .max_buf_size(MAX_HEAD_BYTES)
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .serve_connection(TokioIo::new(stream), service);
    // A client's failure is its own.
    _ = tokio::time::timeout(CONNECTION_TIMEOUT, connection).await;
}

impl Page {
    /// `render` is called for each request, and may block. Its error is the body of a 500.
    pub fn new(
        path: &'static str,
        content_type: &'static str,
        render: impl Fn() -> Result<String, String> + Send + Sync + 'static,
    ) -> Self {
        Self { path, content_type, render: Box::new(render) }
    }

    fn answer(&self, method: &Method, path: &str) -> Response<String> {
        if path != self.path {
            return plain(StatusCode::NOT_FOUND, format!("Only {} is here.", self.path));
        } else if !matches!(*method, Method::GET | Method::HEAD) {
            let mut response = plain(StatusCode::METHOD_NOT_ALLOWED, "Use GET.".to_owned());
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
            return response;
        }
        match (self.render)() {
            Ok(body) => response(StatusCode::OK, self.content_type, body),
            Err(cause) => plain(StatusCode::INTERNAL_SERVER_ERROR, cause),
        }
    }
}

fn plain(status: StatusCode, line: String) -> Response<String> {
    response(status, "text/plain; charset=utf-8", line + "\n")
}

fn response(status: StatusCode, content_type: &str, body: String) -> Response<String> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().extend(content_type.parse().ok().map(|value| (CONTENT_TYPE, value)));
    response
}
