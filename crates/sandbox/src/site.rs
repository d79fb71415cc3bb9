//! Where a command works: the folders that a jail has to mount, mask and show.

mod layers;
mod scan;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use toprope_types::Secrets;

pub(crate) use self::layers::Layers;
use crate::disk;

/// How a command is kept from changing the user's files for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Staging {
    /// An overlay is mounted on each folder.
    Overlay,
    /// A copy is mounted on each folder.
    Copy,
    /// It changes the folders themselves, and they are rolled back to a snapshot.
    InPlace,
}

/// One of the folders that a command may change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Folder {
    /// The user's folder, which is also where the command is to find it.
    pub path: PathBuf,
    /// What takes the writes: the upper layer of an overlay with `userxattr`, the copy, or `path`.
    pub layer: PathBuf,
}

/// What a command needs in order to work on a stage. All paths are absolute.
#[derive(Debug)]
#[non_exhaustive]
pub struct Site {
    /// How it is staged.
    pub staging: Staging,
    /// The workspace, and then what is staged with it.
    pub folders: Vec<Folder>,
    /// The hidden paths that it must not be able to read.
    pub masked: Vec<PathBuf>,
    /// Paths outside that the user lets it read.
    pub shown: Vec<PathBuf>,
    /// What to remove from its output.
    pub secrets: Arc<Secrets>,
    /// Patterns that keep git from adding the hidden paths.
    pub git_excludes: String,
    /// toprope's state for all workspaces. It must be out of sight, but for the folders below.
    pub state: PathBuf,
    /// The private paths of the [`Reach`](crate::Reach), which must be out of sight too.
    pub private: Vec<PathBuf>,
    /// A folder of this command alone, on the file system of the layers.
    pub work: PathBuf,
    /// Its temporary folder, which lasts as long as the [`crate::Workspace`].
    pub tmp: PathBuf,
    /// Its home folder, which lasts as long.
    pub home: PathBuf,
    /// A folder for package caches, which lasts from run to run.
    pub caches: PathBuf,
    /// For [`Staging::InPlace`]: a file to keep locked and freshly touched while any of the
    /// command's processes lives, and then to write a byte to. If it is gone, nothing may start.
    pub pulse: Option<PathBuf>,
    home_dir: Dir,
}

impl Site {
    /// Puts a file into the home folder. Nothing that a command left there leads this astray.
    pub fn furnish(&self, name: &str, text: &str) -> io::Result<()> {
        if disk::read(&self.home_dir, name, text.len() as u64)
            .is_ok_and(|held| held == text.as_bytes())
        {
            return Ok(());
        }
        self.make_parent(name.as_ref())?;
        disk::replace(&self.home_dir, name, text.as_bytes(), 0o644).map(drop)
    }

    /// Puts an empty file into the home folder, unless the name is taken.
    pub fn start_file(&self, name: &str) -> io::Result<()> {
        disk::tolerate(
            disk::create(&self.home_dir, name, 0o644).map(drop),
            io::ErrorKind::AlreadyExists,
        )
    }

    /// Puts a symlink into the home folder, unless the name is taken.
    pub fn link(&self, name: &Path, target: &Path) -> io::Result<()> {
        self.make_parent(name)?;
        disk::tolerate(self.home_dir.symlink_contents(target, name), io::ErrorKind::AlreadyExists)
    }

    /// Takes a file out of the home folder, and gives its first `limit` bytes.
    pub fn take(&self, name: &str, limit: u64) -> io::Result<Vec<u8>> {
        let (file, mut bytes) = (disk::open_file(&self.home_dir, name.as_ref())?, Vec::new());
        io::Read::read_to_end(&mut io::Read::take(file, limit), &mut bytes)?;
        self.home_dir.remove_file(name).map(|()| bytes)
    }

    fn make_parent(&self, name: &Path) -> io::Result<()> {
        self.home_dir.create_dir_all(name.parent().unwrap_or(name))
    }
}
