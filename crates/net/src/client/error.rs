//! Why a request failed.

use std::time::Duration;

use toprope_types::excerpt;

/// A cause may quote the server, such as the names in its certificate.
const CAUSE_BYTES: usize = 400;

/// Why a request failed. No variant holds the URL, which may hold a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No connection to the server came about.
    #[error("cannot connect: {0}")]
    Connect(String),
    /// The server's certificate is not trusted.
    #[error("{0}")]
    Certificate(String),
    /// The server sent nothing for too long.
    #[error("no answer for {} s", .0.as_secs_f32())]
    Silent(Duration),
    /// The connection broke.
    #[error("the connection broke: {0}")]
    Broken(String),
}

impl Error {
    /// Not a `From`, which would make reqwest a part of the public interface.
    pub(super) fn of(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let innermost =
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source())
                .last();
        let cause = innermost.map(ToString::to_string).unwrap_or_default();
        let cause = excerpt(&cause, CAUSE_BYTES).into_owned();
        if error.is_redirect() {
            Self::Connect(cause)
        } else if cause.contains("certificate") {
            Self::Certificate(format!("{cause}. {}", advice_on_certificate(&cause)))
        } else if error.is_connect() || error.is_builder() {
            Self::Connect(cause)
        } else {
            Self::Broken(cause)
        }
    }
}

fn advice_on_certificate(cause: &str) -> &'static str {
    if cause.contains("expired") || cause.contains("not valid") {
        "Check the server's name and certificate, and this machine's clock"
    } else if cause.contains("CaUsedAsEndEntity") {
        "The server shows a CA's certificate as its own. Give it one with CA:FALSE, and set \
         SSL_CERT_FILE to the one that signed that"
    } else {
        "Its issuer is not trusted. For a private CA, set SSL_CERT_FILE to its certificate"
    }
}
