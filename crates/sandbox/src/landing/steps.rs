//! The steps of a landing or a roll-back. After each, every file is wholly old or wholly new.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};

use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, MetadataExt};
use toprope_types::{Change, Entry, EntryKind, PathClass, RelPath};

use super::prepare::new_name;
use crate::disk::{self, has_file, tolerate};
use crate::journal::old_name;
use crate::tree::Tree;

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    /// Which change.
    pub(super) index: usize,
    pub(super) action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// Makes a read-only folder writable.
    Open,
    /// Takes the old entry away.
    Remove,
    /// Puts the new one in place.
    Put,
    /// Makes a folder read-only.
    Close,
}

/// Removals take contents before their folder, and the rest each folder before its contents.
pub(super) fn order(changes: &[&Change]) -> Vec<Step> {
    let mut sorted: Vec<_> = changes.iter().enumerate().collect();
    sorted.sort_by_key(|(_, change)| &change.path);
    let needs = |action, change: &Change| match action {
        Action::Open => is_closed(&change.before),
        // A rename replaces a file or a link in one go, but not a folder, nor with one.
        Action::Remove => change.before.as_ref().is_some_and(|old| {
            change.after.as_ref().is_none_or(|new| old.is_folder() != new.is_folder())
        }),
        Action::Put => change.after.is_some(),
        Action::Close => is_closed(&change.after),
    };
    let mut steps = Vec::new();
    for action in [Action::Open, Action::Remove, Action::Put, Action::Close] {
        let needed = sorted.iter().filter(|(_, change)| needs(action, change));
        steps.extend(needed.map(|(index, _)| Step { index: *index, action }));
        sorted.reverse();
    }
    steps
}

/// Whether it is a folder that its owner cannot change.
pub(super) fn is_closed(entry: &Option<Entry>) -> bool {
    entry.as_ref().is_some_and(|entry| entry.is_folder() && entry.mode & 0o700 != 0o700)
}

/// Moves files between the workspace and a landing's record.
pub(super) struct Mover<'a> {
    pub(super) tree: &'a Tree,
    pub(super) record: &'a Dir,
    pub(super) id: &'a str,
    /// Whether a new folder keeps the mode that the umask leaves it.
    pub(super) keeps_umask: bool,
}

impl Mover<'_> {
    /// Takes a step, saving the file that it replaces or deletes.
    pub(super) fn forward(&self, step: Step, change: &Change) -> io::Result<()> {
        let (parent, name) = (self.tree.parent(&change.path)?, change.path.file_name());
        let saved = old_name(step.index);
        if has_file(&change.before)
            && change.class != PathClass::Scratch
            && !self.record.exists(&saved)
        {
            // A file with other names could change under the record, so it is copied.
            let is_sole_name = parent.symlink_metadata(name)?.nlink() == 1;
            if !is_sole_name || parent.hard_link(name, self.record, &saved).is_err() {
                disk::copy((&parent, name), (self.record, &saved), &self.temporary())?;
            }
            drop_stale_bytecode(&parent, name);
        }
        self.take(step, change, &parent, &new_name(step.index))
    }

    /// Takes a step of a roll-back, whose files are those that [`Self::forward`] saved.
    pub(super) fn backward(&self, step: Step, change: &Change) -> io::Result<()> {
        self.take(step, change, &self.tree.parent(&change.path)?, &old_name(step.index))
    }

    pub(super) fn can_restore(&self, index: usize, change: &Change) -> bool {
        !has_file(&change.before) || self.record.exists(old_name(index))
    }

    fn take(&self, step: Step, change: &Change, parent: &Dir, source: &OsStr) -> io::Result<()> {
        let name = change.path.file_name();
        let was_folder = change.before.as_ref().is_some_and(Entry::is_folder);
        let after = match (step.action, &change.after) {
            (Action::Open, _) => return set_folder_mode(parent, name, |mode| mode | 0o700),
            (Action::Close, Some(after)) => return set_folder_mode(parent, name, |_| after.mode),
            (Action::Put, Some(after)) => after,
            // What someone else put into a folder meanwhile keeps it alive.
            _ if was_folder => {
                return tolerate(parent.remove_dir(name), ErrorKind::DirectoryNotEmpty);
            }
            _ => return parent.remove_file(name),
        };
        match &after.kind {
            EntryKind::Folder => {
                let created =
                    parent.create_dir_with(name, DirBuilder::new().mode(after.mode | 0o700));
                tolerate(created, ErrorKind::AlreadyExists)?;
                set_folder_mode(parent, name, |mode| {
                    if self.keeps_umask { mode } else { after.mode | 0o700 }
                })
            }
            EntryKind::Symlink(target) => {
                parent.symlink_contents(target, self.temporary())?;
                parent
                    .rename(self.temporary(), parent, name)
                    .inspect_err(|_| _ = parent.remove_file(self.temporary()))
            }
            _ => disk::transfer((self.record, source), (parent, name), &self.temporary()),
        }
    }

    /// Removes what an interrupted step may have left beside `path`.
    pub(super) fn remove_temporary(&self, path: &RelPath) -> io::Result<()> {
        let parent = disk::optional(self.tree.parent(path))?;
        parent
            .map(|parent| disk::optional(parent.remove_file(self.temporary())))
            .transpose()
            .map(drop)
    }

    fn temporary(&self) -> String {
        format!(".toprope-{}.tmp", self.id)
    }
}

/// Changes the permissions, if that makes a difference, and keeps the set-group-id and sticky bits.
fn set_folder_mode(parent: &Dir, name: &OsStr, change: impl Fn(u32) -> u32) -> io::Result<()> {
    let mode = parent.symlink_metadata(name)?.mode() & 0o7777;
    match mode & !0o777 | change(mode & 0o777) {
        same if same == mode => Ok(()),
        new => disk::set_mode(parent, name, new),
    }
}

/// Python trusts cached bytecode whose source has the same size and the same whole second as its
/// time. An agent's edit can have both, and the tests would then run the old code.
fn drop_stale_bytecode(parent: &Dir, name: &OsStr) {
    let Some(module) = name.to_str().and_then(|name| name.strip_suffix(".py")) else { return };
    let Ok(cache) = disk::open_folder(parent, "__pycache__".as_ref()) else { return };
    for (cached, _) in disk::list(&cache).unwrap_or_default() {
        if cached.to_str().is_some_and(|cached| {
            cached.starts_with(&format!("{module}.")) && cached.ends_with(".pyc")
        }) {
            _ = cache.remove_file(cached);
        }
    }
}
