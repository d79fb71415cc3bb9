//! Why the store said no.

use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;
use toprope_types::{Report, Status};

/// A refusal or a failure. Whichever it is, what was saved before stays.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is something else.
    #[error(
        "{} is not a toprope database, and is left as it is. Give --state-db another file.",
        .0.display()
    )]
    Foreign(PathBuf),
    /// A later toprope wrote the file.
    #[error(
        "{} has format version {version}, from a newer toprope, and is left as it is. Upgrade, or \
         give --state-db another file.",
        path.display()
    )]
    #[non_exhaustive]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its format version.
        version: i64,
    },
    /// The file does not hold what was written to it.
    #[error(
        "the database {} is damaged ({cause}), and is left as it is. Restore it, move it away, or \
         give --state-db another file.",
        path.display()
    )]
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The file cannot be read or written, as on a full disk.
    #[error(
        "cannot use the database {}: {cause}. Check its disk and its permissions, or give \
         --state-db another file.",
        path.display()
    )]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's error.
        cause: String,
    },
    /// An id or a filter fits nothing, or too much. The text says what to do.
    #[error("{0}")]
    NotFound(String),
    /// An approval waits no longer. The text says why.
    #[error("{0}")]
    Answered(String),
    /// Another process has the run.
    #[error("run {run_id} is held by {owner}. Wait for that to end, or stop it.")]
    #[non_exhaustive]
    Owned {
        /// The run.
        run_id: String,
        /// The process.
        owner: String,
    },
}

impl Error {
    /// [`Status::Usage`] if the caller asked for the wrong thing, and else [`Status::Error`].
    pub fn status(&self) -> Status {
        match self {
            Self::Damaged { .. } | Self::Io { .. } | Self::Owned { .. } => Status::Error,
            _ => Status::Usage,
        }
    }
}

impl From<Error> for Box<Report> {
    fn from(error: Error) -> Self {
        Report::new(error.status(), error).into()
    }
}

/// An [`Error`] that may not know its file yet.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Damage(String),
    #[error(transparent)]
    Whole(#[from] Error),
}

impl Fault {
    pub(crate) fn in_file(self, path: &Path) -> Error {
        let (path, cause) = (path.to_owned(), self.to_string());
        match self {
            Self::Whole(error) => error,
            Self::Io(_) => Error::Io { path, cause },
            Self::Sql(error) => match error.sqlite_error_code() {
                Some(ErrorCode::NotADatabase) => Error::Foreign(path),
                // With no code of its own, a table is missing or a value has the wrong type.
                Some(
                    ErrorCode::DatabaseCorrupt
                    | ErrorCode::ConstraintViolation
                    | ErrorCode::Unknown,
                )
                | None => Error::Damaged { path, cause },
                Some(_) => Error::Io { path, cause },
            },
            Self::Json(_) | Self::Damage(_) => Error::Damaged { path, cause },
        }
    }
}
