//! Runs a command on a [`Stage`](toprope_sandbox::Stage), isolated from the host and under limits.
//!
//! The command's writes land in the stage and nowhere else. It has a clean environment, no
//! network but its own loopback unless it is given a [`Network`], and no process of it outlives it. A
//! [`Jail`] uses Linux namespaces, else Landlock, else a container.
//!
//! ```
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
//! let jail = Jail::new(&Environment::default(), Default::default());
//! let command = Command::shell("echo hello > greeting");
//! let finished = jail.run(&mut stage, &command, &CancellationToken::new()).await?;
//!
//! assert_eq!(finished.end, End::Exited(0));
//! assert!(stage.seal()?.changes().diff().contains("+hello"));
//! assert!(!root.path().join("greeting").exists());
//! # Ok(())
//! # }
//! ```

mod choice;
mod command;
mod container;
mod git;
#[cfg(target_os = "linux")]
mod helper;
mod hints;
mod host;
mod input;
mod jail;
mod lasting;
#[cfg(target_os = "linux")]
mod local;
mod network;
mod on_host;
mod output;
#[cfg(target_os = "linux")]
mod plan;
mod ports;
mod processes;
mod search_path;
mod service;
mod trial;
mod user_files;
mod variables;
mod watchdog;

pub use command::{Command, End, Finished, Live, Stream};
pub use jail::{Error, Jail, Settings};
pub use network::{Door, Network};
pub use on_host::{Captured, OnHost};
pub use service::Service;
pub use tokio_util::sync::CancellationToken;
