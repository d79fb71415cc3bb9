//! The index: which files hold which terms.
//!
//! It is a set of segments, each of which knows its files by their versions alone. A document counts
//! while the workspace has a file of its version. So there is no list to keep in step, any run may
//! add or remove a segment at any time, and whatever is missing is simply read again.

mod merge;
mod refresh;
mod segment;
mod store;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::{ThreadPool, ThreadPoolBuilder};
use toprope_sandbox::{Listings, SurveyedFile, View};

pub use self::refresh::{Coverage, Effort};
use self::segment::{Bytes, Posting, Segment};
use self::store::Store;
use crate::document::Facts;
use crate::query::Query;
use crate::words::Term;
use crate::{Error, Ranking, rank};

/// After so many damaged segments in one search, the cache is given up.
const MAX_REPAIRS: usize = 100;

/// The index of one workspace. Any number of them, in any processes, may share one cache.
#[derive(Debug)]
pub struct Index {
    pub(crate) view: View,
    pub(crate) pool: Arc<ThreadPool>,
    store: Option<Store>,
    listings: Option<Listings>,
    shelves: Vec<Shelf>,
    /// The workspace's files at the last refresh. A file's number is its place here.
    pub(crate) files: Vec<SurveyedFile>,
    /// For each file; `None` while it is not indexed.
    pub(crate) facts: Vec<Option<Facts>>,
    /// Each file's number, by its version.
    numbers: HashMap<u64, u32>,
}

/// A segment, and what its documents are now.
#[derive(Debug)]
struct Shelf {
    segment: Segment,
    /// Its name in the store, if it could be saved.
    name: Option<OsString>,
    /// For each document the number of its file, unless that has changed or another shelf has it.
    files: Vec<Option<u32>>,
}

/// A segment that failed a checksum, by its place.
pub(crate) struct Damage(usize);

impl Index {
    /// The index of `view` below `cache_dir`. With none, or one that cannot be written, it is kept
    /// in memory. Nothing is read until it is used.
    pub fn open(view: &View, cache_dir: Option<&Path>) -> Result<Self, Error> {
        let pool =
            ThreadPoolBuilder::new().build().map_err(|error| Error::Threads(error.to_string()))?;
        let (listings, shelves, files, facts, numbers) = Default::default();
        let store = cache_dir.map(|cache_dir| Store::new(cache_dir, view.root()));
        Ok(Self {
            view: view.clone(),
            pool: pool.into(),
            store,
            listings,
            shelves,
            files,
            facts,
            numbers,
        })
    }

    /// Whether `cache_dir` holds an index of `view`.
    pub fn exists(view: &View, cache_dir: &Path) -> bool {
        Store::new(cache_dir, view.root()).exists()
    }

    /// Reads the files that are new or have changed, as far as `effort` allows.
    pub fn refresh(&mut self, effort: &Effort) -> Coverage {
        Arc::clone(&self.pool).install(|| self.refresh_for(&Query::default(), effort))
    }

    /// Refreshes the index, and ranks the files for `task`. The ranking holds at least the best
    /// `wanted` files, as far as so many match.
    pub fn search(&mut self, task: &str, wanted: usize, effort: &Effort) -> Ranking {
        let query = Query::new(task);
        Arc::clone(&self.pool).install(|| {
            let (mut coverage, mut repairs) = (self.refresh_for(&query, effort), 0);
            loop {
                match rank::rank(self, &query, wanted) {
                    Ok(ranking) => {
                        return Ranking { coverage, pool: Some(Arc::clone(&self.pool)), ..ranking };
                    }
                    Err(Damage(place)) => self.discard(place),
                }
                // A disk that spoils whatever is written must not keep this going.
                repairs += 1;
                if repairs > MAX_REPAIRS {
                    self.store = None;
                }
                let read = coverage.read;
                coverage = self.refresh_for(&query, effort);
                coverage.read += read;
            }
        })
    }

    /// The numbers of the files that hold `term`, each with a count.
    pub(crate) fn find(&self, term: Term) -> Result<Vec<(u32, u8)>, Damage> {
        let mut found = Vec::new();
        for (place, shelf) in self.shelves.iter().enumerate() {
            let postings = shelf.segment.find(term).map_err(|_| Damage(place))?;
            found.extend(
                postings.filter_map(|posting| Some((shelf.file(posting)?, posting.count()))),
            );
        }
        Ok(found)
    }

    fn shelve(&mut self, name: Option<OsString>, segment: Segment) {
        let claim = |facts: &Facts| {
            let number = *self.numbers.get(&facts.version)?;
            let slot = self.facts.get_mut(number as usize).filter(|slot| slot.is_none())?;
            *slot = Some(*facts);
            Some(number)
        };
        let files = segment.documents().iter().map(claim).collect();
        self.shelves.push(Shelf { segment, name, files });
    }

    /// Works out anew which documents count.
    fn reshelve(&mut self) {
        self.facts = vec![None; self.files.len()];
        for Shelf { segment, name, .. } in std::mem::take(&mut self.shelves) {
            self.shelve(name, segment);
        }
    }

    /// Takes up the segments that other runs have saved, and says whether there were any.
    fn load_new(&mut self) -> bool {
        let Some(store) = &self.store else { return false };
        let is_new =
            |name: &OsString| self.shelves.iter().all(|shelf| shelf.name.as_ref() != Some(name));
        let names = store.segment_names().into_iter().filter(is_new);
        let loaded: Vec<_> =
            names.filter_map(|name| Some((store.load_segment(&name)?, name))).collect();
        let has_loaded = !loaded.is_empty();
        loaded.into_iter().for_each(|(segment, name)| self.shelve(Some(name), segment));
        has_loaded
    }

    /// Makes a segment, and saves it if it can.
    fn make(
        &self,
        documents: Vec<Facts>,
        postings: Vec<Posting>,
    ) -> io::Result<(Option<OsString>, Segment)> {
        let bytes = Segment::encode(documents, postings)?;
        match self.store.as_ref().map(|store| store.save_segment(&bytes)) {
            Some(Ok((name, segment))) => return Ok((Some(name), segment)),
            Some(Err(error)) => tracing::debug!(%error, "a part of the index is not saved"),
            None => {}
        }
        Ok((None, Segment::open(Bytes::InMemory(bytes))?))
    }

    fn discard(&mut self, place: usize) {
        if let (Some(store), Some(name)) = (&self.store, self.shelves.remove(place).name) {
            store.remove(&name);
        }
    }
}

impl Shelf {
    fn file(&self, posting: Posting) -> Option<u32> {
        *self.files.get(usize::from(posting.document()))?
    }
}
