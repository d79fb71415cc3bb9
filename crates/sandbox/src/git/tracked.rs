//! Which folders hold tracked files. The repository may lie above the workspace or inside it.
#![expect(
    clippy::disallowed_methods,
    reason = "files: a repository's index may lie outside the root"
)]

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use super::folders::{enclosing_work_tree, folder_of};
use super::index::{self, Entries};
use crate::disk;

/// The index of each working tree that was asked about; `None` for one that cannot be read.
#[derive(Default)]
pub(crate) struct Tracked(HashMap<PathBuf, Option<Entries>>);

impl Tracked {
    /// Also true where the index cannot be read, so that doubt never makes a file disposable.
    pub(crate) fn holds_any(&mut self, folder: &Path) -> bool {
        let Some(top) = enclosing_work_tree(folder) else {
            return false;
        };
        let inside = folder.strip_prefix(top).unwrap_or(folder).as_os_str().as_encoded_bytes();
        let index = self.0.entry(top.to_owned()).or_insert_with(|| load(top));
        let prefix = [inside, b"/"].concat();
        index.as_ref().filter(|_| !inside.is_empty()).is_none_or(|index| {
            index
                .range((prefix.clone(), 0)..)
                .next()
                .is_some_and(|((path, _), _)| path.starts_with(&prefix))
        })
    }
}

fn load(top: &Path) -> Option<Entries> {
    let git = Dir::open_ambient_dir(folder_of(top)?, cap_std::ambient_authority()).ok()?;
    let mut all = Entries::new();
    for (name, _) in disk::list(&git).ok()? {
        if name == "index" || name.as_encoded_bytes().starts_with(b"sharedindex.") {
            all.append(&mut index::entries(&disk::read(&git, &name, index::MAX_BYTES).ok()?)?);
        }
    }
    Some(all)
}
