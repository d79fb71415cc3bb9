//! The change set that a command's upper layer amounts to.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::time::SystemTime;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata, MetadataExt};
use toprope_types::{Change, CommandLimits, Entry, EntryKind, Limit, PathClass, RelPath};

use crate::classify::Classifier;
use crate::disk::{self, Detail};
use crate::error::Doing;
use crate::mirror::Harvest;
use crate::stamp::Stamp;
use crate::tree::Tree;
use crate::{Error, View};

/// The most text that one change set holds; later files are only hashed.
const MAX_TEXT_BYTES: u64 = 128 << 20;

/// The most paths of any class that one command may change.
const MAX_CHANGES: usize = 500_000;

/// How `upper` differs from the workspace, and which of those paths someone else has changed since
/// the command `started`.
pub(super) fn changes(
    view: &View,
    upper: &Tree,
    harvest: &Harvest,
    started: SystemTime,
    limits: &CommandLimits,
) -> Result<(Vec<Change>, BTreeSet<RelPath>), Error> {
    let mut scan = Scan {
        view,
        classifier: Classifier::new(view, Some(upper)),
        harvest,
        started,
        limits,
        text_bytes: 0,
        staged_bytes: 0,
        counted_files: 0,
        changes: Vec::new(),
        stale: BTreeSet::new(),
    };
    for (top, layer) in upper.tops() {
        scan.folder(&top, view.0.tree.top(&top).ok(), Some(layer), false)?;
    }
    let Scan { mut changes, stale, .. } = scan;
    mark_moves_into_scratch(&mut changes);
    Ok((changes, stale))
}

struct Scan<'a> {
    view: &'a View,
    classifier: Classifier<'a>,
    harvest: &'a Harvest,
    started: SystemTime,
    limits: &'a CommandLimits,
    text_bytes: u64,
    staged_bytes: u64,
    counted_files: u64,
    changes: Vec<Change>,
    stale: BTreeSet<RelPath>,
}

impl Scan<'_> {
    /// Compares one folder of both layers. An opaque upper folder hides all of the lower one.
    fn folder(
        &mut self,
        path: &RelPath,
        lower: Option<&Dir>,
        upper: Option<&Dir>,
        opaque: bool,
    ) -> Result<(), Error> {
        if path.names().count() > disk::MAX_DEPTH || self.changes.len() > MAX_CHANGES {
            let limits =
                format!("{MAX_CHANGES} changed paths or {} nested folders", disk::MAX_DEPTH);
            return Err(Error::unusable(
                "the command",
                format!("went past {limits}. Change less at once."),
            ));
        }
        let mut names = BTreeSet::new();
        for layer in upper.into_iter().chain(lower.filter(|_| opaque)) {
            names.extend(disk::list(layer).doing("list", path)?.into_iter().map(|(name, _)| name));
        }
        names.extend(self.harvest.gone.get(path).into_iter().flatten().cloned());
        for name in names {
            let Ok(path) = path.join(&name) else { continue };
            let staged =
                upper.and_then(|dir| dir.symlink_metadata(&name).ok()).filter(Metadata::is_file);
            self.staged_bytes =
                self.staged_bytes.saturating_add(staged.map_or(0, |file| file.len()));
            if self.staged_bytes > self.limits.staged_bytes {
                return Err(Error::Limit(self.limits.finding(Limit::StagedBytes)));
            }
            let before = self.changes.len();
            let (old, new) = self.compare(&path, lower, upper).doing("compare", &path)?;
            if self.counted_files > self.limits.changed_files {
                return Err(Error::Limit(self.limits.finding(Limit::ChangedFiles)));
            }
            if old.is_some() || new.is_some() {
                let is_listed = self.changes.len() > before;
                let opaque =
                    opaque || new.as_ref().map_or(Ok(true), is_opaque).doing("read", &path)?;
                self.folder(&path, old.as_ref(), new.as_ref(), opaque)?;
                if let Some(lower) = lower.filter(|_| !is_listed && self.changes.len() > before) {
                    self.list_if_read_only(&path, lower).doing("read", &path)?;
                }
            }
        }
        Ok(())
    }

    /// A landing has to open a read-only folder that holds a change, and to close it again.
    fn list_if_read_only(&mut self, path: &RelPath, lower: &Dir) -> io::Result<()> {
        if let Some(folder) = disk::entry(lower, path.file_name(), Detail::Size)?
            .filter(|folder| folder.mode & 0o200 == 0)
        {
            let mut change = Change::new(path.clone(), Some(folder.clone()), Some(folder));
            change.class = self.classifier.class(path, true);
            self.changes.push(change);
        }
        Ok(())
    }

    /// Records the change to one name, if there is one. Returns each side that is a folder.
    fn compare(
        &mut self,
        path: &RelPath,
        lower: Option<&Dir>,
        upper: Option<&Dir>,
    ) -> io::Result<(Option<Dir>, Option<Dir>)> {
        let name = path.file_name();
        let stat = |layer: Option<&Dir>| {
            layer.map_or(Ok(None), |dir| disk::optional(dir.symlink_metadata(name)))
        };
        // A whiteout is a device, so it reads as absent, like any FIFO or socket.
        let is_real = |found: &Metadata| found.is_dir() || found.is_file() || found.is_symlink();
        let (old, new) = (stat(lower)?.filter(is_real), stat(upper)?.filter(is_real));
        if let Some(upper) = upper.filter(|_| new.is_some()) {
            reclaim(upper, name)?;
        }
        let class = self.classifier.class(path, old.iter().chain(&new).all(Metadata::is_dir));
        let detail = self.detail(path, class, old.iter().chain(&new).map(Metadata::len).sum());
        let entry =
            |layer: Option<&Dir>| layer.map_or(Ok(None), |dir| disk::entry(dir, name, detail));
        let mut change = Change::new(path.clone(), entry(lower)?, entry(upper)?);
        change.class = class;
        if let Some((folder, found)) =
            change.after.as_mut().filter(|after| after.is_folder()).zip(new.as_ref())
        {
            folder.mode = found.mode() & 0o777 | 0o500;
        }

        // Opening a file for writing copies it up, so the upper layer holds more than the change.
        let modified = |side: &Option<Metadata>| {
            side.as_ref().filter(|m| m.is_file()).map(|m| m.modified().ok())
        };
        let is_same_folder = old.iter().chain(&new).all(Metadata::is_dir)
            && old.as_ref().map(|m| m.mode() & 0o777) == new.as_ref().map(|m| m.mode() & 0o777);
        let is_same = disk::is_same(change.before.as_ref(), change.after.as_ref())
            && (detail != Detail::Size || modified(&old) == modified(&new));
        if !is_same && !is_same_folder {
            let is_counted =
                !matches!(class, PathClass::Scratch | PathClass::Dependency | PathClass::Git);
            self.counted_files += u64::from(is_counted && !change.is_folder());
            if self.is_stale(old.as_ref(), path, lower.zip(upper)) {
                self.stale.insert(path.clone());
            }
            if let Some(Entry { kind: EntryKind::Symlink(target), .. }) = &change.after {
                change.leads_out = self.view.leads_out(path, target);
            }
            self.changes.push(change);
        }
        let open = |layer: Option<&Dir>, found: Option<Metadata>| {
            layer
                .filter(|_| found.is_some_and(|found| found.is_dir()))
                .map(|dir| dir.open_dir_nofollow(name))
                .transpose()
        };
        Ok((open(lower, old)?, open(upper, new)?))
    }

    /// Whether someone else edited the lower file since the command began, or took it away.
    fn is_stale(
        &self,
        old: Option<&Metadata>,
        path: &RelPath,
        layers: Option<(&Dir, &Dir)>,
    ) -> bool {
        let is_later = |found: &Metadata| Stamp::of(found).changed_at() > self.started;
        let Some(old) = old else {
            return self.harvest.existed.contains(path)
                || layers.is_some_and(|(lower, upper)| {
                    lower.dir_metadata().is_ok_and(|folder| is_later(&folder))
                        && disk::open_file(upper, path.file_name())
                            .is_ok_and(|file| was_copied_up(&file))
                });
        };
        !old.is_dir() && is_later(old)
    }

    fn detail(&mut self, path: &RelPath, class: PathClass, size: u64) -> Detail {
        match class {
            PathClass::Scratch => Detail::Size,
            PathClass::Git if path.name().starts_with("config") => Detail::Text,
            PathClass::Ordinary | PathClass::Lockfile if self.text_bytes < MAX_TEXT_BYTES => {
                self.text_bytes += size.min(2 * Entry::MAX_TEXT_BYTES);
                Detail::Text
            }
            _ => Detail::Hash,
        }
    }
}

/// Scratch is not hashed, so a file there counts as moved in if a deleted one had its size.
fn mark_moves_into_scratch(changes: &mut [Change]) {
    let deleted = changes
        .iter()
        .filter(|change| change.class == PathClass::Ordinary && change.after.is_none());
    let sizes: BTreeSet<_> =
        deleted.filter_map(|change| Some(change.before.as_ref()?.size)).collect();
    for change in changes.iter_mut().filter(|change| change.class == PathClass::Scratch) {
        change.moved_in = change
            .after
            .as_ref()
            .is_some_and(|after| after.size > 0 && sizes.contains(&after.size));
    }
}

/// Gives the owner back the access that comparing and landing need.
fn reclaim(upper: &Dir, name: &OsStr) -> io::Result<()> {
    let metadata = upper.symlink_metadata(name)?;
    let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
    match metadata.is_symlink() || metadata.mode() & needed == needed {
        true => Ok(()),
        false => disk::set_mode(upper, name, metadata.mode() & 0o777 | needed),
    }
}

fn is_opaque(upper: &Dir) -> io::Result<bool> {
    let mut value = [0; 8];
    let length = rustix::fs::fgetxattr(upper.open(".")?, "user.overlay.opaque", &mut value);
    Ok(length.is_ok_and(|length| value[..length] == *b"y"))
}

fn was_copied_up(file: &std::fs::File) -> bool {
    rustix::fs::fgetxattr(file, "user.overlay.origin", &mut [0; 256]).is_ok()
}
