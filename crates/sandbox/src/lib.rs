//! A workspace whose changes are transactions.
//!
//! - A [`View`] reads the workspace through a directory handle, and cannot leave it.
//! - A [`Stage`] collects changes, from writes or from a command's overlay, and touches no file of
//!   the workspace. It seals into a [`Proposal`].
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
//! workspace.land(&workspace.reversal(proposal.id())?, "my-run")?;
//! assert!(workspace.view().read(&path).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod classify;
mod disk;
mod error;
mod git_index;
mod journal;
mod landing;
mod links;
mod overlay;
mod proposal;
mod resolve;
mod stage;
mod state;
mod view;
mod walk;
mod workspace;

pub use error::Error;
pub use overlay::Overlay;
pub use proposal::Proposal;
pub use stage::Stage;
pub use view::View;
pub use workspace::Workspace;
