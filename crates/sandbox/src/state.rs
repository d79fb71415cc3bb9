//! One workspace's folder in toprope's state. `docs/architecture.md` lists what it holds.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cap_std::fs::{Dir, OpenOptions};
use toprope_types::Digest;

use crate::error::Doing;
use crate::tree::Tree;
use crate::{Error, disk};

pub(crate) const LANDING: &str = "landing";
pub(crate) const HELD: &str = "held";
pub(crate) const UNDO: &str = "undo";
pub(crate) const SNAPSHOT: &str = "snapshot";
pub(crate) const ROLLED_BACK: &str = "rolled-back";
pub(crate) const CACHES: &str = "caches";
pub(crate) const COPIES: &str = "copies";
pub(crate) const LOCK: &str = "lock";
pub(crate) const STAGES: &str = "stages";
/// Ends the name of a record that was rolled back only in part.
pub(crate) const INTERRUPTED: &str = ".interrupted";
/// A symlink in a stage, to a folder elsewhere that goes with it.
const ANNEX: &str = "annex";
const MAX_LOCK_WAIT: Duration = Duration::from_secs(60);

/// Nothing is created until it is needed.
#[derive(Debug)]
pub(crate) struct State {
    path: PathBuf,
    run: Mutex<Option<Arc<RunFolders>>>,
    notices: Mutex<Vec<String>>,
}

/// The state folder, with the right to change the workspace.
#[derive(Debug)]
pub(crate) struct Locked {
    pub(crate) dir: Dir,
    _locks: Vec<File>,
}

/// A folder that is one holder's at a time.
#[derive(Debug)]
pub(crate) struct Lease {
    pub(crate) dir: Dir,
    pub(crate) path: PathBuf,
    /// Where to remove it from when this is dropped. After a crash the next run does that.
    stages: Option<Dir>,
    _lock: File,
}

/// What all commands of a run share.
#[derive(Debug)]
pub(crate) struct RunFolders {
    pub(crate) own: Lease,
    pub(crate) caches: Lease,
}

/// What stands for a folder in the names of its state and its index, given its real path.
pub fn folder_key(folder: &Path) -> String {
    format!("{:.16}", Digest::of(folder.as_os_str().as_encoded_bytes()))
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
        Self {
            path: state_dir.join("workspaces").join(folder_key(root)),
            run: Mutex::default(),
            notices: Mutex::default(),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that holds the state of all workspaces, and more.
    pub(crate) fn top(&self) -> &Path {
        self.path.ancestors().nth(2).unwrap_or(&self.path)
    }

    /// Leaves a message for the user.
    pub(crate) fn notify(&self, notice: String) {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner).push(notice);
    }

    pub(crate) fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock().unwrap_or_else(PoisonError::into_inner))
    }

    #[expect(clippy::disallowed_methods, reason = "files: the state folder")]
    pub(crate) fn open(&self) -> io::Result<Dir> {
        Dir::open_ambient_dir(&self.path, cap_std::ambient_authority())
    }

    /// The folder that holds this one and those of all other workspaces.
    pub(crate) fn siblings(&self) -> io::Result<Dir> {
        self.open()?.open_parent_dir(cap_std::ambient_authority())
    }

    #[expect(clippy::disallowed_methods, reason = "files: the state folder")]
    fn create(&self) -> io::Result<Dir> {
        self.open().or_else(|_| {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
            self.open().and_then(|dir| open_lock(&dir).map(|_| dir))
        })
    }

    /// [`Error::Busy`] if another run holds it. The user's folders are locked too, which keeps out
    /// runs with another state folder, and those that reach them from another workspace.
    pub(crate) fn try_lock(&self, tree: &Tree) -> Result<Locked, Error> {
        let lock = || {
            let dir = self.create()?;
            let own = open_lock(&dir)?;
            match own.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                locked => locked?,
            }
            let mut locks = vec![own];
            for top in
                tree.tops().filter_map(|(_, top)| top.open(".").ok()).map(|top| top.into_std())
            {
                // Some network file systems cannot lock a folder.
                if let Err(TryLockError::WouldBlock) = top.try_lock() {
                    return Ok(None);
                }
                locks.push(top);
            }
            Ok(Some(Locked { dir, _locks: locks }))
        };
        lock().doing("use the state folder", self.path.display())?.ok_or(Error::Busy)
    }

    pub(crate) fn lock(&self, tree: &Tree) -> Result<Locked, Error> {
        let deadline = Instant::now() + MAX_LOCK_WAIT;
        loop {
            match self.try_lock(tree) {
                Err(Error::Busy) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(5))
                }
                locked => return locked,
            }
        }
    }

    /// A new folder, which goes with its holder.
    pub(crate) fn lease(&self) -> Result<Lease, Error> {
        let claim = || {
            let stages = disk::ensure_folder(&self.create()?, STAGES)?;
            // Keeps a sweep from seeing the folder before it is claimed. A sweep holds this briefly.
            let guard = stages.open(".")?.into_std();
            _ = guard.lock_shared();
            let mut lease =
                self.claim(&stages, STAGES, &new_id())?.ok_or(io::ErrorKind::WouldBlock)?;
            lease.stages = Some(stages);
            Ok(lease)
        };
        claim().doing("create a stage in", self.path.display())
    }

    /// The first free one of the lasting folders in `kind`. Runs at once each get their own.
    pub(crate) fn slot(&self, kind: &str) -> io::Result<Lease> {
        let slots = disk::ensure_folder(&self.create()?, kind)?;
        let mut free = (0..u16::MAX)
            .filter_map(|number| self.claim(&slots, kind, &number.to_string()).transpose());
        free.next().unwrap_or(Err(io::ErrorKind::WouldBlock.into()))
    }

    fn claim(&self, parent: &Dir, kind: &str, name: &str) -> io::Result<Option<Lease>> {
        let dir = disk::ensure_folder(parent, name)?;
        let lock = open_lock(&dir)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        Ok(Some(Lease { dir, path: self.path.join(kind).join(name), stages: None, _lock: lock }))
    }

    /// The folders that are held as long as this value.
    pub(crate) fn run_folders(&self) -> Result<Arc<RunFolders>, Error> {
        let mut run = self.run.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(Arc::clone(match &mut *run {
            Some(folders) => folders,
            unset => {
                let caches = self.slot(CACHES).doing("use the caches in", self.path.display())?;
                unset.insert(RunFolders { own: self.lease()?, caches }.into())
            }
        }))
    }
}

/// Removes the stages of runs that died from a state folder. True if no stage is left.
pub(crate) fn sweep(state: &Dir) -> io::Result<bool> {
    let Some(stages) = disk::optional(state.open_dir(STAGES))? else { return Ok(true) };
    let guard = stages.open(".")?.into_std();
    if let Err(TryLockError::WouldBlock) = guard.try_lock() {
        return Ok(false);
    }
    let names = disk::list(&stages)?;
    let abandoned = names.iter().filter_map(|(name, _)| {
        let lock = stages.open_dir(name).and_then(|dir| open_lock(&dir)).ok()?;
        lock.try_lock().is_ok().then_some((name, lock))
    });
    let abandoned: Vec<_> = abandoned.collect();
    drop(guard);
    abandoned.iter().try_for_each(|(name, _)| remove_stage(&stages, name))?;
    Ok(abandoned.len() == names.len())
}

impl Lease {
    /// A private folder with a short path in `temporary`, which is removed with this one.
    #[expect(
        clippy::disallowed_methods,
        reason = "files: a stage's folder in the host's temporary one"
    )]
    pub(crate) fn annex(&self, temporary: &Path) -> io::Result<(Dir, PathBuf)> {
        let path = self.dir.read_link_contents(ANNEX).or_else(|_| {
            let id = new_id();
            let path = temporary.canonicalize()?.join(format!("toprope-{}", &id[id.len() - 8..]));
            DirBuilder::new().mode(0o700).create(&path)?;
            self.dir.symlink_contents(&path, ANNEX).map(|()| path)
        })?;
        Ok((Dir::open_ambient_dir(&path, cap_std::ambient_authority())?, path))
    }
}

#[expect(
    clippy::disallowed_methods,
    reason = "files: a stage's folder in the host's temporary one"
)]
fn remove_stage(stages: &Dir, name: &OsStr) -> io::Result<()> {
    let annex = stages.read_link_contents(Path::new(name).join(ANNEX)).unwrap_or_default();
    if let Some((temporary, annex)) = annex.parent().zip(annex.file_name()) {
        disk::optional(
            Dir::open_ambient_dir(temporary, cap_std::ambient_authority())
                .and_then(|dir| disk::remove_tree(&dir, annex)),
        )?;
    }
    disk::remove_tree(stages, name)
}

impl Drop for Lease {
    fn drop(&mut self) {
        let name = self.path.file_name().unwrap_or_default();
        if let Some(Err(error)) = self.stages.as_ref().map(|stages| remove_stage(stages, name)) {
            tracing::warn!(%error, path = %self.path.display(), "a stage is left for the next run to remove");
        }
    }
}

pub(crate) fn open_lock(dir: &Dir) -> io::Result<File> {
    Ok(dir.open_with(LOCK, OpenOptions::new().write(true).create(true))?.into_std())
}
