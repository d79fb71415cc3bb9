//! Why a URL was not fetched.

use std::time::Duration;

use super::{MAX_REDIRECTS, MAX_URL_BYTES};
use crate::AddressError;

/// Why a URL was not fetched.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It does not parse.
    #[error("the URL cannot be read: {0}. Give one such as https://example.com/page")]
    Url(#[from] url::ParseError),
    /// It is too long.
    #[error("the URL has more than {MAX_URL_BYTES} bytes. Give a shorter one")]
    TooLong,
    /// It has this scheme.
    #[error("only http and https are fetched, and not {0}")]
    Scheme(String),
    /// Its host is refused, or has no address.
    #[error(transparent)]
    Address(#[from] AddressError),
    /// A proxy might find its host, but the address would not have been checked.
    #[error(
        "the address of {0} cannot be found here, so it cannot be checked and is not passed to the \
         proxy. The user can allow it with --allow-host {0}"
    )]
    UnknownByProxy(String),
    /// A proxy would choose the address, and no certificate would show that it is the wrong one.
    #[error(
        "through the proxy in {variable}, plain http may reach an address that was not checked. Use \
         https, or the user can allow it with --allow-host {host}"
    )]
    #[non_exhaustive]
    PlainByProxy {
        /// The URL's host.
        host: String,
        /// The variable that names the proxy.
        variable: &'static str,
    },
    /// The request failed.
    #[error(transparent)]
    Request(#[from] crate::Error),
    /// One of the others, for the URL to which a redirect led.
    #[error("after a redirect: {0}")]
    Redirected(Box<Self>),
    /// There were too many redirects.
    #[error("the server redirects more than {MAX_REDIRECTS} times. Try another source")]
    Redirects,
    /// The download took too long.
    #[error("the download took more than {} s. Try another source", .0.as_secs_f32())]
    TooSlow(Duration),
    /// The body is not compressed as gzip or deflate, though it says that it is compressed.
    #[error("the body's compression is damaged, or is not gzip or deflate. Try another source")]
    Compression,
    /// Making text of it failed, or took too long.
    #[error("the page cannot be turned into text. Try another source")]
    Unreadable,
}

impl Error {
    pub(super) fn before_proxy(error: AddressError) -> Self {
        match error {
            AddressError::Unresolved { host, .. } => Self::UnknownByProxy(host),
            error => error.into(),
        }
    }

    /// The rule that refuses the URL, if one does. Then no connection to its host was opened.
    pub fn rule(&self) -> Option<&'static str> {
        match self {
            Self::Scheme(_) => Some("url_scheme"),
            Self::Address(AddressError::Refused { .. })
            | Self::UnknownByProxy(_)
            | Self::PlainByProxy { .. } => Some("internal_address"),
            Self::Redirected(error) => error.rule(),
            _ => None,
        }
    }
}
