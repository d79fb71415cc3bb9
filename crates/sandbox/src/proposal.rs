//! A sealed stage.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use cap_std::fs::Dir;
use toprope_types::{Change, ChangeSet, RelPath};

use crate::mirror::Kept;
use crate::state::{Lease, new_id};
use crate::tree::Tree;

/// A change set with the hashes that it was based on and its new contents, ready to be judged.
///
/// Dropping it drops the change.
#[derive(Debug)]
pub struct Proposal {
    pub(crate) id: String,
    pub(crate) changes: ChangeSet,
    pub(crate) contents: Contents,
    /// Paths that someone else changed while the command ran, or while it was held.
    pub(crate) stale: BTreeSet<RelPath>,
    /// What was rolled back to make it. It is let go only if all of that lands.
    pub(crate) kept: Option<Kept>,
    pub(crate) is_whole: bool,
}

/// Where the new content of each file is.
#[derive(Debug)]
pub(crate) enum Contents {
    /// What file tools wrote.
    Memory(BTreeMap<RelPath, Vec<u8>>),
    /// What a command wrote, at the same paths in its upper layer.
    Upper { tree: Tree, _lease: Lease },
    /// What an undo record saved or a pause held, under these names.
    Saved { dir: Dir, names: BTreeMap<RelPath, PathBuf> },
}

impl Proposal {
    pub(crate) fn new(changes: ChangeSet, contents: Contents) -> Self {
        Self { id: new_id(), changes, contents, stale: BTreeSet::new(), kept: None, is_whole: true }
    }

    /// Names this proposal, and its undo record once it has landed.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What it would change.
    pub fn changes(&self) -> &ChangeSet {
        &self.changes
    }

    /// Whether it is known not to fit the workspace any more, and so cannot land.
    pub fn is_stale(&self) -> bool {
        let mut stale = self.stale.iter().filter_map(|path| self.changes.get(path));
        stale.any(|change| !change.is_disposable())
    }

    /// Keeps only the changes that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&Change) -> bool) {
        self.changes.retain(|change| {
            let stays = keep(change);
            self.is_whole &= stays || change.is_disposable();
            stays
        });
    }
}
