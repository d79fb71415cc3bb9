//! Read access to the workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use cap_std::fs::{Dir, Metadata};
use ignore::gitignore::Gitignore;
use toprope_types::{Base, Digest, PathClass, RelPath};

use crate::classify::Classifier;
use crate::error::Doing;
use crate::hidden::Hidden;
use crate::state::State;
use crate::tree::Tree;
use crate::{Error, Reach, disk, topropeignore};

/// Reads the workspace's visible files, and can change nothing. Cheap to clone.
#[derive(Clone, Debug)]
pub struct View(pub(crate) Arc<Root>);

/// What the clones of a view share.
#[derive(Debug)]
pub(crate) struct Root {
    pub(crate) tree: Tree,
    pub(crate) path: PathBuf,
    /// Each top folder by its real path, and as the user spelled it, which may pass through symlinks.
    pub(crate) spellings: Vec<(PathBuf, RelPath)>,
    pub(crate) state: Arc<State>,
    /// The patterns of each `.topropeignore`, with the hash of its text.
    pub(crate) hiding_patterns: BTreeMap<Base, (Gitignore, Digest)>,
    /// Hidden whatever their names: toprope's own state, and what a hidden symlink leads to.
    always_hidden: Vec<RelPath>,
    /// The real paths of [`Reach::private`]. Those in the workspace are among the hidden ones.
    pub(crate) private: Vec<PathBuf>,
    /// Hidden paths that commands may read.
    pub(crate) exposed: Vec<RelPath>,
    /// Paths outside that commands may read.
    pub(crate) shown: Vec<PathBuf>,
    /// The host's folder for temporary files.
    pub(crate) temporary: PathBuf,
    /// What has been learnt of the hidden paths and their secrets.
    pub(crate) known: Mutex<Hidden>,
    /// Folders that held the user's files before an action made them look like build output.
    pub(crate) ordinary: Mutex<BTreeSet<RelPath>>,
}

impl View {
    /// The largest file that can be read.
    pub const MAX_READ_BYTES: u64 = 32 << 20;

    #[expect(
        clippy::disallowed_methods,
        reason = "files: the one place where a path becomes a handle"
    )]
    pub(crate) fn open(root: &Path, state_dir: &Path, reach: &Reach) -> Result<Self, Error> {
        let open = || {
            let path = root.canonicalize()?;
            let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
            Ok((dir, path, std::path::absolute(root)?))
        };
        let (dir, path, alias) = open().doing("open the workspace", root.display())?;
        let mut spellings = vec![(path.clone(), RelPath::root()), (alias, RelPath::root())];
        spellings.extend(reach.folders(&path)?);
        let mut tree = Tree::default();
        tree.insert(Base::Workspace, dir.into());
        let tree = tree
            .reaching(spellings.iter().map(|(_, top)| top.base()))
            .doing("open", "an added folder")?;
        let mut hiding_patterns = BTreeMap::new();
        for (top, dir) in tree.tops() {
            hiding_patterns
                .extend(topropeignore::read(dir)?.map(|patterns| (top.base().clone(), patterns)));
        }
        let state = Arc::new(State::new(state_dir, &path));
        let temporary = reach.environment.path("TMPDIR").unwrap_or_else(|| "/tmp".into());
        let (always_hidden, private, exposed, shown, known, ordinary) = Default::default();
        let mut view = Self(Arc::new(Root {
            tree,
            path,
            spellings,
            state,
            hiding_patterns,
            always_hidden,
            private,
            exposed,
            shown,
            temporary,
            known,
            ordinary,
        }));

        let state = view.locate(state_dir);
        if state.as_ref().is_some_and(RelPath::is_root) {
            return Err(Error::unusable(
                state_dir.display(),
                "is toprope's state folder. Choose another root.",
            ));
        }
        let private = reach.private(&view)?;
        let own = private.iter().filter_map(|file| view.locate(file)).chain(state);
        let hidden = own.chain(view.targets_of_hidden_links()).collect();
        let (exposed, shown) = reach.exposed(&view, &private)?;
        if let Some(root) = Arc::get_mut(&mut view.0) {
            (root.always_hidden, root.private, root.exposed, root.shown) =
                (hidden, private, exposed, shown);
        }
        view.add_keys(&reach.environment);
        Ok(view)
    }

    /// A view of another `folder`, with the same kinds of file hidden. It is for the user's own files
    /// that a run is meant to have, such as a skill's.
    pub fn elsewhere(&self, folder: &Path) -> Result<Self, Error> {
        Self::open(folder, self.0.state.path(), &Reach::default())
    }

    /// The folders that were added to the workspace.
    pub fn added_folders(&self) -> impl Iterator<Item = &Path> {
        let tops = self.0.spellings.iter().map(|(spelled, top)| (spelled, top.base()));
        tops.filter(|(spelled, base)| matches!(base, Base::Added(real) if **real == ***spelled))
            .map(|(real, _)| &**real)
    }

    /// The path that an absolute one without `..` names, by its text alone.
    pub(crate) fn locate(&self, absolute: &Path) -> Option<RelPath> {
        self.0
            .spellings
            .iter()
            .find_map(|(spelled, top)| top.join(absolute.strip_prefix(spelled).ok()?).ok())
    }

    /// Differs between two views unless they hide the same paths.
    pub(crate) fn rules(&self) -> String {
        let patterns: Vec<_> = self
            .0
            .hiding_patterns
            .iter()
            .map(|(base, (_, digest))| (base, digest.to_string()))
            .collect();
        let tops: Vec<_> = self.0.tree.tops().map(|(top, _)| top).collect();
        format!("{} {tops:?} {patterns:?} {:?}", env!("CARGO_PKG_VERSION"), self.0.always_hidden)
    }

    pub(crate) fn was_ordinary(&self, folder: &RelPath) -> bool {
        self.0.ordinary.lock().unwrap_or_else(PoisonError::into_inner).contains(folder)
    }

    /// The workspace's absolute path, without symlinks.
    pub fn root(&self) -> &Path {
        &self.0.path
    }

    /// The class of a path, whether it exists or not.
    pub fn class(&self, path: &RelPath) -> PathClass {
        Classifier::new(self, None).class(path, self.is_folder(path))
    }

    /// Whether a folder is at `path`.
    pub fn is_folder(&self, path: &RelPath) -> bool {
        self.metadata(path).is_ok_and(|found| found.is_some_and(|metadata| metadata.is_dir()))
    }

    /// A regular file's size in bytes.
    pub fn size(&self, path: &RelPath) -> Result<u64, Error> {
        self.check_readable(path, false)?;
        match self.metadata(path)? {
            None => Err(Error::NotFound(path.clone())),
            Some(metadata) if metadata.is_file() => Ok(metadata.len()),
            Some(metadata) if metadata.is_dir() => {
                Err(Error::unusable(path, "is a folder. Name a file."))
            }
            Some(_) => Err(Error::unusable(path, "is not a regular file. Name one that is.")),
        }
    }

    /// A regular file's content, up to [`Self::MAX_READ_BYTES`]. No symlink is followed: pass what
    /// [`Self::resolve`] returned.
    pub fn read(&self, path: &RelPath) -> Result<Vec<u8>, Error> {
        let size = self.size(path)?;
        if size > Self::MAX_READ_BYTES {
            let limit = Self::MAX_READ_BYTES >> 20;
            let problem =
                format!("is {size} bytes, over the limit of {limit} MiB. Use a command on it.");
            return Err(Error::unusable(path, problem));
        }
        self.0.tree.read(path, Self::MAX_READ_BYTES).doing("read", path)
    }

    /// At most the first `length` bytes of a regular file of any size.
    pub fn read_start(&self, path: &RelPath, length: u64) -> Result<Vec<u8>, Error> {
        self.size(path)?;
        let file = self.0.tree.parent(path).and_then(|dir| disk::open_file(&dir, path.file_name()));
        file.and_then(|file| disk::read_all(file.take(length), length)).doing("read", path)
    }

    pub(crate) fn metadata(&self, path: &RelPath) -> Result<Option<Metadata>, Error> {
        self.0.tree.top(path).map_err(|_| Error::Outside(path.to_string()))?;
        self.0.tree.metadata(path).doing("look at", path)
    }

    /// Whether this very name is hidden, whatever the folders above it are.
    pub(crate) fn hides(&self, path: &RelPath, is_folder: bool) -> bool {
        match PathClass::by_name(path) {
            PathClass::Hidden => true,
            PathClass::Git => false,
            _ => {
                let is_named = |(patterns, _): &(Gitignore, _)| {
                    patterns.matched(path.as_path(), is_folder).is_ignore()
                };
                self.0.always_hidden.contains(path)
                    || self.0.hiding_patterns.get(path.base()).is_some_and(is_named)
            }
        }
    }

    pub(crate) fn check_readable(&self, path: &RelPath, is_folder: bool) -> Result<(), Error> {
        if path.prefixes().any(|prefix| self.hides(&prefix, is_folder || prefix != *path)) {
            return Err(Error::Hidden(path.clone()));
        }
        // Git's folder holds credentials, and every hidden file that was ever committed.
        match PathClass::by_name(path) {
            PathClass::Git => Err(Error::Managed(path.clone())),
            _ => Ok(()),
        }
    }
}
