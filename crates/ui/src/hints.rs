//! Next steps, as commands that work when they are pasted.

use std::path::Path;

use toprope_types::quote;

/// Writes commands about the runs in one database.
#[derive(Clone, Debug, Default)]
pub struct Hints(String);

impl Hints {
    /// For the database at this absolute path; `None` for the usual one.
    pub fn new(database: Option<&Path>) -> Self {
        let flag = |path: &Path| format!(" --state-db {}", quote([path.to_string_lossy()]));
        Self(database.map(flag).unwrap_or_default())
    }

    pub(crate) fn decide(&self, id: &str) -> String {
        format!(
            "to approve: toprope approve {id}{0}\nto deny: toprope deny {id}{0} --reason TEXT",
            self.0
        )
    }

    pub(crate) fn resume(&self, id: &str) -> String {
        format!("to go on: toprope run --resume-id {id}{}", self.0)
    }

    pub(crate) fn undo(&self, id: &str) -> String {
        format!("to take this back: toprope undo {id}{}", self.0)
    }
}
