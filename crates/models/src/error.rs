//! Why a request to a model failed.

use std::time::Duration;

/// A failed request. It displays as the cause and, where there is one, the next step.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub(crate) message: String,
    pub(crate) retry: Retry,
    pub(crate) overflow: Option<Overflow>,
    /// `Some` if the fault lies with this request. The words, if any, tell with which part of it.
    pub(crate) objection: Option<String>,
}

/// Whether to ask again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Retry {
    Never,
    /// After the wait that the server asked for, if it named one.
    Later(Option<Duration>),
    /// At once, since the next request will leave out what was rejected.
    Changed,
}

/// What a server said of a request that does not fit the model's window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overflow {
    /// The window, in tokens.
    pub window: Option<u64>,
    /// The tokens of the request, without those set aside for the reply.
    pub input_tokens: Option<u64>,
}

impl Error {
    /// Whether the server or the model objects to this request, so that another may well pass.
    pub fn is_about_request(&self) -> bool {
        self.overflow.is_some() || self.objection.is_some()
    }

    /// The model would not answer this request.
    pub(crate) fn refused(message: String) -> Self {
        Self { objection: Some(String::new()), ..Self::fatal(message) }
    }

    /// A failure that the same request may not meet again.
    pub fn transient(message: impl Into<String>) -> Self {
        Self { message: message.into(), retry: Retry::Later(None), overflow: None, objection: None }
    }

    /// A failure that repeating the request cannot cure.
    pub fn fatal(message: impl Into<String>) -> Self {
        Self { retry: Retry::Never, ..Self::transient(message) }
    }

    /// A request that has to become shorter, or to set less aside for the reply.
    pub fn too_long(message: impl Into<String>, overflow: Overflow) -> Self {
        Self { overflow: Some(overflow), ..Self::fatal(message) }
    }

    /// What is known of that, if it is why the request failed.
    pub fn overflow(&self) -> Option<Overflow> {
        self.overflow
    }
}
