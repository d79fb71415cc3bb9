//! The list of runs.

use std::ffi::OsString;
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Row, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use toprope_types::{Status, Usage, excerpt};

use crate::error::Fault;
use crate::owner::Locks;
use crate::{Concealer, Error, Store, Timestamp};

/// A list has so many characters of each task.
const LISTED_TASK: usize = 500;

const COLUMNS: &str = "number, id, kind, root, state_dir, model, status, reason, started_at, \
    updated_at, steps, changed_files, usage";

/// What made a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// A model worked on a task.
    Run,
    /// A person gave one command.
    Exec,
    /// Another run was taken back.
    Undo,
    /// Another agent called the tools, over the Model Context Protocol.
    Mcp,
}

/// Where a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// A process has it.
    Running,
    /// Its process went away without saving an end.
    Killed,
    /// It ended, or stopped until it is resumed.
    #[serde(untagged)]
    Ended(Status),
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A run that is about to start.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewRun<'a> {
    /// Its id.
    pub id: &'a str,
    /// What makes it.
    pub kind: Kind,
    /// Its workspace, as a real path.
    pub root: &'a Path,
    /// The task, or the command.
    pub task: &'a str,
    /// The folder of its stages and undo records.
    pub state_dir: Option<&'a Path>,
    /// What [`Slot::Settings`](crate::Slot::Settings) starts with.
    pub settings: Value,
}

impl<'a> NewRun<'a> {
    /// One with no state folder and no settings.
    pub fn new(id: &'a str, kind: Kind, root: &'a Path, task: &'a str) -> Self {
        Self { id, kind, root, task, state_dir: None, settings: Value::Null }
    }
}

/// A stored run. Its figures are those of its last stop.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// Its id.
    pub run_id: String,
    /// What made it.
    pub kind: Kind,
    /// Where it stands.
    #[serde(rename = "status")]
    pub state: State,
    /// Why it stopped.
    pub reason: String,
    /// Its latest task, or its command. A list has the first 500 characters.
    pub task: String,
    /// Its latest model.
    pub model: Option<String>,
    /// Its workspace.
    #[serde(serialize_with = "lossy")]
    pub root: PathBuf,
    /// The folder of its stages and undo records.
    #[serde(skip)]
    pub state_dir: Option<PathBuf>,
    /// When it first started.
    pub started_at: Timestamp,
    /// When it last started or stopped.
    pub updated_at: Timestamp,
    /// The model's turns.
    pub steps: u64,
    /// How many paths it changed.
    pub changed_files: u64,
    /// What it used.
    pub usage: Usage,
}

pub(crate) fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

/// Which runs to list. By default, all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunFilter {
    /// Those in the workspace with this real path.
    pub root: Option<PathBuf>,
    /// Those whose [`State`] displays like this.
    pub status: Option<String>,
    /// Those of this kind.
    pub kind: Option<Kind>,
    /// The latest so many.
    pub limit: Option<usize>,
}

impl RunFilter {
    /// The latest `limit` runs that a conversation can go on with: those in `root`, or in any workspace.
    pub fn conversations(root: Option<&Path>, limit: usize) -> Self {
        Self { root: root.map(Into::into), kind: Some(Kind::Run), limit: Some(limit), status: None }
    }
}

impl Store {
    /// The runs that pass `filter`, the latest first.
    pub fn runs(&self, filter: &RunFilter) -> Result<Vec<Run>, Error> {
        let status = filter.status.as_deref();
        let is_open = matches!(status, Some("running" | "killed"));
        if let Some(Err(error)) = status.filter(|_| !is_open).map(word::<Status>) {
            return Err(Error::NotFound(format!("no such status: {error}, `running`, `killed`")));
        }
        self.read(|connection| {
            let mut query = connection.prepare(&format!(
                "SELECT {COLUMNS}, substr(task, 1, {LISTED_TASK}) FROM runs
                 WHERE (?1 IS NULL OR root = ?1) AND (?2 IS NULL OR status = ?2 OR status IS NULL)
                 AND (?3 IS NULL OR kind = ?3) ORDER BY number DESC"
            ))?;
            let root = filter.root.as_deref().map(|root| root.as_os_str().as_bytes());
            let kind = filter.kind.map(|kind| kind.to_string());
            let runs = query.query_and_then(params![root, status, kind], |row| self.run_of(row))?;
            let is_other = |run: &Run| status.is_some_and(|status| run.state.to_string() != status);
            let wanted = runs.filter(|run| !run.as_ref().is_ok_and(is_other));
            wanted.take(filter.limit.unwrap_or(usize::MAX)).collect()
        })
    }

    /// The run with this id, or the only one whose id starts like this.
    pub fn run(&self, id: &str) -> Result<Run, Error> {
        self.read(|connection| self.run_at(connection, find(connection, id, self.path())?.0))
    }

    pub(crate) fn run_at(&self, connection: &Connection, number: i64) -> Result<Run, Fault> {
        let query = format!("SELECT {COLUMNS}, task FROM runs WHERE number = ?");
        connection.query_row_and_then(&query, [number], |row| self.run_of(row))
    }

    fn run_of(&self, row: &Row<'_>) -> Result<Run, Fault> {
        let (number, text) = (row.get(0)?, |index| row.get::<_, String>(index));
        let count = |index| row.get(index).map(i64::unsigned_abs);
        let state = match row.get::<_, Option<String>>(6)? {
            Some(status) => State::Ended(word(&status)?),
            None if Locks::open(self.path()).is_ok_and(|locks| locks.is_taken(number)) => {
                State::Running
            }
            None => State::Killed,
        };
        Ok(Run {
            run_id: row.get(1)?,
            kind: word(&text(2)?)?,
            root: path(row.get(3)?),
            state_dir: row.get::<_, Option<_>>(4)?.map(path),
            model: row.get(5)?,
            state,
            reason: row.get(7)?,
            started_at: Timestamp(row.get(8)?),
            updated_at: Timestamp(row.get(9)?),
            steps: count(10)?,
            changed_files: count(11)?,
            usage: serde_json::from_str(&text(12)?)?,
            task: row.get(13)?,
        })
    }
}

fn path(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

fn word<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_value(text.into())
}

/// Adds a run, and gives its number.
pub(crate) fn insert(
    connection: &Connection,
    run: &NewRun<'_>,
    concealer: &Concealer,
) -> rusqlite::Result<i64> {
    let [root, state_dir] =
        [Some(run.root), run.state_dir].map(|path| path.map(|path| path.as_os_str().as_bytes()));
    let (kind, task) = (run.kind.to_string(), concealer.text(run.task));
    connection.execute(
        "INSERT INTO runs (id, kind, root, state_dir, task, started_at, updated_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6)",
        params![run.id, kind, root, state_dir, task, Timestamp::now().0],
    )?;
    Ok(connection.last_insert_rowid())
}

/// The number and the id of the run whose id is, or starts with, `start`.
pub(crate) fn find(
    connection: &Connection,
    start: &str,
    file: &Path,
) -> Result<(i64, String), Fault> {
    find_in(connection, "runs", "run", start, file)
}

/// The same in any `table` with ids, which is also the name of the command that lists it.
pub(crate) fn find_in(
    connection: &Connection,
    table: &str,
    noun: &str,
    start: &str,
    file: &Path,
) -> Result<(i64, String), Fault> {
    let mut query = connection.prepare(&format!(
        "SELECT rowid, id FROM {table} WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT 2"
    ))?;
    let start = start.trim();
    let found = query.query_map([start], |row| row.try_into())?;
    let (mut found, shown) =
        (found.collect::<Result<Vec<(i64, String)>, _>>()?, excerpt(start, 80));
    let problem = match &found[..] {
        [(_, id), ..] if id == start => return Ok(found.swap_remove(0)),
        [_] if !start.is_empty() => return Ok(found.swap_remove(0)),
        [] => format!(
            "there is no {noun} {shown:?} in {}. See `toprope {table}`, and check --state-db.",
            file.display()
        ),
        _ => format!("{shown:?} is not the start of just one {noun}'s id. Give more of it."),
    };
    Err(Error::NotFound(problem).into())
}
