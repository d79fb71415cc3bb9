//! What tells, without reading a file, that it has not changed.

use std::path::Path;
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, Metadata, MetadataExt};
use rustix::fs::AtFlags;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Folder,
    Symlink,
    /// A socket, a FIFO or a device.
    Special,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) kind: Kind,
    pub(crate) mode: u32,
    pub(crate) owner: (u32, u32),
    /// The device, and the number on it.
    pub(crate) inode: (u64, u64),
    size: u64,
    modified: (i64, i64),
    /// No program can set this one.
    changed: (i64, i64),
}

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        let kind = match metadata.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_symlink() => Kind::Symlink,
            _ => Kind::Special,
        };
        Self {
            kind,
            mode: metadata.mode() & 0o7777,
            owner: (metadata.uid(), metadata.gid()),
            inode: (metadata.dev(), metadata.ino()),
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Whether this is still the stamp of `path`, by one system call.
    #[allow(clippy::useless_conversion, reason = "the fields' types differ by platform")]
    pub(crate) fn is_at(&self, top: &Dir, path: &Path) -> bool {
        rustix::fs::statat(top, path, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|now| {
            let changed = i64::from(now.st_ctime) == self.changed.0
                && i64::try_from(now.st_ctime_nsec) == Ok(self.changed.1);
            changed && u64::from(now.st_ino) == self.inode.1
        })
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    /// Whether both are alike but for the time of change, which a new hard link moves too.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        *self == Self { changed: self.changed, ..*other }
    }

    /// Those of the owner's `bits` that it does not have. Of a file only reading is asked.
    pub(crate) fn lacks(&self, bits: u32) -> u32 {
        match self.kind {
            Kind::Folder => bits & !self.mode,
            Kind::File => bits & 0o400 & !self.mode,
            _ => 0,
        }
    }

    pub(crate) fn has_content_of(&self, other: &Self) -> bool {
        (self.size, self.modified) == (other.size, other.modified)
    }

    pub(crate) fn changed_at(&self) -> SystemTime {
        time_of(self.changed)
    }

    /// How long until a further change is sure to get a later time.
    pub(crate) fn settles_in(&self) -> Duration {
        settles_in(self.changed, SystemTime::now())
    }
}

fn time_of((seconds, nanoseconds): (i64, i64)) -> SystemTime {
    let (seconds, nanoseconds) = (seconds.try_into(), nanoseconds.try_into());
    SystemTime::UNIX_EPOCH + Duration::new(seconds.unwrap_or(0), nanoseconds.unwrap_or(0))
}

/// The longest tick of the kernel's clock, and a little more.
pub(crate) const TICK: Duration = Duration::from_millis(12);

/// How long after `now` a change is sure to get a later time than `changed`. File systems count in
/// ticks of the kernel's clock, or in whole seconds.
pub(crate) fn settles_in(changed: (i64, i64), now: SystemTime) -> Duration {
    let tick = if changed.1 == 0 { Duration::from_secs(2) } else { TICK };
    (time_of(changed) + tick).duration_since(now).unwrap_or_default().min(tick)
}
