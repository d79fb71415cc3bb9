//! Scores the files that the best matches lead to: by import, by use, and as the subject of a test.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::board::{Board, Candidate};
use super::imports;
use super::reread::{self, Read};
use crate::Signal;
use crate::index::Damage;
use crate::paths::{self, Paths};
use crate::role::Role;
use crate::words::{self, Field, Term};

/// The links of so many files are followed, and the names in so many of their passages.
const LEADERS: usize = 3;
const PASSAGES: usize = 6;
const MAX_NAMES: usize = 100;

/// A name that more files define leads to none of them.
const MAX_DEFINERS: usize = 4;

/// A link is worth at most this share of the score of the file that it comes from.
const MAX_SHARE: f32 = 0.25;

/// A file that links are followed from.
struct Leader<'r> {
    read: &'r Read,
    score: f32,
    /// Its score, relative to that of the first leader.
    standing: f32,
}

impl<'r> Leader<'r> {
    fn all(best: &[(u32, f32)], read: &'r [Read]) -> Vec<Self> {
        let leader = |(file, score): &(u32, f32)| {
            Some(Self {
                read: read.iter().find(|read| read.file == *file)?,
                score: *score,
                standing: score / best[0].1,
            })
        };
        best.iter().filter_map(leader).collect()
    }

    fn lead_to(&self, board: &mut Board<'_>, file: u32, signal: Signal, measure: f32) {
        let most = MAX_SHARE * self.score / board.worth(signal, 1.0);
        board.raise(file, signal, measure.min(most), board.path(self.read.file));
    }
}

pub(super) fn score(board: &mut Board<'_>, paths: &Paths<'_>, read: &[Read]) -> Result<(), Damage> {
    let best =
        board.best(
            LEADERS,
            |candidate| if candidate.role == Role::Test { 0.0 } else { candidate.score() },
        );
    let (leaders, tests) =
        (Leader::all(&best, read), Leader::all(&reread::best_tests(board), read));
    let importers: Vec<_> = leaders
        .iter()
        .map(|leader| (leader, 1.0))
        .chain(tests.iter().map(|test| (test, 0.5)))
        .collect();
    let imports_of = |(Leader { read, .. }, _): &(&Leader<'_>, f32)| {
        imports::of(&board.index.view, paths, read.file, &Vec::from_iter(read.text.lines()))
    };
    let imported: Vec<_> = importers.par_iter().map(imports_of).collect();
    for ((leader, share), files) in importers.into_iter().zip(imported) {
        files
            .into_iter()
            .for_each(|file| leader.lead_to(board, file, Signal::Import, share * leader.standing));
    }
    for test in &tests {
        let name = String::from_utf8_lossy(paths::module_name(board.path(test.read.file)));
        let subjects: Vec<_> = paths
            .named(subject_of(&name).as_bytes())
            .filter(|file| board.is_source(*file))
            .collect();
        for file in &subjects {
            test.lead_to(
                board,
                *file,
                Signal::Test,
                test.standing / (subjects.len() as f32).sqrt(),
            );
        }
    }
    // A test that leads is there to point at what it calls.
    let first = board.best(1, Candidate::score).first().map(|(file, _)| *file);
    match tests.iter().position(|test| Some(test.read.file) == first) {
        Some(place) => score_uses(board, &tests[place..=place], |_| true),
        None => score_uses(board, &leaders, |word| words::parts(word).nth(1).is_some()),
    }
}

/// The name of the module that a test of this name is for.
fn subject_of(test: &str) -> &str {
    let name = test.strip_prefix("test_").or(test.strip_prefix("Test")).unwrap_or(test);
    let endings = ["_test", "_tests", "Test", "Tests", ".test", ".spec", "_spec"];
    endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

fn score_uses(
    board: &mut Board<'_>,
    leaders: &[Leader<'_>],
    is_name: fn(&str) -> bool,
) -> Result<(), Damage> {
    let mut passages = Vec::new();
    for (place, leader) in leaders.iter().enumerate() {
        let best = leader.read.passages.iter().take(PASSAGES);
        passages.extend(best.filter(|passage| passage.score > 0.0).map(|passage| (place, passage)));
    }
    passages.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
    // For each file how much it is used, and the leader that uses it first.
    let mut uses = BTreeMap::<u32, (f32, usize)>::new();
    for (place, passage) in passages.iter().take(PASSAGES) {
        let (user, mut names) = (leaders[*place].read, BTreeSet::new());
        for line in user.text.lines().take(passage.lines.end).skip(passage.lines.start) {
            words::for_each_word(line, |word| names.extend(is_name(word).then_some(word)));
        }
        let names = Vec::from_iter(names.into_iter().take(MAX_NAMES));
        let find = |name: &&str| board.index.find(Term::of(name).within(Field::Symbol));
        for mut definers in names.par_iter().map(find).collect::<Result<Vec<_>, _>>()? {
            definers.retain(|(file, _)| board.is_source(*file));
            let share = passage.score / passages[0].1.score / definers.len() as f32;
            for (file, _) in definers
                .iter()
                .filter(|(file, _)| definers.len() <= MAX_DEFINERS && *file != user.file)
            {
                uses.entry(*file).or_insert((0.0, *place)).0 += share;
            }
        }
    }
    for (file, (sum, place)) in uses {
        leaders[place].lead_to(board, file, Signal::Use, sum / (sum + 2.0));
    }
    Ok(())
}
