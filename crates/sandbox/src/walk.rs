//! Walks over the workspace's files, in name order and through no symlink.

use std::ops::ControlFlow;
use std::sync::PoisonError;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, FileType};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use toprope_types::{PathClass, RelPath, Text};

use crate::classify::{Classifier, may_become_scratch};
use crate::error::Doing;
use crate::view::MAX_IGNORE_BYTES;
use crate::{Error, View, disk};

enum Next {
    Enter,
    Skip,
    Stop,
}

impl View {
    /// Calls `visit` for each file and symlink in or below `folder` until it breaks.
    ///
    /// Hidden paths and `.git` are left out. So are what `.gitignore` names, dependency folders and
    /// scratch, unless `folder` itself lies in one. A folder that cannot be read is passed over.
    pub fn walk(
        &self,
        folder: &RelPath,
        mut visit: impl FnMut(&RelPath) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.check_readable(folder, true)?;
        let dir = disk::optional(self.0.tree.folder(folder)).doing("list", folder)?;
        let dir = dir.ok_or_else(|| Error::NotFound(folder.clone()))?;
        let mut classifier = Classifier::new(self, None);
        let shown = [PathClass::Ordinary, PathClass::Lockfile, classifier.class(folder, true)];
        let root = RelPath::top(folder.base().clone());
        let mut ignores = vec![(root.clone(), self.git_patterns(&root, ".git/info/exclude"))];
        for above in [root].into_iter().chain(folder.prefixes()) {
            ignores.push((above.clone(), self.git_patterns(&above, ".gitignore")));
        }
        _ = descend(&dir, folder, &mut |path, kind| {
            ignores.retain(|(base, _)| path.is_within(base));
            if is_ignored(&ignores, path, kind.is_dir())
                || !shown.contains(&classifier.class(path, kind.is_dir()))
            {
                Next::Skip
            } else if kind.is_dir() {
                ignores.push((path.clone(), self.git_patterns(path, ".gitignore")));
                Next::Enter
            } else if (kind.is_file() || kind.is_symlink()) && visit(path).is_break() {
                Next::Stop
            } else {
                Next::Skip
            }
        });
        Ok(())
    }

    /// Patterns that git cannot use either are passed over.
    fn git_patterns(&self, folder: &RelPath, name: &str) -> Gitignore {
        let bytes = self
            .0
            .tree
            .top(folder)
            .and_then(|top| disk::read(top, folder.as_path().join(name), MAX_IGNORE_BYTES));
        let Some(text) = bytes.ok().and_then(|bytes| Text::decode(&bytes)) else {
            return Gitignore::empty();
        };
        let mut builder = GitignoreBuilder::new(".");
        text.as_str().lines().for_each(|line| _ = builder.add_line(None, line));
        builder.build().unwrap_or_else(|_| Gitignore::empty())
    }

    /// The number of ordinary files below `top`, ignored ones too; `None` if it is above `most`.
    pub(crate) fn count_ordinary(&self, top: &RelPath, most: usize) -> Option<usize> {
        let (mut classifier, mut count) = (Classifier::new(self, None), 0);
        let walked = descend(self.0.tree.top(top).ok()?, top, &mut |path, kind| {
            if classifier.class(path, kind.is_dir()) != PathClass::Ordinary {
                return Next::Skip;
            }
            count += usize::from(!kind.is_dir());
            if count > most { Next::Stop } else { Next::Enter }
        });
        walked.is_continue().then_some(count)
    }

    /// Keeps the folders that are ordinary now from counting as scratch while this view lives, so
    /// that adding a manifest or untracking a folder does not make its files disposable.
    pub(crate) fn remember_ordinary_folders(&self) {
        let (mut classifier, mut folders) = (Classifier::new(self, None), Vec::new());
        for (top, dir) in self.0.tree.tops() {
            _ = descend(dir, &top, &mut |path, kind| {
                if !kind.is_dir() || classifier.class(path, true) != PathClass::Ordinary {
                    return Next::Skip;
                }
                folders.extend(may_become_scratch(path).then(|| path.clone()));
                Next::Enter
            });
        }
        self.0.ordinary.lock().unwrap_or_else(PoisonError::into_inner).extend(folders);
    }
}

/// The innermost file that has an opinion decides.
fn is_ignored(ignores: &[(RelPath, Gitignore)], path: &RelPath, is_folder: bool) -> bool {
    let mut opinions = ignores.iter().rev().filter_map(|(base, patterns)| {
        let found = patterns.matched(path.as_path().strip_prefix(base.as_path()).ok()?, is_folder);
        (!found.is_none()).then(|| found.is_ignore())
    });
    opinions.next().unwrap_or(false)
}

fn descend(
    dir: &Dir,
    folder: &RelPath,
    visit: &mut impl FnMut(&RelPath, FileType) -> Next,
) -> ControlFlow<()> {
    for (name, kind) in disk::list(dir).unwrap_or_default() {
        let Ok(path) = folder.join(&name) else { continue };
        match visit(&path, kind) {
            Next::Stop => return ControlFlow::Break(()),
            Next::Enter if kind.is_dir() && path.names().count() < disk::MAX_DEPTH => {
                if let Ok(inner) = dir.open_dir_nofollow(&name) {
                    descend(&inner, &path, visit)?;
                }
            }
            _ => {}
        }
    }
    ControlFlow::Continue(())
}
