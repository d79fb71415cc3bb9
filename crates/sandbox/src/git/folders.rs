//! Which git folder belongs to which working tree.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use toprope_types::RelPath;

use super::config::setting;
use crate::{View, disk};

const MAX_SMALL_BYTES: u64 = 1 << 20;

/// The nearest folder that has a `.git`, from the absolute path `place` upwards.
#[expect(clippy::disallowed_methods, reason = "files: the repository may lie above the root")]
pub(crate) fn enclosing_work_tree(place: &Path) -> Option<&Path> {
    place.ancestors().find(|folder| folder.join(".git").exists())
}

/// The text of a small file in a folder that may lie anywhere.
#[expect(clippy::disallowed_methods, reason = "files: a git folder may lie outside the root")]
fn text_of(folder: &Path, name: &str) -> Option<String> {
    let dir = Dir::open_ambient_dir(folder, cap_std::ambient_authority()).ok()?;
    Some(String::from_utf8_lossy(&disk::read(&dir, name, MAX_SMALL_BYTES).ok()?).trim().to_owned())
}

/// Where a path leads that git wrote into a file in `folder`.
#[expect(clippy::disallowed_methods, reason = "files: a git folder may lie outside the root")]
fn follow(folder: &Path, written: &str) -> Option<PathBuf> {
    folder.join(written.trim()).canonicalize().ok()
}

/// What [`folder_of`] finds, as a path in the view.
pub(super) fn folder_in(view: &View, top: &RelPath) -> Option<RelPath> {
    view.locate(&folder_of(&top.absolute(view.root()))?)
}

/// The folder with the index of the working tree at `top`.
pub(super) fn folder_of(top: &Path) -> Option<PathBuf> {
    let pointer = text_of(top, ".git");
    follow(top, pointer.as_ref().map_or(Some(".git"), |text| text.strip_prefix("gitdir:"))?)
}

/// The working tree that a linked worktree's or a submodule's git folder names as its own.
fn named_work_tree(git: &Path) -> Option<PathBuf> {
    match text_of(git, "gitdir") {
        Some(pointer) => Some(follow(git, &pointer)?.parent()?.to_owned()),
        None => follow(git, setting(&text_of(git, "config")?, "worktree")?),
    }
}

/// The whole git folder of a linked worktree or a submodule at `root`. It must point back, or a
/// `.git` file that came with a download could open any folder to commands.
pub(crate) fn linked_folder(root: &Path) -> Option<PathBuf> {
    let git = folder_of(root).filter(|git| !git.starts_with(root))?;
    let whole =
        text_of(&git, "commondir").map_or(Some(git.clone()), |common| follow(&git, &common))?;
    let is_ours = named_work_tree(&git)? == root
        && git.starts_with(&whole)
        && text_of(&whole, "HEAD").is_some();
    is_ours.then_some(whole)
}

/// The working tree that holds `path`, or else its top folder, and the path from there.
pub(super) fn split(view: &View, path: &RelPath) -> (RelPath, Vec<u8>) {
    let has_git = |folder: &RelPath| {
        folder.join(".git").is_ok_and(|git| matches!(view.metadata(&git), Ok(Some(_))))
    };
    let top = std::iter::successors(path.parent(), RelPath::parent).find(has_git);
    let top = top.unwrap_or_else(|| RelPath::top(path.base().clone()));
    let below = path.as_path().strip_prefix(top.as_path()).unwrap_or(path.as_path());
    (top, below.as_os_str().as_bytes().to_vec())
}

/// The working tree whose paths are in the index or the commits of the git folder `git`.
pub(super) fn work_tree(view: &View, git: &RelPath) -> RelPath {
    let named = named_work_tree(&git.absolute(view.root())).and_then(|top| view.locate(&top));
    let outermost =
        git.prefixes().find(|above| above.name() == ".git").and_then(|git| git.parent());
    named.or(outermost).unwrap_or_default()
}

/// A linked worktree keeps its objects with the main one's.
pub(super) fn holder_of_objects(git: RelPath) -> RelPath {
    git.parent()
        .filter(|above| above.name() == "worktrees")
        .and_then(|above| above.parent())
        .unwrap_or(git)
}
