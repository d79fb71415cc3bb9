//! Change sets: what an action really did to the workspace.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Digest, PathClass, RelPath, Text};

/// What sort of thing is at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link, with its target.
    Symlink(PathBuf),
}

/// The state of one path, before or after a change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// What is there.
    pub kind: EntryKind,
    /// Permission bits.
    pub mode: u32,
    /// A file's size in bytes.
    pub size: u64,
    /// A file's hash. Scratch files are not hashed.
    pub digest: Option<Digest>,
    /// A file's text, unless it is binary or too large to hold.
    pub text: Option<String>,
}

impl Entry {
    /// The largest file whose text a change set holds.
    pub const MAX_TEXT_BYTES: u64 = 4 << 20;

    /// An entry whose content is not known.
    pub fn new(kind: EntryKind, mode: u32) -> Self {
        Self { kind, mode, size: 0, digest: None, text: None }
    }

    /// A regular file with this content.
    pub fn file(bytes: &[u8], mode: u32) -> Self {
        let size = bytes.len() as u64;
        // A shell runs a script with a NUL after its first line, so that must not hide the diff.
        let script = || {
            let text = str::from_utf8(bytes).ok()?;
            text.lines().next().filter(|first| !first.contains('\0')).map(|_| text.to_owned())
        };
        let decode = || Text::decode(bytes).map(Text::into_string).or_else(script);
        let (digest, text) =
            (Some(Digest::of(bytes)), (size <= Self::MAX_TEXT_BYTES).then(decode).flatten());
        Self { kind: EntryKind::File, mode, size, digest, text }
    }

    /// Whether this is a folder.
    pub fn is_folder(&self) -> bool {
        self.kind == EntryKind::Folder
    }

    /// Whether both have the same kind, mode and content, as far as they are known.
    pub fn same_as(&self, other: &Self) -> bool {
        (&self.kind, self.mode, self.size, self.digest)
            == (&other.kind, other.mode, other.size, other.digest)
    }
}

/// How a path changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It is new.
    Added,
    /// Its content, mode or kind differs.
    Modified,
    /// It is gone.
    Deleted,
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One path's change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The path, with no symlink among its folders.
    pub path: RelPath,
    /// The path's class.
    pub class: PathClass,
    /// What the change was based on.
    pub before: Option<Entry>,
    /// What it leaves.
    pub after: Option<Entry>,
    /// Whether it leaves a symlink that leads out of the workspace.
    pub leads_out: bool,
    /// Whether it leaves, in scratch, what may be an ordinary file that the same action deleted.
    pub moved_in: bool,
    /// What git has of it. Known only where the action touched `.git`, and for lockfiles.
    pub git: GitFacts,
}

/// How a changed file stands with its repository.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct GitFacts {
    /// The content from before is among git's objects.
    pub keeps_old: bool,
    /// The content that it leaves was among them before.
    pub had_new: bool,
    /// The action took it out of the index.
    pub left_index: bool,
    /// A merge has left a conflict in it.
    pub is_unmerged: bool,
}

impl Change {
    /// A change whose class follows from the path's name.
    pub fn new(path: RelPath, before: Option<Entry>, after: Option<Entry>) -> Self {
        Self {
            class: PathClass::by_name(&path),
            path,
            before,
            after,
            leads_out: false,
            moved_in: false,
            git: GitFacts::default(),
        }
    }

    /// How the path changed.
    pub fn kind(&self) -> ChangeKind {
        match (&self.before, &self.after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    /// Whether the rest of its change set may land without it.
    pub fn is_disposable(&self) -> bool {
        self.class == PathClass::Scratch && !self.moved_in
    }

    /// Whether only a folder is involved, and no file or link.
    pub fn is_folder(&self) -> bool {
        self.before.iter().chain(&self.after).all(Entry::is_folder)
    }
}

/// A changed path, as results list it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChangedPath {
    /// The path.
    pub path: RelPath,
    /// How it changed.
    pub kind: ChangeKind,
}

/// All that one action changed, in path order.
#[derive(Clone, Debug)]
pub struct ChangeSet {
    changes: Vec<Change>,
    in_git: Option<Vec<Change>>,
    workspace_files: Option<usize>,
}

impl ChangeSet {
    /// A set of these changes.
    pub fn new(mut changes: Vec<Change>) -> Self {
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Self { changes, in_git: Some(Vec::new()), workspace_files: None }
    }

    /// Records what [`Self::in_git`] gives.
    pub fn with_in_git(self, in_git: Option<Vec<Change>>) -> Self {
        Self { in_git, ..self }
    }

    /// What the action put into git's index or a commit and not into the working tree, as changes
    /// from the working tree. `None` if that could not be read.
    pub fn in_git(&self) -> Option<&[Change]> {
        self.in_git.as_deref()
    }

    /// Records how many ordinary files the workspace held, where that is few enough to matter.
    pub fn with_workspace_files(self, count: Option<usize>) -> Self {
        Self { workspace_files: count, ..self }
    }

    /// How many ordinary files the workspace held; `None` if many, or not counted.
    pub fn workspace_files(&self) -> Option<usize> {
        self.workspace_files
    }

    /// The changes, each folder before its contents.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The change to `path`, if any.
    pub fn get(&self, path: &RelPath) -> Option<&Change> {
        let index = self.changes.binary_search_by(|change| change.path.cmp(path)).ok()?;
        self.changes.get(index)
    }

    /// Keeps the changes that `keep` accepts.
    pub fn retain(&mut self, keep: impl FnMut(&Change) -> bool) {
        self.changes.retain(keep);
        if self.changes.iter().all(|change| change.class != PathClass::Git) {
            self.in_git = Some(Vec::new());
        }
    }

    /// Whether nothing but scratch changed, if anything did.
    pub fn is_only_scratch(&self) -> bool {
        self.changes.iter().all(|change| change.class == PathClass::Scratch)
    }

    /// The changed files, with a dependency folder or `.git` listed once and scratch left out.
    pub fn summary(&self) -> Vec<ChangedPath> {
        let mut listed: Vec<ChangedPath> = Vec::new();
        for change in self.changes.iter().filter(|change| change.class != PathClass::Scratch) {
            let (path, kind) = match PathClass::managed_folder(&change.path) {
                Some(folder) => {
                    let kind = self.get(&folder).map_or(ChangeKind::Modified, Change::kind);
                    (folder, kind)
                }
                None if change.is_folder() => continue,
                None => (change.path.clone(), change.kind()),
            };
            if listed.last().is_none_or(|last| last.path != path) {
                listed.push(ChangedPath { path, kind });
            }
        }
        listed
    }

    /// The changes other than those to folders that only hold another change.
    pub fn leaves(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().enumerate().filter_map(|(index, change)| {
            let next = self.changes.get(index + 1);
            let holds_next = next.is_some_and(|next| next.path.is_within(&change.path));
            let mut modes = change.before.iter().zip(&change.after).map(|(a, b)| (a.mode, b.mode));
            let implied = change.is_folder() && holds_next && modes.all(|(old, new)| old == new);
            (!implied).then_some(change)
        })
    }

    /// A hash of what the set does besides build output, and of what that was based on. Stored
    /// approvals are bound to it, so it stays the same in every release.
    pub fn digest(&self) -> Digest {
        let mut hasher = blake3::Hasher::new();
        let mut add = |field: &[u8]| _ = hasher.update(field).update(b"\0");
        for change in self.changes.iter().filter(|change| !change.is_disposable()) {
            add(change.path.absolute(Path::new("")).as_os_str().as_encoded_bytes());
            for side in [&change.before, &change.after] {
                match side.as_ref().map(|entry| (&entry.kind, entry.mode, entry.digest)) {
                    None => add(b"absent"),
                    Some((EntryKind::Folder, mode, _)) => {
                        add(format!("folder {mode:o}").as_bytes())
                    }
                    Some((EntryKind::File, mode, digest)) => {
                        let digest = digest.map(|digest| digest.to_string()).unwrap_or_default();
                        add(format!("file {mode:o} {digest}").as_bytes());
                    }
                    Some((EntryKind::Symlink(target), ..)) => {
                        add(&[b"symlink ", target.as_os_str().as_encoded_bytes()].concat());
                    }
                }
            }
        }
        Digest(hasher.finalize())
    }
}
