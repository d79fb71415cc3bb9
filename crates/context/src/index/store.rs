//! One workspace's folder in the cache. Nothing in it is needed: what fails is done without.
#![expect(clippy::disallowed_methods, reason = "its index: the one place that touches it")]

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use toprope_sandbox::{Listings, folder_key};
use twox_hash::XxHash3_64;

use super::segment::{Bytes, Segment};

const LOCK: &str = "lock";
const LISTINGS: &str = "listings";
const SEGMENT: &str = "segment-";
const TEMPORARY: &str = "temporary-";

/// Seeds the checksum of the listings, so that those of another format fail it.
const LISTINGS_VERSION: u64 = 1;
const MAX_LISTINGS_BYTES: u64 = 256 << 20;

/// Keeps backups out, and the index out of itself where the cache lies in the workspace.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// The index of a workspace is removed when it has not been used for this long.
const ABANDONED_AFTER: Duration = Duration::from_hours(30 * 24);
const HOUR: Duration = Duration::from_hours(1);

#[derive(Debug)]
pub(super) struct Store(PathBuf);

/// Tells other runs that this one is adding to the index.
pub(super) struct Turn(Option<File>);

impl Drop for Turn {
    /// A child process may hold a copy of the handle, so closing it is not enough.
    fn drop(&mut self) {
        _ = self.0.as_ref().map(File::unlock);
    }
}

impl Store {
    pub(super) fn new(cache_dir: &Path, root: &Path) -> Self {
        Self(cache_dir.join("index").join(folder_key(root)))
    }

    pub(super) fn exists(&self) -> bool {
        self.0.is_dir()
    }

    /// Makes the folder and marks it as used. Once an hour it clears away what others left.
    pub(super) fn prepare(&self) -> io::Result<()> {
        let lock = self.0.join(LOCK);
        if age(&lock).is_some_and(|age| age < HOUR) {
            return Ok(());
        }
        if self.0.is_file() {
            fs::remove_file(&self.0)?;
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        let all = self.0.parent().unwrap_or(&self.0);
        fs::write(all.join("CACHEDIR.TAG"), CACHE_TAG)?;
        File::create(lock)?.set_modified(SystemTime::now())?;
        for other in fs::read_dir(all)?.flatten().map(|entry| entry.path()) {
            if age(&other.join(LOCK)).is_some_and(|age| age > ABANDONED_AFTER) {
                _ = fs::remove_dir_all(other);
            }
        }
        let left = self.names(TEMPORARY).into_iter();
        left.filter(|name| age(&self.0.join(name)) > Some(HOUR))
            .for_each(|name| self.remove(&name));
        Ok(())
    }

    /// `None` while it is another run's turn. Turns only spare work, so a lock that fails is no error.
    pub(super) fn take_turn(&self) -> Option<Turn> {
        let lock = self.open(LOCK.as_ref()).ok().map(|(file, _)| file);
        match lock.as_ref().map(File::try_lock) {
            Some(Err(fs::TryLockError::WouldBlock)) => None,
            _ => Some(Turn(lock)),
        }
    }

    fn names(&self, prefix: &str) -> Vec<OsString> {
        let names =
            fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut names: Vec<_> =
            names.filter(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes())).collect();
        names.sort();
        names
    }

    /// A regular file, with its size.
    fn open(&self, name: &Path) -> io::Result<(File, u64)> {
        let path = self.0.join(name);
        match path.metadata()? {
            found if found.is_file() => Ok((File::open(path)?, found.len())),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    /// Readers see the whole file or none. It is not synced: a torn one fails its checksums.
    fn write(&self, name: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = tempfile::Builder::new().prefix(TEMPORARY).tempfile_in(&self.0)?;
        file.write_all(bytes)?;
        Ok(file.persist(self.0.join(name)).map(drop)?)
    }

    pub(super) fn remove(&self, name: &OsString) {
        _ = fs::remove_file(self.0.join(name));
    }

    pub(super) fn segment_names(&self) -> Vec<OsString> {
        self.names(SEGMENT)
    }

    /// One that is damaged or outdated is removed.
    pub(super) fn load_segment(&self, name: &OsString) -> Option<Segment> {
        let (file, size) = self.open(name.as_ref()).ok()?;
        Segment::open(Bytes::OnDisk(file, size)).inspect_err(|_| self.remove(name)).ok()
    }

    pub(super) fn save_segment(&self, bytes: &[u8]) -> io::Result<(OsString, Segment)> {
        let name = OsString::from(format!("{SEGMENT}{:016x}", XxHash3_64::oneshot(bytes)));
        self.write(name.as_ref(), bytes)?;
        let (file, size) = self.open(name.as_ref())?;
        Ok((name, Segment::open(Bytes::OnDisk(file, size))?))
    }

    pub(super) fn load_listings(&self) -> Option<Listings> {
        let (file, size) = self.open(LISTINGS.as_ref()).ok()?;
        let bytes =
            Bytes::OnDisk(file, size).read(0, size.min(MAX_LISTINGS_BYTES) as usize).ok()?;
        let (body, checksum) = bytes.split_last_chunk()?;
        (listings_checksum(body) == *checksum).then(|| postcard::from_bytes(body).ok())?
    }

    pub(super) fn save_listings(&self, listings: &Listings) -> io::Result<()> {
        let mut bytes = postcard::to_stdvec(listings).map_err(io::Error::other)?;
        bytes.extend(listings_checksum(&bytes));
        self.write(LISTINGS.as_ref(), &bytes)
    }
}

fn listings_checksum(body: &[u8]) -> [u8; 8] {
    XxHash3_64::oneshot_with_seed(LISTINGS_VERSION, body).to_le_bytes()
}

fn age(path: &Path) -> Option<Duration> {
    Some(path.symlink_metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}
