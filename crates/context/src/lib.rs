//! Finds the files that a task is about, and fits them in a budget of tokens. It needs no model.
//!
//! - An [`Index`] ranks a workspace's files for a task, and reads only those that have changed.
//! - A [`WorkingSet`] shows ranked files whole, as excerpts or as outlines, within its budget.
//! - A [`Finder`] joins the two for the length of a run.
//!
//! ```
//! use toprope_context::{Effort, Index, WorkingSet};
//! use toprope_sandbox::Workspace;
//!
//! # let [root, state, cache] = [(); 3].map(|()| tempfile::tempdir().unwrap());
//! std::fs::write(root.path().join("billing.py"), "def invoice_total(): ...\n")?;
//! std::fs::write(root.path().join("dates.py"), "def weekday(): ...\n")?;
//! let workspace = Workspace::open(root.path(), state.path())?;
//!
//! let mut index = Index::open(workspace.view(), Some(cache.path()))?;
//! let ranking = index.search("invoice_total is wrong", 20, &Effort::default());
//! assert_eq!(ranking.files[0].why[0].to_string(), "defines invoice_total");
//!
//! let delivery = WorkingSet::new(workspace.view(), 1000).fill(&ranking);
//! assert_eq!(delivery.pieces.len(), 1);
//! assert_eq!(delivery.pieces[0].path.to_string(), "billing.py");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod delivery;
mod dialect;
mod document;
mod finder;
mod index;
mod machine_made;
mod passages;
mod paths;
mod piece;
mod plan;
mod query;
mod rank;
mod ranking;
mod role;
mod source;
mod symbols;
mod words;
mod working_set;

pub use delivery::Delivery;
pub use finder::Finder;
pub use index::{Coverage, Effort, Index};
pub use piece::{Form, Piece};
pub use ranking::{RankedFile, Ranking, Reason, Signal};
pub use source::outline;
use toprope_types::RelPath;
pub use working_set::WorkingSet;

/// Why files cannot be found or shown.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read.
    #[error(transparent)]
    Workspace(#[from] toprope_sandbox::Error),
    /// A file is not text.
    #[error("{0} is a binary file. Name a file of text.")]
    Binary(RelPath),
    /// The system gave no threads.
    #[error("cannot start threads to search with: {0}. Raise the limit on processes.")]
    Threads(String),
}
