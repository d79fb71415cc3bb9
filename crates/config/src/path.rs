//! Where the paths that users write lead.
#![expect(
    clippy::disallowed_methods,
    reason = "environment: follows the paths in the user's settings"
)]

use std::path::{Component, Path, PathBuf};

use toprope_types::without_dots;

use crate::load::WORKSPACE_FILE;

/// The most symlinks that are followed in one path, as in Linux.
const MAX_LINKS: usize = 40;

/// The absolute path that `path` names, by its text alone. It need not exist.
pub fn whole_path(path: &Path) -> PathBuf {
    without_dots(&absolute(path))
}

/// The same without symlinks, if it exists.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| whole_path(path))
}

pub(crate) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// The nearest folder from `start` upward that has a `toprope.toml` or a `.git`, or else `start`.
pub fn project_root(start: &Path) -> PathBuf {
    let start = real_path(start);
    let is_root =
        |folder: &&Path| [WORKSPACE_FILE, ".git"].iter().any(|name| folder.join(name).exists());
    start.ancestors().find(is_root).unwrap_or(&start).to_owned()
}

/// Each symlink that `path` passes, and then where it leads. None of it need exist.
pub(crate) fn way_to(path: &Path) -> Vec<PathBuf> {
    let (mut way, mut current, mut rest) = (Vec::new(), PathBuf::new(), path.to_owned());
    loop {
        let mut steps = rest.components();
        match steps.next() {
            None => break,
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => _ = current.pop(),
            Some(name) => current.push(name),
        }
        rest = steps.as_path().to_owned();
        if let Some(target) = current.read_link().ok().filter(|_| way.len() < MAX_LINKS) {
            way.push(current.clone());
            current.pop();
            rest = target.join(rest);
        }
    }
    way.push(current);
    way
}
