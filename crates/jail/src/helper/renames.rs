//! Lets a command rename a folder of an overlay's lower layer.
//!
//! The kernel answers `EXDEV`. `mv` then copies, but `git mv` and `os.rename` fail. So init, which
//! has the command's own rights, first rebuilds the folder in the upper layer.
#![expect(clippy::disallowed_methods, reason = "processes: works inside the sandbox")]

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::libc::{self, AT_FDCWD};
use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::confine::Calls;
use super::listener::{Answer, Call};
use crate::plan::{Mount, Root};

#[cfg(target_arch = "x86_64")]
const WITHOUT_FOLDERS: &[i64] = &[libc::SYS_rename];
#[cfg(not(target_arch = "x86_64"))]
const WITHOUT_FOLDERS: &[i64] = &[];

#[cfg(target_arch = "x86_64")]
const WITHOUT_FLAGS: &[i64] = &[libc::SYS_renameat];
#[cfg(target_arch = "aarch64")]
const WITHOUT_FLAGS: &[i64] = &[38];
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
const WITHOUT_FLAGS: &[i64] = &[];

pub(super) fn calls() -> Calls {
    [WITHOUT_FOLDERS, WITHOUT_FLAGS, &[libc::SYS_renameat2]]
        .concat()
        .into_iter()
        .map(|call| (call, Vec::new()))
        .collect()
}

pub(super) struct Overlays {
    places: Vec<PathBuf>,
    masked: Vec<PathBuf>,
}

impl Overlays {
    /// `None` if the root has none.
    pub(super) fn of(root: &Root) -> Option<Self> {
        let overlays = root
            .mounts
            .iter()
            .filter(|(_, mount)| matches!(mount, Mount::Overlay(_) | Mount::Cache { .. }));
        let places: Vec<_> = overlays.map(|(place, _)| place.into()).collect();
        (!places.is_empty())
            .then(|| Self { places, masked: root.masked.iter().map(Into::into).collect() })
    }

    pub(super) fn answer(&self, call: &Call) -> Answer {
        self.rename_folder(call).map_or(Answer::Proceed, Answer::Done)
    }

    /// `None` leaves the call to the kernel.
    fn rename_folder(&self, call: &Call) -> Option<nix::Result<()>> {
        let [(from_folder, from), (to_folder, to)] = match WITHOUT_FOLDERS.contains(&call.number) {
            true => [(AT_FDCWD, call.args[0]), (AT_FDCWD, call.args[1])],
            false => [(call.int(0), call.args[1]), (call.int(2), call.args[3])],
        };
        let from = call
            .path(from_folder, from)
            .ok()
            .filter(|from| from.symlink_metadata().is_ok_and(|found| found.is_dir()))?;
        let (real, to) = (from.canonicalize().ok()?, call.path(to_folder, to).ok()?);
        let place = self.places.iter().find(|place| real.starts_with(place) && real != **place)?;
        to.parent()?.canonicalize().ok().filter(|folder| folder.starts_with(place))?;
        // A mask cannot move. This error keeps `mv` from copying the rest and deleting it.
        if self.masked.iter().any(|masked| masked.starts_with(&real)) {
            return Some(Err(Errno::EBUSY));
        }
        let flags = RenameFlags::from_bits_retain(if call.number == libc::SYS_renameat2 {
            call.args[4] as u32
        } else {
            0
        });
        match renameat_with(CWD, &from, CWD, &to, flags) {
            Ok(()) => return Some(Ok(())),
            Err(error) => (error == rustix::io::Errno::XDEV).then_some(())?,
        }
        let spare = real.with_file_name(format!(".toprope-rename-{}", uuid::Uuid::now_v7()));
        _ = move_tree(&real, &spare);
        // Whether or not all of it moved, it goes back.
        _ = move_tree(&spare, &real);
        None
    }
}

/// Moves `from` to `to`, or into it if that is there, entry by entry where it has to.
fn move_tree(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error)
            if matches!(error.kind(), ErrorKind::CrossesDevices | ErrorKind::DirectoryNotEmpty) => {
        }
        renamed => return renamed,
    }
    let folder = from.symlink_metadata()?;
    _ = fs::create_dir(to);
    _ = fs::set_permissions(from, Permissions::from_mode(folder.mode() | 0o700));
    for entry in from.read_dir()?.collect::<io::Result<Vec<_>>>()? {
        move_tree(&entry.path(), &to.join(entry.file_name()))?;
    }
    _ = lchown(to, Some(folder.uid()), Some(folder.gid()));
    File::open(to)?.set_modified(folder.modified()?)?;
    fs::set_permissions(to, folder.permissions())?;
    fs::remove_dir(from)
}
