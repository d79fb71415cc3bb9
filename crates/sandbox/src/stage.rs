//! Where a tool works: the workspace as it would be after the tool's changes.

use std::collections::BTreeMap;

use cap_std::fs::MetadataExt;
use toprope_types::{Change, ChangeSet, CommandLimits, Entry, EntryKind, PathClass, RelPath};

use crate::disk::{self, Detail};
use crate::error::Doing;
use crate::proposal::Contents;
use crate::site::Layers;
use crate::{Error, Proposal, Site, Staging, View};

/// Counting stops here: in a larger workspace, deleting half is a mass deletion by number alone.
const MAX_COUNTED: usize = 200;

/// Collects one action's changes. Nothing in the workspace changes until the stage is sealed and
/// its proposal landed, and a borrowed stage can do neither.
#[derive(Debug)]
pub struct Stage {
    view: View,
    /// What each path held when the stage first looked at it.
    bases: BTreeMap<RelPath, Option<Entry>>,
    /// Each path's new mode and content; `None` once removed.
    files: BTreeMap<RelPath, Option<(u32, Vec<u8>)>>,
    layers: Option<Layers>,
}

impl Stage {
    pub(crate) fn new(view: View) -> Self {
        Self { view, bases: BTreeMap::new(), files: BTreeMap::new(), layers: None }
    }

    /// The workspace without this stage's changes.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// Whether this stage has written or removed `path`.
    pub fn has_changed(&self, path: &RelPath) -> bool {
        self.files.contains_key(path)
    }

    /// A file's staged content; `None` if there is no such file. A change to the file is based on
    /// the first content that this returned.
    pub fn read(&mut self, path: &RelPath) -> Result<Option<Vec<u8>>, Error> {
        if let Some(staged) = self.files.get(path) {
            return Ok(staged.as_ref().map(|(_, bytes)| bytes.clone()));
        }
        let bytes = match self.view.read(path) {
            Err(Error::NotFound(_)) => None,
            read => Some(read?),
        };
        let mode = self.view.metadata(path)?.map_or(0, |metadata| metadata.mode() & 0o777);
        self.bases
            .entry(path.clone())
            .or_insert_with(|| bytes.as_ref().map(|bytes| Entry::file(bytes, mode)));
        Ok(bytes)
    }

    /// Creates or replaces a file, and creates the folders above it. An existing file keeps its mode.
    pub fn write(&mut self, path: &RelPath, bytes: Vec<u8>) -> Result<(), Error> {
        let mode = self.mode_for_change(path)?.unwrap_or(0o666);
        if self
            .view
            .metadata(path)?
            .is_some_and(|metadata| metadata.nlink() > 1 || !metadata.is_file())
        {
            let problem =
                "is a symlink or has other hard links, which a new version would be cut off from.";
            return Err(Error::unusable(path, problem));
        }
        let is_file = |above: &RelPath| match self.files.get(above) {
            Some(staged) => staged.is_some(),
            None => self
                .view
                .metadata(above)
                .is_ok_and(|found| found.is_some_and(|found| !found.is_dir())),
        };
        let below = self
            .files
            .iter()
            .find(|(other, new)| new.is_some() && other.is_within(path) && *other != path);
        if let Some(file) = path
            .prefixes()
            .find(|above| above != path && is_file(above))
            .or(below.map(|_| path.clone()))
        {
            return Err(Error::unusable(
                file,
                "cannot be both a file and a folder. Choose another path.",
            ));
        }
        self.files.insert(path.clone(), Some((mode, bytes)));
        Ok(())
    }

    /// Removes a file or a symlink.
    pub fn remove(&mut self, path: &RelPath) -> Result<(), Error> {
        self.mode_for_change(path)?.ok_or_else(|| Error::NotFound(path.clone()))?;
        self.files.insert(path.clone(), None);
        Ok(())
    }

    /// Moves a file, with its mode, to a path where there is none.
    pub fn rename(&mut self, from: &RelPath, to: &RelPath) -> Result<(), Error> {
        let bytes = self.read(from)?.ok_or_else(|| Error::NotFound(from.clone()))?;
        let mode = self.mode_for_change(from)?;
        if self.mode_for_change(to)?.is_some() {
            return Err(Error::unusable(
                to,
                "already exists. Delete it first, or choose another path.",
            ));
        }
        self.remove(from)?;
        self.write(to, Vec::new())?;
        self.files.insert(to.clone(), mode.map(|mode| (mode, bytes)));
        Ok(())
    }

    /// Sets or clears the execute bits of a file, for those who may read it.
    pub fn set_executable(&mut self, path: &RelPath, executable: bool) -> Result<(), Error> {
        let bytes = self.read(path)?.ok_or_else(|| Error::NotFound(path.clone()))?;
        self.write(path, bytes)?;
        if let Some(Some((mode, _))) = self.files.get_mut(path) {
            *mode = if executable { *mode | (*mode & 0o444) >> 2 } else { *mode & !0o111 };
        }
        Ok(())
    }

    /// Checks that `path` may change, records its base, and gives its present mode if it exists.
    fn mode_for_change(&mut self, path: &RelPath) -> Result<Option<u32>, Error> {
        match self.view.class(path) {
            PathClass::Ordinary if self.layers.is_some() => return Err(mixed_use()),
            PathClass::Ordinary if self.view.is_folder(path) => {
                return Err(Error::unusable(path, "is a folder. Name a file."));
            }
            PathClass::Ordinary => {}
            PathClass::Hidden => return Err(Error::Hidden(path.clone())),
            _ => return Err(Error::Managed(path.clone())),
        }
        if !self.bases.contains_key(path) {
            self.view.metadata(path)?;
            let base = self.view.0.tree.entry(path, Detail::Text).doing("read", path)?;
            self.bases.insert(path.clone(), base);
        }
        Ok(match self.files.get(path) {
            Some(staged) => staged.as_ref().map(|(mode, _)| *mode),
            None => self.bases.get(path).and_then(|base| base.as_ref().map(|base| base.mode)),
        })
    }

    /// Sets the stage up for one command, in place of any earlier set-up. What the command leaves
    /// at the site becomes this stage's changes, if it stays within `limits`.
    ///
    /// [`Staging::InPlace`] takes the workspace's lock, and gives [`Error::Busy`] rather than wait.
    pub fn site(&mut self, staging: Staging, limits: CommandLimits) -> Result<Site, Error> {
        if !self.files.is_empty() {
            return Err(mixed_use());
        }
        self.layers = None;
        let (layers, site) = Layers::new(&self.view, staging, limits)?;
        self.layers = Some(layers);
        Ok(site)
    }

    /// A folder that the user may change and that has another owner or group. In a user namespace
    /// an overlay cannot change it.
    pub fn shared_folder(&self) -> Option<RelPath> {
        self.view.known().census.shared_folder().cloned()
    }

    /// Ends the work, and compares the result with the workspace.
    pub fn seal(mut self) -> Result<Proposal, Error> {
        let mut proposal = match self.layers.take() {
            Some(layers) => layers.seal(&self.view)?,
            None => self.seal_files(),
        };
        let takes_away = |c: &Change| c.class == PathClass::Ordinary && c.before.is_some();
        let taken = proposal.changes.changes().iter().filter(|change| takes_away(change));
        let mut tops: Vec<_> =
            taken.map(|change| RelPath::top(change.path.base().clone())).collect();
        if tops.len() > 1 {
            tops.dedup();
            let files =
                tops.iter().filter_map(|top| self.view.count_ordinary(top, MAX_COUNTED)).min();
            proposal.changes = proposal.changes.with_workspace_files(files);
        }
        Ok(proposal)
    }

    fn seal_files(&mut self) -> Proposal {
        let (mut changes, mut contents) = (BTreeMap::new(), BTreeMap::new());
        for (path, staged) in std::mem::take(&mut self.files) {
            let before = self.bases.remove(&path).flatten();
            let after = staged.as_ref().map(|(mode, bytes)| Entry::file(bytes, *mode));
            if disk::is_same(before.as_ref(), after.as_ref()) {
                continue;
            }
            if let Some((_, bytes)) = staged {
                for folder in
                    path.prefixes().filter(|above| *above != path && !self.view.is_folder(above))
                {
                    let change = changes
                        .entry(folder.clone())
                        .or_insert_with(|| Change::new(folder, None, None));
                    change.after = Some(Entry::new(EntryKind::Folder, 0o777));
                }
                contents.insert(path.clone(), bytes);
            }
            changes.insert(path.clone(), Change::new(path, before, after));
        }
        Proposal::new(ChangeSet::new(changes.into_values().collect()), Contents::Memory(contents))
    }
}

fn mixed_use() -> Error {
    Error::unusable("a stage", "takes either file writes or commands. Use one stage for each.")
}
