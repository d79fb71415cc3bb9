//! Fetches a URL that a model chose, and makes text of it.

mod body;
mod error;
mod html;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::ClientBuilder;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::time::timeout;
use toprope_types::excerpt;
use url::Url;

use self::body::Body;
pub use self::error::Error;
use crate::apart::apart;
use crate::client::Via;
use crate::{Client, Hosts, Response};

/// The most of a body that is read, before decompression and after it.
const MAX_BYTES: usize = 5 << 20;
const MAX_URL_BYTES: usize = 8 << 10;
const MAX_REDIRECTS: usize = 10;

/// For the download with all its redirects, and again for making text of it.
const TIME_LIMIT: Duration = Duration::from_secs(30);

const HEADERS: &[(&str, &str)] =
    &[("accept", "text/markdown, text/html;q=0.9, */*;q=0.8"), ("accept-encoding", "gzip")];

/// Fetches under the address rules. It sends no credentials and no cookies.
#[derive(Clone, Debug)]
pub struct Fetcher {
    hosts: Hosts,
    time_limit: Duration,
}

/// What a server answered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Document {
    /// Where the redirects led.
    pub url: Url,
    /// The HTTP status code.
    pub status: u16,
    /// Its body.
    pub content: Content,
    /// Whether a limit cut the body short.
    pub is_cut: bool,
}

/// A body.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Content {
    /// Text. HTML has become Markdown.
    Text(String),
    /// Anything else.
    #[non_exhaustive]
    Binary {
        /// Such as `image/png`.
        media_type: String,
        /// Its size, as far as it was read.
        bytes: usize,
    },
}

impl Fetcher {
    /// One that may also reach the internal hosts that `hosts` names exactly.
    pub fn new(hosts: Hosts) -> Self {
        Self { hosts, time_limit: TIME_LIMIT }
    }

    /// Sets how long a download may take with all its redirects, however steadily it goes.
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// The URL that would be asked for, unless its text is enough to refuse it. With no scheme it is https.
    pub fn check(&self, text: &str) -> Result<Url, Error> {
        let text = text.trim();
        let has_scheme = text.split_once(':').is_some_and(|(scheme, rest)| {
            let is_port = rest.starts_with(|c: char| c.is_ascii_digit());
            scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c)) && !is_port
        });
        self.admit(Url::parse(&if has_scheme {
            text.to_owned()
        } else {
            format!("https://{text}")
        })?)
    }

    fn admit(&self, mut url: Url) -> Result<Url, Error> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::Scheme(excerpt(url.scheme(), 20).into_owned()));
        }
        // These fail only for a URL with no host, which the address rules refuse.
        _ = (url.set_username(""), url.set_password(None));
        url.set_fragment(None);
        if url.as_str().len() > MAX_URL_BYTES {
            return Err(Error::TooLong);
        }
        let (host, port) = authority(&url);
        self.hosts.check(host, port)?;
        Ok(url)
    }

    /// Fetches `url`, whatever the status of the answer. It never blocks the thread that polls it.
    pub async fn fetch(&self, url: Url) -> Result<Document, Error> {
        let download = async {
            let (url, response) = self.follow(url).await?;
            Ok::<_, Error>((url, response.status(), Body::read(response).await?))
        };
        let downloaded = timeout(self.time_limit, download).await;
        let (url, status, body) = downloaded.map_err(|_| Error::TooSlow(self.time_limit))??;
        let read = apart(move || {
            let (content, is_cut) = match body.into_content(&url) {
                // The status says more than a page about it that cannot be read.
                Err(Error::Compression) if status >= 400 => (Content::Text(String::new()), false),
                read => read?,
            };
            Ok(Document { url, status, content, is_cut })
        });
        timeout(TIME_LIMIT, read).await.ok().flatten().ok_or(Error::Unreadable)?
    }

    async fn follow(&self, url: Url) -> Result<(Url, Response), Error> {
        let mut url = self.admit(url)?;
        let mut response = self.get(&url).await?;
        let mut redirects = 0..MAX_REDIRECTS;
        while let (301..=303 | 307 | 308, Some(location)) =
            (response.status(), response.header("location"))
        {
            redirects.next().ok_or(Error::Redirects)?;
            let next = async {
                let url = self.admit(url.join(location)?)?;
                self.get(&url).await.map(|response| (url, response))
            };
            (url, response) = next.await.map_err(|error| Error::Redirected(Box::new(error)))?;
        }
        Ok((url, response))
    }

    async fn get(&self, url: &Url) -> Result<Response, Error> {
        let ((host, port), via) = (authority(url), Via::of(url)?);
        let checked = match &via {
            None => Some(Checked(self.hosts.resolve(host, port).await?)),
            Some(via) if self.needs_lookup(url, via.variable)? => {
                self.hosts.resolve(host, port).await.map_err(Error::before_proxy)?;
                None
            }
            Some(_) => None,
        };
        let pin = |builder: ClientBuilder| match checked {
            Some(checked) => builder.dns_resolver(Arc::new(checked)),
            None => builder,
        };
        // The limit on the whole download covers silence too.
        Ok(Client::for_one(url, Duration::MAX, via, pin).await?.get(url, HEADERS).await?)
    }

    /// Whether the host of `url` has to be looked up and checked before it is passed to a proxy.
    ///
    /// The proxy looks it up again, and may get another address. Over https the certificate then gives
    /// that away before a request is sent. Nothing does over http, so that is only for hosts that are named.
    fn needs_lookup(&self, url: &Url, variable: &'static str) -> Result<bool, Error> {
        let (host, port) = authority(url);
        if url.scheme() == "http" && url.domain().is_some() && !self.hosts.names(host, port) {
            return Err(Error::PlainByProxy { host: host.to_owned(), variable });
        }
        Ok(!self.hosts.names_exactly(host, port))
    }
}

fn authority(url: &Url) -> (&str, u16) {
    (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

/// Answers every lookup with the addresses that were checked.
struct Checked(Vec<SocketAddr>);

impl Resolve for Checked {
    fn resolve(&self, _: Name) -> Resolving {
        Box::pin(std::future::ready(Ok(Box::new(self.0.clone().into_iter()) as Addrs)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_gets_only_names_that_are_checked_or_named() {
        let fetcher = Fetcher::new(Hosts::parse(&["wiki.example", "*.docs.example"]).unwrap());
        for (url, needs_lookup) in [
            ("https://other.example", Some(true)),
            ("http://other.example", None),
            ("https://a.docs.example", Some(true)),
            ("http://a.docs.example", Some(true)),
            ("https://wiki.example", Some(false)),
            ("http://wiki.example", Some(false)),
        ] {
            let found = fetcher.needs_lookup(&Url::parse(url).unwrap(), "HTTP_PROXY");
            assert_eq!(found.ok(), needs_lookup, "{url}");
        }
    }
}
