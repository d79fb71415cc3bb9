//! The record that `toprope trust` keeps: a hash of each file that can make toprope run something.
#![expect(clippy::disallowed_methods, reason = "environment: the user's record of trusted folders")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toprope_hooks::{HookEvent, Scripts};
use toprope_types::{Digest, Environment, excerpt, spelled};

use crate::hooks::Found;
use crate::layer::Layer;
use crate::load::WORKSPACE_FILE;
use crate::mcp::WORKSPACE_SERVERS;
use crate::path::way_to;
use crate::{Error, file, state_dir};

const VERSION: u32 = 1;

/// A larger script is known by this much of its start, and by its size.
const MAX_HASHED_BYTES: u64 = 256 << 20;

/// Whether a folder is trusted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standing {
    /// There is no record.
    Untrusted,
    /// Its files are as they were when it was trusted.
    Trusted,
    /// They are not, or the record cannot be used.
    #[non_exhaustive]
    Lapsed {
        /// Which.
        cause: String,
    },
}

/// A folder, with all that trusting it covers.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Trust {
    /// Its real path.
    pub root: PathBuf,
    /// Whether it is trusted.
    #[serde(flatten)]
    pub standing: Standing,
    /// The settings and scripts whose change ends the trust.
    pub files: Vec<String>,
    /// The keys of its `toprope.toml` that only hold with trust.
    pub keys: Vec<String>,
    /// Its hooks.
    pub hooks: Vec<TrustedHook>,
    /// Its MCP servers, each with what it starts or calls.
    pub mcp_servers: BTreeMap<String, String>,
    /// What it asks for and toprope does not run, or cannot read.
    pub warnings: Vec<String>,
    #[serde(skip)]
    record: Record,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    broken: Option<Error>,
}

/// A hook that trust lets run.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TrustedHook {
    /// When it runs.
    pub event: HookEvent,
    /// For which tools.
    pub matcher: String,
    /// What it runs, on the host.
    pub command: String,
    /// Its settings file and line.
    pub source: String,
}

#[derive(Debug, Serialize, Deserialize)]
struct Record {
    version: u32,
    root: String,
    /// By path below the root: the BLAKE3 hash of a file or of its hooks, or a symlink's target.
    files: BTreeMap<String, String>,
}

fn record_path(environment: &Environment, root: &Path) -> Result<PathBuf, Error> {
    let key = Digest::of(root.as_os_str().as_encoded_bytes());
    Ok(state_dir(environment)?.join("trust").join(format!("{key:.32}.json")))
}

/// Whether the folder is as its record has it. Nothing is hashed unless there is a record.
pub(crate) fn standing(environment: &Environment, root: &Path, found: &Found) -> Standing {
    let Ok(path) = record_path(environment, root) else { return Standing::Untrusted };
    let record = match file::read_if_present(&path) {
        Ok(None) => return Standing::Untrusted,
        read => read.ok().flatten().and_then(|text| serde_json::from_str::<Record>(&text).ok()),
    };
    let Some(record) = record.filter(|record| record.version == VERSION) else {
        let cause = format!("its record, {}, is damaged or of another version", path.display());
        return Standing::Lapsed { cause };
    };
    let now = Record::of(root, found);
    let names: BTreeSet<_> =
        record.files.keys().chain(now.files.keys()).map(String::as_str).collect();
    let changed: Vec<_> =
        names.into_iter().filter(|name| record.files.get(*name) != now.files.get(*name)).collect();
    match changed.is_empty() {
        true => Standing::Trusted,
        false => {
            Standing::Lapsed { cause: format!("{} changed", excerpt(&changed.join(", "), 500)) }
        }
    }
}

/// A hash of all that trusting the folder covers.
pub(crate) fn digest(root: &Path, found: &Found) -> Digest {
    Digest::of(&serde_json::to_vec(&Record::of(root, found).files).unwrap_or_default())
}

impl Record {
    /// A script outside the folder is the user's own, and one in a dependency folder is the package
    /// manager's. What a settings symlink leads to counts.
    fn of(root: &Path, found: &Found) -> Self {
        let settings = [WORKSPACE_FILE, WORKSPACE_SERVERS].into_iter();
        let settings = settings.flat_map(|name| way_to(&root.join(name)));
        let is_own = |path: &&PathBuf| path.starts_with(root) && !Scripts::is_installed(path, root);
        let inside = found.scripts.iter().filter(is_own).cloned();
        let entry = |path: PathBuf| {
            let name = path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into_owned();
            Some((name, fingerprint(&path)?))
        };
        let files = found
            .digests
            .clone()
            .into_iter()
            .chain(settings.chain(inside).filter_map(entry))
            .collect();
        Self { version: VERSION, root: root.to_string_lossy().into_owned(), files }
    }
}

/// `None` unless a file or a symlink is there.
fn fingerprint(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    if metadata.is_symlink() {
        return Some(format!("-> {}", spelled(&path.read_link().ok()?)));
    }
    let hash = || File::open(path).and_then(|file| Digest::of_reader(file.take(MAX_HASHED_BYTES)));
    let hash =
        metadata.is_file().then(hash)?.map_or("unreadable".to_owned(), |hash| hash.to_string());
    Some(format!("{hash} {}", metadata.len()))
}

impl Trust {
    /// Looks at the folder `root`, and changes nothing.
    pub fn of(environment: &Environment, root: &Path) -> Result<Self, Error> {
        let root = crate::real_path(root);
        let (mut layer, unreadable) = match Layer::of_file(&root.join(WORKSPACE_FILE)) {
            Ok(layer) => (layer, None),
            Err(error) => (Layer::default(), Some(error)),
        };
        let found = Found::of_workspace(environment, &root, &layer);
        let (standing, record) = (standing(environment, &root, &found), Record::of(&root, &found));
        let Found { hooks, alert, left_out: mut warnings, mut broken, mcp, .. } = found;
        broken.extend(unreadable);
        let mut keys = super::keep_what_tightens(&mut layer, &Layer::default());
        keys.extend(layer.rules.keys().map(|program| format!("shell.rules.{program}")));
        warnings.extend(broken.iter().map(ToString::to_string).chain(mcp.warnings));
        let hooks = hooks.iter().chain(&alert).map(|hook| TrustedHook {
            event: hook.event,
            matcher: hook.matcher().to_owned(),
            command: hook.command(),
            source: hook.source.clone(),
        });
        Ok(Self {
            path: record_path(environment, &root)?,
            files: record.files.keys().cloned().collect(),
            hooks: hooks.collect(),
            mcp_servers: mcp.written,
            broken: broken.into_iter().next(),
            root,
            standing,
            keys,
            warnings,
            record,
        })
    }

    /// Trusts the files as [`Self::of`] found them, unless one of them cannot be understood.
    pub fn grant(mut self) -> Result<Self, Error> {
        if let Some(error) = self.broken.take() {
            return Err(error);
        }
        self.write(&self.path)?;
        Ok(Self { standing: Standing::Trusted, ..self })
    }

    /// Whether it has anything that needs trust, and nobody has said yes or no to that as it is now.
    pub fn is_undecided(&self) -> bool {
        let declined = file::read_if_present(&self.declined_path()).ok().flatten();
        let declined = declined.and_then(|text| serde_json::from_str::<Record>(&text).ok());
        self.standing != Standing::Trusted
            && !(self.hooks.is_empty() && self.mcp_servers.is_empty() && self.keys.is_empty())
            && declined.is_none_or(|it| it.version != VERSION || it.files != self.record.files)
    }

    /// Records a no, so that the question does not come again until the files change.
    pub fn decline(&self) -> Result<(), Error> {
        self.write(&self.declined_path())
    }

    fn declined_path(&self) -> PathBuf {
        self.path.with_extension("declined.json")
    }

    fn write(&self, path: &Path) -> Result<(), Error> {
        let write = || -> io::Result<()> {
            let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&serde_json::to_vec_pretty(&self.record)?)?;
            Ok(file.persist(path).map(drop)?)
        };
        write().map_err(|error| cannot("write", path, &error))
    }

    /// Removes the record, if there is one.
    pub fn revoke(self) -> Result<Self, Error> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(cannot("remove", &self.path, &error))
            }
            _ => Ok(Self { standing: Standing::Untrusted, ..self }),
        }
    }
}

fn cannot(verb: &str, path: &Path, error: &io::Error) -> Error {
    let problem = format!("cannot {verb} it: {error}. Check XDG_STATE_HOME and its permissions.");
    Error::File { path: path.to_owned(), problem }
}
