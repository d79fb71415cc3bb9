//! Paths relative to the workspace root.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde::{Serialize, Serializer};

/// A path below the workspace root, made of plain names only. The empty path is the root.
///
/// Paths order by component, so a folder sorts directly before its contents.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelPath(PathBuf);

/// A path that is absolute, or holds `..` or a NUL byte.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a plain relative path")]
pub struct InvalidPath(PathBuf);

impl RelPath {
    /// The workspace root.
    pub fn root() -> Self {
        Self::default()
    }

    /// Accepts a relative path, dropping any `.` component.
    pub fn new(path: impl AsRef<Path>) -> Result<Self, InvalidPath> {
        Self::root().join(path)
    }

    /// This path with a relative one appended.
    pub fn join(&self, tail: impl AsRef<Path>) -> Result<Self, InvalidPath> {
        let mut joined = self.0.clone();
        for component in tail.as_ref().components() {
            match component {
                Component::CurDir => {}
                Component::Normal(name) if !name.as_encoded_bytes().contains(&0) => {
                    joined.push(name);
                }
                _ => return Err(InvalidPath(tail.as_ref().to_owned())),
            }
        }
        Ok(Self(joined))
    }

    /// The exact path, for use with a directory handle.
    pub fn as_path(&self) -> &Path {
        &self.0
    }

    /// Whether this is the workspace root.
    pub fn is_root(&self) -> bool {
        self.0.as_os_str().is_empty()
    }

    /// The folder that holds this path; the root has none.
    pub fn parent(&self) -> Option<Self> {
        self.0.parent().map(|parent| Self(parent.to_owned()))
    }

    /// The last component; empty for the root.
    pub fn file_name(&self) -> &OsStr {
        self.0.file_name().unwrap_or_default()
    }

    /// The last component as text, for matching against known names.
    pub fn name(&self) -> Cow<'_, str> {
        self.file_name().to_string_lossy()
    }

    /// Each component as text, outermost first.
    pub fn names(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.0.iter().map(OsStr::to_string_lossy)
    }

    /// This path and every folder above it except the root, outermost first.
    pub fn prefixes(&self) -> impl Iterator<Item = Self> {
        self.0.iter().scan(PathBuf::new(), |prefix, name| {
            prefix.push(name);
            Some(Self(prefix.clone()))
        })
    }

    /// Whether this path is `folder` or lies in it.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.0.starts_with(&folder.0)
    }
}

/// Control characters are escaped, so that a name never spans two lines of a listing or a diff.
impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() {
            return f.write_str(".");
        }
        self.0.to_string_lossy().chars().try_for_each(|c| match c.is_control() {
            true => write!(f, "{}", c.escape_default()),
            false => write!(f, "{c}"),
        })
    }
}

impl Serialize for RelPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.to_string_lossy())
    }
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
}
