//! A lasting copy of the user's folders, for where no overlay can be mounted.
//!
//! Either the command works on the copy, or it works in place and the copy is the snapshot to go
//! back to. Both end in an upper layer like an overlay's, so the rest of the way is the same.

mod harvest;
mod listing;
mod snapshot;

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

use cap_std::fs::Dir;
use toprope_types::{PathClass, RelPath};

pub(crate) use self::harvest::Harvest;
use self::listing::{Listing, list};
pub(crate) use self::snapshot::{Kept, Snapshot, is_pending, recover};
use crate::classify::Classifier;
use crate::hidden::Masks;
use crate::stamp::{Kind, Stamp};
use crate::tree::{Packed, Tree};
use crate::{View, disk};

const MANIFEST: &str = "manifest";
const VERSION: u32 = 1;
const MAX_MANIFEST_BYTES: u64 = 2 << 30;

/// With more new copies than this, the file system is flushed as a whole.
const FEW_COPIES: usize = 32;

/// Each path's stamp, and its copy's. A file that cannot be read has no copy.
type Manifest = BTreeMap<RelPath, (Stamp, Option<Stamp>)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A command works on it, so a masked path is only an empty stand-in.
    Work,
    /// It has to outlast a power failure. Scratch is linked, not copied.
    Snapshot,
}

#[derive(Debug)]
pub(crate) struct Mirror {
    pub(crate) copy: Tree,
    manifest: Manifest,
}

impl Mirror {
    /// Brings the copy in `dir` up to date. Only what differs from last time is copied.
    pub(crate) fn sync(
        view: &View,
        dir: &Dir,
        purpose: Purpose,
        masks: &Masks,
    ) -> io::Result<Self> {
        let (tree, masked) =
            (&view.0.tree, if purpose == Purpose::Work { &masks.masked[..] } else { &[] });
        let copy = tree.twin_in(dir)?;
        let (real, copied) = (list(tree, masked, false)?, list(&copy, &[], true)?);
        let known = read_manifest(dir).unwrap_or_default();

        let mut classifier = Classifier::new(view, None);
        let mut may_link = |path: &RelPath| {
            purpose == Purpose::Snapshot
                && path
                    .parent()
                    .is_some_and(|folder| classifier.class(&folder, true) == PathClass::Scratch)
        };
        let mut manifest: Manifest =
            real.into_iter().map(|(path, stamp)| (path, (stamp, None))).collect();
        for (path, was) in copied.iter().rev() {
            let slot = manifest.get_mut(path).filter(|(now, _)| match known.get(path) {
                _ if was.is_folder() && now.is_folder() => true,
                _ if masks.hidden.iter().any(|hidden| path.is_within(hidden)) => false,
                Some((then, Some(_))) if was.inode == now.inode => {
                    then.is_like(now) && may_link(path)
                }
                pair => pair == Some(&(*now, Some(*was))),
            });
            match slot {
                Some((_, slot)) => *slot = Some(*was),
                None if was.is_folder() => copy.parent(path)?.remove_dir(path.file_name())?,
                None => copy.parent(path)?.remove_file(path.file_name())?,
            }
        }

        let (mut copies, mut newest) = (0, None::<Stamp>);
        for (path, (stamp, slot)) in &mut manifest {
            if slot.is_none() && stamp.kind != Kind::Special {
                let how = if masked.contains(path) {
                    How::Empty
                } else if may_link(path) {
                    How::Link
                } else {
                    How::Copy { flush: purpose == Purpose::Snapshot && copies < FEW_COPIES }
                };
                copies += usize::from(how != How::Link);
                *slot = match place(tree, &copy, path, stamp.kind, how) {
                    Err(error)
                        if matches!(
                            error.kind(),
                            ErrorKind::PermissionDenied | ErrorKind::NotFound
                        ) =>
                    {
                        None
                    }
                    placed => Some(placed?),
                };
            }
            if let Some(folder) = slot
                .as_mut()
                .filter(|folder| folder.is_folder() && folder.mode != stamp.mode | 0o700)
            {
                folder.mode = stamp.mode | 0o700;
                copy.set_mode(path, folder.mode)?;
            }
            let files = slot.iter().chain([&*stamp]).filter(|stamp| !stamp.is_folder());
            newest = files.chain(&newest).max_by_key(|stamp| stamp.changed_at()).copied();
        }

        if manifest != known {
            let bytes = postcard::to_stdvec(&(VERSION, Packed::new(&manifest)))
                .map_err(io::Error::other)?;
            let file = disk::replace(dir, MANIFEST, &bytes, 0o600)?;
            match purpose {
                Purpose::Snapshot if copies > FEW_COPIES => flush_all(&file)?,
                Purpose::Snapshot => file.sync_all()?,
                Purpose::Work => {}
            }
        }
        std::thread::sleep(newest.map(|stamp| stamp.settles_in()).unwrap_or_default());
        Ok(Self { copy, manifest })
    }

    /// Copies what a command changed in a mirror for [`Purpose::Work`] to `upper`.
    pub(crate) fn harvest(&self, upper: &Tree) -> io::Result<Harvest> {
        let before: Listing = self
            .manifest
            .iter()
            .filter_map(|(path, (_, copy))| Some((path.clone(), (*copy)?)))
            .collect();
        let after = list(&self.copy, &[], true)?;
        let changed = listing::differences(&before, &after, |_| false);
        let mut harvest = harvest::gather(&self.copy, &changed, &after, upper, |_, from, to| {
            disk::duplicate(from, to).map(drop)
        })?;
        harvest.existed =
            changed.iter().filter(|one| one.before.is_some()).map(|one| one.path.clone()).collect();
        Ok(harvest)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum How {
    Empty,
    Link,
    Copy { flush: bool },
}

fn place(tree: &Tree, copy: &Tree, path: &RelPath, kind: Kind, how: How) -> io::Result<Stamp> {
    let (from, to, name) = (tree.parent(path)?, copy.parent(path)?, path.file_name());
    match (kind, how) {
        (Kind::Folder, _) => to.create_dir(name)?,
        (Kind::Symlink, _) => to.symlink_contents(from.read_link_contents(name)?, name)?,
        (_, How::Empty) => drop(disk::create(&to, name, 0o444)?),
        (_, How::Link) if from.hard_link(name, &to, name).is_ok() => {}
        (_, How::Copy { flush: true }) => {
            disk::duplicate((&from, name), (&to, name))?.sync_all()?
        }
        _ => drop(disk::duplicate((&from, name), (&to, name))?),
    }
    Ok(Stamp::of(&to.symlink_metadata(name)?))
}

fn read_manifest(dir: &Dir) -> io::Result<Manifest> {
    let bytes = disk::read(dir, MANIFEST, MAX_MANIFEST_BYTES)?;
    match postcard::take_from_bytes(&bytes).map_err(io::Error::other)? {
        (VERSION, rest) => postcard::from_bytes(rest).map(Packed::unpack).map_err(io::Error::other),
        (version, _) => Err(io::Error::other(format!(
            "its snapshot has format version {version}; use a newer toprope"
        ))),
    }
}

fn flush_all(file: &std::fs::File) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(file)?;
    file.sync_all()
}
