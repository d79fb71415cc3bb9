//! A plain ranking: paths that the query quotes, its words in file names, and BM25 over content.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use toprope_sandbox::View;
use toprope_types::{PathClass, RelPath, Text};

use crate::terms;

/// Bounds that keep a huge folder from stalling the first request.
const MAX_LISTED: usize = 50_000;
const MAX_READ: usize = 5000;
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_TOTAL_BYTES: u64 = 24 << 20;
const MAX_TERMS: usize = 256;

/// Scores for a path, beside a content score of at most 1.
const QUOTED_PATH: f64 = 1.5;
const QUOTED_NAME: f64 = 1.0;
const TERM_IN_NAME: f64 = 0.5;
const TERM_IN_FOLDER: f64 = 0.1;

/// A file that scores less than this is noise.
const MIN_SCORE: f64 = 0.15;

struct Candidate {
    path: RelPath,
    score: f64,
    /// How often each of the query's terms occurs, by the term's number.
    counts: Vec<u32>,
    length: f64,
}

struct Query<'q> {
    terms: HashMap<String, usize>,
    /// Everything that looks like a path, and each of its tails.
    paths: HashSet<&'q str>,
}

/// The relevant files, best first.
pub(crate) fn rank(view: &View, query: &str) -> Vec<RelPath> {
    let query = Query::new(query);
    let mut candidates = Vec::new();
    _ = view.walk(&RelPath::root(), |path| {
        if PathClass::by_name(path) == PathClass::Ordinary {
            candidates.push(Candidate {
                path: path.clone(),
                score: query.path_score(path),
                counts: Vec::new(),
                length: 0.0,
            });
        }
        if candidates.len() < MAX_LISTED {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    let best_first = |a: &Candidate, b: &Candidate| b.score.total_cmp(&a.score);
    candidates.sort_by(best_first);
    candidates.truncate(MAX_READ);

    let mut total = 0;
    candidates.retain_mut(|candidate| match view.size(&candidate.path) {
        Ok(size) if size <= MAX_FILE_BYTES && total < MAX_TOTAL_BYTES => {
            total += size;
            let text = view.read(&candidate.path).ok().and_then(|bytes| Text::decode(&bytes));
            text.map(|text| query.count(text.as_str(), candidate)).is_some()
        }
        size => size.is_ok(),
    });
    add_content_scores(&mut candidates, query.terms.len());
    candidates.sort_by(best_first);
    candidates
        .into_iter()
        .filter(|candidate| candidate.score >= MIN_SCORE)
        .map(|candidate| candidate.path)
        .collect()
}

impl<'q> Query<'q> {
    fn new(text: &'q str) -> Self {
        let mut terms = HashMap::new();
        terms::for_each(text, |term| {
            let number = terms.len();
            if number < MAX_TERMS {
                terms.entry(term.to_owned()).or_insert(number);
            }
        });
        let words = text
            .split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c))
            .filter(|word| word.len() < 512);
        let tails = |word: &'q str| {
            word.match_indices('/').map(move |(at, _)| &word[at + 1..]).chain([word])
        };
        Self {
            terms,
            paths: words.map(|word| word.trim_end_matches('.')).flat_map(tails).collect(),
        }
    }

    fn path_score(&self, path: &RelPath) -> f64 {
        let has_term = |text: &str| {
            let mut found = false;
            terms::for_each(text, |term| found |= self.terms.contains_key(term));
            found
        };
        let (whole, name) = (path.to_string(), path.name());
        let stem = path.as_path().file_stem().unwrap_or_default().to_string_lossy();
        let signals = [
            (self.paths.contains(whole.as_str()), QUOTED_PATH),
            (name.contains('.') && self.paths.contains(&*name), QUOTED_NAME),
            (has_term(&stem), TERM_IN_NAME),
            (has_term(whole.strip_suffix(&*name).unwrap_or_default()), TERM_IN_FOLDER),
        ];
        signals.iter().filter(|(applies, _)| *applies).map(|(_, score)| score).sum()
    }

    fn count(&self, text: &str, candidate: &mut Candidate) {
        candidate.counts = vec![0; self.terms.len()];
        terms::for_each(text, |term| {
            candidate.length += 1.0;
            if let Some(number) = self.terms.get(term) {
                candidate.counts[*number] += 1;
            }
        });
    }
}

/// BM25 with its usual constants, scaled so that the best file gets 1.
fn add_content_scores(candidates: &mut [Candidate], terms: usize) {
    const K1: f64 = 1.2;
    const B: f64 = 0.75;
    let files = candidates.len() as f64;
    let mean_length =
        (candidates.iter().map(|candidate| candidate.length).sum::<f64>() / files).max(1.0);
    let rarity = |term: usize| {
        let with_term = candidates
            .iter()
            .filter(|c| c.counts.get(term).is_some_and(|count| *count > 0))
            .count() as f64;
        ((files - with_term + 0.5) / (with_term + 0.5)).ln_1p()
    };
    let rarities: Vec<f64> = (0..terms).map(rarity).collect();
    let bm25 = |candidate: &Candidate| -> f64 {
        let damping = K1 * (1.0 - B + B * candidate.length / mean_length);
        let counts = candidate.counts.iter().map(|count| f64::from(*count));
        counts.zip(&rarities).map(|(count, rarity)| rarity * count / (count + damping)).sum()
    };
    let best = candidates.iter().map(bm25).fold(f64::MIN_POSITIVE, f64::max);
    candidates.iter_mut().for_each(|candidate| candidate.score += bm25(candidate) / best);
}
