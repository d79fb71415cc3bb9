//! The host's `PATH`, and the programs on it.

use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use toprope_types::Environment;

const DEFAULT: &str = "/usr/local/bin:/usr/bin:/bin";

/// Its entries, without the relative ones, through which a file in the workspace could pass for a program.
pub(crate) fn search_path(environment: &Environment) -> impl Iterator<Item = &str> {
    environment.get("PATH").unwrap_or(DEFAULT).split(':').filter(|entry| entry.starts_with('/'))
}

/// The first file of this name that may be run.
#[expect(clippy::disallowed_methods, reason = "processes: finds a program to start")]
pub(crate) fn find_program(name: &str, environment: &Environment) -> Option<PathBuf> {
    let mut places = search_path(environment).map(|folder| Path::new(folder).join(name));
    places.find(|path| path.is_file() && access(path, Access::EXEC_OK).is_ok())
}
