//! Paths in the workspace, and in the few folders that are staged with it.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The folder that a [`RelPath`] starts from.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Base {
    /// The workspace root.
    #[default]
    Workspace,
    /// The git folder of a linked worktree or a submodule. It counts as named `.git`.
    Git(Arc<Path>),
    /// A folder that the user added.
    Added(Arc<Path>),
}

impl Base {
    /// The folder's absolute path, unless it is the workspace root.
    pub fn outside(&self) -> Option<&Path> {
        match self {
            Self::Workspace => None,
            Self::Git(folder) | Self::Added(folder) => Some(folder),
        }
    }
}

/// A path below a [`Base`], made of plain names only. The empty path is the base itself.
///
/// Paths order by component, so a folder sorts directly before its contents. One outside the
/// workspace displays as an absolute path.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelPath {
    base: Base,
    path: PathBuf,
}

/// A path that is absolute, or holds `..` or a NUL byte.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a plain relative path")]
pub struct InvalidPath(PathBuf);

impl RelPath {
    /// The workspace root.
    pub fn root() -> Self {
        Self::default()
    }

    /// The top folder of `base`.
    pub fn top(base: Base) -> Self {
        Self { base, path: PathBuf::new() }
    }

    /// Accepts a path relative to the workspace root, dropping any `.` component.
    pub fn new(path: impl AsRef<Path>) -> Result<Self, InvalidPath> {
        Self::root().join(path)
    }

    /// This path with a relative one appended.
    pub fn join(&self, tail: impl AsRef<Path>) -> Result<Self, InvalidPath> {
        let length = self.path.as_os_str().len() + 1 + tail.as_ref().as_os_str().len();
        let mut joined = Self { base: self.base.clone(), path: PathBuf::with_capacity(length) };
        joined.path.as_mut_os_string().push(&self.path);
        for component in tail.as_ref().components() {
            match component {
                Component::CurDir => {}
                Component::Normal(name) if !name.as_encoded_bytes().contains(&0) => {
                    joined.path.push(name);
                }
                _ => return Err(InvalidPath(tail.as_ref().to_owned())),
            }
        }
        Ok(joined)
    }

    /// Where it starts from.
    pub fn base(&self) -> &Base {
        &self.base
    }

    /// The exact path below its base, for use with a directory handle.
    pub fn as_path(&self) -> &Path {
        &self.path
    }

    /// The whole path, given the workspace's `root`.
    pub fn absolute(&self, root: &Path) -> PathBuf {
        self.base.outside().unwrap_or(root).iter().chain(&self.path).collect()
    }

    /// Whether this is the top folder of its base.
    pub fn is_root(&self) -> bool {
        self.path.as_os_str().is_empty()
    }

    /// The folder that holds this path; a top folder has none.
    pub fn parent(&self) -> Option<Self> {
        self.path.parent().map(|parent| Self { base: self.base.clone(), path: parent.to_owned() })
    }

    /// The last component; empty for a top folder.
    pub fn file_name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }

    /// The last of [`Self::names`], for matching against known names.
    pub fn name(&self) -> Cow<'_, str> {
        match self.base {
            Base::Git(_) if self.is_root() => ".git".into(),
            _ => self.file_name().to_string_lossy(),
        }
    }

    /// Each component as text, outermost first.
    pub fn names(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let git = matches!(self.base, Base::Git(_)).then(|| ".git".into());
        git.into_iter().chain(self.path.iter().map(OsStr::to_string_lossy))
    }

    /// The path up to each of its [`Self::names`], outermost first.
    pub fn prefixes(&self) -> impl Iterator<Item = Self> {
        let top = Self::top(self.base.clone());
        let git = matches!(self.base, Base::Git(_)).then(|| top.clone());
        git.into_iter().chain(self.path.iter().scan(top, |prefix, name| {
            prefix.path.push(name);
            Some(prefix.clone())
        }))
    }

    /// Whether this path is `folder` or lies in it.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.base == folder.base && self.path.starts_with(&folder.path)
    }
}

/// Control characters are escaped, so that a name never spans two lines of a listing or a diff.
impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::root() {
            return f.write_str(".");
        }
        self.absolute(Path::new("")).to_string_lossy().chars().try_for_each(|c| {
            match c.is_control() {
                true => write!(f, "{}", c.escape_default()),
                false => write!(f, "{c}"),
            }
        })
    }
}

impl Serialize for RelPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.absolute(Path::new("")).to_string_lossy())
    }
}

/// An absolute path does not say which folder was added, so it comes back as below the added `/`.
impl<'de> Deserialize<'de> for RelPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let path = PathBuf::deserialize(deserializer)?;
        let read = match path.strip_prefix("/") {
            Ok(below) => Self::top(Base::Added(Path::new("/").into())).join(below),
            Err(_) => Self::new(path),
        };
        read.map_err(de::Error::custom)
    }
}

/// `path` with each `..` taken out along with the name before it, by its text alone.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    path.components().for_each(|step| match step {
        Component::ParentDir => _ = plain.pop(),
        step => plain.push(step),
    });
    plain
}

/// `path` for a stored record or hash. What `Debug` prints may change with the compiler.
pub fn spelled(path: &Path) -> String {
    path.as_os_str().as_encoded_bytes().escape_ascii().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_names_make_a_path() {
        for bad in ["/etc/passwd", "../a", "a/../b", "a\0b"] {
            assert!(RelPath::new(bad).is_err(), "{bad:?}");
        }
        for (good, shown) in
            [("./a//b/", "a/b"), ("..%2Fa", "..%2Fa"), ("", "."), ("a\nb", "a\\nb")]
        {
            assert_eq!(RelPath::new(good).unwrap().to_string(), shown);
        }
    }

    #[test]
    fn containment_compares_components() {
        let path = |text| RelPath::new(text).unwrap();
        assert!(path("ws/a").is_within(&path("ws")));
        assert!(!path("ws-old/a").is_within(&path("ws")));
    }

    #[test]
    fn a_path_outside_keeps_its_base() {
        let head = RelPath::top(Base::Git(Path::new("/srv/app.git").into())).join("HEAD").unwrap();
        assert_eq!(head.to_string(), "/srv/app.git/HEAD");
        assert_eq!(head.names().collect::<Vec<_>>(), [".git", "HEAD"]);
        assert!(head.is_within(&head.parent().unwrap()) && !head.is_within(&RelPath::root()));
    }
}
