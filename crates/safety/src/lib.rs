//! Finds dangerous patterns in commands and code, and keys and planted instructions in text. Does no
//! I/O, and never runs what it reads.
//!
//! Commands and code are parsed and followed in order, so quoting, wrappers, variables, pipes and
//! `cd` hide nothing, and text that is only printed or searched for raises nothing.
//!
//! ```
//! use toprope_safety::{Place, inspect_command};
//!
//! let place = Place::new("/work/app", Some("/home/dev".into()));
//! assert_eq!(inspect_command("cd src && r''m -fr ..", &place).findings[0].rule, "recursive_delete");
//! assert!(inspect_command("echo 'rm -rf .'; rm -rf target", &place).findings.is_empty());
//!
//! let inline = r#"python3 -c "import sqlite3; sqlite3.connect('a.db').execute('DROP TABLE t')""#;
//! assert_eq!(inspect_command(inline, &place).findings[0].rule, "sql_drop");
//! ```

#![forbid(unsafe_code)]

mod code;
mod decode;
mod effects;
mod injection;
mod keys;
mod matching;
mod place;
mod programs;
mod reader;
mod rule;
mod shell;
mod sql;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use toprope_syntax::Language;
use toprope_types::{Capability, Finding};

use crate::code::Dialect;
pub use crate::injection::find_instruction;
pub use crate::keys::{Key, find_keys, is_named_like_key, mask_keys};
pub use crate::place::Place;
pub use crate::reader::Purpose;
use crate::reader::Reader;
use crate::shell::Scope;

/// Linux takes no more in one argument.
const MAX_COMMAND_BYTES: usize = 128 << 10;

/// What the text of a command or of code tells.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Inspection {
    /// What the rules found, in the order of the text.
    pub findings: Vec<Finding>,
    /// What it needs besides a process.
    pub capabilities: BTreeSet<Capability>,
    /// Whether it tries to reach another host.
    pub reaches_network: bool,
    /// The programs that it starts, by name; `python -m pip` counts as `pip`.
    pub programs: BTreeSet<String>,
    /// Each start, of a wrapper too: the program's name and its arguments, joined by spaces.
    pub starts: Vec<String>,
    /// The files that it may run as scripts.
    pub scripts: BTreeSet<PathBuf>,
    /// What it writes to files. Private-use characters stand for what is known only at run time.
    pub written: BTreeMap<PathBuf, String>,
    /// The paths of the workspace that it names, with the most that it does to each.
    pub touched: BTreeMap<PathBuf, Touch>,
}

/// What a command does to a path, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Touch {
    /// It reads it.
    Read,
    /// It writes to it.
    Write,
    /// It moves it within the workspace or puts an older version back, with all that is in it.
    Move,
    /// It deletes it, with all that is in it.
    Delete,
}

/// Inspects a Bash command that starts in the workspace root.
pub fn inspect_command(command: &str, place: &Place) -> Inspection {
    inspect_with_scripts(command, place, &|_| None)
}

/// The same, and follows each script file that it starts and whose text `scripts` gives for its
/// absolute path.
pub fn inspect_with_scripts(
    command: &str,
    place: &Place,
    scripts: &dyn Fn(&Path) -> Option<String>,
) -> Inspection {
    let mut reader = Reader::new(place, Purpose::Run, scripts);
    match command.len() <= MAX_COMMAND_BYTES {
        true => reader.shell(&text::unmarked(command), "", &mut Scope::new(place, false)),
        false => reader.give_up(),
    };
    reader.found
}

/// Inspects the source of a file at the absolute `path`, as it would run in the workspace root.
pub fn inspect_code(
    source: &str,
    language: Language,
    path: &Path,
    purpose: Purpose,
    place: &Place,
) -> Inspection {
    let mut reader = Reader::new(place, purpose, &|_| None);
    let (source, path) = (text::unmarked(source), path.to_string_lossy());
    let mut scope = Scope::new(place, purpose == Purpose::Write);
    if let Some(dialect) = Dialect::of(language) {
        reader.code_file(dialect, &path, &source, &scope);
    } else if language.name() == "Shell" {
        scope.set("0", &path);
        reader.shell(&source, text::UNKNOWN, &mut scope);
    }
    reader.found
}

/// Inspects SQL statements.
pub fn inspect_sql(statements: &str, purpose: Purpose) -> Vec<Finding> {
    let place = Place::new("/", None);
    let mut reader = Reader::new(&place, purpose, &|_| None);
    reader.sql_file(&text::unmarked(statements));
    reader.found.findings
}
