//! The files of suites and their copies, with errors that name the path.
//!
//! What copies, hashes or removes a folder follows no symlink below it. Plain paths are safe for that,
//! since no command is alive in a copy while it is worked on.
#![expect(clippy::disallowed_methods, reason = "files: suites and their throwaway copies")]

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use toprope_types::{Digest, spelled};
use walkdir::{DirEntry, WalkDir};

use crate::error::Doing;
use crate::{Error, results};

/// What is in `folder`, each folder before its contents, without git's history, results and `left_out`.
fn entries<'a>(
    folder: &'a Path,
    left_out: &'a [PathBuf],
) -> impl Iterator<Item = Result<(PathBuf, DirEntry), Error>> + 'a {
    let is_wanted = |entry: &DirEntry| {
        entry.file_name() != ".git"
            && !left_out.iter().any(|path| path == entry.path())
            && !(entry.file_type().is_dir() && results::lie_in(entry.path()))
    };
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    walk.filter_entry(is_wanted).map(move |entry| {
        let entry = entry.doing("list", folder)?;
        Ok((entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_owned(), entry))
    })
}

fn is_program(entry: &DirEntry) -> io::Result<bool> {
    Ok(entry.metadata()?.permissions().mode() & 0o100 != 0)
}

/// A hash of the files that [`lay_over`] would copy, which is the same in every checkout.
pub(crate) fn digest(folder: &Path, left_out: &[PathBuf]) -> Result<Digest, Error> {
    let describe = |entry: &DirEntry| match entry.file_type() {
        kind if kind.is_symlink() => {
            Ok(format!("-> \"{}\"", spelled(&fs::read_link(entry.path())?)))
        }
        kind if kind.is_file() => {
            Ok(format!("{} {}", Digest::of_reader(File::open(entry.path())?)?, is_program(entry)?))
        }
        _ => io::Result::Ok(String::new()),
    };
    let mut listing = String::new();
    for entry in entries(folder, left_out) {
        let (name, entry) = entry?;
        if !entry.file_type().is_dir() {
            let described = describe(&entry).doing("read", entry.path())?;
            listing += &format!("\"{}\" {described}\n", spelled(&name));
        }
    }
    Ok(Digest::of(listing.as_bytes()))
}

/// Copies what is in `from` into `to`. Folders are merged, and anything else in the way is removed.
pub(crate) fn lay_over(from: &Path, to: &Path, left_out: &[PathBuf]) -> Result<(), Error> {
    for entry in entries(from, left_out) {
        let (name, entry) = entry?;
        let (target, kind) = (to.join(name), entry.file_type());
        if kind.is_dir() && target.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            continue;
        }
        remove(&target)?;
        let copy = || {
            if kind.is_dir() {
                fs::create_dir(&target)?;
            } else if kind.is_symlink() {
                symlink(fs::read_link(entry.path())?, &target)?;
            } else if kind.is_file() {
                let mut file = File::create_new(&target)?;
                io::copy(&mut File::open(entry.path())?, &mut file)?;
                let mode = if is_program(&entry)? { 0o755 } else { 0o644 };
                file.set_permissions(Permissions::from_mode(mode))?;
            }
            io::Result::Ok(())
        };
        copy().doing("copy", entry.path())?;
    }
    Ok(())
}

/// Gives the owner back every folder and file from `top` down, and lists the `.git`s below its own.
pub(crate) fn reclaim(top: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut waiting, mut repositories) = (vec![top.to_owned()], Vec::new());
    while let Some(path) = waiting.pop() {
        let found = path.symlink_metadata()?;
        let (mode, needed) =
            (found.permissions().mode(), if found.is_dir() { 0o700 } else { 0o400 });
        if !found.is_symlink() && mode & needed != needed {
            fs::set_permissions(&path, Permissions::from_mode(mode | needed))?;
        }
        if found.is_dir() {
            for entry in path.read_dir()? {
                waiting.push(entry?.path());
            }
        }
        if path.ends_with(".git") && path.parent() != Some(top) {
            repositories.push(path);
        }
    }
    Ok(repositories)
}

/// Removes whatever is at `path`, if anything is.
pub(crate) fn remove(path: &Path) -> Result<(), Error> {
    let removed = match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path)
            .or_else(|_| reclaim(path).and_then(|_| fs::remove_dir_all(path))),
        _ => fs::remove_file(path),
    };
    removed.doing("remove", path)
}

/// Removes `folder` if nothing is in it.
pub(crate) fn remove_if_empty(folder: &Path) {
    _ = fs::remove_dir(folder);
}

pub(crate) fn create_folder(path: &Path) -> Result<(), Error> {
    fs::create_dir_all(path).doing("create", path)
}

/// The same, for the user's eyes only.
pub(crate) fn create_private(path: &Path) -> Result<(), Error> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).doing("create", path)
}

/// Creates or empties a file, with the folders above it.
pub(crate) fn create(path: &Path) -> Result<File, Error> {
    path.parent().map_or(Ok(()), create_folder)?;
    File::create(path).doing("write", path)
}

pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
    create(path)?.write_all(bytes.as_ref()).doing("write", path)
}

pub(crate) fn read(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    match read.doing("read", path)? as u64 > limit {
        true => Err(Error::file(path, format!("it is over the limit of {} MiB", limit >> 20))),
        false => Ok(bytes),
    }
}

/// What is right in `folder`, in order.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let paths = folder.read_dir().and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = paths.doing("list", folder)?;
    paths.sort();
    Ok(paths)
}

/// The real path of the folder at `path`, if there is one.
pub(crate) fn folder_at(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|real| real.is_dir())
}

/// The same for a regular file.
pub(crate) fn file_at(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|real| real.is_file())
}
