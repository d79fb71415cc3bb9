//! Why the workspace said no.

use std::fmt::Display;
use std::io;

use toprope_types::{Finding, RelPath};

/// A refusal or a failure. Whichever it is, the workspace is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The path leads out of the workspace.
    #[error("{0:?} leads out of the workspace. Give a path inside it, relative to its root.")]
    Outside(String),
    /// The path is hidden.
    #[error("{0} is hidden: nothing may read or change it. Work without it.")]
    Hidden(RelPath),
    /// The path belongs to git, a package manager or a build.
    #[error("{0} belongs to git, a package manager or a build. Use that program instead.")]
    Managed(RelPath),
    /// Nothing is at the path.
    #[error("{0} does not exist. List or search the files to find the right path.")]
    NotFound(RelPath),
    /// The path cannot be used in this way.
    #[error("{path} {problem}")]
    #[non_exhaustive]
    Unusable {
        /// The path.
        path: String,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// The path changed after the proposal was based on it.
    #[error(
        "{0} was changed by someone else meanwhile, so nothing was applied. Read it and try again."
    )]
    Conflict(RelPath),
    /// A command changed more than its limits allow.
    #[error("{}", .0.message)]
    Limit(Finding),
    /// Another run is changing the workspace.
    #[error(
        "another run is changing the workspace, or has a command at work in it. Try again later."
    )]
    Busy,
    /// The operating system refused.
    #[error("cannot {action}: {cause}")]
    #[non_exhaustive]
    Io {
        /// What was being done.
        action: String,
        /// The system's error.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn unusable(path: impl Display, problem: impl Into<String>) -> Self {
        Self::Unusable { path: path.to_string(), problem: problem.into() }
    }
}

/// Says what an I/O error was about.
pub(crate) trait Doing<T> {
    fn doing(self, verb: &str, object: impl Display) -> Result<T, Error>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, verb: &str, object: impl Display) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { action: format!("{verb} {object}"), cause })
    }
}
