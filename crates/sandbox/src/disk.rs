//! File operations below a directory handle. None follows a symlink.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{
    Dir, DirBuilder, DirBuilderExt, FileType, MetadataExt, OpenOptions, OpenOptionsExt,
};
use toprope_types::{Digest, Entry, EntryKind};

/// Folders nested deeper than this are not followed.
pub(crate) const MAX_DEPTH: usize = 200;

/// How much of a file an [`Entry`] is to describe.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Size,
    Hash,
    Text,
}

/// Turns "there is no such thing" into `None`.
pub(crate) fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

pub(crate) fn open_folder(root: &Dir, path: &Path) -> io::Result<Dir> {
    path.iter().try_fold(root.try_clone()?, |dir, name| {
        dir.open_dir_nofollow(name).map_err(|error| match dir.symlink_metadata(name) {
            Ok(metadata) if !metadata.is_dir() => ErrorKind::NotADirectory.into(),
            _ => error,
        })
    })
}

/// Opens a private folder, making it if it is not there.
pub(crate) fn ensure_folder(dir: &Dir, name: impl AsRef<Path>) -> io::Result<Dir> {
    dir.open_dir_nofollow(&name).or_else(|_| {
        tolerate(
            dir.create_dir_with(&name, DirBuilder::new().mode(0o700)),
            ErrorKind::AlreadyExists,
        )?;
        dir.open_dir_nofollow(name)
    })
}

pub(crate) fn tolerate(result: io::Result<()>, harmless: ErrorKind) -> io::Result<()> {
    result.or_else(|error| if error.kind() == harmless { Ok(()) } else { Err(error) })
}

/// A folder's contents in name order.
pub(crate) fn list(dir: &Dir) -> io::Result<Vec<(OsString, FileType)>> {
    let entries =
        dir.entries()?.map(|entry| entry.and_then(|e| Ok((e.file_name(), e.file_type()?))));
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

/// Opens a regular file. A FIFO put in its place neither blocks nor opens.
pub(crate) fn open_file(dir: &Dir, name: &OsStr) -> io::Result<File> {
    let file = dir
        .open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))?;
    match file.metadata()?.is_file() {
        true => Ok(file.into_std()),
        false => Err(io::Error::other("it is not a regular file")),
    }
}

/// All that `reader` yields, which must be at most `limit` bytes.
pub(crate) fn read_all(reader: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match reader.take(limit.saturating_add(1)).read_to_end(&mut bytes)? as u64 > limit {
        true => Err(io::Error::new(ErrorKind::FileTooLarge, format!("it is over {limit} bytes"))),
        false => Ok(bytes),
    }
}

/// A regular file's content, which must be at most `limit` bytes.
pub(crate) fn read(dir: &Dir, name: impl AsRef<OsStr>, limit: u64) -> io::Result<Vec<u8>> {
    read_all(open_file(dir, name.as_ref())?, limit)
}

/// The state of a name. Sockets, FIFOs and devices count as absent.
pub(crate) fn entry(dir: &Dir, name: &OsStr, detail: Detail) -> io::Result<Option<Entry>> {
    let Some(metadata) = optional(dir.symlink_metadata(name))? else { return Ok(None) };
    let mode = metadata.mode() & 0o777;
    Ok(Some(if metadata.is_dir() {
        Entry::new(EntryKind::Folder, mode)
    } else if metadata.is_symlink() {
        Entry::new(EntryKind::Symlink(dir.read_link_contents(name)?), 0o777)
    } else if !metadata.is_file() {
        return Ok(None);
    } else if detail == Detail::Text && metadata.len() <= Entry::MAX_TEXT_BYTES {
        Entry::file(&read(dir, name, Entry::MAX_TEXT_BYTES)?, mode)
    } else {
        let mut entry = Entry::new(EntryKind::File, mode);
        entry.size = metadata.len();
        if detail != Detail::Size {
            entry.digest = Some(Digest::of_reader(open_file(dir, name)?)?);
        }
        entry
    }))
}

/// Creates a file whose mode is `mode` less the umask.
pub(crate) fn create(dir: &Dir, name: impl AsRef<Path>, mode: u32) -> io::Result<File> {
    Ok(dir.open_with(name, OpenOptions::new().write(true).create_new(true).mode(mode))?.into_std())
}

/// Creates or replaces a file in one step, and gives it back open.
pub(crate) fn replace(
    dir: &Dir,
    name: impl AsRef<Path>,
    bytes: &[u8],
    mode: u32,
) -> io::Result<File> {
    let temporary = format!(".toprope-{}.tmp", crate::state::new_id());
    let written = create(dir, &temporary, mode).and_then(|mut file| {
        file.write_all(bytes)?;
        dir.rename(&temporary, dir, name).map(|()| file)
    });
    written.inspect_err(|_| _ = dir.remove_file(&temporary))
}

pub(crate) fn set_mode(dir: &Dir, name: &OsStr, mode: u32) -> io::Result<()> {
    dir.set_permissions(name, cap_std::fs::Permissions::from_std(Permissions::from_mode(mode)))
}

/// Sets the mode of a folder that may not even be searched.
pub(crate) fn set_own_mode(dir: &Dir, mode: u32) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    let (handle, mode) =
        (format!("/proc/self/fd/{}", dir.as_raw_fd()), rustix::fs::Mode::from_raw_mode(mode as _));
    Ok(rustix::fs::fchmod(dir, mode).or_else(|_| rustix::fs::chmod(handle, mode))?)
}

/// Gives `file` the mode and, where that is allowed, the owner of another.
pub(crate) fn adopt(file: &File, mode: u32, (uid, gid): (u32, u32)) -> io::Result<()> {
    use std::os::unix::fs::fchown;
    if let Err(error) =
        fchown(file, Some(uid), Some(gid)).or_else(|_| fchown(file, None, Some(gid)))
    {
        tracing::debug!(%error, "the owner is not kept");
    }
    file.set_permissions(Permissions::from_mode(mode))
}

/// Copies a file with its mode, owner and time, to a name that is free.
pub(crate) fn duplicate(from: (&Dir, &OsStr), to: (&Dir, &OsStr)) -> io::Result<File> {
    use std::os::unix::fs::MetadataExt;
    let mut source = open_file(from.0, from.1)?;
    let (metadata, mut copy) = (source.metadata()?, create(to.0, to.1, 0o600)?);
    let copied = io::copy(&mut source, &mut copy).and_then(|_| {
        copy.set_modified(metadata.modified()?)?;
        adopt(&copy, metadata.mode() & 0o777, (metadata.uid(), metadata.gid()))
    });
    copied.map(|()| copy).inspect_err(|_| _ = to.0.remove_file(to.1))
}

/// The same, durably and over any file. `to` appears whole or not at all.
pub(crate) fn copy(from: (&Dir, &OsStr), to: (&Dir, &OsStr), temporary: &str) -> io::Result<()> {
    let copied = duplicate(from, (to.0, temporary.as_ref()))?.sync_all();
    let renamed = copied.and_then(|()| to.0.rename(temporary, to.0, to.1));
    renamed.inspect_err(|_| _ = to.0.remove_file(temporary))
}

/// Moves a file by rename or, across file systems, by [`copy`].
pub(crate) fn transfer(
    from: (&Dir, &OsStr),
    to: (&Dir, &OsStr),
    temporary: &str,
) -> io::Result<()> {
    match from.0.rename(from.1, to.0, to.1) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            copy(from, to, temporary).and_then(|()| from.0.remove_file(from.1))
        }
        renamed => renamed,
    }
}

/// Makes a folder's list of names durable.
pub(crate) fn sync(dir: &Dir) -> io::Result<()> {
    dir.open(".")?.sync_all()
}

/// Removes a tree of ours, even where a command or the kernel took its permissions away.
pub(crate) fn remove_tree(dir: &Dir, name: &OsStr) -> io::Result<()> {
    fn unlock(dir: &Dir, name: &OsStr, depth: usize) -> io::Result<()> {
        set_mode(dir, name, 0o700)?;
        let inner = dir.open_dir_nofollow(name)?;
        let mut folders =
            list(&inner)?.into_iter().filter(|(_, kind)| kind.is_dir() && depth < MAX_DEPTH);
        folders.try_for_each(|(name, _)| unlock(&inner, &name, depth + 1))
    }
    dir.remove_dir_all(name)
        .or_else(|_| unlock(dir, name, 0).and_then(|()| dir.remove_dir_all(name)))
}

/// The bytes in the files below a folder.
pub(crate) fn size_of_tree(dir: &Dir, depth: usize) -> u64 {
    let size = |(name, kind): (OsString, FileType)| match kind.is_dir() && depth < MAX_DEPTH {
        true => dir.open_dir_nofollow(name).map_or(0, |inner| size_of_tree(&inner, depth + 1)),
        false => dir.symlink_metadata(name).map_or(0, |metadata| metadata.len()),
    };
    list(dir).unwrap_or_default().into_iter().map(size).fold(0, u64::saturating_add)
}

/// Whether a state is that of a regular file.
pub(crate) fn has_file(entry: &Option<Entry>) -> bool {
    entry.as_ref().is_some_and(|entry| entry.kind == EntryKind::File)
}

/// Whether two states are both absent, or alike in kind, mode and content.
pub(crate) fn is_same(a: Option<&Entry>, b: Option<&Entry>) -> bool {
    a.zip(b).map_or(a.is_none() && b.is_none(), |(a, b)| a.same_as(b))
}
