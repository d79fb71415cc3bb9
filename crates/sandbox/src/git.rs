//! What toprope has to know of git's files. It never runs git, which would run what the
//! repository's config names.

mod content;
mod facts;
mod index;
mod marks;
mod objects;
mod pack;
mod tracked;

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use toprope_types::{Base, Digest, RelPath};

pub(crate) use self::content::review;
pub(crate) use self::facts::add_facts;
pub(crate) use self::marks::{Marks, Untracked, excludes};
pub(crate) use self::tracked::Tracked;
use crate::tree::Tree;
use crate::{View, disk};

const MAX_SMALL_BYTES: u64 = 1 << 20;

/// The config file of the repository that starts at a top folder.
pub(crate) fn config_in(top: &RelPath) -> Option<RelPath> {
    top.join(if matches!(top.base(), Base::Git(_)) { "config" } else { ".git/config" }).ok()
}

/// The lines of a config file that can hold a password.
pub(crate) fn credentials(config: &str) -> String {
    let has_password = |line: &str| {
        line.split("://")
            .nth(1)
            .and_then(|rest| rest.split_once('@'))
            .is_some_and(|(user, _)| user.contains(':') || user.len() > 16)
    };
    let lines = config
        .lines()
        .filter(|line| has_password(line) || line.to_ascii_lowercase().contains("extraheader"));
    lines.map(|line| format!("{line}\n{}\n", line.replace(['@', '/'], " "))).collect()
}

fn setting<'c>(config: &'c str, name: &str) -> Option<&'c str> {
    settings(config, name).next()
}

/// Every value that a git config gives to the key `name`, in any section.
pub(crate) fn settings<'c>(config: &'c str, name: &str) -> impl Iterator<Item = &'c str> {
    config
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter(move |(key, _)| key.trim().eq_ignore_ascii_case(name))
        .map(|(_, value)| value.trim().trim_matches('"'))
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
fn folder_in(view: &View, top: &RelPath) -> Option<RelPath> {
    view.locate(&folder_of(&top.absolute(view.root()))?)
}

/// The folder with the index of the working tree at `top`.
fn folder_of(top: &Path) -> Option<PathBuf> {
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
fn split(view: &View, path: &RelPath) -> (RelPath, Vec<u8>) {
    let has_git = |folder: &RelPath| {
        folder.join(".git").is_ok_and(|git| matches!(view.metadata(&git), Ok(Some(_))))
    };
    let top = std::iter::successors(path.parent(), RelPath::parent).find(has_git);
    let top = top.unwrap_or_else(|| RelPath::top(path.base().clone()));
    let below = path.as_path().strip_prefix(top.as_path()).unwrap_or(path.as_path());
    (top, below.as_os_str().as_bytes().to_vec())
}

/// The working tree whose paths are in the index or the commits of the git folder `git`.
fn work_tree(view: &View, git: &RelPath) -> RelPath {
    let named = named_work_tree(&git.absolute(view.root())).and_then(|top| view.locate(&top));
    let outermost =
        git.prefixes().find(|above| above.name() == ".git").and_then(|git| git.parent());
    named.or(outermost).unwrap_or_default()
}

/// A linked worktree keeps its objects with the main one's.
fn holder_of_objects(git: RelPath) -> RelPath {
    git.parent()
        .filter(|above| above.name() == "worktrees")
        .and_then(|above| above.parent())
        .unwrap_or(git)
}

/// Whether each object that the text of a ref, or of a list of them, names is in the `.git`.
pub(crate) fn has_targets(tree: &Tree, git: &RelPath, texts: &[Vec<u8>]) -> bool {
    let objects = objects::Objects::open(tree, &Tree::default(), git).old;
    let words = texts.iter().flat_map(|text| text.split(u8::is_ascii_whitespace));
    words
        .filter(|word| word.len() == 2 * objects.id_length)
        .filter_map(objects::from_hex)
        .all(|id| objects.has(&id))
}

/// A hash of the refs, `HEAD`s and index entries in a `.git`. Fetches and index refreshes leave it
/// as it is.
pub(crate) fn fingerprint(tree: &Tree, git: &RelPath) -> io::Result<Digest> {
    fn add(dir: &Dir, in_refs: bool, depth: usize, found: &mut Vec<u8>) -> io::Result<()> {
        for (name, kind) in disk::list(dir)? {
            let (text, start) = (name.to_string_lossy(), found.len());
            let is_passed = if in_refs {
                text == "remotes"
            } else {
                matches!(&*text, "objects" | "logs" | "lfs")
            };
            if kind.is_dir() && !is_passed && depth < disk::MAX_DEPTH {
                add(&dir.open_dir_nofollow(&name)?, in_refs || text == "refs", depth + 1, found)?;
            } else if kind.is_file()
                && (in_refs || matches!(&*text, "HEAD" | "index" | "packed-refs" | "tables.list"))
            {
                let bytes = disk::read(dir, &name, index::MAX_BYTES)?;
                let entries =
                    index::entries(&bytes).map(|entries| format!("{entries:?}").into_bytes());
                found.extend(Digest::of(&entries.unwrap_or(bytes)).to_string().bytes());
            }
            if found.len() > start {
                found.extend(format!("{name:?}").bytes());
            }
        }
        Ok(())
    }
    let mut found = Vec::new();
    disk::optional(tree.folder(git))?.map(|dir| add(&dir, false, 0, &mut found)).transpose()?;
    Ok(Digest::of(&found))
}
