//! The class of a path, with what the disk adds to its name: ignore patterns and scratch.

use std::collections::HashMap;
use std::io::Read;

use toprope_types::{PathClass, RelPath};

use crate::git::Tracked;
use crate::tree::Tree;
use crate::{View, disk};

/// Folders that are caches wherever they are.
const CACHES: &[&str] =
    &["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"];

/// Caches that tools keep directly in `node_modules`.
const NODE_CACHES: &[&str] = &[".cache", ".vite", ".vite-temp"];

const GRADLE: &[&str] =
    &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

/// Folders that are build output when one of these manifests lies beside them.
const OUTPUTS: &[(&str, &[&str])] = &[
    ("target", &["Cargo.toml", "pom.xml"]),
    ("build", &["CMakeLists.txt", "pyproject.toml", "setup.py"]),
    ("build", GRADLE),
    (".gradle", GRADLE),
    ("dist", &["package.json", "pyproject.toml", "setup.py"]),
    (".next", &["package.json"]),
];

pub(crate) const CACHE_TAG: &str = "CACHEDIR.TAG";
const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// Classifies many paths at one moment, remembering each folder.
pub(crate) struct Classifier<'a> {
    view: &'a View,
    /// A command's upper layer. Its markers count for new folders only, so that a command cannot
    /// make the user's files disposable.
    upper: Option<&'a Tree>,
    folders: HashMap<RelPath, PathClass>,
    tracked: Tracked,
}

impl<'a> Classifier<'a> {
    pub(crate) fn new(view: &'a View, upper: Option<&'a Tree>) -> Self {
        Self { view, upper, folders: HashMap::new(), tracked: Tracked::default() }
    }

    pub(crate) fn class(&mut self, path: &RelPath, is_folder: bool) -> PathClass {
        let Some(parent) = path.parent() else { return PathClass::by_name(path) };
        if let Some(known) = self.folders.get(path).filter(|_| is_folder) {
            return *known;
        }
        let (above, named) = (self.class(&parent, true), PathClass::by_name(path));
        let class = if above == PathClass::Hidden || self.view.hides(path, is_folder) {
            PathClass::Hidden
        } else if above == PathClass::Scratch || is_folder && self.is_scratch(path, &parent, named)
        {
            PathClass::Scratch
        } else {
            named
        };
        if is_folder {
            self.folders.insert(path.clone(), class);
        }
        class
    }

    fn is_scratch(&mut self, folder: &RelPath, parent: &RelPath, named: PathClass) -> bool {
        let (lower, name) = (&self.view.0.tree, folder.name());
        let is_cache = CACHES.contains(&&*name)
            || parent.name() == "node_modules" && NODE_CACHES.contains(&&*name);
        if !(named == PathClass::Ordinary || named == PathClass::Dependency && is_cache) {
            return false;
        }
        let layers = match lower.metadata(folder) {
            Ok(None) => [Some(lower), self.upper],
            Ok(Some(metadata)) if metadata.is_dir() => [Some(lower), None],
            _ => return false,
        };
        let is_marked = is_cache
            || layers
                .into_iter()
                .flatten()
                .any(|layer| has_manifest(layer, parent, &name) || has_tag(layer, folder));
        is_marked
            && !self.view.was_ordinary(folder)
            && !self.tracked.holds_any(&folder.absolute(self.view.root()))
    }
}

/// Whether a folder of this name is scratch or not depending on the files around it and on git.
pub(crate) fn may_become_scratch(folder: &RelPath) -> bool {
    let name = folder.name();
    CACHES.contains(&&*name) || OUTPUTS.iter().any(|(output, _)| *output == name)
}

/// Whether a change to this file can turn an existing folder into scratch.
pub(crate) fn may_make_scratch(path: &RelPath) -> bool {
    let name = path.name();
    name == "index" && PathClass::by_name(path) == PathClass::Git
        || OUTPUTS.iter().any(|(_, manifests)| manifests.contains(&&*name))
}

fn has_manifest(layer: &Tree, parent: &RelPath, name: &str) -> bool {
    let mut manifests =
        OUTPUTS.iter().filter(|(output, _)| *output == name).flat_map(|(_, files)| *files);
    manifests
        .any(|file| layer.top(parent).is_ok_and(|top| top.is_file(parent.as_path().join(file))))
}

fn has_tag(layer: &Tree, folder: &RelPath) -> bool {
    let mut start = [0; CACHE_SIGNATURE.len()];
    let tag = layer
        .top(folder)
        .and_then(|top| disk::open_file(top, folder.as_path().join(CACHE_TAG).as_os_str()));
    tag.and_then(|mut tag| tag.read_exact(&mut start)).is_ok() && start == *CACHE_SIGNATURE
}
