//! A command that works in place: the snapshot before it, and the roll-back after.
//!
//! The workspace is put back as soon as the command ends, and its changes then land like any
//! others. While the file `pulse` exists the workspace may hold a command's changes. Whoever runs
//! the command locks that file, keeps its time fresh, and writes to it when no process is left.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use cap_std::fs::{Dir, OpenOptions};
use toprope_types::RelPath;

use super::roll_back::{Crash, roll_back};
use super::{Harvest, Kept, Mirror, Purpose, read_manifest};
use crate::hidden::Masks;
use crate::state::{Locked, SNAPSHOT};
use crate::tree::Tree;
use crate::{View, disk};

const PULSE: &str = "pulse";
const BEGUN: &str = "rolling-back";

/// How long a command's processes get to end.
const END_WAIT: Duration = Duration::from_secs(15);

/// How long a command may have gone on after its last pulse, if its end is not on record.
const PULSE_GAP: Duration = Duration::from_secs(1);

/// Holds the workspace's lock. Dropping it puts the workspace back.
#[derive(Debug)]
pub(crate) struct Snapshot {
    view: View,
    locked: Locked,
    mirror: Mirror,
    hidden: Vec<RelPath>,
}

impl Snapshot {
    pub(crate) fn take(view: &View, locked: Locked, masks: &Masks) -> io::Result<Self> {
        let dir = disk::ensure_folder(&locked.dir, SNAPSHOT)?;
        let mirror = Mirror::sync(view, &dir, Purpose::Snapshot, masks)?;
        disk::optional(dir.remove_file(BEGUN))?;
        disk::create(&dir, PULSE, 0o600)?;
        let snapshot = Self { view: view.clone(), locked, mirror, hidden: masks.hidden.clone() };
        disk::sync(&dir).map(|()| snapshot)
    }

    pub(crate) fn pulse(&self) -> PathBuf {
        self.view.0.state.path().join(SNAPSHOT).join(PULSE)
    }

    /// Moves the command's changes to `upper`, and leaves the workspace as it was.
    pub(crate) fn put_back(&self, upper: &Tree) -> io::Result<(Harvest, Option<Kept>)> {
        let dir = self.locked.dir.open_dir(SNAPSHOT)?;
        let _pulse = wait_for_end(&dir)?;
        begin(&dir);
        let done = roll_back(&self.view, &self.view.0.tree, &self.mirror, upper, None)?;
        dir.remove_file(PULSE).map(|()| done)
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if let Err(error) = recover(&self.view, &self.locked) {
            self.view.0.state.notify(format!(
                "A command's changes could not be rolled back ({error}). The next \
                 toprope command here tries again."
            ));
            return;
        }
        // Secrets are not left lying in the state folder.
        for path in &self.hidden {
            let (parent, name) = (self.mirror.copy.parent(path), path.file_name());
            _ = parent
                .and_then(|dir| dir.remove_file(name).or_else(|_| disk::remove_tree(&dir, name)));
        }
    }
}

/// Whether the workspace of this state folder may hold a command's changes.
pub(crate) fn is_pending(state: &Dir) -> bool {
    state.exists(format!("{SNAPSHOT}/{PULSE}"))
}

/// Rolls back a command whose run died or gave it up. What has changed since it ended is left.
pub(crate) fn recover(view: &View, locked: &Locked) -> io::Result<()> {
    if !is_pending(&locked.dir) {
        return Ok(());
    }
    let dir = locked.dir.open_dir(SNAPSHOT)?;
    let pulse = wait_for_end(&dir)?;
    let last = pulse.metadata()?;
    let ended = last.modified()? + if last.len() == 0 { PULSE_GAP } else { Duration::ZERO };
    let (crash, manifest) = (Crash { ended, has_begun: !begin(&dir) }, read_manifest(&dir)?);
    let bases = || manifest.keys().filter(|path| path.is_root()).map(RelPath::base);
    let tree = view.0.tree.only(bases()).reaching(bases())?;
    let lease = view.0.state.lease().map_err(io::Error::other)?;
    let mirror = Mirror { copy: tree.twin_in(&dir)?, manifest };
    roll_back(view, &tree, &mirror, &tree.twin_in(&lease.dir)?, Some(crash))?;
    dir.remove_file(PULSE)
}

/// Notes that a roll-back has begun. False if one had already. On a full disk it goes ahead unnoted.
fn begin(dir: &Dir) -> bool {
    disk::create(dir, BEGUN, 0o600).is_ok()
}

fn wait_for_end(dir: &Dir) -> io::Result<File> {
    let (pulse, deadline) = (
        dir.open_with(PULSE, OpenOptions::new().write(true))?.into_std(),
        Instant::now() + END_WAIT,
    );
    while pulse.try_lock().is_err() {
        if Instant::now() > deadline {
            return Err(io::Error::other("the command is still running"));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(pulse)
}
