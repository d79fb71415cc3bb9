//! A lasting copy of the user's folders, for where no overlay can be mounted.
//!
//! Either the command works on the copy, or it works in place and the copy is the snapshot to go
//! back to. Both end in an upper layer like an overlay's, so the rest of the way is the same.

mod harvest;
mod kept;
mod listing;
mod roll_back;
mod snapshot;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind};

use cap_std::fs::Dir;
use toprope_types::{PathClass, RelPath};

pub(crate) use self::harvest::Harvest;
pub(crate) use self::kept::Kept;
use self::listing::{Listing, list};
pub(crate) use self::snapshot::{Snapshot, is_pending, recover};
use crate::classify::Classifier;
use crate::hidden::Masks;
use crate::packed::Packed;
use crate::stamp::{Kind, Stamp};
use crate::tree::Tree;
use crate::{View, disk};

const MANIFEST: &str = "manifest";
const VERSION: u32 = 1;
const MAX_MANIFEST_BYTES: u64 = 2 << 30;

/// With more new copies than this, the file system is flushed as a whole.
#[cfg(target_os = "linux")]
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
        let masked = if purpose == Purpose::Work { &masks.masked[..] } else { &[] };
        // A command in place can destroy what it cannot read, so a snapshot needs that too.
        let opened = if purpose == Purpose::Snapshot { 0o500 } else { 0 };
        let manifest = list(&view.0.tree, masked, opened)?
            .into_iter()
            .map(|(path, stamp)| (path, (stamp, None)));
        let mut mirror = Self { copy: view.0.tree.twin_in(dir)?, manifest: manifest.collect() };
        let (known, mut classifier) =
            (read_manifest(dir).unwrap_or_default(), Classifier::new(view, None));
        let mut how = |path: &RelPath| match purpose {
            Purpose::Work if masked.contains(path) => How::Empty,
            Purpose::Snapshot
                if path.parent().is_some_and(|folder| {
                    classifier.class(&folder, true) == PathClass::Scratch
                }) =>
            {
                How::Link
            }
            _ => How::Copy,
        };
        let copied = mirror
            .remove_outdated(&known, &masks.hidden, &mut how)
            .and_then(|()| mirror.add_missing(&view.0.tree, purpose, &mut how));
        mirror.close_again(&view.0.tree, opened);
        let copied = copied?;
        mirror.set_folder_modes(if purpose == Purpose::Work { 0o500 } else { 0o700 })?;
        if mirror.manifest != known {
            let bytes = postcard::to_stdvec(&(VERSION, Packed::new(&mirror.manifest)))
                .map_err(io::Error::other)?;
            let file = disk::replace(dir, MANIFEST, &bytes, 0o600)?;
            if purpose == Purpose::Snapshot {
                mirror.flush(&copied, &file)?;
            }
        }
        let stamps = mirror.manifest.values().flat_map(|(real, copy)| copy.iter().chain([real]));
        let newest =
            stamps.filter(|stamp| !stamp.is_folder()).max_by_key(|stamp| stamp.changed_at());
        std::thread::sleep(newest.map(Stamp::settles_in).unwrap_or_default());
        Ok(mirror)
    }

    /// Notes each copy that is as `known` has it, of a file that is too, and removes the others. What
    /// is hidden is always made anew, since it may be exposed in one run and masked in the next.
    fn remove_outdated(
        &mut self,
        known: &Manifest,
        hidden: &[RelPath],
        how: &mut impl FnMut(&RelPath) -> How,
    ) -> io::Result<()> {
        for (path, copy) in list(&self.copy, &[], 0o700)?.iter().rev() {
            let current = self.manifest.get_mut(path).filter(|(real, _)| match known.get(path) {
                _ if copy.is_folder() && real.is_folder() => true,
                _ if hidden.iter().any(|hidden| path.is_within(hidden)) => false,
                Some((then, Some(_))) if copy.inode == real.inode => {
                    then.is_like(real) && how(path) == How::Link
                }
                pair => pair == Some(&(*real, Some(*copy))),
            });
            match current {
                Some((_, slot)) => *slot = Some(*copy),
                None if copy.is_folder() => self.copy.parent(path)?.remove_dir(path.file_name())?,
                None => self.copy.parent(path)?.remove_file(path.file_name())?,
            }
        }
        Ok(())
    }

    /// Gives the files that were copied.
    fn add_missing(
        &mut self,
        tree: &Tree,
        purpose: Purpose,
        how: &mut impl FnMut(&RelPath) -> How,
    ) -> io::Result<Vec<RelPath>> {
        let mut copied = Vec::new();
        for (path, (real, slot)) in self
            .manifest
            .iter_mut()
            .filter(|(_, (real, copy))| copy.is_none() && real.kind != Kind::Special)
        {
            let how = how(path);
            *slot = match place(tree, &self.copy, path, real.kind, how) {
                Err(error)
                    if error.kind() == ErrorKind::PermissionDenied
                        && purpose == Purpose::Snapshot
                        && how == How::Copy =>
                {
                    let problem = "cannot be read, so it could not be put back. Make it readable, or \
                        move it out of the workspace";
                    return Err(io::Error::other(format!("{path} {problem}")));
                }
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::PermissionDenied | ErrorKind::NotFound
                    ) =>
                {
                    continue;
                }
                placed => Some(placed?),
            };
            copied.extend((real.kind == Kind::File && how == How::Copy).then(|| path.clone()));
        }
        Ok(copied)
    }

    /// Takes back the `bits` that listing `tree` gave.
    fn close_again(&mut self, tree: &Tree, bits: u32) {
        for (path, (real, _)) in
            self.manifest.iter_mut().rev().filter(|(_, (real, _))| real.lacks(bits) != 0)
        {
            if let Ok(Some(now)) = tree.set_mode(path, real.mode).and_then(|()| tree.metadata(path))
            {
                *real = Stamp::of(&now);
            }
        }
    }

    /// Each folder gets the mode of the real one, and at least `least`.
    fn set_folder_modes(&mut self, least: u32) -> io::Result<()> {
        for (path, (real, copy)) in self.manifest.iter_mut().rev() {
            let is_off =
                |copy: &&mut Stamp| copy.mode != real.mode | least || copy.mode & 0o700 != 0o700;
            if let Some(folder) = copy.as_mut().filter(|copy| copy.is_folder()).filter(is_off) {
                folder.mode = real.mode | least;
                self.copy.set_mode(path, folder.mode)?;
            }
        }
        Ok(())
    }

    fn flush(&self, copied: &[RelPath], manifest: &File) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if copied.len() > FEW_COPIES {
            return Ok(rustix::fs::syncfs(manifest)?);
        }
        copied.iter().try_for_each(|path| {
            disk::open_file(&self.copy.parent(path)?, path.file_name())?.sync_all()
        })?;
        manifest.sync_all()
    }

    /// Copies what a command changed in a mirror for [`Purpose::Work`] to `upper`.
    pub(crate) fn harvest(&self, upper: &Tree) -> io::Result<Harvest> {
        let before: Listing = self
            .manifest
            .iter()
            .filter_map(|(path, (_, copy))| Some((path.clone(), (*copy)?)))
            .collect();
        let after = list(&self.copy, &[], 0o700)?;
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
    Copy,
}

fn place(tree: &Tree, copy: &Tree, path: &RelPath, kind: Kind, how: How) -> io::Result<Stamp> {
    let (from, to, name) = (tree.parent(path)?, copy.parent(path)?, path.file_name());
    match (kind, how) {
        (Kind::Folder, _) => to.create_dir(name)?,
        (Kind::Symlink, _) => to.symlink_contents(from.read_link_contents(name)?, name)?,
        (_, How::Empty) => drop(disk::create(&to, name, 0o444)?),
        (_, How::Link) if from.hard_link(name, &to, name).is_ok() => {}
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
