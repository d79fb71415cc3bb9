//! The undo records of a workspace, by run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::time::SystemTime;

use cap_std::fs::Dir;
use toprope_types::{Change, ChangeSet, Entry, PathClass, RelPath};

use crate::View;
use crate::disk::{self, Detail};
use crate::journal::{self, Journal};
use crate::state::{INTERRUPTED, UNDO};

/// Beyond this much text, files have none in a net change.
const MAX_TEXT_BYTES: u64 = 64 << 20;

/// A run that changed files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PastRun {
    /// Its id.
    pub run_id: String,
    /// When its last change set landed.
    pub time: SystemTime,
    /// The ids of its change sets, oldest first.
    pub change_sets: Vec<String>,
}

/// The runs that have undo records, the latest first.
pub(crate) fn runs(state: &Dir) -> io::Result<Vec<PastRun>> {
    let mut runs: Vec<PastRun> = Vec::new();
    for (name, dir, time) in folders_in(state, UNDO)? {
        let Some(id) = name.into_string().ok().filter(|id| !id.ends_with(INTERRUPTED)) else {
            continue;
        };
        let Ok(journal::Head { run_id }) = journal::read_head(&dir) else { continue };
        match runs.iter_mut().rev().find(|run| run.run_id == run_id) {
            Some(run) => {
                run.change_sets.push(id);
                run.time = run.time.max(time);
            }
            None => runs.push(PastRun { run_id, time, change_sets: vec![id] }),
        }
    }
    runs.sort_by(|a, b| (b.time, b.change_sets.last()).cmp(&(a.time, a.change_sets.last())));
    Ok(runs)
}

/// The ids of the change sets of `run_id` that sort after `id`, and so are younger.
pub(crate) fn landed_after(state: &Dir, run_id: &str, id: &str) -> io::Result<Vec<String>> {
    let records = state.open_dir(UNDO)?;
    let names = disk::list(&records)?.into_iter().filter_map(|(name, _)| name.into_string().ok());
    let is_of_run = |name: &String| {
        let head = records.open_dir(name).and_then(|dir| journal::read_head(&dir));
        head.is_ok_and(|head| head.run_id == run_id)
    };
    Ok(names
        .filter(|name| **name > *id && !name.ends_with(INTERRUPTED))
        .filter(is_of_run)
        .collect())
}

/// What the change sets `ids` did together. A new file has its text if it is still as they left it.
pub(crate) fn net_change(view: &View, state: &Dir, ids: &[String]) -> io::Result<ChangeSet> {
    let mut all: BTreeMap<RelPath, Change> = BTreeMap::new();
    let mut text_bytes = 0;
    let mut add_text = |side: &mut Option<Entry>, read: &dyn Fn() -> io::Result<Option<Entry>>| {
        if let Some(entry) = side.as_mut().filter(|_| text_bytes < MAX_TEXT_BYTES) {
            text_bytes += entry.size.min(Entry::MAX_TEXT_BYTES);
            let same = read().ok().flatten().filter(|found| found.digest == entry.digest);
            entry.text = same.and_then(|found| found.text);
        }
    };
    for id in ids {
        let Some(dir) = disk::optional(state.open_dir(Path::new(UNDO).join(id)))? else { continue };
        let changes = Journal::read(&dir)?.into_iter().flat_map(|journal| journal.changes);
        for (index, mut change) in changes.enumerate() {
            if let Some(earlier) = all.remove(&change.path) {
                change.before = earlier.before;
            } else if change.class == PathClass::Ordinary {
                add_text(&mut change.before, &|| {
                    disk::entry(&dir, &journal::old_name(index), Detail::Text)
                });
            }
            all.insert(change.path.clone(), change);
        }
    }
    for Change { path, after, .. } in
        all.values_mut().filter(|one| one.class == PathClass::Ordinary)
    {
        add_text(after, &|| view.0.tree.entry(path, Detail::Text));
    }
    Ok(ChangeSet::new(all.into_values().collect()))
}

/// Each folder in the state's folder `kind`, with its name and when it last changed.
pub(crate) fn folders_in(
    state: &Dir,
    kind: &str,
) -> io::Result<impl Iterator<Item = (OsString, Dir, SystemTime)> + use<>> {
    let all = disk::optional(state.open_dir(kind))?;
    let names = all.as_ref().map(disk::list).transpose()?.unwrap_or_default();
    Ok(names.into_iter().filter_map(move |(name, _)| {
        let dir = all.as_ref()?.open_dir(&name).ok()?;
        let time = dir.dir_metadata().ok()?.modified().ok()?.into_std();
        Some((name, dir, time))
    }))
}
