//! The HTTP client.

mod error;
mod roots;
mod via;

use std::time::Duration;

use bytes::Bytes;
use reqwest::ClientBuilder;
use reqwest::redirect::Policy;
use toprope_types::excerpt;
use url::Url;

pub use self::error::Error;
pub(crate) use self::via::Via;
use crate::apart::apart;

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// Connections to one server.
#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    silence: Duration,
    /// The variable that names the proxy on the way.
    proxy: Option<&'static str>,
}

/// A response whose body is still to be read.
#[derive(Debug)]
pub struct Response {
    http: reqwest::Response,
    silence: Duration,
}

impl Client {
    /// A client for the server at `url`, which gives up when the server is silent for `silence`. It
    /// follows a redirect only within that server, so a key in a header reaches no other.
    pub fn new(url: &Url, silence: Duration) -> Result<Self, Error> {
        let origin = url.origin();
        let policy = Policy::custom(move |attempt| match attempt.url().origin() {
            same if same == origin => Policy::default().redirect(attempt),
            other => attempt.error(format!(
                "it redirects to another server, {}, and keys do not follow a redirect",
                excerpt(&other.ascii_serialization(), 300)
            )),
        });
        Self::build(url, silence, Via::of(url)?, |builder| builder.redirect(policy))
    }

    /// The same for requests that hold no key. It follows a redirect to any server.
    pub fn for_downloads(url: &Url, silence: Duration) -> Result<Self, Error> {
        Self::build(url, silence, Via::of(url)?, |builder| builder.redirect(Policy::default()))
    }

    /// A client for a single request, which follows no redirect. It is built on another thread, since
    /// reading the certificates blocks.
    pub(crate) async fn for_one(
        url: &Url,
        silence: Duration,
        via: Option<Via>,
        finish: impl FnOnce(ClientBuilder) -> ClientBuilder + Send + 'static,
    ) -> Result<Self, Error> {
        let url = url.clone();
        let built = apart(move || Self::build(&url, silence, via, finish)).await;
        built.ok_or_else(|| Error::Connect("the client cannot be set up".to_owned()))?
    }

    #[expect(clippy::disallowed_methods, reason = "network: the one HTTP client")]
    fn build(
        url: &Url,
        silence: Duration,
        via: Option<Via>,
        finish: impl FnOnce(ClientBuilder) -> ClientBuilder,
    ) -> Result<Self, Error> {
        // This fails only if the host program has installed a provider, which then serves.
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds without cmake"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("toprope/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(Policy::none())
            .referer(false)
            .no_proxy();
        if let Some(via) = &via {
            builder = builder.proxy(reqwest::Proxy::all(via.url.clone()).map_err(Error::of)?);
        }
        if url.scheme() == "http" && via.as_ref().is_none_or(|via| via.url.scheme() == "http") {
            // Reading the system's certificates is slow, and fails where there are none.
            builder = builder.tls_certs_only([]);
        } else if let Some(roots) = roots::of_user()? {
            builder = builder.tls_certs_merge(roots);
        }
        let http = finish(builder).build().map_err(Error::of)?;
        Ok(Self { http, silence, proxy: via.map(|via| via.variable) })
    }

    /// Sends a GET request.
    pub async fn get(&self, url: &Url, headers: &[(&str, &str)]) -> Result<Response, Error> {
        self.send(self.http.get(url.clone()), headers).await
    }

    /// Sends a DELETE request.
    pub async fn delete(&self, url: &Url, headers: &[(&str, &str)]) -> Result<Response, Error> {
        self.send(self.http.delete(url.clone()), headers).await
    }

    /// Sends a POST request with a JSON body.
    pub async fn post(
        &self,
        url: &Url,
        headers: &[(&str, &str)],
        json: String,
    ) -> Result<Response, Error> {
        self.send(
            self.http.post(url.clone()).header("content-type", "application/json").body(json),
            headers,
        )
        .await
    }

    /// Sends a POST request whose `content-type` is among the `headers`.
    pub async fn post_bytes(
        &self,
        url: &Url,
        headers: &[(&str, &str)],
        body: Bytes,
    ) -> Result<Response, Error> {
        self.send(self.http.post(url.clone()).body(body), headers).await
    }

    async fn send(
        &self,
        request: reqwest::RequestBuilder,
        headers: &[(&str, &str)],
    ) -> Result<Response, Error> {
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let sent = async {
            request.send().await.map_err(|error| match (error.is_connect(), Error::of(error), self.proxy) {
                (true, Error::Connect(cause), Some(variable)) => Error::Connect(format!(
                    "{cause}, on the way through the proxy. Check {variable}, or add the host to NO_PROXY"
                )),
                (_, error, _) => error,
            })
        };
        Ok(Response { http: within(self.silence, sent).await??, silence: self.silence })
    }
}

impl Response {
    /// The HTTP status code.
    pub fn status(&self) -> u16 {
        self.http.status().as_u16()
    }

    /// A header's value.
    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.http.headers().get(name)?.as_bytes()).ok()
    }

    /// The next piece of the body; `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        match within(self.silence, self.http.chunk()).await?.map_err(Error::of) {
            // Many servers close the connection without ending TLS first.
            Err(Error::Broken(cause)) if cause.contains("close_notify") && self.ends_at_close() => {
                Ok(None)
            }
            chunk => chunk,
        }
    }

    /// Whether only the end of the connection marks the end of the body.
    fn ends_at_close(&self) -> bool {
        self.http.version() < reqwest::Version::HTTP_2
            && self.header("content-length").or(self.header("transfer-encoding")).is_none()
    }

    /// The body, cut off after `limit` bytes.
    pub async fn body(mut self, limit: usize) -> Result<Vec<u8>, Error> {
        let mut body = Vec::new();
        while body.len() < limit
            && let Some(chunk) = self.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        body.truncate(limit);
        Ok(body)
    }
}

async fn within<T>(limit: Duration, wait: impl Future<Output = T>) -> Result<T, Error> {
    tokio::time::timeout(limit, wait).await.map_err(|_| Error::Silent(limit))
}

/// A variable of the process, unless it is blank.
#[expect(
    clippy::disallowed_methods,
    reason = "environment: proxies and CAs are those of the process"
)]
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
