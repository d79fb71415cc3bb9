//! The undo records of a workspace, by run, and their pruning.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use cap_std::fs::Dir;
use toprope_types::{Change, ChangeSet, Entry, PathClass, RelPath};

use crate::disk::{self, Detail};
use crate::journal::{self, Journal};
use crate::state::{self, CACHES, COPIES, HELD, LANDING, LOCK, Locked, ROLLED_BACK, UNDO};
use crate::{View, mirror};

/// Beyond this much text, files have none in a net change.
const MAX_TEXT_BYTES: u64 = 64 << 20;

/// How long the state of a workspace that nobody opens outlives its lock file's time.
const ABANDONED_AFTER: Duration = Duration::from_hours(30 * 24);

/// How long the further copies and caches last that runs at once have needed.
const SPARE_AFTER: Duration = Duration::from_hours(24);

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
        let Some(id) = name.into_string().ok().filter(|id| !id.ends_with(".interrupted")) else {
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
        .filter(|name| **name > *id && !name.ends_with(".interrupted"))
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

fn folders_in(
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

/// Removes whole runs, oldest first, until none is older than `age` and all fit `bytes`. The same
/// goes for what was rolled back. The latest of each stays whatever its size. What is held goes by
/// its age alone, and no sooner than an abandoned workspace would.
pub(crate) fn prune(view: &View, locked: &Locked, age: Duration, bytes: u64) -> io::Result<()> {
    let (state, now) = (&locked.dir, SystemTime::now());
    let by_run = runs(state)?
        .into_iter()
        .map(|run| (run.time, run.change_sets.iter().map(|id| format!("{UNDO}/{id}")).collect()));
    let mut others: Vec<(SystemTime, Vec<String>)> = Vec::new();
    for kind in [UNDO, ROLLED_BACK] {
        let found = folders_in(state, kind)?
            .map(|(name, _, time)| (time, vec![format!("{kind}/{}", name.display())]));
        others.extend(
            found.filter(|(_, names)| kind == ROLLED_BACK || names[0].ends_with(".interrupted")),
        );
    }
    others.sort_by(|a, b| b.cmp(a));
    for groups in [by_run.collect(), others] {
        let mut total = 0u64;
        for (index, (time, names)) in groups.iter().enumerate() {
            let sizes = names
                .iter()
                .filter_map(|name| state.open_dir(name).ok())
                .map(|dir| disk::size_of_tree(&dir, 0));
            total = sizes.fold(total, u64::saturating_add);
            if now.duration_since(*time).is_ok_and(|old| old > age) || index > 0 && total > bytes {
                names.iter().try_for_each(|name| discard(state, name))?;
            }
        }
    }
    for (name, _, time) in folders_in(state, HELD)? {
        if now.duration_since(time).is_ok_and(|old| old > age.max(ABANDONED_AFTER)) {
            discard(state, &format!("{HELD}/{}", name.display()))?;
        }
    }
    for kind in [CACHES, COPIES] {
        let spare = folders_in(state, kind)?
            .filter(|(name, _, time)| name != "0" && *time + SPARE_AFTER < now);
        for (name, dir, _) in spare {
            let lock = state::open_lock(&dir)?;
            if lock.try_lock().is_ok() {
                discard(state, &format!("{kind}/{}", name.display()))?;
            }
        }
    }
    state::open_lock(state)?.set_modified(now + age.saturating_sub(ABANDONED_AFTER))?;
    view.0.state.siblings().map_or(Ok(()), |all| remove_abandoned(&all, now))
}

/// The record goes first, so that a crash leaves none with files missing.
pub(crate) fn discard(state: &Dir, name: &str) -> io::Result<()> {
    let trash = format!("{}/{}", state::STAGES, state::new_id());
    disk::ensure_folder(state, state::STAGES)?;
    state.rename(name, state, &trash)?;
    disk::remove_tree(state, trash.as_ref())
}

/// Marks a state folder as in use.
pub(crate) fn touch(state: &Dir) -> io::Result<()> {
    let (lock, now) = (state::open_lock(state)?, SystemTime::now());
    match now.duration_since(lock.metadata()?.modified()?) {
        Ok(idle) if idle > Duration::from_hours(1) => lock.set_modified(now),
        _ => Ok(()),
    }
}

/// Removes the state of workspaces that nobody has opened for long, unless one awaits a roll-back.
fn remove_abandoned(all: &Dir, now: SystemTime) -> io::Result<()> {
    for (name, _) in disk::list(all)? {
        let used = all.metadata(Path::new(&name).join(LOCK)).and_then(|lock| lock.modified());
        if used.is_ok_and(|used| used.into_std() + ABANDONED_AFTER < now) {
            let state = all.open_dir(&name)?;
            let lock = state::open_lock(&state)?;
            if lock.try_lock().is_ok()
                && !state.exists(LANDING)
                && !mirror::is_pending(&state)
                && state::sweep(&state)?
            {
                disk::remove_tree(all, &name)?;
            }
        }
    }
    Ok(())
}
