//! Where the hidden paths are, kept up to date without listing every folder for each command.
//!
//! A folder is listed again only if its stamp has changed. In a large workspace the stamps are
//! stored between runs, and within a run the kernel says which folders to look at.

mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::time::Instant;

use cap_std::fs::Dir;
use toprope_types::{Base, PathClass, RelPath};

use self::watch::Watch;
use crate::packed::Packed;
use crate::stamp::Stamp;
use crate::{View, disk};

const FILE: &str = "census";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;

/// Listing fewer names than this is quicker than storing them.
const WORTH_STORING: usize = 2000;

/// Looking at fewer folders than this is quicker than watching them.
const WORTH_WATCHING: usize = 200;

#[derive(Debug, Default)]
pub(crate) struct Census {
    /// `None` for one that changed so lately that its stamp proves nothing.
    folders: BTreeMap<RelPath, Option<Stamp>>,
    /// The outermost hidden paths.
    hidden: BTreeMap<RelPath, ()>,
    /// Folders that this user may write to, with an owner or a group that is not theirs.
    shared: BTreeSet<RelPath>,
    watch: Option<Watch>,
    refreshes: u64,
    /// Names listed since it was stored.
    listed: usize,
    /// When the refresh in progress has to stop listing.
    deadline: Option<Instant>,
    /// Whether it had to.
    is_partial: bool,
}

/// The version, the rules that it was taken under, the folders and the hidden paths.
type Stored = (u32, String, Packed<Option<Stamp>>, Packed<()>);

impl Census {
    pub(crate) fn hidden(&self) -> impl Iterator<Item = &RelPath> {
        self.hidden.keys()
    }

    pub(crate) fn shared_folder(&self) -> Option<&RelPath> {
        self.shared.first()
    }

    pub(crate) fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// Brings it up to date, or as near as it gets by `deadline`; the next refresh does the rest.
    /// `state` opens the folder that it is stored in, if there is one.
    pub(crate) fn refresh(
        &mut self,
        view: &View,
        deadline: Option<Instant>,
        state: impl Fn() -> Option<Dir>,
    ) {
        self.deadline = deadline;
        if std::mem::take(&mut self.is_partial) {
            self.watch = None;
        }
        self.refreshes += 1;
        if self.refreshes == 1 {
            state().and_then(|state| self.load(view, &state));
        }
        match self.watch.as_mut().and_then(Watch::changed) {
            Some(changed) => changed.iter().for_each(|folder| self.list(view, folder)),
            None => {
                // A process that runs a single command is spared the watches.
                let is_worth_it = self.refreshes > 2 && self.folders.len() >= WORTH_WATCHING;
                self.watch =
                    is_worth_it.then(|| Watch::start(view.root(), self.folders.keys())).flatten();
                let new = view
                    .0
                    .tree
                    .tops()
                    .map(|(top, _)| top)
                    .filter(|top| !self.folders.contains_key(top));
                let changed: Vec<_> = new.chain(self.restamped(view)).collect();
                changed.iter().for_each(|folder| self.list(view, folder));
            }
        }
        if self.listed >= WORTH_STORING
            && let Some(state) = state()
        {
            self.listed = 0;
            let stored: Stored =
                (VERSION, view.rules(), Packed::new(&self.folders), Packed::new(&self.hidden));
            _ = postcard::to_stdvec(&stored)
                .map(|bytes| disk::replace(&state, FILE, &bytes, 0o600));
        }
    }

    /// One that is damaged, or was taken under other rules, is passed over.
    fn load(&mut self, view: &View, state: &Dir) -> Option<()> {
        let (version, rules, folders, hidden): Stored =
            postcard::from_bytes(&disk::read(state, FILE, MAX_BYTES).ok()?).ok()?;
        (version == VERSION && rules == view.rules()).then(|| {
            (self.folders, self.hidden) = (folders.unpack(), hidden.unpack());
            let shared =
                self.folders.iter().filter(|(_, stamp)| stamp.as_ref().is_some_and(is_shared));
            self.shared = shared.map(|(folder, _)| folder.clone()).collect();
        })
    }

    /// The folders whose stamps have changed. In a large workspace a second thread takes half.
    fn restamped(&self, view: &View) -> Vec<RelPath> {
        let half = |skipped: usize, count: usize| -> Vec<_> {
            let folders = self.folders.iter().skip(skipped).take(count);
            folders
                .filter(|(folder, known)| has_changed(view, folder, known.as_ref()))
                .map(|(folder, _)| folder.clone())
                .collect()
        };
        let middle = self.folders.len() / 2;
        std::thread::scope(|scope| {
            let second = (middle >= WORTH_WATCHING).then(|| {
                std::thread::Builder::new().spawn_scoped(scope, || half(middle, usize::MAX))
            });
            let first = half(0, middle);
            [
                first,
                second
                    .and_then(|thread| thread.ok()?.join().ok())
                    .unwrap_or_else(|| half(middle, usize::MAX)),
            ]
            .concat()
        })
    }

    fn list(&mut self, view: &View, folder: &RelPath) {
        let is_reached = folder.parent().is_none_or(|parent| self.folders.contains_key(&parent));
        if !is_reached || matches!(folder.base(), Base::Git(_)) {
            return;
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            self.is_partial = true;
            self.folders.insert(folder.clone(), None);
            return;
        }
        if let Some(watch) = &mut self.watch {
            watch.add(view.root(), folder);
        }
        let Ok((stamp, dir)) =
            view.0.tree.folder(folder).and_then(|dir| Ok((Stamp::of(&dir.dir_metadata()?), dir)))
        else {
            return self.forget(folder);
        };
        self.folders.insert(folder.clone(), stamp.settles_in().is_zero().then_some(stamp));
        _ = if is_shared(&stamp) {
            self.shared.insert(folder.clone())
        } else {
            self.shared.remove(folder)
        };
        self.hidden.retain(|path, ()| path.parent().as_ref() != Some(folder));

        let mut inner = BTreeSet::new();
        for (name, kind) in disk::list(&dir).unwrap_or_default() {
            let Ok(path) = folder.join(&name) else { continue };
            self.listed += 1;
            if view.hides(&path, kind.is_dir()) || kind.is_symlink() && view.hides(&path, true) {
                self.hidden.insert(path, ());
            } else if kind.is_dir() && may_hold_hidden(view, &path) {
                inner.insert(path);
            }
        }
        let depth = folder.as_path().iter().count() + 1;
        let gone = below(&self.folders, folder)
            .filter(|path| path.as_path().iter().count() == depth && !inner.contains(path));
        gone.cloned().collect::<Vec<_>>().iter().for_each(|path| self.forget(path));
        for path in inner.iter().filter(|_| depth < disk::MAX_DEPTH) {
            if has_changed(view, path, self.folders.get(path).and_then(Option::as_ref)) {
                self.list(view, path);
            }
        }
    }

    fn forget(&mut self, folder: &RelPath) {
        let inner: Vec<_> = below(&self.folders, folder).cloned().collect();
        inner.iter().chain([folder]).for_each(|path| _ = self.folders.remove(path));
        self.hidden.retain(|path, ()| path == folder || !path.is_within(folder));
        self.shared.retain(|path| !path.is_within(folder));
    }
}

fn below<'m, T>(
    map: &'m BTreeMap<RelPath, T>,
    folder: &'m RelPath,
) -> impl Iterator<Item = &'m RelPath> {
    let after = map.range((Bound::Excluded(folder), Bound::Unbounded));
    after.map(|(path, _)| path).take_while(|path| path.is_within(folder))
}

fn has_changed(view: &View, folder: &RelPath, known: Option<&Stamp>) -> bool {
    let path = if folder.is_root() { ".".as_ref() } else { folder.as_path() };
    known.zip(view.0.tree.top(folder).ok()).is_none_or(|(known, top)| !known.is_at(top, path))
}

fn may_hold_hidden(view: &View, folder: &RelPath) -> bool {
    match PathClass::by_name(folder) {
        PathClass::Git => false,
        PathClass::Dependency => view.0.hiding_patterns.contains_key(folder.base()),
        _ => true,
    }
}

fn is_shared(folder: &Stamp) -> bool {
    static OWN: std::sync::LazyLock<(u32, u32)> = std::sync::LazyLock::new(|| {
        (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw())
    });
    OWN.0 != 0 && folder.owner != *OWN && (folder.owner.0 == OWN.0 || folder.mode & 0o022 != 0)
}
