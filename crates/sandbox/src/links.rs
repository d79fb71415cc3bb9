//! Files that matter because something else points at them.

use std::path::Path;

use toprope_types::{Base, RelPath};

use crate::{View, disk, git};

impl View {
    /// The paths outside `.git` that git runs as hooks: its `core.hooksPath`, and what symlinks
    /// among its hooks lead to.
    pub fn git_hooks(&self) -> Vec<RelPath> {
        let configs = self.0.tree.tops().filter(|(top, _)| !matches!(top.base(), Base::Added(_)));
        let read = |(top, _)| self.0.tree.read(&git::config_in(&top)?, git::MAX_CONFIG_BYTES).ok();
        let config = configs.filter_map(read).collect::<Vec<_>>().join(&b'\n');
        let config = String::from_utf8_lossy(&config);
        // Husky keeps its runners in `_`, and the user's hooks in the folder above.
        let folders =
            git::settings(&config, "hookspath").map(|folder| folder.trim_end_matches("/_"));

        let mut hooks = Vec::new();
        for folder in folders.chain([".git/hooks"]).map(Path::new) {
            let real = self.real_path(folder);
            let dir = real.as_ref().and_then(|real| self.0.tree.folder(real).ok());
            let entries = dir.and_then(|dir| disk::list(&dir).ok()).unwrap_or_default();
            let links = entries.into_iter().filter(|(_, kind)| kind.is_symlink());
            hooks.extend(links.filter_map(|(name, _)| self.real_path(&folder.join(name))));
            hooks.extend(real.or_else(|| self.resolve(&folder.to_string_lossy()).ok()));
        }
        hooks.retain(|path| !path.is_root() && path.names().all(|name| name != ".git"));
        hooks
    }

    /// What the hidden symlinks at the top of the workspace, such as `.env`, lead to.
    pub(crate) fn targets_of_hidden_links(&self) -> Vec<RelPath> {
        let links = self
            .0
            .tree
            .top(&RelPath::root())
            .and_then(disk::list)
            .unwrap_or_default()
            .into_iter()
            .filter(|(_, kind)| kind.is_symlink());
        let hidden =
            links.filter(|(name, _)| RelPath::new(name).is_ok_and(|link| self.hides(&link, true)));
        hidden
            .filter_map(|(name, _)| self.real_path(name.as_ref()))
            .filter(|target| !target.is_root())
            .collect()
    }

    /// Where an existing path really is, if that is in the workspace. Nothing is opened by it.
    #[expect(clippy::disallowed_methods, reason = "files: the link may be hidden, or lie in .git")]
    pub(crate) fn real_path(&self, path: &Path) -> Option<RelPath> {
        self.locate(&self.root().join(path).canonicalize().ok()?)
    }
}
