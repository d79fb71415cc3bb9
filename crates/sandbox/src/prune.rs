//! Removes from the state what is too old or too large, and the state of abandoned workspaces.

use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use cap_std::fs::Dir;

use crate::history::{folders_in, runs};
use crate::state::{
    self, CACHES, COPIES, HELD, INTERRUPTED, LANDING, LOCK, Locked, ROLLED_BACK, UNDO,
};
use crate::{View, disk, mirror};

/// How long the state of a workspace that nobody opens outlives its lock file's time.
const ABANDONED_AFTER: Duration = Duration::from_hours(30 * 24);

/// The furthest that a lock file's time is set ahead. A clock cannot hold every duration.
const MAX_AHEAD: Duration = Duration::from_hours(100 * 365 * 24);

/// How long the further copies and caches last that runs at once have needed.
const SPARE_AFTER: Duration = Duration::from_hours(24);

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
            found.filter(|(_, names)| kind == ROLLED_BACK || names[0].ends_with(INTERRUPTED)),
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
    // So that no other workspace's run takes this state for abandoned while its records are wanted.
    let ahead = age.saturating_sub(ABANDONED_AFTER).min(MAX_AHEAD);
    state::open_lock(state)?.set_modified(now + ahead)?;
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
