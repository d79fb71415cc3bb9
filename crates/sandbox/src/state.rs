//! One workspace's folder in toprope's state: its lock, its stages and its undo records.
//!
//! ```text
//! workspaces/KEY/lock       held while a change lands
//! workspaces/KEY/stages/ID  a command's layers, or a run's /tmp; removed with its owner
//! workspaces/KEY/landing    the record of the change that is landing now
//! workspaces/KEY/undo/ID    the record of a change that landed
//! ```

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use cap_std::fs::{Dir, OpenOptions};
use toprope_types::Digest;

use crate::error::Doing;
use crate::{Error, disk};

pub(crate) const LANDING: &str = "landing";
pub(crate) const UNDO: &str = "undo";
const STAGES: &str = "stages";
const LOCK: &str = "lock";
const MAX_LOCK_WAIT: Duration = Duration::from_secs(60);

/// Nothing is created until it is needed.
#[derive(Debug)]
pub(crate) struct State {
    path: PathBuf,
    tmp: Mutex<Option<Lease>>,
}

/// The state folder, with the right to change the workspace.
pub(crate) struct Locked {
    pub(crate) dir: Dir,
    _lock: File,
}

/// A folder that is removed when this is dropped or, after a crash, by the next run.
#[derive(Debug)]
pub(crate) struct Lease {
    pub(crate) dir: Dir,
    pub(crate) path: PathBuf,
    stages: Dir,
    _lock: File,
}

pub(crate) fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

/// `path` made absolute, with symlinks resolved as far as it exists.
#[expect(clippy::disallowed_methods, reason = "files: finds the state folder")]
pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let real = path.ancestors().find_map(|above| {
        Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?).components().collect())
    });
    Ok(real.unwrap_or(path))
}

impl State {
    pub(crate) fn new(state_dir: &Path, root: &Path) -> Self {
        let key = format!("{:.16}", Digest::of(root.as_os_str().as_encoded_bytes()));
        Self { path: state_dir.join("workspaces").join(key), tmp: Mutex::new(None) }
    }

    #[expect(clippy::disallowed_methods, reason = "files: the state folder")]
    pub(crate) fn exists(&self) -> bool {
        self.path.exists()
    }

    #[expect(clippy::disallowed_methods, reason = "files: the state folder")]
    pub(crate) fn lock(&self) -> Result<Locked, Error> {
        let lock = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
            let dir = Dir::open_ambient_dir(&self.path, cap_std::ambient_authority())?;
            let lock = open_lock(&dir)?;
            let deadline = Instant::now() + MAX_LOCK_WAIT;
            while let Err(error) = lock.try_lock() {
                match error {
                    TryLockError::Error(error) => return Err(error),
                    _ if Instant::now() > deadline => {
                        return Err(io::Error::other("another run holds its lock"));
                    }
                    _ => std::thread::sleep(Duration::from_millis(5)),
                }
            }
            dir.create_dir_all(STAGES)?;
            dir.create_dir_all(UNDO)?;
            Ok(Locked { dir, _lock: lock })
        };
        lock().doing("use the state folder", self.path.display())
    }

    pub(crate) fn lease(&self) -> Result<Lease, Error> {
        // The lock keeps a sweep from seeing the folder before it is claimed.
        let (locked, id) = (self.lock()?, new_id());
        let path = self.path.join(STAGES).join(&id);
        let claim = || {
            let stages = locked.dir.open_dir(STAGES)?;
            stages.create_dir(&id)?;
            let dir = stages.open_dir(&id)?;
            let lock = open_lock(&dir)?;
            lock.try_lock()?;
            Ok(Lease { dir, path: path.clone(), stages, _lock: lock })
        };
        claim().doing("create", path.display())
    }

    /// A folder that lasts as long as this value.
    pub(crate) fn tmp(&self) -> Result<PathBuf, Error> {
        let mut tmp = self.tmp.lock().unwrap_or_else(PoisonError::into_inner);
        let lease = match &mut *tmp {
            Some(lease) => lease,
            unset => unset.insert(self.lease()?),
        };
        lease.dir.create_dir_all("tmp").doing("create a folder in", lease.path.display())?;
        Ok(lease.path.join("tmp"))
    }
}

impl Locked {
    /// Removes the stages of runs that died.
    pub(crate) fn sweep(&self) -> io::Result<()> {
        let stages = self.dir.open_dir(STAGES)?;
        for (name, _) in disk::list(&stages)? {
            let lock = stages.open_dir(&name).and_then(|dir| open_lock(&dir));
            if lock.is_ok_and(|lock| lock.try_lock().is_ok()) {
                disk::remove_tree(&stages, &name)?;
            }
        }
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Err(error) =
            disk::remove_tree(&self.stages, self.path.file_name().unwrap_or_default())
        {
            tracing::warn!(%error, path = %self.path.display(), "a stage is left for the next run to remove");
        }
    }
}

fn open_lock(dir: &Dir) -> io::Result<File> {
    Ok(dir.open_with(LOCK, OpenOptions::new().write(true).create(true))?.into_std())
}
