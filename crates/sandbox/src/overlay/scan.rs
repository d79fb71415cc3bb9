//! The change set that a command's upper layer amounts to.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata, MetadataExt};
use toprope_types::{Change, Entry, EntryKind, PathClass, RelPath};

use crate::classify::Classifier;
use crate::disk::{self, Detail};
use crate::error::Doing;
use crate::{Error, View, git_index};

/// The most text that one change set holds; later files are only hashed.
const MAX_TEXT_BYTES: u64 = 128 << 20;

/// The most paths that one command may change.
const MAX_CHANGES: usize = 500_000;

/// The most that the files which one command wrote may hold. Comparing them cannot be interrupted.
const MAX_STAGED_BYTES: u64 = 32 << 30;

/// How `upper` differs from the workspace, and which of those paths someone else has changed since
/// the command `started`.
pub(super) fn changes(
    view: &View,
    upper: &Dir,
    started: SystemTime,
) -> Result<(Vec<Change>, BTreeSet<RelPath>), Error> {
    let mut scan = Scan {
        view,
        classifier: Classifier::new(view, Some(upper)),
        started,
        text_bytes: 0,
        staged_bytes: 0,
        changes: Vec::new(),
        stale: BTreeSet::new(),
    };
    scan.folder(&RelPath::root(), Some(&view.0.dir), Some(upper), false)?;
    let Scan { mut changes, stale, .. } = scan;
    mark_moves_into_scratch(&mut changes);
    Ok((changes, stale))
}

struct Scan<'a> {
    view: &'a View,
    classifier: Classifier<'a>,
    started: SystemTime,
    text_bytes: u64,
    staged_bytes: u64,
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
        for name in names {
            let Ok(path) = path.join(&name) else { continue };
            let (old, new) = self.compare(&path, lower, upper).doing("compare", &path)?;
            if old.is_some() || new.is_some() {
                let opaque =
                    opaque || new.as_ref().map_or(Ok(true), is_opaque).doing("read", &path)?;
                self.folder(&path, old.as_ref(), new.as_ref(), opaque)?;
            }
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
        self.staged_bytes = self.staged_bytes.saturating_add(new.as_ref().map_or(0, Metadata::len));
        if self.staged_bytes > MAX_STAGED_BYTES {
            return Err(io::Error::other("the command wrote over 32 GiB. Write less at once"));
        }
        let class = self.classifier.class(path, old.iter().chain(&new).all(Metadata::is_dir));
        let detail = self.detail(path, class, old.iter().chain(&new).map(Metadata::len).sum());
        let entry =
            |layer: Option<&Dir>| layer.map_or(Ok(None), |dir| disk::entry(dir, name, detail));
        let mut change = Change::new(path.clone(), entry(lower)?, entry(upper)?);
        change.class = class;

        // Opening a file for writing copies it up, so the upper layer holds more than the change.
        let modified = |side: &Option<Metadata>| {
            side.as_ref().filter(|m| m.is_file()).map(|m| m.modified().ok())
        };
        let is_same_folder = old.iter().chain(&new).all(Metadata::is_dir)
            && old.as_ref().map(MetadataExt::mode) == new.as_ref().map(MetadataExt::mode);
        let is_same = disk::is_same(change.before.as_ref(), change.after.as_ref())
            && (detail != Detail::Size || modified(&old) == modified(&new));
        if !is_same && !is_same_folder && !self.is_index_refresh(path, lower.zip(upper)) {
            if self.is_stale(old.as_ref(), name, lower.zip(upper)) {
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
    fn is_stale(&self, old: Option<&Metadata>, name: &OsStr, layers: Option<(&Dir, &Dir)>) -> bool {
        let Some(old) = old else {
            return layers.is_some_and(|(lower, upper)| {
                lower.dir_metadata().is_ok_and(|folder| changed_at(&folder) > self.started)
                    && disk::open_file(upper, name).is_ok_and(|file| was_copied_up(&file))
            });
        };
        !old.is_dir() && changed_at(old) > self.started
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

    /// Whether `path` is git's index with nothing new but cached file times.
    ///
    /// A command sees a hidden file as empty, so one that it staged is recorded as changed.
    fn is_index_refresh(&mut self, path: &RelPath, layers: Option<(&Dir, &Dir)>) -> bool {
        let top = path
            .parent()
            .filter(|git| path.name() == "index" && git.name() == ".git")
            .and_then(|git| git.parent());
        let Some((top, (lower, upper))) = top.zip(layers) else { return false };
        let read = |dir| {
            git_index::parse(&disk::read(dir, path.file_name(), git_index::MAX_INDEX_BYTES).ok()?)
        };
        let (old, Some(new)) = (read(lower), read(upper)) else { return false };
        let is_new =
            |(key, entry): &(&_, &_)| old.as_ref().and_then(|old| old.get(*key)) != Some(*entry);
        for (key, _) in new.iter().filter(is_new) {
            if let Ok(staged) = top.join(OsStr::from_bytes(&key.0))
                && self.classifier.class(&staged, false) == PathClass::Hidden
            {
                let mut change = Change::new(staged, None, Some(Entry::new(EntryKind::File, 0)));
                change.class = PathClass::Hidden;
                self.changes.push(change);
            }
        }
        old.is_some_and(|old| old == new)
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

fn changed_at(metadata: &Metadata) -> SystemTime {
    let (seconds, nanoseconds) = (metadata.ctime().try_into(), metadata.ctime_nsec().try_into());
    SystemTime::UNIX_EPOCH + Duration::new(seconds.unwrap_or(0), nanoseconds.unwrap_or(0))
}

/// Gives the owner back the access that comparing and landing need.
pub(super) fn reclaim(upper: &Dir, name: &OsStr) -> io::Result<()> {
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
