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

mod file;
mod hooks;
mod init;
mod layer;
mod load;
mod policy_test;
mod problem;
mod rules;
mod schema;
mod settings;
mod trust;

use std::path::PathBuf;

pub use file::{read_json, read_text, whole_path};
pub use hooks::Hooks;
pub use init::{Started, init};
pub use load::Config;
pub use policy_test::{Action, PolicyTest};
pub use schema::schema;
pub use settings::{
    AlertSettings, ApprovalSettings, CommandLimitSettings, CommandSettings, Format, ModelSettings,
    OnIncident, OutputSettings, ReachSettings, ResultSettings, RunLimitSettings, SandboxSettings,
    Settings, StoreSettings, UndoSettings,
};
use toprope_types::Environment;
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
    /// A path among the flags cannot be a setting.
    #[error("a path among the flags is not UTF-8. Give a symlink to it instead.")]
    NotUnicode,
    /// There is no place for undo records.
    #[error("there is no folder for undo records. Set HOME or XDG_STATE_HOME to an absolute path.")]
    NoStateFolder,
}

/// This process's environment, without the variables that are not UTF-8.
#[expect(clippy::disallowed_methods, reason = "environment: read once, here")]
pub fn environment() -> Environment {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        name.into_string().ok().zip(value.into_string().ok())
    };
    std::env::vars_os().filter_map(text).collect()
}

/// Where stages and undo records go: `$XDG_STATE_HOME/toprope`.
pub fn state_dir(environment: &Environment) -> Result<PathBuf, Error> {
    own_folder(environment, "XDG_STATE_HOME", ".local/state").ok_or(Error::NoStateFolder)
}

/// Where the index goes: `$XDG_CACHE_HOME/toprope`, if there is such a place.
pub fn cache_dir(environment: &Environment) -> Option<PathBuf> {
    own_folder(environment, "XDG_CACHE_HOME", ".cache")
}

fn own_folder(environment: &Environment, variable: &str, below_home: &str) -> Option<PathBuf> {
    Some(
        environment
            .path(variable)
            .or_else(|| Some(environment.home()?.join(below_home)))?
            .join("toprope"),
    )
}
