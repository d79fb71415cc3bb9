//! Scores the files that the task names: by path, as a module, or in a traceback.

use super::board::Board;
use crate::Signal;
use crate::dialect::suffix;
use crate::paths::{self, Match, Paths};
use crate::query::{Mention, Place, Query, WELL_KNOWN};

/// A name that more files have says nothing about any of them.
const MAX_NAMESAKES: usize = 30;

/// The most names of a dotted path that are read.
const MAX_NAMES: usize = 16;

/// Below one of these lies an installed package, which may or may not be this project.
const INSTALLED: &[&str] = &["node_modules", "site-packages", "dist-packages"];

pub(super) fn score(board: &mut Board<'_>, paths: &Paths<'_>, query: &Query) {
    let placed = |place: Place| query.mentions.iter().filter(move |mention| mention.place == place);
    score_frames(board, paths, placed(Place::FrameGoingIn).rev());
    score_frames(board, paths, placed(Place::FrameGoingOut));
    for mention in query.mentions.iter().filter(|mention| !mention.place.is_frame()) {
        let (named, is_aim) = (by_path(paths, mention), mention.place == Place::Aim);
        for (file, certainty) in &named {
            board.raise(
                *file,
                Signal::Path,
                certainty * if is_aim { 1.4 } else { 1.0 },
                &mention.text,
            );
            // A test or a doc that the task is plainly aimed at loses nothing for being one.
            let aim = certainty * if is_aim { 1.0 } else { board.brevity };
            if let Some(candidate) =
                board.enter(*file).filter(|candidate| is_aim || candidate.factor > 0.0)
            {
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
    let text = mention.text.split("::").next().unwrap_or_default();
    let names: Vec<_> =
        text.split(['/', '\\']).filter(|name| !["", ".", ".."].contains(name)).collect();
    let (mut found, mut share) = (paths.of_path(&names), 1.0);
    if found.is_empty() && WELL_KNOWN.iter().any(|name| name.eq_ignore_ascii_case(text)) {
        (found, share) =
            (paths.of_module(&names), if mention.place == Place::Aim { 0.6 } else { 0.1 });
    } else if found.is_empty()
        && let Some(stem) = names.last().and_then(|name| name.strip_suffix(".js"))
    {
        // What it was compiled from.
        found = paths.of_module(&[&names[..names.len() - 1], &[stem]].concat());
        found.retain(|found| suffix(paths.path(found.file)).starts_with("ts"));
        return found.iter().map(|one| (one.file, 0.6 / found.len() as f32)).collect();
    }
    let is_exact = |found: &Match| found.above == 0 && found.alike == names.len();
    let found = paths::best(found, |found| (found.alike, is_exact(found) && text.contains('/')));
    // The names from that of an installed package on.
    let installed = names.iter().rev().position(|name| INSTALLED.contains(name));
    let certainty = |one: &Match| {
        let fit = match installed {
            _ if is_exact(one) => return (one.file, share),
            Some(own) if one.alike >= own || paths.is_root_named(names[names.len() - own]) => 1.0,
            Some(_) => 0.15,
            None if one.alike == names.len() || one.above == 0 && one.alike > 1 => 1.0,
            None if one.alike > 1 || one.above == 0 => 0.8,
            // Both go on and differ, so it is probably a file of the reporter's own.
            None => 0.25,
        };
        (one.file, share * fit / found.len() as f32)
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
        mention.text.split(['.', '/', '\\', ':']).filter(|name| !name.is_empty()).collect();
    // The name of a crate is none of a folder.
    let least = if mention.text.contains("::") { 1 } else { 2 };
    let resolve = |length: usize| {
        let mut found = paths::best(paths.of_module(&names[..length]), |found| found.alike);
        found.retain(|found| found.alike >= least);
        Some(found).filter(|found| (1..=MAX_NAMESAKES).contains(&found.len()))
    };
    let found = (2..=names.len().min(MAX_NAMES)).rev().find_map(resolve).unwrap_or_default();
    // A package's own file mostly passes names on.
    let share = |file| if paths::stands_for_folder(paths.path(file)) { 0.3 } else { 1.0 };
    found.iter().map(|one| (one.file, share(one.file) / found.len() as f32)).collect()
}
