//! Scores the files that the task names: by path, as a module, or in a traceback.

use super::board::Board;
use crate::Signal;
use crate::paths::{self, Match, Paths};
use crate::query::{Mention, Place, Query};

/// A name that more files have says nothing about any of them.
const MAX_NAMESAKES: usize = 30;

pub(super) fn score(board: &mut Board<'_>, paths: &Paths<'_>, query: &Query) {
    let placed = |place: Place| query.mentions.iter().filter(move |mention| mention.place == place);
    score_frames(board, paths, placed(Place::FrameGoingIn).rev());
    score_frames(board, paths, placed(Place::FrameGoingOut));
    for mention in query.mentions.iter().filter(|mention| !mention.place.is_frame()) {
        let (named, in_title) = (by_path(paths, mention), mention.place == Place::Title);
        for (file, certainty) in &named {
            board.raise(*file, Signal::Path, *certainty, &mention.text);
            // A test or a doc that the task is plainly aimed at loses nothing for being one.
            let aim = certainty * if in_title { 1.0 } else { board.brevity };
            if let Some(candidate) = board.enter(*file) {
                candidate.factor = candidate.factor.max(aim);
                candidate.lines.extend(mention.line);
            }
        }
        if named.is_empty() {
            let share = if mention.place == Place::Import { 0.5 } else { 1.0 };
            for (file, certainty) in by_module(paths, mention) {
                board.raise(file, Signal::Module, share * certainty, &mention.text);
            }
        }
    }
}

/// `frames` starts with the innermost call. Each source file on the way out counts for less.
fn score_frames<'m>(
    board: &mut Board<'_>,
    paths: &Paths<'_>,
    frames: impl Iterator<Item = &'m Mention>,
) {
    let mut passed = Vec::new();
    for mention in frames {
        for (file, certainty) in by_path(paths, mention) {
            let depth = passed.iter().position(|other| *other == file).unwrap_or(passed.len());
            let measure = certainty / (1.0 + depth as f32).powf(1.5);
            board.raise(file, Signal::Frame, measure, mention.line.unwrap_or_default());
            board
                .enter(file)
                .into_iter()
                .for_each(|candidate| candidate.lines.extend(mention.line));
            if depth == passed.len() && certainty > 0.5 && board.is_source(file) {
                passed.push(file);
            }
        }
    }
}

/// The files that a mention may be the path of, each with how likely that is.
fn by_path(paths: &Paths<'_>, mention: &Mention) -> Vec<(u32, f32)> {
    let names: Vec<_> =
        mention.text.split(['/', '\\']).filter(|name| !["", ".", ".."].contains(name)).collect();
    let is_exact = |found: &Match| found.above == 0 && found.alike == names.len();
    let found = paths::best(paths.of_path(&names), |found| {
        (found.alike, is_exact(found) && names.len() > 1)
    });
    let certainty = |one: &Match| {
        // Where both go on and differ, it is probably a file of the reporter's own.
        let agrees = one.above == 0 && one.alike > 1 || one.alike == names.len();
        let fit = if agrees || is_exact(one) {
            1.0
        } else if one.alike > 1 || one.above == 0 {
            0.8
        } else {
            0.25
        };
        (one.file, if is_exact(one) { 1.0 } else { fit / found.len() as f32 })
    };
    found
        .iter()
        .filter(|one| found.len() <= MAX_NAMESAKES || is_exact(one))
        .map(certainty)
        .collect()
}

/// The same for `shop.cart.Cart.total`, whose last names may be items in the module.
fn by_module(paths: &Paths<'_>, mention: &Mention) -> Vec<(u32, f32)> {
    let names: Vec<_> =
        mention.text.split(['.', '/', '\\']).filter(|name| !name.is_empty()).collect();
    let resolve = |length: usize| {
        let mut found = paths::best(paths.of_module(&names[..length]), |found| found.alike);
        found.retain(|found| found.alike >= 2);
        Some(found).filter(|found| (1..=MAX_NAMESAKES).contains(&found.len()))
    };
    let found = (2..=names.len()).rev().find_map(resolve).unwrap_or_default();
    // A package's own file mostly passes names on.
    let certainty = |file| if paths::stands_for_folder(paths.path(file)) { 0.3 } else { 1.0 } / found.len() as f32;
    found.iter().map(|found| (found.file, certainty(found.file))).collect()
}
