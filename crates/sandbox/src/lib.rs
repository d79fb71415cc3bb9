//! A workspace whose changes are transactions.
//!
//! - A [`View`] reads the workspace through a directory handle, and cannot leave it.
//! - A [`Stage`] collects changes, from writes or from a command's [`Site`]. It seals into a [`Proposal`].
//! - A [`Workspace`] lands a proposal whole, under a journal that becomes its undo record.
//!
//! ```
//! use toprope_sandbox::Workspace;
//!
//! # let (root, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let workspace = Workspace::open(root.path(), state.path())?;
//! let path = workspace.view().resolve("notes/todo.txt")?;
//!
//! let mut stage = workspace.stage();
//! stage.write(&path, b"water the plants\n".to_vec())?;
//! let proposal = stage.seal()?;
//! assert!(workspace.view().read(&path).is_err());
//!
//! workspace.land(&proposal, "my-run")?;
//! assert_eq!(workspace.view().read(&path)?, b"water the plants\n");
//!
//! workspace.land(&workspace.reversal("my-run", None)?.proposal, "my-undo")?;
//! assert!(workspace.view().read(&path).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod amend;
mod census;
mod classify;
mod disk;
mod error;
mod git;
mod held;
mod hidden;
mod history;
mod ignores;
mod journal;
mod landing;
mod links;
mod mirror;
mod packed;
mod presence;
mod proposal;
mod prune;
mod reach;
mod resolve;
mod site;
mod stage;
mod stamp;
mod state;
mod survey;
mod topropeignore;
mod tree;
mod undo;
mod view;
mod walk;
mod workspace;

pub use amend::Noted;
pub use error::Error;
pub use history::PastRun;
pub use presence::Presence;
pub use proposal::Proposal;
pub use reach::Reach;
pub use site::{Folder, Site, Staging};
pub use stage::Stage;
pub use state::folder_key;
pub use survey::{Listings, Survey, SurveyedFile};
pub use undo::Reversal;
pub use view::View;
pub use workspace::Workspace;
