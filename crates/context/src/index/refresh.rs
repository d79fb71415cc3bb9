//! Bringing the index up to date, within bounds.

use std::cmp::Reverse;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::Serialize;
use toprope_sandbox::Survey;
use toprope_types::{Event, Events};

use super::Index;
use super::segment::Posting;
use super::store::{Store, Turn};
use crate::document::{self, Document};
use crate::query::Query;

/// What goes into one segment. This bounds the memory, and what is lost when a run is killed.
const BATCH_FILES: usize = 8192;
const BATCH_BYTES: u64 = 64 << 20;

/// Progress is reported once indexing has taken this long, and then this often.
const PROGRESS_EVERY: Duration = Duration::from_millis(500);

/// Another run that has added nothing for this long is no longer waited for.
const PATIENCE: Duration = Duration::from_secs(5);

/// How long a refresh may take, and who hears of it. By default it runs to its end in silence.
#[derive(Clone, Default)]
pub struct Effort {
    time: Option<Duration>,
    is_cancelled: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    events: Events,
}

impl Effort {
    /// Stops after about this long. What was read by then is kept.
    pub fn within(self, time: Duration) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Stops once `is_cancelled` says so.
    pub fn until(self, is_cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { is_cancelled: Some(Arc::new(is_cancelled)), ..self }
    }

    /// Reports long indexing to `events`.
    pub fn events(self, events: Events) -> Self {
        Self { events, ..self }
    }

    /// Whether to stop work that may take `share` of the time since `started`.
    fn is_spent(&self, started: Instant, share: f64) -> bool {
        self.time.is_some_and(|time| started.elapsed().as_secs_f64() >= time.as_secs_f64() * share)
            || self.is_cancelled.as_ref().is_some_and(|is_cancelled| is_cancelled())
    }
}

impl fmt::Debug for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Effort").field("time", &self.time).finish_non_exhaustive()
    }
}

/// How much of the workspace the index holds after a refresh.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The files that were found.
    pub files: usize,
    /// Those of them that are indexed, or known to be of no use.
    pub indexed: usize,
    /// Those that this refresh had to look into.
    pub read: usize,
    /// False if time ran out, or the workspace has more files than the index takes.
    pub complete: bool,
}

impl Coverage {
    /// What to tell the user, unless it is complete.
    pub fn warning(self) -> Option<String> {
        let Self { files, indexed, .. } = self;
        let advice = match files < Survey::MAX_FILES {
            true => "`toprope context TASK` indexes the rest.",
            false => "That is the most that the index takes: give a smaller folder as --root.",
        };
        let warning = format!(
            "Only {indexed} files are indexed, of {files} found so far, so a better match may be missing. {advice}"
        );
        (!self.complete).then_some(warning)
    }
}

impl Index {
    /// If not all can be read, the files whose paths suit `query` come first.
    pub(super) fn refresh_for(&mut self, query: &Query, effort: &Effort) -> Coverage {
        let started = Instant::now();
        let (is_whole, settles_in) = self.survey(&|| effort.is_spent(started, 0.5));
        let mut coverage =
            Coverage { files: self.files.len(), complete: is_whole, ..Coverage::default() };
        let mut reported = None;
        let mut report = |index: &Self, is_last: bool| {
            let is_due = match is_last {
                true => reported.is_some(),
                false => reported.unwrap_or(started).elapsed() >= PROGRESS_EVERY,
            };
            if is_due {
                reported = Some(Instant::now());
                let (indexed, files) = (index.indexed() as u64, index.files.len() as u64);
                effort.events.emit(&Event::Indexing { indexed, files, finished: is_last });
            }
        };
        let mut turn = None;
        if self.indexed() < self.files.len() {
            std::thread::sleep(settles_in);
            turn =
                self.wait_for_turn(&|| effort.is_spent(started, 0.5), |index| report(index, false));
            let must_stop = || effort.is_spent(started, 1.0);
            for batch in self.batches(query, effort.time.is_some()) {
                report(self, false);
                coverage.read += self.add(&batch, &must_stop);
                if must_stop() && self.indexed() < self.files.len() {
                    coverage.complete = false;
                    break;
                }
            }
            report(self, true);
        }
        if coverage.complete {
            self.merge(turn);
        }
        Coverage { indexed: self.indexed(), ..coverage }
    }

    fn indexed(&self) -> usize {
        self.facts.iter().flatten().count()
    }

    /// Says whether all files were found, and how long to wait before reading them.
    fn survey(&mut self, must_stop: &(dyn Fn() -> bool + Sync)) -> (bool, Duration) {
        if let Some(Err(error)) = self.store.as_ref().map(Store::prepare) {
            tracing::debug!(%error, "the index cannot be saved");
        }
        let stored = || self.store.as_ref().and_then(Store::load_listings).unwrap_or_default();
        let listings = self.listings.get_or_insert_with(stored);
        let survey = self.view.survey(listings, must_stop);
        if let Some(store) = self.store.as_ref().filter(|_| survey.has_listed) {
            _ = store.save_listings(listings);
        }
        self.files = survey.files;
        self.numbers = self.files.iter().map(|file| file.version).zip(0..).collect();
        self.reshelve();
        self.load_new();
        (survey.is_whole, survey.settles_in)
    }

    /// Lets another run go on with its indexing, and takes up what it adds.
    fn wait_for_turn(
        &mut self,
        must_stop: &dyn Fn() -> bool,
        mut report: impl FnMut(&Self),
    ) -> Option<Turn> {
        let mut last_news = Instant::now();
        loop {
            let turn = self.store.as_ref()?.take_turn();
            if self.load_new() {
                last_news = Instant::now();
            }
            if turn.is_some()
                || self.indexed() == self.files.len()
                || must_stop()
                || last_news.elapsed() > PATIENCE
            {
                return turn;
            }
            report(self);
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// The numbers of the files that are not indexed, in groups that fill a segment.
    fn batches(&self, query: &Query, is_hurried: bool) -> Vec<Vec<usize>> {
        let mut pending: Vec<_> =
            (0..self.files.len()).filter(|file| self.facts[*file].is_none()).collect();
        if is_hurried {
            pending.par_sort_by_cached_key(|file| Reverse(query.promise(&self.files[*file].path)));
        }
        let (mut batches, mut bytes) = (Vec::<Vec<_>>::new(), 0);
        for file in pending {
            let size = document::bytes_to_read(&self.files[file]);
            bytes += size;
            match batches
                .last_mut()
                .filter(|batch| batch.len() < BATCH_FILES && bytes <= BATCH_BYTES)
            {
                Some(batch) => batch.push(file),
                None => {
                    batches.push(vec![file]);
                    bytes = size;
                }
            }
        }
        batches
    }

    /// Reads the files into a new segment, and says how many it read.
    fn add(&mut self, batch: &[usize], must_stop: &(dyn Fn() -> bool + Sync)) -> usize {
        // A bridge hands the files out in their order, so those that are cut off are the last.
        let wanted = batch.iter().take_while(|_| !must_stop()).par_bridge();
        let documents: Vec<_> =
            wanted.filter_map(|file| Document::read(&self.view, &self.files[*file])).collect();
        let mut postings =
            Vec::with_capacity(documents.iter().map(|document| document.counts.len()).sum());
        let mut facts = Vec::new();
        for (document, number) in documents.into_iter().zip(0..=u16::MAX) {
            postings.extend(
                document.counts.into_iter().map(|(term, count)| Posting::new(term, number, count)),
            );
            facts.push(document.facts);
        }
        let read = facts.len();
        if read > 0
            && let Ok((name, segment)) = self.make(facts, postings)
        {
            self.shelve(name, segment);
        }
        read
    }
}
