//! Lands a proposal whole, or leaves the workspace as it was.
//!
//! 1. The new files are gathered in the state's `landing` folder, and the journal is written there.
//! 2. Each step renames one file. What it replaces or deletes goes into the same folder.
//! 3. Renaming that folder to `undo/ID` is the commit.
//!
//! A `landing` folder that is found later belongs to a landing that failed or died. It is rolled back.

pub(crate) mod prepare;
mod steps;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use cap_std::fs::Dir;
use toprope_types::{Change, Digest, Entry, PathClass, RelPath};

use self::steps::Mover;
use crate::disk::{self, Detail};
use crate::error::Doing;
use crate::journal::{self, Journal};
use crate::proposal::Contents;
use crate::state::{INTERRUPTED, LANDING, Locked, UNDO};
use crate::tree::Tree;
use crate::{Error, Proposal, View, classify, git, mirror};

pub(crate) fn land(view: &View, proposal: &Proposal, run_id: &str) -> Result<(), Error> {
    let changes = proposal.changes.changes();
    let tree = view.0.tree.reaching(changes.iter().map(|change| change.path.base()));
    let tree = tree.doing("open", "an added folder")?;
    let state = &view.0.state.lock(&tree)?;
    recover(view, state)?;
    if state.dir.is_dir(Path::new(UNDO).join(proposal.id())) {
        return Ok(());
    }
    if changes.iter().any(|change| classify::may_make_scratch(&change.path)) {
        view.remember_ordinary_folders();
    }
    let landed = Landing::begin(view, &tree, state, proposal, run_id).and_then(|landing| {
        steps::order(&landing.changes).into_iter().try_for_each(|step| landing.apply(step))?;
        landing.commit()
    });
    landed.or_else(|error| recover(view, state).and(Err(error)))
}

struct Landing<'a> {
    tree: &'a Tree,
    state: &'a Locked,
    proposal: &'a Proposal,
    record: Dir,
    /// The journal's changes, in its order, and then scratch.
    changes: Vec<&'a Change>,
    /// Each `.git` that changes, with its fingerprint from before.
    repositories: BTreeMap<RelPath, Digest>,
}

impl<'a> Landing<'a> {
    fn begin(
        view: &View,
        tree: &'a Tree,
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
            } else if !is_current(tree, proposal, change, Detail::Hash)? {
                return Err(Error::Conflict(change.path.clone()));
            }
        }
        let journaled = changes.len();
        // An editor's language server writes build output all the time; that costs only the scratch.
        let is_stale =
            |change: &&&Change| !is_current(tree, proposal, change, Detail::Size).unwrap_or(false);
        match scratch.iter().find(is_stale) {
            None => changes.extend(scratch),
            Some(_) if scratch.iter().all(|change| change.is_disposable()) => {}
            Some(stale) => return Err(Error::Conflict(stale.path.clone())),
        }
        let record = state.dir.create_dir(LANDING).and_then(|()| state.dir.open_dir(LANDING));
        let record = record.doing("start", "the landing journal")?;
        for (index, change) in changes.iter().enumerate() {
            prepare::new_file(tree, &record, index, change, &proposal.contents)
                .doing("write", &change.path)?;
        }
        if journaled > 0 {
            let written =
                Journal::write(&record, proposal.id(), run_id, view.root(), &changes[..journaled]);
            written.and_then(|()| disk::sync(&state.dir)).doing("write", "the landing journal")?;
        }
        let in_git = changes.iter().filter(|change| change.class == PathClass::Git);
        let folders: BTreeSet<_> =
            in_git.filter_map(|change| PathClass::managed_folder(&change.path)).collect();
        let repositories =
            folders.into_iter().map(|git| git::fingerprint(tree, &git).map(|before| (git, before)));
        let repositories = repositories.collect::<io::Result<_>>().doing("read", "git's refs")?;
        Ok(Self { tree, state, proposal, record, changes, repositories })
    }

    fn apply(&self, step: steps::Step) -> Result<(), Error> {
        let change = self.changes[step.index];
        let mover = Mover {
            tree: self.tree,
            record: &self.record,
            id: self.proposal.id(),
            keeps_umask: matches!(self.proposal.contents, Contents::Memory(_)),
        };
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
        let folders: BTreeSet<_> = journaled.filter_map(|change| change.path.parent()).collect();
        let commit = || {
            if folders.is_empty() {
                return disk::remove_tree(&self.state.dir, LANDING.as_ref());
            }
            for folder in folders {
                let folder = disk::optional(self.tree.folder(&folder))?;
                folder.as_ref().map(disk::sync).transpose()?;
            }
            if !self.repositories.is_empty() {
                let states = self.repositories.iter().map(|(git, before)| {
                    Ok((
                        git.to_string(),
                        (before.to_string(), git::fingerprint(self.tree, git)?.to_string()),
                    ))
                });
                journal::write_git_states(&self.record, &states.collect::<io::Result<_>>()?)?;
            }
            disk::sync(&self.record)?;
            disk::ensure_folder(&self.state.dir, UNDO)?;
            self.state.dir.rename(
                LANDING,
                &self.state.dir,
                Path::new(UNDO).join(self.proposal.id()),
            )?;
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
    tree: &Tree,
    proposal: &Proposal,
    change: &Change,
    detail: Detail,
) -> Result<bool, Error> {
    let present = tree.entry(&change.path, detail).doing("read", &change.path)?;
    Ok(is_base(present.as_ref(), change) && !proposal.stale.contains(&change.path))
}

/// Whether `change` can be applied to `present`. A new folder may be there already.
pub(crate) fn is_base(present: Option<&Entry>, change: &Change) -> bool {
    change.is_folder() && change.before.is_none() && present.is_some_and(Entry::is_folder)
        || disk::is_same(present, change.before.as_ref())
}

/// Whether `present` has the content that a change left. Its mode may have met the umask.
pub(crate) fn is_as_left(present: Option<&Entry>, change: &Change) -> bool {
    present.map(|entry| (&entry.kind, entry.digest))
        == change.after.as_ref().map(|entry| (&entry.kind, entry.digest))
}

/// Rolls back a command that was at work in place, and a landing that did not commit.
/// Safe to interrupt and to repeat.
pub(crate) fn recover(view: &View, state: &Locked) -> Result<(), Error> {
    let roll_back = || {
        mirror::recover(view, state)?;
        let Some(record) = disk::optional(state.dir.open_dir(LANDING))? else { return Ok(()) };
        match Journal::read(&record)? {
            Some(journal) if !restore(view, &record, &journal)? => {
                let kept = Path::new(UNDO).join(format!("{}{INTERRUPTED}", journal.id));
                view.0.state.notify(format!(
                    "An interrupted change was rolled back, but for the files that were \
                     edited since. Their former contents are in {}.",
                    view.0.state.path().join(&kept).display()
                ));
                disk::ensure_folder(&state.dir, UNDO)?;
                state.dir.rename(LANDING, &state.dir, kept)
            }
            _ => disk::remove_tree(&state.dir, LANDING.as_ref()),
        }
    };
    roll_back().doing("roll back an interrupted change in", view.root().display())
}

/// Puts back what the journal changed. False if a path was left alone for having been edited since.
fn restore(view: &View, record: &Dir, journal: &Journal) -> io::Result<bool> {
    let tree = &view.0.tree.reaching(journal.changes.iter().map(|change| change.path.base()))?;
    let mover = Mover { tree, record, id: &journal.id, keeps_umask: false };
    let (mut reversed, mut is_whole) = (Vec::new(), true);
    for (index, change) in journal.changes.iter().enumerate() {
        mover.remove_temporary(&change.path)?;
        let present = tree.entry(&change.path, Detail::Hash)?;
        if disk::is_same(present.as_ref(), change.before.as_ref()) && !steps::is_closed(&present) {
            continue;
        } else if (present.is_none()
            || is_as_left(present.as_ref(), change)
            || steps::is_closed(&change.before) && present.as_ref().is_some_and(Entry::is_folder))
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
