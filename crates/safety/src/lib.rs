//! Finds dangerous patterns in shell commands. Does no I/O, and never runs what it reads.
//!
//! Commands are parsed, so quoting, wrappers, variables and `cd` hide nothing, and text that is only
//! printed or searched for raises nothing.
//!
//! ```
//! use toprope_safety::{Place, inspect_command};
//!
//! let place = Place::new("/work/app", Some("/home/dev".into()));
//! assert_eq!(inspect_command("cd src && r''m -fr ..", &place).findings[0].rule, "recursive_delete");
//! assert!(inspect_command("echo 'rm -rf .'; rm -rf target", &place).findings.is_empty());
//! ```

#![forbid(unsafe_code)]

mod delete;
mod git;
mod invocation;
mod script;
mod word;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toprope_types::Finding;

/// Where a command would run. Neither folder has to exist.
#[derive(Clone, Debug)]
pub struct Place {
    root: PathBuf,
    added: Vec<PathBuf>,
    home: Option<PathBuf>,
}

impl Place {
    /// A workspace root and the user's home, both absolute.
    pub fn new(root: impl Into<PathBuf>, home: Option<PathBuf>) -> Self {
        Self { root: root.into(), added: Vec::new(), home }
    }

    /// The same, with folders whose changes are staged and judged like the workspace's.
    pub fn with_added(self, added: Vec<PathBuf>) -> Self {
        Self { added, ..self }
    }

    fn tops(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.root].into_iter().chain(&self.added)
    }

    fn holds(&self, path: &Path) -> bool {
        self.tops().any(|top| path.starts_with(top))
    }
}

/// What a command's text tells.
#[derive(Debug)]
#[non_exhaustive]
pub struct Inspection {
    /// What the rules found.
    pub findings: Vec<Finding>,
    /// The programs that it starts, by name; `python -m pip` counts as `pip`.
    pub programs: BTreeSet<String>,
}

/// Inspects a Bash command that starts in the workspace root.
pub fn inspect_command(command: &str, place: &Place) -> Inspection {
    let invocations = script::invocations(command, place);
    let mut findings: Vec<_> = invocations
        .iter()
        .filter_map(|run| delete::check(run, place).or_else(|| git::check(run, place)))
        .collect();
    findings.dedup_by(|a, b| a.message == b.message);
    Inspection { findings, programs: invocations.iter().map(|run| run.tool().to_owned()).collect() }
}
