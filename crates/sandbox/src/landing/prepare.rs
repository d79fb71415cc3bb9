//! Gathers a landing's new files, so that all that can run out of space happens before the first step.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use cap_std::fs::{Dir, MetadataExt};
use toprope_types::{Change, Digest, EntryKind, PathClass};

use crate::disk;
use crate::proposal::Contents;
use crate::tree::Tree;

pub(crate) const DAMAGED: &str = "its saved copy is damaged";

pub(crate) fn new_name(index: usize) -> OsString {
    format!("new-{index}").into()
}

/// Puts the file that a change leaves, if it leaves one, into `record`.
pub(super) fn new_file(
    tree: &Tree,
    record: &Dir,
    index: usize,
    change: &Change,
    contents: &Contents,
) -> io::Result<()> {
    let Some(after) = change.after.as_ref().filter(|after| after.kind == EntryKind::File) else {
        return Ok(());
    };
    let (name, path) = (new_name(index), &change.path);
    let file = match contents {
        Contents::Memory(files) => {
            let mut file = disk::create(record, &name, after.mode)?;
            file.write_all(files.get(path).ok_or(ErrorKind::NotFound)?)?;
            file
        }
        Contents::Upper { tree, .. } => {
            tree.parent(path)?.rename(path.file_name(), record, &name)?;
            let file = disk::open_file(record, &name)?;
            strip_overlay_marks(&file)?;
            file.set_permissions(Permissions::from_mode(after.mode))?;
            file
        }
        Contents::Saved { dir, names } => {
            let saved = names.get(path).ok_or(ErrorKind::NotFound)?;
            let mut file = disk::create(record, &name, 0o600)?;
            io::copy(&mut disk::open_file(dir, saved.as_os_str())?, &mut file)?;
            let is_hashed = change.class != PathClass::Scratch;
            if is_hashed
                && after.digest != Some(Digest::of_reader(disk::open_file(record, &name)?)?)
            {
                return Err(io::Error::other(DAMAGED));
            }
            let old = dir.symlink_metadata(saved)?;
            // With a new time the index would vouch for files that changed in the second it was
            // written, and build output for sources that changed since.
            if matches!(change.class, PathClass::Git | PathClass::Scratch) {
                file.set_modified(old.modified()?.into_std())?;
            }
            disk::adopt(&file, after.mode, (old.uid(), old.gid()))?;
            file
        }
    };
    if let Some(old) = tree.metadata(path)?.filter(|old| old.is_file()) {
        disk::adopt(&file, after.mode, (old.uid(), old.gid()))?;
    }
    sync(&file, change)
}

/// What can be built or fetched again is not worth a wait for each file.
pub(crate) fn sync(file: &File, change: &Change) -> io::Result<()> {
    match change.class {
        PathClass::Scratch | PathClass::Dependency => Ok(()),
        _ => file.sync_all(),
    }
}

fn strip_overlay_marks(file: &File) -> io::Result<()> {
    let mut names = [0; 4096];
    let length = rustix::fs::flistxattr(file, &mut names).unwrap_or(0);
    let mut marks =
        names[..length].split(|byte| *byte == 0).filter(|name| name.starts_with(b"user.overlay."));
    marks.try_for_each(|name| {
        file.set_permissions(Permissions::from_mode(0o600))?;
        Ok(rustix::fs::fremovexattr(file, OsStr::from_bytes(name))?)
    })
}
