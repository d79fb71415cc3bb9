//! Lands a proposal whole, or leaves the workspace as it was.
//!
//! 1. The new files are gathered in the state's `landing` folder, and the journal is written there.
//! 2. Each step renames one file. What it replaces or deletes goes into the same folder.
//! 3. Renaming that folder to `undo/ID` is the commit.
//!
//! A `landing` folder that is found later belongs to a landing that failed or died. It is rolled back.

mod prepare;
mod steps;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use cap_std::fs::Dir;
use toprope_types::{Change, Entry, PathClass};

use self::steps::Mover;
use crate::disk::{self, Detail};
use crate::error::Doing;
use crate::journal::Journal;
use crate::state::{LANDING, Locked, UNDO};
use crate::{Error, Proposal, View, classify};

pub(crate) fn land(
    view: &View,
    state: &Locked,
    proposal: &Proposal,
    run_id: &str,
) -> Result<(), Error> {
    recover(view, state)?;
    if state.dir.is_dir(Path::new(UNDO).join(proposal.id())) {
        return Ok(());
    }
    if proposal.changes.changes().iter().any(|change| classify::may_make_scratch(&change.path)) {
        view.remember_ordinary_folders();
    }
    let landed = Landing::begin(view, state, proposal, run_id).and_then(|landing| {
        steps::order(&landing.changes).into_iter().try_for_each(|step| landing.apply(step))?;
        landing.commit()
    });
    landed.or_else(|error| recover(view, state).and(Err(error)))
}

struct Landing<'a> {
    view: &'a View,
    state: &'a Locked,
    id: &'a str,
    record: Dir,
    /// The journal's changes, in its order, and then scratch.
    changes: Vec<&'a Change>,
}

impl<'a> Landing<'a> {
    fn begin(
        view: &'a View,
        state: &'a Locked,
        proposal: &'a Proposal,
        run_id: &str,
    ) -> Result<Self, Error> {
        let (scratch, mut changes): (Vec<_>, Vec<_>) = proposal
            .changes
            .changes()
            .iter()
            .partition(|change| change.class == PathClass::Scratch);
        for change in &changes {
            if change.class == PathClass::Hidden {
                return Err(Error::Hidden(change.path.clone()));
            } else if !is_current(view, proposal, change, Detail::Hash)? {
                return Err(Error::Conflict(change.path.clone()));
            }
        }
        let journaled = changes.len();
        // An editor's language server writes build output all the time; that costs only the scratch.
        let is_stale =
            |change: &&&Change| !is_current(view, proposal, change, Detail::Size).unwrap_or(false);
        match scratch.iter().find(is_stale) {
            None => changes.extend(scratch),
            Some(_) if scratch.iter().all(|change| change.is_disposable()) => {}
            Some(stale) => return Err(Error::Conflict(stale.path.clone())),
        }
        let record = state.dir.create_dir(LANDING).and_then(|()| state.dir.open_dir(LANDING));
        let record = record.doing("start", "the landing journal")?;
        for (index, change) in changes.iter().enumerate() {
            prepare::new_file(view, &record, index, change, &proposal.contents)
                .doing("write", &change.path)?;
        }
        if journaled > 0 {
            let written =
                Journal::write(&record, proposal.id(), run_id, view.root(), &changes[..journaled]);
            written.and_then(|()| disk::sync(&state.dir)).doing("write", "the landing journal")?;
        }
        Ok(Self { view, state, id: proposal.id(), record, changes })
    }

    fn apply(&self, step: steps::Step) -> Result<(), Error> {
        let change = self.changes[step.index];
        let mover = Mover { root: &self.view.0.dir, record: &self.record, id: self.id };
        match mover.forward(step, change) {
            Err(error) if change.is_disposable() => {
                tracing::debug!(%error, path = %change.path, "scratch did not land");
                Ok(())
            }
            applied => applied.doing("change", &change.path),
        }
    }

    fn commit(self) -> Result<(), Error> {
        let journaled = self.changes.iter().filter(|change| change.class != PathClass::Scratch);
        let folders: BTreeSet<_> =
            journaled.filter_map(|change| change.path.as_path().parent()).collect();
        let commit = || {
            if folders.is_empty() {
                return disk::remove_tree(&self.state.dir, LANDING.as_ref());
            }
            for folder in folders {
                let folder = disk::optional(disk::open_folder(&self.view.0.dir, folder))?;
                folder.as_ref().map(disk::sync).transpose()?;
            }
            disk::sync(&self.record)?;
            self.state.dir.rename(LANDING, &self.state.dir, Path::new(UNDO).join(self.id))?;
            if let Err(error) = disk::sync(&self.state.dir) {
                tracing::warn!(%error, "the change landed, but a power failure could still roll it back");
            }
            Ok(())
        };
        commit().doing("commit", "the landing journal")
    }
}

/// Whether the workspace still holds what the change was based on.
fn is_current(
    view: &View,
    proposal: &Proposal,
    change: &Change,
    detail: Detail,
) -> Result<bool, Error> {
    let present = disk::entry_at(&view.0.dir, &change.path, detail).doing("read", &change.path)?;
    let is_made_already = change.is_folder()
        && change.before.is_none()
        && present.as_ref().is_some_and(Entry::is_folder);
    Ok(is_made_already
        || disk::is_same(present.as_ref(), change.before.as_ref())
            && !proposal.stale.contains(&change.path))
}

/// Whether `present` has the content that a change left. Its mode may have met the umask.
pub(crate) fn is_as_left(present: Option<&Entry>, change: &Change) -> bool {
    present.map(|entry| (&entry.kind, entry.digest))
        == change.after.as_ref().map(|entry| (&entry.kind, entry.digest))
}

/// Rolls back a landing that did not commit. Safe to interrupt and to repeat.
pub(crate) fn recover(view: &View, state: &Locked) -> Result<(), Error> {
    let roll_back = || {
        let Some(record) = disk::optional(state.dir.open_dir(LANDING))? else { return Ok(()) };
        match Journal::read(&record)? {
            Some(journal) if !restore(view, &record, &journal)? => {
                let kept = Path::new(UNDO).join(format!("{}.interrupted", journal.id));
                tracing::warn!(record = %kept.display(), "files edited since a crash were not rolled back");
                state.dir.rename(LANDING, &state.dir, kept)
            }
            _ => disk::remove_tree(&state.dir, LANDING.as_ref()),
        }
    };
    roll_back().doing("roll back an interrupted change in", view.root().display())
}

/// Puts back what the journal changed. False if a path was left alone for having been edited since.
fn restore(view: &View, record: &Dir, journal: &Journal) -> io::Result<bool> {
    let mover = Mover { root: &view.0.dir, record, id: &journal.id };
    let (mut reversed, mut is_whole) = (Vec::new(), true);
    for (index, change) in journal.changes.iter().enumerate() {
        mover.remove_temporary(&change.path)?;
        let present = disk::entry_at(&view.0.dir, &change.path, Detail::Hash)?;
        if disk::is_same(present.as_ref(), change.before.as_ref()) {
            continue;
        } else if (present.is_none() || is_as_left(present.as_ref(), change))
            && mover.can_restore(index, change)
        {
            reversed
                .push((index, Change::new(change.path.clone(), present, change.before.clone())));
        } else {
            is_whole = false;
        }
    }
    let changes: Vec<_> = reversed.iter().map(|(_, change)| change).collect();
    for step in steps::order(&changes) {
        let (index, change) = &reversed[step.index];
        mover.backward(steps::Step { index: *index, ..step }, change)?;
    }
    Ok(is_whole)
}
