//! A handle for each [`Base`]: the user's folders, or a layer or a copy of them.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use cap_std::fs::{Dir, Metadata};
use toprope_types::{Base, Entry, RelPath};

use crate::disk::{self, Detail};
use crate::folder_key;

/// No path is reached through a symlink.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tree(BTreeMap<Base, Arc<Dir>>);

impl Tree {
    pub(crate) fn insert(&mut self, base: Base, dir: Arc<Dir>) {
        self.0.insert(base, dir);
    }

    /// This tree, and those of `bases` outside it that exist.
    #[expect(clippy::disallowed_methods, reason = "files: the user named these folders")]
    pub(crate) fn reaching<'b>(
        &self,
        bases: impl IntoIterator<Item = &'b Base>,
    ) -> io::Result<Self> {
        let mut tree = self.clone();
        for base in bases {
            if let Some(folder) = base.outside().filter(|_| !tree.0.contains_key(base))
                && let Some(dir) =
                    disk::optional(Dir::open_ambient_dir(folder, cap_std::ambient_authority()))?
            {
                tree.insert(base.clone(), dir.into());
            }
        }
        Ok(tree)
    }

    /// The part of this tree that is among `bases`.
    pub(crate) fn only<'b>(&self, bases: impl IntoIterator<Item = &'b Base>) -> Self {
        Self(
            bases
                .into_iter()
                .filter_map(|base| Some((base.clone(), Arc::clone(self.0.get(base)?))))
                .collect(),
        )
    }

    /// A tree of the same bases, each in the folder of `dir` that [`folder_name`] gives.
    pub(crate) fn twin_in(&self, dir: &Dir) -> io::Result<Self> {
        let twin =
            |base: &Base| Ok((base.clone(), disk::ensure_folder(dir, folder_name(base))?.into()));
        self.0.keys().map(twin).collect::<io::Result<_>>().map(Self)
    }

    /// The top folder of each base, the workspace first.
    pub(crate) fn tops(&self) -> impl Iterator<Item = (RelPath, &Dir)> {
        self.0.iter().map(|(base, dir)| (RelPath::top(base.clone()), &**dir))
    }

    pub(crate) fn top(&self, path: &RelPath) -> io::Result<&Dir> {
        self.0.get(path.base()).map(|dir| &**dir).ok_or_else(|| ErrorKind::NotFound.into())
    }

    pub(crate) fn folder(&self, path: &RelPath) -> io::Result<Dir> {
        disk::open_folder(self.top(path)?, path.as_path())
    }

    pub(crate) fn parent(&self, path: &RelPath) -> io::Result<Dir> {
        disk::open_folder(self.top(path)?, path.as_path().parent().unwrap_or(Path::new("")))
    }

    /// The folder that holds `path`, made if need be.
    pub(crate) fn make_parent(&self, path: &RelPath) -> io::Result<Dir> {
        let mut names = path.as_path().parent().into_iter().flatten();
        names.try_fold(self.top(path)?.try_clone()?, |dir, name| disk::ensure_folder(&dir, name))
    }

    pub(crate) fn metadata(&self, path: &RelPath) -> io::Result<Option<Metadata>> {
        disk::optional(match path.is_root() {
            true => self.top(path).and_then(Dir::dir_metadata),
            false => self.parent(path).and_then(|dir| dir.symlink_metadata(path.file_name())),
        })
    }

    pub(crate) fn entry(&self, path: &RelPath, detail: Detail) -> io::Result<Option<Entry>> {
        let Some(parent) = disk::optional(self.parent(path))? else { return Ok(None) };
        disk::entry(&parent, path.file_name(), detail)
    }

    pub(crate) fn read(&self, path: &RelPath, limit: u64) -> io::Result<Vec<u8>> {
        disk::read(&self.parent(path)?, path.file_name(), limit)
    }

    pub(crate) fn set_mode(&self, path: &RelPath, mode: u32) -> io::Result<()> {
        match path.is_root() {
            true => disk::set_own_mode(self.top(path)?, mode),
            false => disk::set_mode(&self.parent(path)?, path.file_name(), mode),
        }
    }
}

/// The name under which a layer or a copy has this base.
pub(crate) fn folder_name(base: &Base) -> String {
    base.outside().map_or_else(|| "workspace".to_owned(), folder_key)
}
