//! Every visible file with its version, found on all cores.
//!
//! Each file costs one system call. A folder is listed, and its names held against the ignore
//! patterns, only if it or the patterns have changed since the last survey.
//!
//! [`View::walk`] finds the same files, but one at a time and in name order, so it can stop at any.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use rayon::prelude::*;
use rustix::fs::{AtFlags, FileType, Stat};
use serde::{Deserialize, Serialize};
use toprope_types::{PathClass, RelPath};
use twox_hash::XxHash3_64;

use crate::classify::{CACHE_TAG, Classifier, may_become_scratch};
use crate::ignores::{self, Ignores};
use crate::stamp::{TICK, settles_in};
use crate::{View, disk};

/// Fewer files than this are not worth sharing with another thread.
const FILES_PER_TASK: usize = 512;

/// Folders differ much in size, so threads take few at a time.
const FOLDERS_PER_TASK: usize = 8;

/// The ordinary, regular files that [`View::walk`] would visit.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// The files, those nearest to the root first.
    pub files: Vec<SurveyedFile>,
    /// False if it was stopped, or reached [`Self::MAX_FILES`].
    pub is_whole: bool,
    /// How long to wait before reading the files, so that any later change gives a new version.
    pub settles_in: Duration,
    /// Whether any folder had to be listed, so that the [`Listings`] are worth storing again.
    pub has_listed: bool,
}

impl Survey {
    /// The most files that one holds.
    pub const MAX_FILES: usize = 500_000;
}

/// A file as a [`Survey`] found it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SurveyedFile {
    /// Where it is.
    pub path: RelPath,
    /// Its size in bytes.
    pub size: u64,
    /// Differs from that of any other file, and from its own before a change.
    pub version: u64,
}

/// What one survey leaves for the next. It may be stored: an outdated one only saves less time.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Listings(HashMap<u64, Arc<Listing>>);

/// The visible names in a folder, in order, each ended by a NUL.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Listing {
    files: Vec<u8>,
    folders: Vec<u8>,
    /// The fingerprint of the patterns that they passed.
    ignores: u64,
    has_ignore_file: bool,
    has_cache_tag: bool,
}

struct Surveyor<'a> {
    view: &'a View,
    top: &'a Dir,
    known: &'a Listings,
    must_stop: &'a (dyn Fn() -> bool + Sync),
    /// The hash of what the view hides.
    rules: u64,
    started: SystemTime,
    count: AtomicUsize,
}

struct Visited {
    /// Stands for the folder as it is, under the view's rules.
    key: u64,
    is_new: bool,
    listing: Arc<Listing>,
    files: Vec<(SurveyedFile, Duration)>,
    inner: Vec<(RelPath, Ignores)>,
}

impl View {
    /// Finds the workspace's files, on the current rayon pool, until `must_stop` says so.
    pub fn survey(&self, known: &mut Listings, must_stop: &(dyn Fn() -> bool + Sync)) -> Survey {
        let Ok(top) = self.0.tree.top(&RelPath::root()) else { return Survey::default() };
        let surveyor = Surveyor {
            view: self,
            top,
            known,
            must_stop,
            rules: XxHash3_64::oneshot(self.rules().as_bytes()),
            started: SystemTime::now(),
            count: AtomicUsize::new(0),
        };
        let (mut survey, mut listings) = (Survey::default(), HashMap::new());
        let mut level = vec![(RelPath::root(), Ignores::default())];
        for _ in 0..disk::MAX_DEPTH {
            let visit = |(folder, above): (RelPath, Ignores)| surveyor.visit(&folder, &above);
            let visited: Vec<_> =
                level.par_drain(..).with_max_len(FOLDERS_PER_TASK).filter_map(visit).collect();
            for Visited { key, is_new, listing, files, inner } in visited {
                survey.has_listed |= is_new;
                listings.insert(key, listing);
                level.extend(inner);
                for (file, wait) in files {
                    survey.settles_in = survey.settles_in.max(wait);
                    survey.files.push(file);
                }
            }
            if level.is_empty() {
                break;
            }
        }
        survey.is_whole = !surveyor.is_stopped();
        survey.files.truncate(Survey::MAX_FILES);
        if survey.is_whole {
            known.0.clear();
        }
        known.0.extend(listings);
        survey
    }
}

impl Surveyor<'_> {
    fn is_stopped(&self) -> bool {
        self.count.load(Relaxed) > Survey::MAX_FILES || (self.must_stop)()
    }

    /// `None` for a folder that cannot be read.
    fn visit(&self, folder: &RelPath, above: &Ignores) -> Option<Visited> {
        if self.is_stopped() {
            return None;
        }
        let path = if folder.is_root() { ".".as_ref() } else { folder.as_path() };
        let dir = self.top.open_dir_nofollow(path).ok()?;
        let stamp = self.version(folder, &rustix::fs::fstat(&dir).ok()?, Duration::ZERO).0;
        let key = stamp ^ self.rules;
        let known = self.known.0.get(&key);
        let ignores = match known {
            _ if folder.is_root() => Ignores::of_top(folder, self.view.root(), &dir),
            Some(listing) if !listing.has_ignore_file => above.clone(),
            _ => above.enter(folder, &dir),
        };
        let (listing, is_new) =
            match known.filter(|listing| listing.ignores == ignores.fingerprint()) {
                Some(listing) => (Arc::clone(listing), false),
                None => (Arc::new(self.list(folder, &dir, &ignores)?), true),
            };
        // Whether a folder is scratch depends on more than its own stamp.
        let is_scratch = (listing.has_cache_tag || may_become_scratch(folder))
            && Classifier::new(self.view, None).class(folder, true) == PathClass::Scratch;
        let (mut files, mut inner) = (Vec::new(), Vec::new());
        if !is_scratch {
            let own: Vec<_> = names(&listing.files).collect();
            self.count.fetch_add(own.len(), Relaxed);
            let tasks = own.into_par_iter().with_min_len(FILES_PER_TASK);
            files = tasks.filter_map(|name| self.file(folder, &dir, name)).collect();
            let paths = names(&listing.folders).filter_map(|name| folder.join(name).ok());
            inner = paths.map(|path| (path, ignores.clone())).collect();
        }
        Some(Visited { key, is_new, listing, files, inner })
    }

    fn list(&self, folder: &RelPath, dir: &Dir, ignores: &Ignores) -> Option<Listing> {
        let mut listing = Listing { ignores: ignores.fingerprint(), ..Listing::default() };
        let mut visible = Vec::new();
        for entry in dir.entries().ok()?.map_while(Result::ok) {
            if visible.len() > Survey::MAX_FILES {
                break;
            } else if (self.must_stop)() {
                return None;
            }
            let name = entry.file_name();
            listing.has_cache_tag |= name == CACHE_TAG;
            listing.has_ignore_file |= name.eq_ignore_ascii_case(ignores::FILE);
            let (Ok(path), Ok(kind)) = (folder.join(&name), entry.file_type()) else { continue };
            // Some file systems do not say in a listing what kind an entry is.
            let is_known = kind.is_file() || kind.is_symlink();
            let is_folder = kind.is_dir()
                || !is_known && dir.symlink_metadata(&name).is_ok_and(|found| found.is_dir());
            if PathClass::by_name(&path) == PathClass::Ordinary
                && !self.view.hides(&path, is_folder)
                && !ignores.cover(&path, is_folder)
            {
                visible.push((name, is_folder));
            }
        }
        visible.sort();
        for (name, is_folder) in visible {
            let names = if is_folder { &mut listing.folders } else { &mut listing.files };
            names.extend(name.as_bytes().iter().chain(&[0]));
        }
        Some(listing)
    }

    fn file(&self, folder: &RelPath, dir: &Dir, name: &OsStr) -> Option<(SurveyedFile, Duration)> {
        let stat = rustix::fs::statat(dir, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let path = folder.join(name).ok()?;
        let ((version, wait), size) = (self.version(&path, &stat, TICK), stat.st_size.try_into());
        let file = SurveyedFile { path, size: size.ok()?, version };
        FileType::from_raw_mode(stat.st_mode).is_file().then_some((file, wait))
    }

    /// A version, and how long it is until the stamp behind it settles. If that is longer than
    /// `patience`, the version holds for this survey alone.
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ by platform")]
    fn version(&self, path: &RelPath, stat: &Stat, patience: Duration) -> (u64, Duration) {
        let changed = (stat.st_ctime as i64, stat.st_ctime_nsec as i64);
        let (wait, salt) = match settles_in(changed, self.started) {
            wait if wait <= patience => (wait, 0),
            _ => (
                Duration::ZERO,
                self.started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos()
                    as i64,
            ),
        };
        let (modified, size) =
            ((stat.st_mtime as i64, stat.st_mtime_nsec as i64), stat.st_size as i64);
        let fields = [changed.0, changed.1, modified.0, modified.1, size, stat.st_ino as i64, salt];
        let stamp = XxHash3_64::oneshot(fields.map(i64::to_le_bytes).as_flattened());
        (XxHash3_64::oneshot_with_seed(stamp, path.as_path().as_os_str().as_bytes()), wait)
    }
}

fn names(list: &[u8]) -> impl Iterator<Item = &OsStr> {
    list.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(OsStr::from_bytes)
}
