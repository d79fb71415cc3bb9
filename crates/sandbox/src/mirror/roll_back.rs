//! Puts a tree back as its snapshot has it, and moves what differs to an upper layer.
//!
//! Files move by rename, so it needs next to no space. It is safe to interrupt and to repeat: a file
//! whose copy is gone has been put back already.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::time::SystemTime;

use cap_std::fs::{Metadata, MetadataExt, OpenOptions};
use toprope_types::{PathClass, RelPath};

use super::listing::{self, Difference, Listing, list};
use super::{Harvest, Kept, Mirror, harvest};
use crate::classify::Classifier;
use crate::stamp::{Kind, Stamp};
use crate::tree::Tree;
use crate::{View, disk};

const TEMPORARY: &str = ".toprope-roll-back.tmp";

/// A command whose run died, so that the user may have gone on working since.
#[derive(Clone, Copy)]
pub(super) struct Crash {
    pub(super) ended: SystemTime,
    /// Whether an earlier roll-back may be what has changed the folders since.
    pub(super) has_begun: bool,
}

pub(super) fn roll_back(
    view: &View,
    tree: &Tree,
    mirror: &Mirror,
    upper: &Tree,
    crash: Option<Crash>,
) -> io::Result<(Harvest, Option<Kept>)> {
    let Mirror { copy, manifest } = mirror;
    let known = manifest.iter().filter(|(path, _)| tree.top(path).is_ok());
    let before: Listing = known.map(|(path, (stamp, _))| (path.clone(), *stamp)).collect();
    let after = list(tree, &[], 0o700)?;
    let is_linked = |path: &RelPath| {
        manifest
            .get(path)
            .is_some_and(|(real, copy)| copy.is_some_and(|copy| copy.inode == real.inode))
    };
    let mut changed = listing::differences(&before, &after, is_linked);
    let (spared, logs) =
        (crash.map(|crash| crash.spared(&changed)).unwrap_or_default(), own_logs());
    changed.retain(|one| {
        let has_copy =
            one.before.is_none() || copy.metadata(one.path).is_ok_and(|found| found.is_some());
        let is_log = is_same_inode(one) && one.after.is_some_and(|now| logs.contains(&now.inode));
        has_copy && !is_log && !one.path.prefixes().any(|above| spared.contains(&above))
    });

    // Classes are read before any file moves, while the markers of scratch are in their places.
    let mut classifier = Classifier::new(view, None);
    let precious = changed
        .iter()
        .map(|one| one.path)
        .filter(|path| classifier.class(path, false) != PathClass::Scratch);
    let (precious, mut kept): (BTreeSet<_>, Option<Kept>) = (precious.collect(), None);
    let harvest = harvest::gather(tree, &changed, &after, upper, |one, from, to| {
        match is_same_inode(one)
            && !is_linked(one.path)
            && from.0.symlink_metadata(from.1)?.nlink() > 1
        {
            true => disk::duplicate(from, to).map(drop)?,
            false => disk::transfer(from, to, TEMPORARY)?,
        }
        match &mut kept {
            _ if !precious.contains(one.path) => Ok(()),
            Some(kept) => kept.add(one.path, to),
            unset => unset.insert(Kept::new(&view.0.state, upper)?).add(one.path, to),
        }
    })?;
    changed.iter().rev().try_for_each(|one| disk::optional(clear(tree, one)).map(drop))?;
    for one in changed.iter().filter(|one| !one.path.is_root()) {
        // Where the user has since put something else, the path is theirs.
        match restore(tree, copy, one) {
            Err(error) if crash.is_some() && is_in_the_way(&error) => {}
            restored => restored?,
        }
    }
    // That includes what the listing has opened.
    let is_off = |path, old: &Stamp| {
        after.get(path).map_or(old.is_folder(), |now| {
            now.lacks(0o700) != 0 || old.is_folder() && now.mode != old.mode
        })
    };
    for (path, old) in
        before.iter().rev().filter(|(path, old)| old.kind != Kind::Symlink && is_off(*path, old))
    {
        _ = tree.set_mode(path, old.mode);
    }
    Ok((harvest, kept))
}

impl Crash {
    /// The paths that are the user's by now, with all below them: a file or a new folder that has
    /// changed since, and a `.git` that holds one. A deleted file always comes back.
    fn spared(self, changed: &[Difference<'_>]) -> BTreeSet<RelPath> {
        let is_later = |one: &&Difference<'_>| {
            let is_telling =
                |now: &&Stamp| !self.has_begun && one.before.is_none() || !now.is_folder();
            one.after.filter(is_telling).is_some_and(|now| now.changed_at() > self.ended)
        };
        let whole = |one: &Difference<'_>| {
            let git = PathClass::managed_folder(one.path)
                .filter(|folder| folder.name() == ".git" && !self.has_begun);
            git.unwrap_or_else(|| one.path.clone())
        };
        changed.iter().filter(is_later).map(whole).collect()
    }
}

/// The files that this process's own output goes to, which may lie in the workspace.
fn own_logs() -> Vec<(u64, u64)> {
    let stamp = |stream: std::os::fd::BorrowedFd<'_>| {
        Some(Stamp::of(&Metadata::from_file(&stream.try_clone_to_owned().ok()?.into()).ok()?).inode)
    };
    [rustix::stdio::stdout(), rustix::stdio::stderr()].into_iter().filter_map(stamp).collect()
}

fn is_same_inode(one: &Difference<'_>) -> bool {
    one.before
        .zip(one.after)
        .is_some_and(|(old, new)| old.inode == new.inode && old.kind == new.kind)
}

fn is_in_the_way(error: &io::Error) -> bool {
    use ErrorKind::{AlreadyExists, IsADirectory, NotADirectory, NotFound};
    matches!(error.kind(), AlreadyExists | IsADirectory | NotADirectory | NotFound)
}

/// Removes what the command made, but for the files, which have been moved.
fn clear(tree: &Tree, one: &Difference<'_>) -> io::Result<()> {
    let name = one.path.file_name();
    match one.after.map(|now| now.kind) {
        Some(Kind::Folder) if one.before.is_some_and(Stamp::is_folder) => Ok(()),
        Some(Kind::Folder) => {
            disk::tolerate(tree.parent(one.path)?.remove_dir(name), ErrorKind::DirectoryNotEmpty)
        }
        Some(Kind::Symlink | Kind::Special) => tree.parent(one.path)?.remove_file(name),
        Some(Kind::File) | None => Ok(()),
    }
}

fn restore(tree: &Tree, copy: &Tree, one: &Difference<'_>) -> io::Result<()> {
    let (Some(old), name) = (one.before, one.path.file_name()) else { return Ok(()) };
    let (from, to) = (copy.parent(one.path)?, tree.parent(one.path)?);
    match old.kind {
        Kind::Folder if to.symlink_metadata(name).is_ok_and(|found| found.is_dir()) => Ok(()),
        Kind::Folder => to
            .create_dir(name)
            .and_then(|()| disk::adopt(&to.open(name)?.into_std(), 0o700, old.owner)),
        Kind::Symlink => to.symlink_contents(from.read_link_contents(name)?, name),
        Kind::Special => Ok(()),
        Kind::File => {
            let saved = from.symlink_metadata(name)?;
            if Stamp::of(&saved).inode == old.inode && !Stamp::of(&saved).has_content_of(old) {
                // Scratch that was written through its link is gone, and will be built again.
                from.remove_file(name)
            } else if is_same_inode(one) && to.exists(name) {
                // Its other names get the old content back too.
                disk::set_mode(&to, name, 0o600)?;
                let mut file =
                    to.open_with(name, OpenOptions::new().write(true).truncate(true))?.into_std();
                io::copy(&mut disk::open_file(&from, name)?, &mut file)?;
                file.set_modified(saved.modified()?.into_std())?;
                disk::adopt(&file, old.mode, old.owner)
            } else {
                disk::transfer((&from, name), (&to, name), TEMPORARY)
                    .and_then(|()| disk::set_mode(&to, name, old.mode))
            }
        }
    }
}
