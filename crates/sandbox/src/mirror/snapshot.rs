//! A command that works in place: the snapshot before it, and the roll-back after.
//!
//! The workspace is put back as soon as the command ends, and its changes then land like any
//! others. While the file `pulse` exists the workspace may hold a command's changes. Whoever runs
//! the command locks that file, keeps its time fresh, and writes to it when no process is left.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use cap_std::fs::{Dir, MetadataExt, OpenOptions};
use toprope_types::{PathClass, RelPath};

use super::harvest::{self, Place};
use super::listing::{self, Difference, Listing, list};
use super::{Harvest, Mirror, Purpose, read_manifest};
use crate::classify::Classifier;
use crate::hidden::Masks;
use crate::stamp::{Kind, Stamp};
use crate::state::{Locked, ROLLED_BACK, SNAPSHOT, State, new_id};
use crate::tree::Tree;
use crate::{View, disk};

const PULSE: &str = "pulse";
const TEMPORARY: &str = ".toprope-roll-back.tmp";

/// How long a command's processes get to end.
const END_WAIT: Duration = Duration::from_secs(15);

/// How long a command may have gone on after its last pulse, if its end is not on record.
const PULSE_GAP: Duration = Duration::from_secs(1);

/// Holds the workspace's lock. Dropping it puts the workspace back.
#[derive(Debug)]
pub(crate) struct Snapshot {
    view: View,
    locked: Locked,
    mirror: Mirror,
    hidden: Vec<RelPath>,
}

/// A copy of what was rolled back, since an edit by the user looks like one by the command.
#[derive(Debug)]
pub(crate) struct Kept {
    state: Arc<State>,
    name: String,
    is_needed: AtomicBool,
}

impl Snapshot {
    pub(crate) fn take(view: &View, locked: Locked, masks: &Masks) -> io::Result<Self> {
        let dir = disk::ensure_folder(&locked.dir, SNAPSHOT)?;
        let mirror = Mirror::sync(view, &dir, Purpose::Snapshot, masks)?;
        disk::create(&dir, PULSE, 0o600)?;
        let snapshot = Self { view: view.clone(), locked, mirror, hidden: masks.hidden.clone() };
        disk::sync(&dir).map(|()| snapshot)
    }

    pub(crate) fn pulse(&self) -> PathBuf {
        self.view.0.state.path().join(SNAPSHOT).join(PULSE)
    }

    /// Moves the command's changes to `upper`, and leaves the workspace as it was.
    pub(crate) fn put_back(&self, upper: &Tree) -> io::Result<(Harvest, Option<Kept>)> {
        let dir = self.locked.dir.open_dir(SNAPSHOT)?;
        let _pulse = wait_for_end(&dir)?;
        let done =
            roll_back(&self.view, &self.view.0.tree, &self.locked, &self.mirror, upper, None)?;
        dir.remove_file(PULSE)?;
        Ok(done)
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if let Err(error) = recover(&self.view, &self.locked) {
            self.view.0.state.notify(format!(
                "A command's changes could not be rolled back ({error}). The next toprope command here tries again."
            ));
            return;
        }
        // Secrets are not left lying in the state folder.
        for path in &self.hidden {
            let (parent, name) = (self.mirror.copy.parent(path), path.file_name());
            _ = parent
                .and_then(|dir| dir.remove_file(name).or_else(|_| disk::remove_tree(&dir, name)));
        }
    }
}

/// Whether the workspace of this state folder may hold a command's changes.
pub(crate) fn is_pending(state: &Dir) -> bool {
    state.exists(format!("{SNAPSHOT}/{PULSE}"))
}

/// Rolls back a command whose run died or gave it up. What has changed since it ended is left.
pub(crate) fn recover(view: &View, locked: &Locked) -> io::Result<()> {
    if !is_pending(&locked.dir) {
        return Ok(());
    }
    let dir = locked.dir.open_dir(SNAPSHOT)?;
    let pulse = wait_for_end(&dir)?;
    let last = pulse.metadata()?;
    let ended = last.modified()? + if last.len() == 0 { PULSE_GAP } else { Duration::ZERO };
    let manifest = read_manifest(&dir)?;
    let bases = || manifest.keys().filter(|path| path.is_root()).map(RelPath::base);
    let tree = view.0.tree.only(bases()).reaching(bases())?;
    let lease = view.0.state.lease().map_err(io::Error::other)?;
    let mirror = Mirror { copy: tree.twin_in(&dir)?, manifest };
    roll_back(view, &tree, locked, &mirror, &tree.twin_in(&lease.dir)?, Some(ended))?;
    dir.remove_file(PULSE)
}

fn wait_for_end(dir: &Dir) -> io::Result<File> {
    let (pulse, deadline) = (
        dir.open_with(PULSE, OpenOptions::new().write(true))?.into_std(),
        Instant::now() + END_WAIT,
    );
    while pulse.try_lock().is_err() {
        if Instant::now() > deadline {
            return Err(io::Error::other("the command is still running"));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(pulse)
}

/// Files move by rename, so it needs next to no space. It is safe to interrupt and to repeat: a
/// file whose copy is gone has been put back already.
fn roll_back(
    view: &View,
    tree: &Tree,
    locked: &Locked,
    mirror: &Mirror,
    upper: &Tree,
    ended: Option<SystemTime>,
) -> io::Result<(Harvest, Option<Kept>)> {
    let Mirror { copy, manifest } = mirror;
    let known = manifest.iter().filter(|(path, _)| tree.top(path).is_ok());
    let before: Listing = known.map(|(path, (stamp, _))| (path.clone(), *stamp)).collect();
    let after = list(tree, &[], true)?;
    let is_linked = |path: &RelPath| {
        manifest
            .get(path)
            .is_some_and(|(real, copy)| copy.is_some_and(|copy| copy.inode == real.inode))
    };
    let has_copy = |path| copy.metadata(path).is_ok_and(|found| found.is_some());
    let mut changed = listing::differences(&before, &after, is_linked);
    changed.retain(|Difference { path, before, after }| {
        let is_later = after
            .zip(ended)
            .is_some_and(|(now, ended)| !now.is_folder() && now.changed_at() > ended);
        !is_later && (before.is_none() || has_copy(path))
    });

    // Classes are read before any file moves, while the markers of scratch are in their places.
    let mut classifier = Classifier::new(view, None);
    let precious = changed
        .iter()
        .map(|one| one.path)
        .filter(|path| classifier.class(path, false) != PathClass::Scratch);
    let mut keeper = Keeper { view, locked, precious: precious.collect(), kept: None };
    let harvest = harvest::gather(tree, &changed, &after, upper, |one, from, to| {
        let is_shared = !is_linked(one.path) && from.0.symlink_metadata(from.1)?.nlink() > 1;
        match is_shared && is_same_inode(one) {
            true => disk::duplicate(from, to).map(drop)?,
            false => disk::transfer(from, to, TEMPORARY)?,
        }
        keeper.keep(one.path, to, upper)
    })?;
    for Difference { path, before, after } in changed.iter().rev() {
        let remove = |remove: fn(&Dir, &RelPath) -> io::Result<()>| {
            disk::optional(tree.parent(path).and_then(|dir| remove(&dir, path)))
        };
        match after.map(|now| now.kind) {
            Some(Kind::Folder) if before.is_some_and(Stamp::is_folder) => {}
            Some(Kind::Folder) => {
                _ = remove(|dir, path| {
                    disk::tolerate(dir.remove_dir(path.file_name()), ErrorKind::DirectoryNotEmpty)
                })?
            }
            Some(Kind::Symlink | Kind::Special) => {
                _ = remove(|dir, path| dir.remove_file(path.file_name()))?
            }
            Some(Kind::File) | None => {}
        }
    }
    for one in changed.iter().filter(|one| !one.path.is_root()) {
        // Where the user has since put something else, the path is theirs.
        match restore(tree, mirror, one) {
            Err(error) if ended.is_some() && is_in_the_way(&error) => {}
            restored => restored?,
        }
    }
    let is_off = |path, stamp: &Stamp| {
        after.get(path).is_none_or(|now| now.mode != stamp.mode || now.mode & 0o700 != 0o700)
    };
    for (path, stamp) in
        before.iter().rev().filter(|(path, stamp)| stamp.is_folder() && is_off(*path, stamp))
    {
        _ = tree.set_mode(path, stamp.mode);
    }
    Ok((harvest, keeper.kept.map(|(kept, _)| kept)))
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

fn restore(tree: &Tree, mirror: &Mirror, one: &Difference<'_>) -> io::Result<()> {
    let (Some(old), name) = (one.before, one.path.file_name()) else { return Ok(()) };
    let (from, to) = (mirror.copy.parent(one.path)?, tree.parent(one.path)?);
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
                disk::set_mode(&from, name, old.mode)?;
                disk::transfer((&from, name), (&to, name), TEMPORARY)
            }
        }
    }
}

struct Keeper<'a> {
    view: &'a View,
    locked: &'a Locked,
    precious: BTreeSet<&'a RelPath>,
    kept: Option<(Kept, Tree)>,
}

impl Keeper<'_> {
    fn keep(&mut self, path: &RelPath, (dir, name): Place<'_>, like: &Tree) -> io::Result<()> {
        if !self.precious.contains(path) {
            return Ok(());
        }
        let (_, tree) = match &mut self.kept {
            Some(kept) => kept,
            unset => {
                let kept = Kept {
                    state: Arc::clone(&self.view.0.state),
                    name: new_id(),
                    is_needed: true.into(),
                };
                let dir = disk::ensure_folder(
                    &disk::ensure_folder(&self.locked.dir, ROLLED_BACK)?,
                    &kept.name,
                )?;
                unset.insert((kept, like.twin_in(&dir)?))
            }
        };
        let to = tree.make_parent(path)?;
        dir.hard_link(name, &to, name)
            .or_else(|_| disk::duplicate((dir, name), (&to, name)).map(drop))
    }
}

impl Kept {
    /// All that it holds has landed, or was no change.
    pub(crate) fn release(&self) {
        self.is_needed.store(false, Relaxed);
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        let path = self.state.path().join(ROLLED_BACK).join(&self.name);
        if self.is_needed.load(Relaxed) {
            self.state.notify(format!(
                "A command's changes were rolled back. If you edited a file while it ran, your version is in {}.",
                path.display()
            ));
        } else if let Ok(all) = self.state.open().and_then(|state| state.open_dir(ROLLED_BACK)) {
            _ = disk::remove_tree(&all, self.name.as_ref());
        }
    }
}
