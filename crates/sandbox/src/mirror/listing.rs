//! The stamp of every path in a tree, and how two such listings differ.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use toprope_types::RelPath;

use crate::disk;
use crate::stamp::Stamp;
use crate::tree::Tree;

const MAX_PATHS: usize = 5_000_000;

pub(super) type Listing = BTreeMap<RelPath, Stamp>;

pub(super) struct Difference<'l> {
    pub(super) path: &'l RelPath,
    pub(super) before: Option<&'l Stamp>,
    pub(super) after: Option<&'l Stamp>,
}

/// Does not enter `shut`, nor a folder that cannot be read. The owner is first given the bits of
/// `reclaim` where they are missing, of which a file needs only reading; the stamps are from before that.
pub(super) fn list(tree: &Tree, shut: &[RelPath], reclaim: u32) -> io::Result<Listing> {
    let mut found = Vec::new();
    for (top, dir) in tree.tops() {
        let stamp = Stamp::of(&dir.dir_metadata()?);
        if stamp.lacks(reclaim) != 0 {
            _ = disk::set_own_mode(dir, stamp.mode | reclaim);
        }
        found.push((top.clone(), stamp));
        Lister { shut, reclaim, found: &mut found }.folder(dir, &top, 0)?;
    }
    Ok(found.into_iter().collect())
}

struct Lister<'a> {
    shut: &'a [RelPath],
    reclaim: u32,
    found: &'a mut Vec<(RelPath, Stamp)>,
}

impl Lister<'_> {
    fn folder(&mut self, dir: &Dir, folder: &RelPath, depth: usize) -> io::Result<()> {
        if self.found.len() > MAX_PATHS {
            return Err(io::Error::other(format!("it holds over {MAX_PATHS} paths")));
        }
        for (name, _) in reachable(disk::list(dir))?.unwrap_or_default() {
            let (Ok(path), Some(metadata)) =
                (folder.join(&name), reachable(dir.symlink_metadata(&name))?)
            else {
                continue;
            };
            let stamp = Stamp::of(&metadata);
            if let lacking @ 1.. = stamp.lacks(self.reclaim) {
                _ = disk::set_mode(dir, &name, stamp.mode | lacking);
            }
            self.found.push((path.clone(), stamp));
            if stamp.is_folder()
                && depth <= disk::MAX_DEPTH
                && !self.shut.contains(&path)
                && let Some(inner) = reachable(dir.open_dir_nofollow(&name))?
            {
                self.folder(&inner, &path, depth + 1)?;
            }
        }
        Ok(())
    }
}

fn reachable<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
        result => disk::optional(result),
    }
}

/// In path order. A folder differs by its mode alone. For a file that `is_linked` to its copy the
/// time of change says nothing.
pub(super) fn differences<'l>(
    before: &'l Listing,
    after: &'l Listing,
    is_linked: impl Fn(&RelPath) -> bool,
) -> Vec<Difference<'l>> {
    let (mut old, mut new, mut found) =
        (before.iter().peekable(), after.iter().peekable(), Vec::new());
    while let Some(path) = old.peek().into_iter().chain(new.peek()).map(|(path, _)| *path).min() {
        let [before, after] = [&mut old, &mut new]
            .map(|side| side.next_if(|(next, _)| *next == path).map(|(_, stamp)| stamp));
        let is_same =
            before.zip(after).is_some_and(|(old, new)| match old.is_folder() && new.is_folder() {
                true => old.mode == new.mode,
                false => old == new || old.is_like(new) && is_linked(path),
            });
        found.extend((!is_same).then_some(Difference { path, before, after }));
    }
    found
}
