//! The stored form of a landing: `record.json`, beside the files that the landing replaced.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toprope_types::{Base, Change, Digest, Entry, EntryKind, RelPath};

use crate::disk;

const FILE: &str = "record.json";
const GIT_FILE: &str = "git.json";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 512 << 20;

/// A landing's changes, scratch left out. Change number `n` keeps its old file as `old-n`.
pub(crate) struct Journal {
    pub(crate) id: String,
    pub(crate) changes: Vec<Change>,
}

pub(crate) fn old_name(index: usize) -> OsString {
    format!("old-{index}").into()
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

/// The part of a record that says whose it is.
#[derive(Deserialize)]
pub(crate) struct Head {
    pub(crate) run_id: String,
}

/// By `.git`, as it displays: its fingerprint before the landing and after.
pub(crate) type GitStates = BTreeMap<String, (String, String)>;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    id: String,
    run_id: String,
    root: Name,
    changes: Vec<StoredChange>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredChange {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    outside: Option<StoredBase>,
    path: Name,
    before: Option<StoredEntry>,
    after: Option<StoredEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum StoredEntry {
    File { mode: u32, size: u64, blake3: String },
    Folder { mode: u32 },
    Symlink { target: Name },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredBase {
    Git(Name),
    Added(Name),
}

/// A path as a string or, where it is not UTF-8, as an array of bytes.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Name {
    Text(String),
    Bytes(Vec<u8>),
}

impl Journal {
    /// Writes the record durably. It appears whole or not at all.
    pub(crate) fn write(
        dir: &Dir,
        id: &str,
        run_id: &str,
        root: &Path,
        changes: &[&Change],
    ) -> io::Result<()> {
        let changes = changes.iter().copied().map(StoredChange::from).collect();
        let record = Record {
            version: VERSION,
            id: id.into(),
            run_id: run_id.into(),
            root: root.into(),
            changes,
        };
        disk::optional(dir.remove_file("record.tmp"))?;
        let mut file = disk::create(dir, "record.tmp", 0o600)?;
        file.write_all(&serde_json::to_vec(&record)?)?;
        file.sync_all()?;
        dir.rename("record.tmp", dir, FILE)?;
        disk::sync(dir)
    }

    /// `None` if the folder has no record.
    pub(crate) fn read(dir: &Dir) -> io::Result<Option<Self>> {
        let Some(record) = read_versioned::<Record>(dir, FILE, VERSION)? else { return Ok(None) };
        let changes =
            record.changes.into_iter().map(Change::try_from).collect::<io::Result<_>>()?;
        Ok(Some(Self { id: record.id, changes }))
    }
}

/// The JSON in the file `name`, which has to be of the format `wanted`; `None` if there is no file.
pub(crate) fn read_versioned<T: DeserializeOwned>(
    dir: &Dir,
    name: &str,
    wanted: u32,
) -> io::Result<Option<T>> {
    let Some(bytes) = disk::optional(disk::read(dir, name, MAX_BYTES))? else { return Ok(None) };
    match serde_json::from_slice(&bytes)? {
        Versioned { version } if version == wanted => Ok(Some(serde_json::from_slice(&bytes)?)),
        Versioned { version } => {
            Err(io::Error::other(format!("it has format version {version}; use a newer toprope")))
        }
    }
}

/// Whatever its version.
pub(crate) fn read_head(dir: &Dir) -> io::Result<Head> {
    Ok(serde_json::from_slice(&disk::read(dir, FILE, MAX_BYTES)?)?)
}

pub(crate) fn write_git_states(dir: &Dir, states: &GitStates) -> io::Result<()> {
    disk::replace(dir, GIT_FILE, &serde_json::to_vec(states)?, 0o600)?.sync_all()
}

pub(crate) fn read_git_states(dir: &Dir) -> io::Result<GitStates> {
    let bytes = disk::optional(disk::read(dir, GIT_FILE, MAX_BYTES))?;
    Ok(bytes.map(|bytes| serde_json::from_slice(&bytes)).transpose()?.unwrap_or_default())
}

impl From<&Change> for StoredChange {
    fn from(change: &Change) -> Self {
        Self {
            outside: match change.path.base() {
                Base::Git(folder) => Some(StoredBase::Git((&**folder).into())),
                base => base.outside().map(|folder| StoredBase::Added(folder.into())),
            },
            path: change.path.as_path().into(),
            before: change.before.as_ref().map(StoredEntry::from),
            after: change.after.as_ref().map(StoredEntry::from),
        }
    }
}

impl TryFrom<StoredChange> for Change {
    type Error = io::Error;

    fn try_from(stored: StoredChange) -> io::Result<Self> {
        let top = RelPath::top(match stored.outside {
            None => Base::Workspace,
            Some(StoredBase::Git(folder)) => Base::Git(PathBuf::from(folder).into()),
            Some(StoredBase::Added(folder)) => Base::Added(PathBuf::from(folder).into()),
        });
        let path = top.join(PathBuf::from(stored.path)).map_err(io::Error::other)?;
        Ok(Self::new(path, stored.before.map(Entry::from), stored.after.map(Entry::from)))
    }
}

impl From<&Path> for Name {
    fn from(path: &Path) -> Self {
        path.to_str().map_or_else(
            || Self::Bytes(path.as_os_str().as_encoded_bytes().into()),
            |text| Self::Text(text.into()),
        )
    }
}

impl From<Name> for PathBuf {
    fn from(name: Name) -> Self {
        match name {
            Name::Text(text) => text.into(),
            Name::Bytes(bytes) => OsString::from_vec(bytes).into(),
        }
    }
}

impl From<&Entry> for StoredEntry {
    fn from(Entry { kind, mode, size, digest, .. }: &Entry) -> Self {
        match kind {
            EntryKind::Folder => Self::Folder { mode: *mode },
            EntryKind::Symlink(target) => Self::Symlink { target: target.as_path().into() },
            _ => Self::File {
                mode: *mode,
                size: *size,
                blake3: digest.map(|d| d.to_string()).unwrap_or_default(),
            },
        }
    }
}

impl From<StoredEntry> for Entry {
    fn from(stored: StoredEntry) -> Self {
        match stored {
            StoredEntry::Folder { mode } => Self::new(EntryKind::Folder, mode),
            StoredEntry::Symlink { target } => Self::new(EntryKind::Symlink(target.into()), 0o777),
            StoredEntry::File { mode, size, blake3 } => {
                let mut entry = Self::new(EntryKind::File, mode);
                (entry.size, entry.digest) = (size, Digest::from_hex(&blake3));
                entry
            }
        }
    }
}
