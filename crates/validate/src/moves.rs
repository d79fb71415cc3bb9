//! Pairs deleted files with the added files that they became.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;

use toprope_types::{Change, ChangeSet, Digest, Entry, PathClass, RelPath};

/// The most pairs of files that are compared line by line.
const MAX_COMPARISONS: usize = 200_000;

/// The moves among a change set's ordinary files. A move into any other class is a deletion.
pub(crate) struct Moves<'c> {
    by_destination: BTreeMap<&'c RelPath, &'c Change>,
    sources: BTreeSet<&'c RelPath>,
}

impl<'c> Moves<'c> {
    pub(crate) fn find(changes: &'c ChangeSet) -> Self {
        let files = || {
            changes.changes().iter().filter(|c| c.class == PathClass::Ordinary && !c.is_folder())
        };
        let mut moves = Self { by_destination: BTreeMap::new(), sources: BTreeSet::new() };
        let mut deleted: HashMap<_, Vec<&Change>> = HashMap::new();
        for change in files().filter(|change| change.after.is_none()) {
            deleted.entry(identity(change.before.as_ref())).or_default().push(change);
        }
        if deleted.is_empty() {
            return moves;
        }
        let mut edited: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for added in files().filter(|change| change.before.is_none()) {
            match deleted.get_mut(&identity(added.after.as_ref())).and_then(Vec::pop) {
                Some(source) => moves.record(source, added),
                None => edited
                    .entry(added.path.file_name())
                    .or_default()
                    .push((added, lines(added.after.as_ref()))),
            }
        }
        // Files of the same name are tried first, so that a large move stays within the bound.
        let mut comparisons = 0..MAX_COMPARISONS;
        for by_name in [true, false] {
            for source in files().filter(|change| change.after.is_none()) {
                if moves.is_source(&source.path) {
                    continue;
                }
                let (old, name) = (lines(source.before.as_ref()), source.path.file_name());
                let groups = if by_name {
                    edited.range_mut(name..=name)
                } else {
                    edited.range_mut::<&OsStr, _>(..)
                };
                let mut groups = groups.take(comparisons.len());
                let destination = groups.find_map(|(_, group)| {
                    let mut tried = group.iter().zip(&mut comparisons);
                    let index = tried
                        .position(|((_, new), _)| 2 * old.intersection(new).count() > old.len())?;
                    Some(group.remove(index).0)
                });
                if let Some(destination) = destination {
                    moves.record(source, destination);
                }
            }
        }
        moves
    }

    fn record(&mut self, source: &'c Change, destination: &'c Change) {
        self.sources.insert(&source.path);
        self.by_destination.insert(&destination.path, source);
    }

    pub(crate) fn is_source(&self, path: &RelPath) -> bool {
        self.sources.contains(path)
    }

    /// What a file was before the change, here or at the path that it came from.
    pub(crate) fn former(&self, change: &'c Change) -> Option<&'c Entry> {
        self.by_destination.get(&change.path).copied().unwrap_or(change).before.as_ref()
    }
}

/// Files are the same by their hash, and symlinks by their target.
fn identity(entry: Option<&Entry>) -> Option<Digest> {
    entry.map(|entry| {
        entry.digest.unwrap_or_else(|| Digest::of(format!("{:?}", entry.kind).as_bytes()))
    })
}

fn lines(entry: Option<&Entry>) -> HashSet<&str> {
    let text = entry.and_then(|entry| entry.text.as_deref()).unwrap_or_default();
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}
