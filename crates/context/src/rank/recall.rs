//! Scores every file by the terms that the index has for it: BM25, in each field.

use foldhash::HashSet;
use rayon::prelude::*;

use super::board::Board;
use crate::index::Damage;
use crate::query::{Keyword, Query};
use crate::role::Role;
use crate::words::{Field, Term};
use crate::{Signal, paths};

/// At least so many files go on to be weighed by all signals, and so many tests besides.
const NOMINEES: usize = 200;
const TESTS: usize = 10;

/// Added to the best sum that measures are relative to, so that a poor best match stays poor.
const FLOOR: f32 = 10.0;

const FIELDS: [Field; 5] =
    [Field::Content, Field::Symbol, Field::SymbolPart, Field::Name, Field::Folder];

const SIGNALS: [Signal; 6] = [
    Signal::Content,
    Signal::Symbol,
    Signal::SymbolPart,
    Signal::Name,
    Signal::Folder,
    Signal::Title,
];

/// The files that hold a term, each with a count.
type Postings = Vec<(u32, u8)>;

/// What the keywords gave one file for one signal.
#[derive(Clone, Copy, Default)]
struct Tally {
    sum: f32,
    most: f32,
    /// The keyword that gave the most.
    keyword: u16,
}

pub(super) struct Recall<'q> {
    /// For each keyword.
    pub(super) rarities: Vec<f32>,
    /// The sum of terms that makes a measure of 1.
    pub(super) unit: f32,
    folder_unit: f32,
    keywords: &'q [Keyword],
    /// For each file, in the order of [`SIGNALS`].
    tallies: Vec<[Tally; SIGNALS.len()]>,
}

/// The numbers of the whole workspace that BM25 needs.
struct Corpus<'b> {
    board: &'b Board<'b>,
    files: f32,
    sources: f32,
    mean_length: f32,
}

impl<'b> Corpus<'b> {
    fn new(board: &'b Board<'b>) -> Self {
        let ranked = || {
            board
                .index
                .facts
                .iter()
                .flatten()
                .filter(|facts| facts.role.is_some_and(|role| role != Role::Generated))
        };
        let (files, words) =
            (ranked().count() as f32, ranked().map(|facts| u64::from(facts.length)).sum::<u64>());
        let sources = ranked().filter(|facts| facts.role == Some(Role::Source)).count() as f32;
        Self { board, files, sources, mean_length: (words as f32 / files).max(1.0) }
    }

    fn count_sources(&self, postings: &Postings) -> usize {
        postings.iter().filter(|(file, _)| self.board.is_source(*file)).count()
    }

    /// Inverse document frequency, mostly among the source files.
    fn rarity(&self, files: usize, sources: usize) -> f32 {
        let among =
            |all: f32, some: usize| ((all - some as f32 + 0.5) / (some as f32 + 0.5)).ln_1p();
        0.3 * among(self.files, files) + 0.7 * among(self.sources, sources)
    }

    /// BM25's share for `count` occurrences, with its constants `k1` and `b`.
    fn saturate(&self, (file, count): (u32, u8), k1: f32, b: f32) -> f32 {
        let length = self.board.index.facts[file as usize].map_or(0, |facts| facts.length) as f32;
        f32::from(count) / (f32::from(count) + k1 * (1.0 - b + b * length / self.mean_length))
    }

    /// Calls `give` with what `keyword` is worth to each file for each signal, and returns its rarity.
    fn weigh(
        &self,
        keyword: &Keyword,
        found: &[Postings],
        mut give: impl FnMut(u32, Signal, f32),
    ) -> f32 {
        let [content, symbol, part, name, folder] = found else { return 0.0 };
        let rarity_of =
            |postings: &Postings| self.rarity(postings.len(), self.count_sources(postings));
        let rarity = rarity_of(content);
        let weight = |postings| keyword.weight * (0.8 * rarity_of(postings) + 0.2 * rarity);
        let [in_part, in_name, in_folder] = [part, name, folder].map(weight);
        // From 0 for a word that is everywhere to 1 for one that a single file has.
        let uniqueness = (rarity / self.rarity(1, 1).max(f32::MIN_POSITIVE)).min(1.0);

        for found in content {
            give(
                found.0,
                Signal::Content,
                keyword.weight * rarity * self.saturate(*found, 1.5, 0.25),
            );
        }
        for found in part {
            give(found.0, Signal::SymbolPart, in_part * self.saturate(*found, 1.2, 0.3));
        }
        let definers = self.count_sources(symbol).max(1) as f32;
        let share = if keyword.in_title { 1.0 } else { 0.5 };
        for (file, _) in symbol {
            give(
                *file,
                Signal::Symbol,
                share * keyword.as_name.powi(2) * uniqueness.max(0.5) / definers,
            );
        }
        for (file, _) in name {
            let path = self.board.path(*file);
            let share = if keyword.in_title { 1.0 } else { 0.3 };
            give(
                *file,
                Signal::Name,
                share * in_name * if paths::stands_for_folder(path) { 0.5 } else { 1.0 },
            );
            if keyword.in_title
                && Term::of(&String::from_utf8_lossy(paths::module_name(path))) == keyword.term
            {
                give(*file, Signal::Title, uniqueness.powi(2));
            }
        }
        let named: HashSet<_> = name.iter().map(|(file, _)| *file).collect();
        for (file, _) in folder.iter().filter(|(file, _)| !named.contains(file)) {
            give(*file, Signal::Folder, in_folder);
        }
        rarity
    }
}

impl<'q> Recall<'q> {
    pub(super) fn new(board: &Board<'_>, query: &'q Query) -> Result<Self, Damage> {
        let find = |keyword: &Keyword| {
            FIELDS.iter().map(|field| board.index.find(keyword.term.within(*field))).collect()
        };
        let found: Vec<Vec<_>> = query.keywords.par_iter().map(find).collect::<Result<_, _>>()?;
        let (corpus, mut tallies) =
            (Corpus::new(board), vec![[Tally::default(); SIGNALS.len()]; board.index.files.len()]);
        let weigh = |((keyword, found), number): ((_, &Vec<_>), u16)| {
            corpus.weigh(keyword, found, |file, signal, value| {
                let tally = &mut tallies[file as usize][place_of(signal)];
                tally.sum += value;
                if value > tally.most {
                    (tally.most, tally.keyword) = (value, number);
                }
            })
        };
        let rarities = query.keywords.iter().zip(&found).zip(0..).map(weigh).collect();
        let best = |signal: Signal| {
            let sums =
                (0..).zip(&tallies).map(|(file, tallies)| (file, tallies[place_of(signal)].sum));
            sums.filter(|(_, sum)| *sum > 0.0)
                .map(|(file, sum)| sum * board.factor(file).min(1.0))
                .fold(0.0, f32::max)
        };
        let unit = best(Signal::Content) + FLOOR;
        let folder_unit = best(Signal::Folder) + unit / 10.0;
        Ok(Self { rarities, unit, folder_unit, keywords: &query.keywords, tallies })
    }

    /// Each signal with its measure for `file`, and the keyword that counted most.
    fn measures(&self, file: u32) -> impl Iterator<Item = (Signal, f32, u16)> {
        SIGNALS.into_iter().zip(self.tallies[file as usize]).map(
            |(signal, Tally { sum, most, keyword })| {
                let measure = match signal {
                    Signal::Symbol | Signal::Title => most,
                    Signal::Folder => (sum / self.folder_unit).min(1.0),
                    _ => sum / self.unit,
                };
                (signal, measure, keyword)
            },
        )
    }

    /// Puts the best files on the board.
    pub(super) fn nominate(&self, board: &mut Board<'_>, wanted: usize) {
        let evidence = |file| {
            self.measures(file)
                .map(|(signal, measure, _)| board.worth(signal, measure))
                .sum::<f32>()
        };
        let all = (0..self.tallies.len() as u32).into_par_iter().map(|file| (file, evidence(file)));
        let matches = all.filter(|(_, evidence)| *evidence > 0.0);
        let mut scored: Vec<_> =
            matches.map(|(file, evidence)| (file, evidence * board.factor(file))).collect();
        scored.par_sort_by(|a, b| b.1.total_cmp(&a.1));
        let files = scored.iter().map(|(file, _)| *file);
        let tests = files.clone().filter(|file| board.role(*file) == Some(Role::Test)).take(TESTS);
        let nominees: Vec<_> = files.take(wanted.max(NOMINEES)).chain(tests).collect();
        nominees.into_iter().for_each(|file| _ = board.enter(file));
        self.complete(board);
    }

    /// Gives the files on the board their measures, however they came to be there.
    pub(super) fn complete(&self, board: &mut Board<'_>) {
        for file in Vec::from_iter(board.candidates.keys().copied()) {
            for (signal, measure, keyword) in
                self.measures(file).filter(|(_, measure, _)| *measure > 0.0)
            {
                board.raise(file, signal, measure, &self.keywords[usize::from(keyword)].text);
            }
        }
    }
}

fn place_of(signal: Signal) -> usize {
    SIGNALS.iter().position(|known| *known == signal).unwrap_or_default()
}
