//! The layers of a command's overlay.

mod scan;

use std::path::PathBuf;
use std::time::SystemTime;

use cap_std::fs::MetadataExt;
use toprope_types::ChangeSet;

use crate::error::Doing;
use crate::proposal::Contents;
use crate::state::{Lease, new_id};
use crate::{Error, Proposal, View, disk};

const UPPER: &str = "upper";

/// What to mount so that a command works on a stage. All paths are absolute.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Overlay {
    /// The workspace: the lower layer, and the place at which to mount the overlay.
    pub lower: PathBuf,
    /// Takes the command's writes. It is read as a Linux overlay mounted with `userxattr` leaves it.
    pub upper: PathBuf,
    /// The overlay's work folder.
    pub work: PathBuf,
    /// An empty folder to build the command's root on.
    pub mount_point: PathBuf,
    /// A folder for `/tmp`, shared by all stages of one [`crate::Workspace`].
    pub tmp: PathBuf,
    /// The hidden paths, which the command must not be able to read.
    pub hidden: Vec<PathBuf>,
}

#[derive(Debug)]
pub(crate) struct Layers {
    lease: Lease,
    started: SystemTime,
}

impl Layers {
    pub(crate) fn new(view: &View, lease: Lease) -> Result<Self, Error> {
        // An overlay's top folder shows the upper layer's mode.
        let create = || {
            lease.dir.create_dir(UPPER)?;
            disk::set_mode(
                &lease.dir,
                UPPER.as_ref(),
                view.0.dir.dir_metadata()?.mode() & 0o777 | 0o700,
            )
        };
        create().doing("create a stage in", lease.path.display())?;
        Ok(Self { lease, started: SystemTime::now() })
    }

    pub(crate) fn overlay(&self, view: &View, tmp: PathBuf) -> Result<Overlay, Error> {
        let Lease { dir, path, .. } = &self.lease;
        let fresh = || {
            let name = new_id();
            dir.create_dir(&name)
                .map(|()| path.join(name))
                .doing("create a folder in", path.display())
        };
        let hidden =
            view.hidden_paths().iter().map(|path| view.root().join(path.as_path())).collect();
        let (lower, upper) = (view.root().to_owned(), path.join(UPPER));
        Ok(Overlay { lower, upper, work: fresh()?, mount_point: fresh()?, tmp, hidden })
    }

    pub(crate) fn seal(self, view: &View) -> Result<Proposal, Error> {
        let upper = scan::reclaim(&self.lease.dir, UPPER.as_ref())
            .and_then(|()| self.lease.dir.open_dir(UPPER));
        let upper = upper.doing("read the stage in", self.lease.path.display())?;
        let (changes, stale) = scan::changes(view, &upper, self.started)?;
        let mut proposal = Proposal::new(
            ChangeSet::new(changes),
            Contents::Upper { dir: upper, _lease: self.lease },
        );
        proposal.stale = stale;
        Ok(proposal)
    }
}
