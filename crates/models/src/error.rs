//! Why a request to a model failed.

use std::time::Duration;

/// A failed request. It displays as the cause and, where there is one, the next step.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub(crate) message: String,
    pub(crate) is_transient: bool,
    /// The wait that the server asked for.
    pub(crate) retry_after: Option<Duration>,
}

impl Error {
    /// A failure that the same request may not meet again.
    pub fn transient(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_transient: true, retry_after: None }
    }

    /// A failure that repeating the request cannot cure.
    pub fn fatal(message: impl Into<String>) -> Self {
        Self { is_transient: false, ..Self::transient(message) }
    }
}
