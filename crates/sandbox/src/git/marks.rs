//! Keeps git off the hidden paths while a command runs.
//!
//! A masked file looks emptied, and `git commit -a` would record it so. One that is tracked is
//! therefore marked skip-worktree in the command's index, and any other is ignored.

use std::collections::BTreeMap;
use std::io;

use cap_std::fs::MetadataExt;
use toprope_types::RelPath;

use super::folders::{folder_in, split};
use super::index;
use crate::stamp::Stamp;
use crate::tree::Tree;
use crate::{View, disk};

/// The indexes that were marked, each with its paths and its entries from before.
#[derive(Debug, Default)]
pub(crate) struct Marks(Vec<(RelPath, Vec<Vec<u8>>, index::Entries)>);

/// The indexes that, with this stamp, were found to track none of these paths.
pub(crate) type Untracked = BTreeMap<RelPath, (Stamp, Vec<Vec<u8>>)>;

/// Lines for git's list of what to ignore.
pub(crate) fn excludes(view: &View, hidden: &[RelPath]) -> String {
    let escape = |c: char| match c {
        '\n' | '\r' | char::REPLACEMENT_CHARACTER => "*".to_owned(),
        '\\' | '*' | '?' | '[' | ' ' => format!("\\{c}"),
        _ => c.to_string(),
    };
    let line = |path| {
        format!(
            "/{}\n",
            String::from_utf8_lossy(&split(view, path).1).chars().map(escape).collect::<String>()
        )
    };
    hidden.iter().map(line).collect()
}

impl Marks {
    /// Writes a marked index to `layer` for each repository that tracks something hidden.
    pub(crate) fn set(view: &View, hidden: &[RelPath], layer: &Tree) -> io::Result<Self> {
        let mut by_top: BTreeMap<_, Vec<_>> = BTreeMap::new();
        hidden
            .iter()
            .map(|path| split(view, path))
            .for_each(|(top, below)| by_top.entry(top).or_default().push(below));
        let (tree, mut marks) = (&view.0.tree, Vec::new());
        for (top, hidden) in by_top {
            let git = folder_in(view, &top);
            let Some(path) = git.and_then(|git| git.join("index").ok()) else { continue };
            let Some(metadata) = tree.metadata(&path)? else { continue };
            let seen = (Stamp::of(&metadata), hidden);
            if view.known().untracked.get(&path) == Some(&seen) {
                continue;
            }
            let Ok(bytes) = tree.read(&path, index::MAX_BYTES) else { continue };
            let is_hidden = |path: &[u8]| {
                seen.1
                    .iter()
                    .any(|one| matches!(path.strip_prefix(&one[..]), Some([] | [b'/', ..])))
            };
            let tracked = index::checked_out(&bytes, is_hidden).filter(|paths| !paths.is_empty());
            let marked = tracked.and_then(|paths| {
                Some((index::with_skips(&bytes, &paths, true)?, index::entries(&bytes)?, paths))
            });
            let Some((marked, entries, paths)) = marked else {
                view.known().untracked.insert(path, seen);
                continue;
            };
            for folder in path.prefixes().filter(|above| *above != path) {
                if layer.metadata(&folder)?.is_none() {
                    layer.parent(&folder)?.create_dir(folder.file_name())?;
                    layer.set_mode(
                        &folder,
                        tree.metadata(&folder)?.map_or(0o700, |lower| lower.mode() & 0o7777),
                    )?;
                }
            }
            rewrite(layer, &path, &marked, &metadata)?;
            marks.push((path, paths, entries));
        }
        Ok(Self(marks))
    }

    /// Takes the marks off again. An index with no other change leaves the upper layer.
    pub(crate) fn clear(&self, upper: &Tree) -> io::Result<()> {
        for (path, paths, entries) in &self.0 {
            let (Ok(bytes), Ok(Some(metadata))) =
                (upper.read(path, index::MAX_BYTES), upper.metadata(path))
            else {
                continue;
            };
            match index::with_skips(&bytes, paths, false) {
                Some(plain) if index::entries(&plain).as_ref() == Some(entries) => {
                    upper.parent(path)?.remove_file(path.file_name())?
                }
                Some(plain) => rewrite(upper, path, &plain, &metadata)?,
                None => {}
            }
        }
        Ok(())
    }
}

/// The time stays: git trusts no entry for a file that is as new as the index.
fn rewrite(
    layer: &Tree,
    path: &RelPath,
    bytes: &[u8],
    like: &cap_std::fs::Metadata,
) -> io::Result<()> {
    let file = disk::replace(&layer.parent(path)?, path.file_name(), bytes, 0o600)?;
    file.set_modified(like.modified()?.into_std())?;
    disk::adopt(&file, like.mode() & 0o777, (like.uid(), like.gid()))
}
