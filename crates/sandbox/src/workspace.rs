//! The authority to change the user's files.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cap_std::fs::Dir;
use toprope_types::{ChangeSet, RelPath};

use crate::error::Doing;
use crate::state::{self, LANDING, Lease, State, UNDO};
use crate::{
    Error, Noted, PastRun, Proposal, Reach, Reversal, Stage, View, amend, disk, held, history,
    landing, mirror, prune, undo,
};

/// Makes stages and lands proposals. Whoever holds it can change the workspace; hand out a
/// [`View`] or a borrowed [`Stage`] instead.
#[derive(Debug)]
pub struct Workspace {
    view: View,
    /// What holds a [`Self::trial`].
    _trial: Option<Lease>,
}

impl Workspace {
    /// `root` as an absolute path; `None` if no folder is there.
    #[expect(clippy::disallowed_methods, reason = "files: looks for the workspace")]
    pub fn find_root(root: &Path) -> Option<PathBuf> {
        std::path::absolute(root).ok().filter(|root| root.is_dir())
    }

    /// Opens the folder `root`, and rolls back a landing or a command that was interrupted there.
    ///
    /// Stages and undo records go below `state_dir`, which is created when first needed. On the
    /// same file system as `root` they are moved; elsewhere they are copied.
    #[expect(clippy::disallowed_methods, reason = "files: it only hands on to `open_with`")]
    pub fn open(root: &Path, state_dir: &Path) -> Result<Self, Error> {
        Self::open_with(root, state_dir, &Reach::default())
    }

    /// The same, with more in reach than the root.
    pub fn open_with(root: &Path, state_dir: &Path, reach: &Reach) -> Result<Self, Error> {
        let state_dir = state::real_path(state_dir).doing("find", state_dir.display())?;
        let view = View::open(root, &state_dir, reach)?;
        if let Ok(state) = view.0.state.open() {
            if state.exists(LANDING) || mirror::is_pending(&state) {
                // A run that holds the lock is alive, and has done this itself.
                match view.0.state.try_lock(&view.0.tree) {
                    Err(Error::Busy) => {}
                    locked => landing::recover(&view, &locked?)?,
                }
            }
            if let Err(error) = prune::touch(&state).and_then(|()| state::sweep(&state)) {
                tracing::warn!(%error, "an old stage could not be removed");
            }
        }
        Ok(Self { view, _trial: None })
    }

    /// An empty workspace to try things in. It lies below `state_dir`, and is gone when dropped.
    #[expect(clippy::disallowed_methods, reason = "files: this workspace holds none of the user's")]
    pub fn trial(state_dir: &Path) -> Result<Self, Error> {
        let state = State::new(state_dir, Path::new(""));
        _ = state.open().and_then(|state| state::sweep(&state));
        let lease = state.lease()?;
        lease.dir.create_dir("root").doing("create a folder in", lease.path.display())?;
        let Self { view, .. } = Self::open(&lease.path.join("root"), &lease.path.join("state"))?;
        Ok(Self { view, _trial: Some(lease) })
    }

    /// Read access.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// The real path of the `state_dir` that it was opened with.
    pub fn state_dir(&self) -> &Path {
        self.view.0.state.top()
    }

    /// A stage with no changes.
    pub fn stage(&self) -> Stage {
        Stage::new(self.view.clone())
    }

    /// What the user should know, and has not been told: above all where rolled-back files are kept.
    pub fn take_notices(&self) -> Vec<String> {
        self.view.0.state.take_notices()
    }

    /// Applies a proposal whole, and keeps an undo record under its id and `run_id`.
    ///
    /// If a path no longer holds what the proposal was based on, nothing lands. Landing the same
    /// proposal again does nothing, and an empty one touches no disk. Scratch is not recorded, and
    /// is left out if it conflicts.
    pub fn land(&self, proposal: &Proposal, run_id: &str) -> Result<(), Error> {
        if !proposal.changes().changes().is_empty() {
            landing::land(&self.view, proposal, run_id)?;
        }
        proposal.kept.iter().filter(|_| proposal.is_whole).for_each(mirror::Kept::release);
        Ok(())
    }

    /// Keeps a proposal for a later process, in place of any other that `run_id` has held. If
    /// this very value then lands, release it: until then its files have a second name.
    pub fn hold(&self, proposal: &Proposal, run_id: &str) -> Result<(), Error> {
        held::hold(&self.view, proposal, run_id)
    }

    /// The proposal that `run_id` holds, with its id and its bytes. It stays held, even once it has
    /// landed, until it is released.
    pub fn held(&self, run_id: &str) -> Result<Option<Proposal>, Error> {
        held::load(&self.view, run_id).doing("read", "the change that waits")
    }

    /// Drops what `run_id` holds, if anything.
    pub fn release(&self, run_id: &str) -> Result<(), Error> {
        held::release(&self.view, run_id).doing("remove", "the change that waited")
    }

    /// What the proposals with these ids, the oldest first, changed together, by their undo records.
    /// One that has not landed adds nothing.
    pub fn landed(&self, ids: &[String]) -> Result<ChangeSet, Error> {
        let changes = self.in_state(|state| history::net_change(&self.view, state, ids))?;
        Ok(changes.unwrap_or_else(|| ChangeSet::new(Vec::new())))
    }

    /// The ids of what `run_id` has landed that was proposed after the time-ordered UUID `id`.
    pub fn landed_after(&self, run_id: &str, id: &str) -> Result<Vec<String>, Error> {
        Ok(self.in_state(|state| history::landed_after(state, run_id, id))?.unwrap_or_default())
    }

    /// `None` if there are no undo records.
    fn in_state<T>(&self, read: impl FnOnce(&Dir) -> io::Result<T>) -> Result<Option<T>, Error> {
        let found = disk::optional(self.view.0.state.open().and_then(|state| read(&state)));
        found.doing("read", "the undo records")
    }

    /// Looks at `paths`, before something that [`Self::adopt`] is to find.
    pub fn note<'p>(&self, paths: impl IntoIterator<Item = &'p RelPath>) -> Noted {
        amend::note(&self.view, paths)
    }

    /// What has become of the noted paths. The undo records of `run_id` then count that as the run's own.
    pub fn adopt(&self, noted: Noted, run_id: &str) -> Result<ChangeSet, Error> {
        amend::adopt(&self.view, noted, run_id)
    }

    /// The runs that can be taken back, the latest first.
    pub fn history(&self) -> Result<Vec<PastRun>, Error> {
        Ok(self.in_state(history::runs)?.unwrap_or_default())
    }

    /// What takes back the run `run_id`, or the `last` so many of its change sets that still stand.
    pub fn reversal(&self, run_id: &str, last: Option<usize>) -> Result<Reversal, Error> {
        self.reversal_of(run_id, |_| true, last)
    }

    /// The same, among the change sets whose ids are `wanted`.
    pub fn reversal_of(
        &self,
        run_id: &str,
        wanted: impl Fn(&String) -> bool,
        last: Option<usize>,
    ) -> Result<Reversal, Error> {
        let run = self.history()?.into_iter().find(|run| run.run_id == run_id);
        let mut run = run.ok_or_else(|| {
            Error::unusable(format!("{run_id:?}"), "names no run that changed files here.")
        })?;
        run.change_sets.retain(wanted);
        // With the lock, no other run is halfway through a change.
        let locked = self.view.0.state.lock(&self.view.0.tree)?;
        landing::recover(&self.view, &locked)?;
        let plan = |records| {
            undo::reversal(&self.view.0.tree, records, &run.change_sets, last.unwrap_or(usize::MAX))
        };
        locked.dir.open_dir(UNDO).and_then(plan).doing("read the undo records of", run_id)
    }

    /// Removes the records of runs older than `age`, and then the oldest until the rest fit `bytes`.
    /// The latest run is kept whatever its size. Does nothing while another run is at work.
    pub fn prune(&self, age: Duration, bytes: u64) -> Result<(), Error> {
        match self.view.0.state.try_lock(&self.view.0.tree) {
            Err(Error::Busy) => Ok(()),
            locked => {
                prune::prune(&self.view, &locked?, age, bytes).doing("prune", "the undo records")
            }
        }
    }
}
