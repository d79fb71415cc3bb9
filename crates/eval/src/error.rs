//! Why an evaluation cannot start or go on.

use std::io;
use std::path::{Path, PathBuf};

use toprope_types::Status;

/// Why an evaluation cannot start or go on. Each says the cause and, where there is one, the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file of a suite or of results does not hold what it should.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A file or a folder that the user names cannot be read or found.
    #[error(transparent)]
    Config(#[from] toprope_config::Error),
    /// What was asked for cannot be done.
    #[error("{0}")]
    Usage(String),
    /// The file system failed.
    #[error("cannot {verb} {}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was being done.
        verb: &'static str,
        /// To what.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// Git or the sandbox failed.
    #[error("{0}")]
    Machine(String),
    /// It was asked to stop.
    #[error("cancelled before an attempt began")]
    Cancelled,
}

impl Error {
    /// The status of a command that ends with this.
    pub fn status(&self) -> Status {
        match self {
            Self::File { .. } | Self::Config(_) | Self::Usage(_) => Status::Usage,
            Self::Io { .. } | Self::Machine(_) => Status::Error,
            Self::Cancelled => Status::Cancelled,
        }
    }

    pub(crate) fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File { path: path.to_owned(), problem: problem.to_string() }
    }
}

/// Says what an I/O error was about.
pub(crate) trait Doing<T> {
    fn doing(self, verb: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, verb: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|source| Error::Io { verb, path: path.to_owned(), source: source.into() })
    }
}
