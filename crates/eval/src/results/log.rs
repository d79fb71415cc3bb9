//! `results.jsonl`: a line for each start, and one for each attempt as soon as it has ended.
#![expect(clippy::disallowed_methods, reason = "files: the log of results")]

use std::borrow::Cow;
use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Header, Record, Results};
use crate::error::Doing;
use crate::{Error, files};

pub(crate) const FILE: &str = "results.jsonl";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 2 << 30;

/// How the file starts, in every version.
const START: &[u8] = br#"{"type":"toprope_eval","version":"#;

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Line<'a> {
    #[serde(rename = "toprope_eval")]
    Start {
        version: u32,
        #[serde(flatten)]
        header: Cow<'a, Header>,
    },
    Attempt(Cow<'a, Record>),
}

/// Whether `folder` holds results.
pub(crate) fn lie_in(folder: &Path) -> bool {
    let mut start = [0; START.len()];
    let file = files::file_at(&folder.join(FILE)).and_then(|path| File::open(path).ok());
    file.is_some_and(|mut file| file.read_exact(&mut start).is_ok() && start == START)
}

/// The file, which no other process writes to while this lives.
pub(crate) struct Log {
    file: File,
    path: PathBuf,
}

impl Log {
    /// Opens the one in `folder`, with what it holds so far. A last line that was cut short is dropped.
    pub(crate) fn open(folder: &Path) -> Result<(Self, Option<Results>), Error> {
        files::create_folder(folder)?;
        let path = folder.join(FILE);
        let file = File::options().create(true).append(true).open(&path).doing("open", &path)?;
        // Some network file systems have no locks, and that is no reason to refuse them.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let problem =
                "another evaluation is writing to it. Wait for that, or give another --out.";
            return Err(Error::file(&path, problem));
        }
        let (results, length) = parse(&path, &files::read(&path, MAX_BYTES)?)?;
        file.set_len(length as u64).doing("write", &path)?;
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok((Self { file, path }, results))
    }

    pub(crate) fn clear(&mut self) -> Result<(), Error> {
        self.file.set_len(0).doing("write", &self.path)
    }

    pub(crate) fn start(&mut self, header: &Header) -> Result<(), Error> {
        self.append(&Line::Start { version: VERSION, header: Cow::Borrowed(header) })
    }

    pub(crate) fn record(&mut self, record: &Record) -> Result<(), Error> {
        self.append(&Line::Attempt(Cow::Borrowed(record)))
    }

    fn append(&mut self, line: &Line<'_>) -> Result<(), Error> {
        let mut bytes = serde_json::to_vec(line).doing("write", &self.path)?;
        bytes.push(b'\n');
        self.file.write_all(&bytes).and_then(|()| self.file.sync_data()).doing("write", &self.path)
    }
}

impl Results {
    /// Reads an evaluation's folder, or the `results.jsonl` from one.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let file = log_at(path);
        let bytes = files::file_at(&file).map(|_| files::read(&file, MAX_BYTES)).transpose()?;
        parse(&file, &bytes.unwrap_or_default())?.0.ok_or_else(|| {
            Error::file(&file, "there are no results. Give the --out folder of an evaluation.")
        })
    }

    /// Whether an evaluation has opened its log at `path`, and could not start.
    pub(super) fn never_began(path: &Path) -> bool {
        let file = log_at(path);
        files::file_at(&file).is_some() && files::read(&file, 0).is_ok()
    }

    /// Writes them to `folder`, where an evaluation can go on with them. No attempt there is lost.
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        let (mut log, earlier) = Log::open(folder)?;
        if earlier.is_some_and(|earlier| !self.supersede(&earlier)) {
            return Err(Error::file(folder, "it has other results. Give another --out."));
        }
        log.start(&self.header)?;
        self.records.values().try_for_each(|record| log.record(record))
    }

    /// Whether these have all that `earlier` has, but for its errors.
    fn supersede(&self, earlier: &Self) -> bool {
        let is_replaced = |old: &Record| {
            let is_same = |new: &Record| serde_json::json!(new) == serde_json::json!(old);
            old.outcome == super::Outcome::Error
                || self.records.get(&old.attempt).is_some_and(is_same)
        };
        self.header.conflict(&earlier.header).is_none() && earlier.records.values().all(is_replaced)
    }
}

/// The log that `path` names: itself, or the one in it.
fn log_at(path: &Path) -> PathBuf {
    if files::folder_at(path).is_some() { path.join(FILE) } else { path.to_owned() }
}

/// The results in the whole lines of `bytes`, and how long those are.
fn parse(path: &Path, bytes: &[u8]) -> Result<(Option<Results>, usize), Error> {
    if !bytes.iter().zip(START).all(|(found, wanted)| found == wanted) {
        return Err(Error::file(path, "toprope eval did not write it. Give another folder."));
    }
    let (mut results, mut length) = (None::<Results>, 0);
    let lines = bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
    for (line, number) in lines.zip(1..) {
        length += line.len();
        let version = line.strip_prefix(START);
        if version.is_some_and(|rest| !rest.starts_with(format!("{VERSION},").as_bytes())) {
            let problem =
                format!("its format is not version {VERSION}. Use the toprope that wrote it.");
            return Err(Error::file(path, problem));
        } else if line.trim_ascii().is_empty() {
            continue;
        }
        let damaged = |cause: &str| {
            let remedy = "Delete that line; an attempt that is lost is made again.";
            Error::file(path, format!("line {number} is damaged ({cause}). {remedy}"))
        };
        let line = serde_json::from_slice(line).map_err(|error| damaged(&error.to_string()))?;
        match (line, &mut results) {
            (Line::Start { header, .. }, None) => results = Some(Results::new(header.into_owned())),
            (Line::Start { header, .. }, Some(results)) => {
                if let Some(conflict) = header.conflict(&results.header) {
                    return Err(Error::file(
                        path,
                        format!("line {number} starts results of {conflict}."),
                    ));
                }
                results.header = header.into_owned();
            }
            (Line::Attempt(record), Some(results)) => results.add(record.into_owned()),
            (Line::Attempt(_), None) => return Err(damaged("it comes before any start")),
        }
    }
    Ok((results, length))
}
