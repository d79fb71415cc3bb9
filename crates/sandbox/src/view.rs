//! Read access to the workspace.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use cap_std::fs::{Dir, Metadata};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use toprope_types::{PathClass, RelPath, Text};

use crate::classify::Classifier;
use crate::error::Doing;
use crate::{Error, disk};

const IGNORE_FILE: &str = ".topropeignore";
pub(crate) const MAX_IGNORE_BYTES: u64 = 1 << 20;

/// Reads the workspace's visible files, and can change nothing. Cheap to clone.
#[derive(Clone, Debug)]
pub struct View(pub(crate) Arc<Root>);

#[derive(Debug)]
pub(crate) struct Root {
    pub(crate) dir: Dir,
    pub(crate) path: PathBuf,
    /// The root as the user spelled it, which may pass through symlinks.
    pub(crate) alias: PathBuf,
    pub(crate) ignored: Gitignore,
    /// Hidden whatever their names: toprope's own state, and what a hidden symlink leads to.
    hidden: Vec<RelPath>,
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
    pub(crate) fn open(root: &Path, state: &Path) -> Result<Self, Error> {
        let open = || {
            let path = root.canonicalize()?;
            let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
            Ok((dir, path, std::path::absolute(root)?))
        };
        let (dir, path, alias) = open().doing("open the workspace", root.display())?;
        let state = state.strip_prefix(&path).ok().and_then(|inside| RelPath::new(inside).ok());
        if state.as_ref().is_some_and(RelPath::is_root) {
            return Err(Error::unusable(
                path.display(),
                "is toprope's state folder. Choose another root.",
            ));
        }
        let ignored = read_ignore_file(&dir)?;
        let hidden = Vec::from_iter(state);
        let mut view =
            Self(Arc::new(Root { dir, path, alias, ignored, hidden, ordinary: Mutex::default() }));
        let targets = view.targets_of_hidden_links();
        if let Some(root) = Arc::get_mut(&mut view.0) {
            root.hidden.extend(targets);
        }
        Ok(view)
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
        let parent = disk::open_parent(&self.0.dir, path);
        parent
            .and_then(|dir| disk::read(&dir, path.file_name(), Self::MAX_READ_BYTES))
            .doing("read", path)
    }

    pub(crate) fn metadata(&self, path: &RelPath) -> Result<Option<Metadata>, Error> {
        disk::metadata(&self.0.dir, path).doing("look at", path)
    }

    /// Whether this very name is hidden, whatever the folders above it are.
    pub(crate) fn hides(&self, path: &RelPath, is_folder: bool) -> bool {
        match PathClass::by_name(path) {
            PathClass::Hidden => true,
            PathClass::Git => false,
            _ => {
                self.0.hidden.contains(path)
                    || self.0.ignored.matched(path.as_path(), is_folder).is_ignore()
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

/// A list that cannot be understood is an error: guessing could show what the user meant to hide.
fn read_ignore_file(root: &Dir) -> Result<Gitignore, Error> {
    let bytes = match root.metadata(IGNORE_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Gitignore::empty()),
        Ok(metadata) if !metadata.is_file() => {
            return Err(Error::unusable(IGNORE_FILE, "must be a file."));
        }
        _ => root.open(IGNORE_FILE).and_then(|file| disk::read_all(file, MAX_IGNORE_BYTES)),
    };
    let text = Text::decode(&bytes.doing("read", IGNORE_FILE)?);
    let text =
        text.ok_or_else(|| Error::unusable(IGNORE_FILE, "is not text. Save it as UTF-8."))?;
    let bad = |place: String, error: ignore::Error| {
        Error::unusable(place, format!("{error}. Correct the pattern."))
    };
    let mut builder = GitignoreBuilder::new(".");
    builder
        .case_insensitive(true)
        .map_err(|error| bad(format!("{IGNORE_FILE}:"), error))?
        .allow_unclosed_class(false);
    for (number, line) in (1..).zip(text.as_str().replace("\r\n", "\n").split(['\n', '\r'])) {
        // Git would match nothing with an indented line or a leading `./`.
        let line = line.trim_start_matches([' ', '\t', '\u{a0}', '\u{feff}']);
        let line = if line.starts_with("./") { &line[1..] } else { line };
        builder
            .add_line(None, line)
            .map_err(|error| bad(format!("{IGNORE_FILE}, line {number}:"), error))?;
    }
    builder.build().map_err(|error| bad(format!("{IGNORE_FILE}:"), error))
}
