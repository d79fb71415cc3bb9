//! Reads the best files, for what the index does not hold: which words stand together.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use toprope_types::Digest;

use super::board::{Board, Candidate};
use crate::dialect::Dialect;
use crate::passages::{Matcher, Passage};
use crate::role::Role;
use crate::{Signal, document};

/// So many of the best files are read, as far as the bytes go, and so many of the best tests.
const FILES: usize = 40;
const MAX_BYTES: u64 = 6 << 20;
const TESTS: usize = 3;

/// What a file's best passages count for.
const PASSAGE_SHARES: [f32; 3] = [1.0, 0.45, 0.45];

pub(super) struct Read {
    pub(super) file: u32,
    pub(super) digest: Digest,
    pub(super) text: String,
    /// The best first.
    pub(super) passages: Vec<Passage>,
}

impl Read {
    fn phrases(&self) -> BTreeSet<usize> {
        self.passages.iter().flat_map(|passage| &passage.phrases).copied().collect()
    }
}

pub(super) fn best_tests(board: &Board<'_>) -> Vec<(u32, f32)> {
    board.best(
        TESTS,
        |candidate| if candidate.role == Role::Test { candidate.evidence() } else { 0.0 },
    )
}

/// `unit` is the sum of terms that makes a measure of 1.
pub(super) fn score(board: &mut Board<'_>, matcher: &Matcher, unit: f32) -> Vec<Read> {
    let (index, mut bytes, mut chosen) = (board.index, 0, BTreeSet::new());
    let mut files = [board.best(FILES, Candidate::score), best_tests(board)].concat();
    files.retain(|(file, _)| {
        let size = document::bytes_to_read(&index.files[*file as usize]);
        let is_taken = size > 0 && bytes + size <= MAX_BYTES && chosen.insert(*file);
        bytes += if is_taken { size } else { 0 };
        is_taken
    });
    let read = |(file, _): &(u32, f32)| {
        let path = board.path(*file);
        let bytes = index.view.read(path).ok()?;
        let text = document::decode(&bytes)?;
        let mut passages =
            matcher.passages(&Vec::from_iter(text.lines()), Dialect::of(path, &text));
        passages.sort_by(|a, b| b.score.total_cmp(&a.score));
        Some(Read { file: *file, digest: Digest::of(&bytes), text, passages })
    };
    let all: Vec<_> = files.par_iter().with_max_len(1).filter_map(read).collect();

    let mut holders = BTreeMap::<usize, f32>::new();
    all.iter()
        .flat_map(Read::phrases)
        .for_each(|phrase| *holders.entry(phrase).or_default() += 1.0);
    for read in &all {
        let sum: f32 = read
            .passages
            .iter()
            .zip(PASSAGE_SHARES)
            .map(|(passage, share)| share * passage.score)
            .sum();
        let line = read.passages.first().map_or(0, |passage| passage.lines.start) + 1;
        board.raise(read.file, Signal::Passage, sum / unit, line);

        let weigh = |phrase: usize| (matcher.phrase(phrase), holders[&phrase]);
        let phrases: Vec<_> = read
            .phrases()
            .into_iter()
            .map(weigh)
            .map(|((text, weight), holders)| (text, weight / holders))
            .collect();
        if let Some((text, _)) = phrases.iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
            let sum: f32 = phrases.iter().map(|(_, weight)| weight).sum();
            board.raise(read.file, Signal::Phrase, sum / unit, text);
        }
    }
    all
}
