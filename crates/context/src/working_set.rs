//! The files that the model has in view, within a budget of tokens.

mod account;
mod relevant;

use std::fmt;
use std::sync::Arc;

use toprope_sandbox::View;
use toprope_types::{Observation, RelPath};

use self::account::Account;
use crate::delivery::{self, Delivery, MAX_NAMED};
use crate::piece::{Form, Piece, cost};
use crate::plan::{Wanted, plan};
use crate::source::{Conceal, Source};
use crate::{Error, Ranking};

/// A file is highly relevant from this share of the best score.
const HIGHLY_RELEVANT: f32 = 0.8;

/// Until a provider has counted, a token is taken to be this much more than its estimate.
const MARGIN: f64 = 1.05;

/// A provider's count that is less than this share of the estimate is of something else, such as the
/// part of a request that was not cached.
const LEAST_FACTOR: f64 = 0.7;
const MOST_FACTOR: f64 = 2.5;

/// Room for the tags of a notice and a name or two.
const NAMES_TOKENS: u64 = 40;

/// A query or an outline may take half of the budget, or all of it up to this.
const SMALL_BUDGET: u64 = 2000;

/// Keeps the account of what the model has been shown. It changes no message: an evicted file only
/// stops counting.
pub struct WorkingSet {
    view: View,
    conceal: Arc<Conceal>,
    budget: u64,
    /// Real tokens for each one of the estimate.
    factor: f64,
    account: Account,
}

impl WorkingSet {
    /// An empty one for the files of `view`.
    pub fn new(view: &View, budget: u64) -> Self {
        Self {
            view: view.clone(),
            conceal: Arc::new(str::to_owned),
            budget,
            factor: MARGIN,
            account: Account::default(),
        }
    }

    /// Passes each file's text through `conceal`, before it is cut or counted.
    pub fn conceal_with(&mut self, conceal: impl Fn(&str) -> String + Send + Sync + 'static) {
        self.conceal = Arc::new(conceal);
    }

    /// The tokens that it may hold.
    pub(crate) fn budget(&self) -> u64 {
        self.budget
    }

    /// The estimate for what it holds.
    pub fn used(&self) -> u64 {
        self.account.used()
    }

    /// What it holds, the oldest first.
    pub fn files(&self) -> impl Iterator<Item = (&RelPath, Form)> {
        self.account.files()
    }

    /// Empties it, for a model that no longer has those files before it.
    pub fn forget(&mut self) {
        self.account = Account::default();
    }

    /// Learns that a request which was `estimated` at so many tokens had `counted`.
    pub fn correct(&mut self, estimated: u64, counted: u64) {
        let factor = counted as f64 / estimated.max(1) as f64;
        if factor >= LEAST_FACTOR {
            self.factor = factor.min(MOST_FACTOR);
        }
    }

    /// The budget, in tokens of the estimate.
    fn capacity(&self) -> u64 {
        (self.budget as f64 / self.factor) as u64
    }

    /// The most that a later delivery or an outline may take.
    fn half(&self) -> u64 {
        (self.capacity() / 2).max(self.capacity().min(SMALL_BUDGET))
    }

    /// Brings in the relevant files of a ranking, in order. The first delivery may take all of the
    /// budget, and a later one half.
    pub fn fill(&mut self, ranking: &Ranking) -> Delivery {
        let room = if self.used() == 0 { self.capacity() } else { self.half() };
        let mut delivery = Delivery::default();
        delivery.warnings.extend(ranking.coverage.warning());
        delivery.is_partial = !ranking.coverage.complete;
        self.account.begin_delivery();

        let (mut wanted, unread) = self.read_relevant(ranking, room);
        let best = wanted.first().map_or(0.0, |one| one.file.score);
        wanted.retain(|one| !self.renew(&one.source.whole, one.file.score / best, &mut delivery));
        let fits_whole = unread.is_empty()
            && wanted.iter().map(|one| one.source.whole.tokens).sum::<u64>() <= room;
        let reserve = if fits_whole { 0 } else { self.notice_reserve(&wanted, room) };
        let pieces = plan(&wanted, &ranking.matcher, room.saturating_sub(reserve));
        for (one, piece) in wanted.iter().zip(pieces) {
            self.deliver(&one.file.path, piece, one.file.score / best, &mut delivery);
        }
        delivery.left_out.extend(unread);

        delivery.warnings.extend(self.warning(&wanted, best, &delivery));
        if delivery.is_truncated() {
            let mut notices =
                (0..=MAX_NAMED).rev().map(|named| self.concealed(delivery.describe(named)));
            delivery.notice = notices.find(|notice| delivery.tokens() + cost(notice) <= room);
        }
        delivery
    }

    fn read(&self, path: &RelPath) -> Result<Source, Error> {
        Source::read(&self.view, path, &*self.conceal, self.capacity())
    }

    /// The tokens to keep for the notice: for the names in it, a twentieth of the room.
    fn notice_reserve(&self, wanted: &[Wanted<'_>], room: u64) -> u64 {
        let paths: Vec<_> = wanted.iter().rev().map(|one| one.file.path.clone()).collect();
        let [bare, full] =
            [0, MAX_NAMED].map(|named| cost(&delivery::notice(999, 999, &paths, named)));
        full.min(bare + NAMES_TOKENS.max(room / 20))
    }

    pub(crate) fn concealed(&self, notice: Observation) -> Observation {
        let data = (self.conceal)(&notice.data);
        notice.with_data(data)
    }

    /// Names the best file unless it is whole, and other highly relevant ones that are left out or
    /// could never fit.
    fn warning(&self, wanted: &[Wanted<'_>], best: f32, delivery: &Delivery) -> Option<String> {
        let missed = |Wanted { file, source }: &Wanted<'_>| {
            let fate = match delivery.pieces.iter().find(|piece| piece.path == file.path) {
                Some(piece) if piece.form == Form::Whole => return None,
                Some(piece) if file.score == best || piece.whole_tokens > self.capacity() => {
                    format!("as {}", piece.form)
                }
                None if delivery.left_out.contains(&file.path) => "left out".to_owned(),
                _ => return None,
            };
            Some(format!("{} ({} tokens, {fate})", file.path, self.corrected(source.whole.tokens)))
        };
        let high = wanted.iter().filter(|one| one.file.score >= HIGHLY_RELEVANT * best);
        let missed: Vec<_> = high.filter_map(missed).take(MAX_NAMED).collect();
        (!missed.is_empty()).then(|| {
            format!(
                "Highly relevant files did not fit the context budget of {} tokens: {}. The model can \
                 read them in parts; to show more, raise --context-tokens.",
                self.budget,
                (self.conceal)(&missed.join(", "))
            )
        })
    }

    fn corrected(&self, estimate: u64) -> u64 {
        (estimate as f64 * self.factor).ceil() as u64
    }

    /// Brings in one file whole. One that can never fit comes as its outline, or as its first lines,
    /// with a notice on how to page it.
    pub fn bring(&mut self, path: &RelPath) -> Result<Delivery, Error> {
        let (source, mut delivery) = (self.read(path)?, Delivery::default());
        self.account.begin_delivery();
        if self.renew(&source.whole, 1.0, &mut delivery) {
            return Ok(delivery);
        }
        let piece = if source.whole.tokens <= self.capacity() {
            Some(source.whole)
        } else {
            let notice = Observation::new(format!(
                "At {} tokens the file can never fit the context budget of {}. Page it with \
                 file_read and its offset and limit, or call context_request with a query.",
                self.corrected(source.whole.tokens),
                self.budget
            ));
            let limit = self.half().saturating_sub(cost(&notice));
            delivery.notice = Some(notice);
            source.outline(limit).or_else(|| source.start(limit))
        };
        self.deliver(path, piece, 1.0, &mut delivery);
        Ok(delivery)
    }

    /// Adds a file to `delivery`: as its piece, as known, or as left out.
    fn deliver(
        &mut self,
        path: &RelPath,
        piece: Option<Piece>,
        relevance: f32,
        delivery: &mut Delivery,
    ) {
        if piece.as_ref().is_some_and(|piece| self.renew(piece, relevance, delivery)) {
            return;
        }
        let capacity = self.capacity();
        match piece
            .and_then(|piece| Some((self.account.admit(&piece, relevance, capacity)?, piece)))
        {
            Some((evicted, piece)) => {
                delivery.evicted.extend(evicted);
                delivery.pieces.push(piece);
            }
            None => delivery.left_out.push(path.clone()),
        }
    }

    /// Adds a file to `delivery` as known, if this very piece of it is held.
    fn renew(&mut self, piece: &Piece, relevance: f32, delivery: &mut Delivery) -> bool {
        let is_known = self.account.renew(piece, relevance);
        delivery.known.extend(is_known.then(|| piece.path.clone()));
        is_known
    }
}

impl fmt::Debug for WorkingSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorkingSet")
            .field("budget", &self.budget)
            .field("account", &self.account)
            .finish_non_exhaustive()
    }
}
