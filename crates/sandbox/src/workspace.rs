//! The authority to change the user's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toprope_types::{Change, ChangeSet};

use crate::disk::{self, Detail};
use crate::error::Doing;
use crate::journal::{Journal, old_name};
use crate::proposal::Contents;
use crate::state::{self, State, UNDO};
use crate::{Error, Proposal, Stage, View, landing};

/// Makes stages and lands proposals. Whoever holds it can change the workspace; hand out a
/// [`View`] or a borrowed [`Stage`] instead.
#[derive(Debug)]
pub struct Workspace {
    view: View,
    pub(crate) state: Arc<State>,
}

impl Workspace {
    /// `root` as an absolute path; `None` if no folder is there.
    #[expect(clippy::disallowed_methods, reason = "files: looks for the workspace")]
    pub fn find_root(root: &Path) -> Option<PathBuf> {
        std::path::absolute(root).ok().filter(|root| root.is_dir())
    }

    /// Opens the folder `root`, and rolls back a landing that was interrupted there.
    ///
    /// Stages and undo records go below `state_dir`, which is created when first needed. On the
    /// same file system as `root` they are moved; elsewhere they are copied.
    pub fn open(root: &Path, state_dir: &Path) -> Result<Self, Error> {
        let state_dir = state::real_path(state_dir).doing("find", state_dir.display())?;
        let view = View::open(root, &state_dir)?;
        let state = State::new(&state_dir, view.root());
        if state.exists() {
            let locked = state.lock()?;
            landing::recover(&view, &locked)?;
            if let Err(error) = locked.sweep() {
                tracing::warn!(%error, "an old stage could not be removed");
            }
        }
        Ok(Self { view, state: Arc::new(state) })
    }

    /// Read access.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// A stage with no changes.
    pub fn stage(&self) -> Stage {
        Stage::new(self.view.clone(), Arc::clone(&self.state))
    }

    /// Applies a proposal whole, and keeps an undo record under its id and `run_id`.
    ///
    /// If a path no longer holds what the proposal was based on, nothing lands. Landing the same
    /// proposal again does nothing, and an empty one touches no disk. Scratch is not recorded, and
    /// is left out if it conflicts.
    pub fn land(&self, proposal: &Proposal, run_id: &str) -> Result<(), Error> {
        match proposal.changes().changes() {
            [] => Ok(()),
            _ => landing::land(&self.view, &self.state.lock()?, proposal, run_id),
        }
    }

    /// The proposal that takes back the landed proposal `id`.
    ///
    /// It is an [`Error::Conflict`] if one of the paths has changed since.
    pub fn reversal(&self, id: &str) -> Result<Proposal, Error> {
        let unknown =
            || Error::unusable(format!("{id:?}"), "names no change that landed in this workspace.");
        let records = self.state.lock()?.dir.open_dir(UNDO).doing("open", "the undo records")?;
        let dir = records.open_dir(id).map_err(|_| unknown())?;
        let journal = Journal::read(&dir).doing("read the undo record", id)?.ok_or_else(unknown)?;
        let (mut changes, mut names) = (Vec::new(), BTreeMap::new());
        for (index, change) in journal.changes.into_iter().enumerate() {
            let present = disk::entry_at(&self.view.0.dir, &change.path, Detail::Hash)
                .doing("read", &change.path)?;
            if !landing::is_as_left(present.as_ref(), &change) {
                return Err(Error::Conflict(change.path));
            }
            names.insert(change.path.clone(), old_name(index).into());
            changes.push(Change::new(change.path, present, change.before));
        }
        Ok(Proposal::new(ChangeSet::new(changes), Contents::Saved { dir, names }))
    }
}
