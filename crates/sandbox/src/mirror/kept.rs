//! A copy of what was rolled back, since an edit by the user looks like one by the command.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use toprope_types::RelPath;

use super::harvest::Place;
use crate::disk;
use crate::state::{ROLLED_BACK, State, new_id};
use crate::tree::Tree;

/// When it is dropped, the user is told where it is, unless it was released.
#[derive(Debug)]
pub(crate) struct Kept {
    state: Arc<State>,
    name: String,
    tree: Tree,
    is_needed: AtomicBool,
}

impl Kept {
    pub(super) fn new(state: &Arc<State>, like: &Tree) -> io::Result<Self> {
        let name = new_id();
        let tree = like.twin_in(&disk::ensure_folder(
            &disk::ensure_folder(&state.open()?, ROLLED_BACK)?,
            &name,
        )?)?;
        Ok(Self { state: Arc::clone(state), name, tree, is_needed: true.into() })
    }

    pub(super) fn add(&self, path: &RelPath, (dir, name): Place<'_>) -> io::Result<()> {
        let to = self.tree.make_parent(path)?;
        dir.hard_link(name, &to, name)
            .or_else(|_| disk::duplicate((dir, name), (&to, name)).map(drop))
    }

    /// All that it holds has landed, or was no change.
    pub(crate) fn release(&self) {
        self.is_needed.store(false, Relaxed);
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if self.is_needed.load(Relaxed) {
            self.state.notify(format!(
                "A command's changes were rolled back. If you edited or committed a file \
                 while it ran, your version is in {}.",
                self.state.path().join(ROLLED_BACK).join(&self.name).display()
            ));
        } else if let Ok(all) = self.state.open().and_then(|state| state.open_dir(ROLLED_BACK)) {
            _ = disk::remove_tree(&all, self.name.as_ref());
        }
    }
}
