//! Counts what the user's hooks do to a run's files as part of the run, so that undo still finds
//! each file as the run left it.

use std::collections::BTreeMap;
use std::io;

use toprope_types::{Change, ChangeSet, Entry, RelPath};

use crate::disk::{self, Detail};
use crate::error::Doing;
use crate::journal::Journal;
use crate::state::UNDO;
use crate::{Error, View, history, landing};

/// Beyond this much text, files are only hashed, and their diff gives no lines.
const MAX_TEXT_BYTES: u64 = 32 << 20;

/// Some paths as they were at one moment.
#[derive(Debug)]
pub struct Noted(BTreeMap<RelPath, Option<Entry>>);

pub(crate) fn note<'p>(view: &View, paths: impl IntoIterator<Item = &'p RelPath>) -> Noted {
    let mut bytes = 0;
    let entries = paths.into_iter().filter_map(|path| {
        let detail = if bytes < MAX_TEXT_BYTES { Detail::Text } else { Detail::Hash };
        let entry = view.0.tree.entry(path, detail).ok()?;
        bytes += entry.as_ref().map_or(0, |entry| entry.size);
        Some((path.clone(), entry))
    });
    Noted(entries.collect())
}

pub(crate) fn adopt(view: &View, Noted(noted): Noted, run_id: &str) -> Result<ChangeSet, Error> {
    let mut changes = Vec::new();
    for (path, before) in noted {
        let now = |detail| view.0.tree.entry(&path, detail).doing("read", &path);
        let present = now(Detail::Hash)?;
        if !disk::is_same(before.as_ref(), present.as_ref())
            && !present.is_some_and(|now| now.is_folder())
        {
            let after = now(Detail::Text)?;
            changes.push(Change::new(path, before, after));
        }
    }
    let changes = ChangeSet::new(changes);
    if !changes.changes().is_empty() {
        let locked = view.0.state.lock(&view.0.tree)?;
        amend(view, &locked.dir, &changes, run_id).doing("amend", "the undo records")?;
    }
    Ok(changes)
}

/// Each change goes into the run's last record of its path, unless the user had edited the file since.
fn amend(
    view: &View,
    state: &cap_std::fs::Dir,
    changes: &ChangeSet,
    run_id: &str,
) -> io::Result<()> {
    let run = history::runs(state)?.into_iter().find(|run| run.run_id == run_id);
    let mut open: BTreeMap<_, _> =
        changes.changes().iter().map(|change| (&change.path, change)).collect();
    for id in run.iter().flat_map(|run| run.change_sets.iter().rev()) {
        let dir = state.open_dir(UNDO)?.open_dir(id)?;
        let Some(mut record) = Journal::read(&dir)?.filter(|_| !open.is_empty()) else { break };
        let mut is_amended = false;
        for recorded in &mut record.changes {
            if let Some(change) = open.remove(&recorded.path)
                && landing::is_as_left(change.before.as_ref(), recorded)
            {
                recorded.after.clone_from(&change.after);
                is_amended = true;
            }
        }
        if is_amended {
            Journal::write(&dir, id, run_id, view.root(), &Vec::from_iter(&record.changes))?;
        }
    }
    Ok(())
}
