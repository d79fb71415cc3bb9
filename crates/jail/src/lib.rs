//! Runs a command on a [`Stage`](toprope_sandbox::Stage), isolated from the host.
//!
//! The command sees the workspace through an overlay, so its writes land in the stage and nowhere
//! else. It has no network but its own loopback, a clean environment, and a timeout that ends every
//! process that it started. It needs Linux 5.12 or later, with user namespaces.
//!
//! ```
//! use std::time::Duration;
//! use toprope_jail::{CancellationToken, Command, End, Jail};
//! use toprope_sandbox::Workspace;
//! use toprope_types::Environment;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (root, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let workspace = Workspace::open(root.path(), state.path())?;
//! let mut stage = workspace.stage();
//!
//! let jail = Jail::new(&Environment::default());
//! let command = Command::shell("echo hello > greeting", Duration::from_secs(10));
//! let finished = jail.run(&mut stage, &command, &CancellationToken::new()).await?;
//!
//! assert_eq!(finished.end, End::Exited(0));
//! assert!(stage.seal()?.changes().diff().contains("+hello"));
//! assert!(!root.path().join("greeting").exists());
//! # Ok(())
//! # }
//! ```

#[cfg(target_os = "linux")]
mod helper;
mod host;
mod output;
mod plan;
mod run;

pub use run::{Command, End, Error, Finished, Jail};
pub use tokio_util::sync::CancellationToken;
