//! Who has a run. The owner locks one byte of a file, which the system lets go when it dies.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::errno::Errno;
#[cfg(target_os = "linux")]
use nix::fcntl::FcntlArg::{F_OFD_GETLK as ASK, F_OFD_SETLK as TAKE};
// These belong to the process, so they do not keep two owners in one process apart.
#[cfg(not(target_os = "linux"))]
use nix::fcntl::FcntlArg::{F_GETLK as ASK, F_SETLK as TAKE};
use nix::fcntl::fcntl;
use nix::libc::{F_UNLCK, F_WRLCK, SEEK_SET, c_short, flock};

use crate::Timestamp;
use crate::database::beside;

pub(crate) const SUFFIX: &str = "-lock";

/// The lock file. What it takes is held until it is dropped.
#[derive(Debug)]
pub(crate) struct Locks(File);

impl Locks {
    #[expect(clippy::disallowed_methods, reason = "its database: the lock file beside it")]
    pub(crate) fn open(database: &Path) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.write(true).create(true).mode(0o600).open(beside(database, SUFFIX)).map(Self)
    }

    /// False if the run has an owner.
    pub(crate) fn take(&self, run: i64) -> io::Result<bool> {
        match fcntl(&self.0, TAKE(&byte(run))) {
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
            taken => Ok(taken.map(|_| true)?),
        }
    }

    pub(crate) fn is_taken(&self, run: i64) -> bool {
        let mut lock = byte(run);
        fcntl(&self.0, ASK(&mut lock)).is_ok() && lock.l_type != F_UNLCK as c_short
    }
}

fn byte(run: i64) -> flock {
    flock { l_type: F_WRLCK as _, l_whence: SEEK_SET as _, l_start: run as _, l_len: 1, l_pid: 0 }
}

/// This process, as another is told of it.
pub(crate) fn this_process() -> String {
    let host = nix::unistd::gethostname().unwrap_or_default();
    format!("process {} on {}, since {}", std::process::id(), host.display(), Timestamp::now())
}
