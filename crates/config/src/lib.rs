//! Settings from flags, files and the environment. This is the one crate that reads the last two.
//!
//! Each field of [`Settings`] is both a flag and a key, so neither exists without the other.
//!
//! ```
//! use toprope_types::Environment;
//!
//! let environment = Environment::from_iter([("HOME", "/home/dev")]);
//! let state = toprope_config::state_dir(&environment)?;
//! assert_eq!(state.to_str(), Some("/home/dev/.local/state/toprope"));
//! # Ok::<(), toprope_config::Error>(())
//! ```

#![forbid(unsafe_code)]

mod agents;
mod catalog;
mod conceal;
mod definition;
mod file;
mod hooks;
mod host;
mod init;
mod layer;
mod limits;
mod load;
mod mcp;
mod path;
mod policy_test;
mod problem;
mod remember;
mod rules;
mod schema;
mod settings;
mod trust;

use std::path::PathBuf;

pub use agents::Agents;
pub use definition::Definition;
pub use file::{read_image, read_json, read_text};
pub use hooks::Hooks;
pub use host::{cache_dir, config_dir, environment, person, state_db, state_dir};
pub use init::{Started, init};
pub use load::Config;
use path::absolute;
pub use path::{project_root, real_path, whole_path};
pub use policy_test::{Action, PolicyTest};
pub use schema::schema;
pub use settings::{
    AlertSettings, ApprovalSettings, CommandLimitSettings, CommandSettings, Format, ModelSettings,
    OnIncident, OutputSettings, ReachSettings, ResultSettings, RunLimitSettings, SandboxSettings,
    SearchSettings, Settings, StoreSettings, UndoSettings,
};
pub use trust::record::{Standing, Trust, TrustedHook};

/// A setting that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read, or does not hold what it should.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// No agent has the name that was given.
    #[error("{0} Define it in .toprope/agents/NAME.md, or give a file's path.")]
    Agent(String),
    /// A path among the flags cannot be a setting.
    #[error("a path among the flags is not UTF-8. Give a symlink to it instead.")]
    NotUnicode,
    /// A flag of a stored run cannot be used again.
    #[error("the run's --{} {problem}. Pass it again.", key.replace('_', "-"))]
    #[non_exhaustive]
    Forgotten {
        /// Its key.
        key: String,
        /// Why not.
        problem: String,
    },
    /// There is no place for runs and undo records.
    #[error(
        "there is no folder for runs and undo records. Set HOME or XDG_STATE_HOME to an absolute path."
    )]
    NoStateFolder,
}
