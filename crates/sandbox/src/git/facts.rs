//! What git has of the files that a command changed.

use std::collections::BTreeMap;

use toprope_types::{Change, EntryKind, GitFacts, PathClass, RelPath};

use super::folders;
use super::index::{self, Entries};
use super::objects::{self, Objects};
use crate::View;
use crate::tree::Tree;

struct Repository {
    objects: Objects,
    /// Its index before and after, if the command wrote it.
    indexes: Option<[Entries; 2]>,
}

/// Sets [`Change::git`].
pub(crate) fn add_facts(view: &View, upper: &Tree, changes: &mut [Change]) {
    let has_used_git = changes.iter().any(|change| change.class == PathClass::Git);
    let is_asked = |change: &&mut Change| match change.class {
        PathClass::Ordinary => has_used_git && !change.is_folder(),
        class => class == PathClass::Lockfile,
    };
    let mut repositories = BTreeMap::new();
    for change in changes.iter_mut().filter(is_asked) {
        let (top, path) = folders::split(view, &change.path);
        if let Some(repository) =
            repositories.entry(top).or_insert_with_key(|top| Repository::open(view, upper, top))
        {
            change.git = repository.facts(&view.0.tree, upper, change, path);
        }
    }
}

impl Repository {
    fn open(view: &View, upper: &Tree, top: &RelPath) -> Option<Self> {
        let git = folders::folder_in(view, top)?;
        let entries = |tree: &Tree| {
            index::entries(&tree.read(&git.join("index").ok()?, index::MAX_BYTES).ok()?)
        };
        let indexes = entries(upper).map(|new| [entries(&view.0.tree).unwrap_or_default(), new]);
        Some(Self {
            objects: Objects::open(&view.0.tree, upper, &folders::holder_of_objects(git)),
            indexes,
        })
    }

    fn facts(&self, lower: &Tree, upper: &Tree, change: &Change, path: Vec<u8>) -> GitFacts {
        let Objects { old, new } = &self.objects;
        let id = |tree: &Tree, kind: &EntryKind| {
            let bytes = match kind {
                EntryKind::Symlink(target) => target.as_os_str().as_encoded_bytes().to_vec(),
                _ => tree.read(&change.path, objects::MAX_BYTES as u64).ok()?,
            };
            objects::blob_id(old.id_length, bytes.len() as u64, &bytes[..]).ok()
        };
        let mut facts = GitFacts::default();
        facts.keeps_old = change
            .before
            .as_ref()
            .and_then(|was| id(lower, &was.kind))
            .is_some_and(|id| old.has(&id) || new.has(&id));
        facts.had_new =
            change.after.as_ref().and_then(|is| id(upper, &is.kind)).is_some_and(|id| old.has(&id));
        if let Some(indexes) = &self.indexes {
            let range = (path.clone(), 0)..=(path, u16::MAX);
            let [was, is] = indexes
                .each_ref()
                .map(|index| index.range(range.clone()).next().map(|((_, stage), _)| *stage));
            (facts.left_index, facts.is_unmerged) =
                (was.is_some() && is.is_none(), is.is_some_and(|stage| stage != 0));
        }
        facts
    }
}
