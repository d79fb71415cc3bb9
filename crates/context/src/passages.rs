//! Cuts a file into passages, and scores each against a task.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use crate::dialect::Dialect;
use crate::query::Query;
use crate::symbols::Scanner;
use crate::words::{self, Term};

/// A passage ends at the next definition once it has so many lines.
const MIN_LINES: usize = 4;
/// It ends at a blank line once it has so many.
const USUAL_LINES: usize = 30;
/// It ends here in any case.
const MAX_LINES: usize = 50;

/// So many words in a row that stand in the task too are a quotation.
const PHRASE_WORDS: usize = 3;

/// The name that a passage defines counts as so many more occurrences.
const NAME_COUNTS: usize = 5;

/// The length of an average passage, for BM25.
const USUAL_WORDS: f32 = 100.0;

/// The number of a word that the task does not have.
const UNKNOWN: u32 = u32::MAX;

/// What a task makes of any text.
#[derive(Debug, Default)]
pub(crate) struct Matcher {
    /// Each term's place in `weights`.
    terms: HashMap<Term, u16>,
    weights: Vec<f32>,
    /// For each term how sure it is to be a name.
    as_names: Vec<f32>,
    /// A number for each word of the task.
    vocabulary: HashMap<String, u32>,
    /// Each phrase's place in `phrase_weights`.
    phrases: HashMap<[u32; PHRASE_WORDS], usize>,
    phrase_weights: Vec<(String, f32)>,
}

/// A definition, or a few lines of one.
#[derive(Clone, Debug)]
pub(crate) struct Passage {
    /// Counted from 0.
    pub(crate) lines: Range<usize>,
    /// The one of them that matches best.
    pub(crate) best_line: usize,
    pub(crate) score: f32,
    /// How surely the task names the definition that it is part of, from 0 to 1.
    pub(crate) named: f32,
    /// The phrases of the task that it holds.
    pub(crate) phrases: Vec<usize>,
}

/// What one word of a file is to the task.
struct Known {
    terms: Vec<u16>,
    number: u32,
}

impl Matcher {
    /// `rarities` has one for each of the query's keywords.
    pub(crate) fn new(query: &Query, rarities: &[f32]) -> Self {
        let mut matcher = Self {
            terms: query.keywords.iter().map(|keyword| keyword.term).zip(0..).collect(),
            weights: query
                .keywords
                .iter()
                .zip(rarities)
                .map(|(keyword, rarity)| keyword.weight * rarity)
                .collect(),
            as_names: query.keywords.iter().map(|keyword| keyword.as_name).collect(),
            ..Self::default()
        };
        for phrase in query.lines.iter().flat_map(|line| line.array_windows::<PHRASE_WORDS>()) {
            let numbers = phrase.each_ref().map(|word| {
                let next = matcher.vocabulary.len() as u32;
                *matcher.vocabulary.entry(word.clone()).or_insert(next)
            });
            let places = phrase.iter().filter_map(|word| matcher.terms.get(&Term::of(word)));
            let weight: f32 = places.map(|place| matcher.weights[usize::from(*place)]).sum();
            if weight > 0.0 && !matcher.phrases.contains_key(&numbers) {
                matcher.phrases.insert(numbers, matcher.phrase_weights.len());
                matcher.phrase_weights.push((phrase.join(" "), weight / PHRASE_WORDS as f32));
            }
        }
        matcher
    }

    /// A phrase's text and weight.
    pub(crate) fn phrase(&self, place: usize) -> &(String, f32) {
        &self.phrase_weights[place]
    }

    /// A phrase's weight; 0 for one that another matcher has numbered, and this one lacks.
    pub(crate) fn phrase_weight(&self, place: usize) -> f32 {
        self.phrase_weights.get(place).map_or(0.0, |(_, weight)| *weight)
    }

    fn places(&self, word: &str) -> impl Iterator<Item = u16> {
        words::terms(word).filter_map(|term| self.terms.get(&term).copied())
    }

    /// Where in `line` the word is that weighs most.
    pub(crate) fn best_offset(&self, line: &str) -> usize {
        let mut best = (0.0, 0);
        words::for_each_word(line, |word| {
            let weight: f32 = self.places(word).map(|place| self.weights[usize::from(place)]).sum();
            if weight > best.0 {
                best = (weight, word.as_ptr().addr() - line.as_ptr().addr());
            }
        });
        best.1
    }

    fn look_up(&self, word: &str, lower: &mut String) -> Known {
        lower.clear();
        if word.is_ascii() {
            lower.push_str(word);
            lower.make_ascii_lowercase();
        } else {
            *lower = word.to_lowercase();
        }
        let number = self.vocabulary.get(lower).copied().unwrap_or(UNKNOWN);
        Known { terms: self.places(word).collect(), number }
    }

    /// All of a file, in order.
    pub(crate) fn passages(&self, lines: &[&str], dialect: Dialect) -> Vec<Passage> {
        let (mut known, mut lower) =
            (HashMap::<&str, Known>::with_capacity(lines.len()), String::new());
        let mut named = 0.0;
        let score = |(range, name): (Range<usize>, Option<&str>)| {
            let (mut hits, mut phrases) = (Vec::new(), Vec::new());
            let (mut length, mut recent) = (0.0, [UNKNOWN; PHRASE_WORDS]);
            let mut best = (0.0, range.start);
            for at in range.clone() {
                let before = hits.len();
                words::for_each_word(lines[at], |word| {
                    let word = known.entry(word).or_insert_with(|| self.look_up(word, &mut lower));
                    hits.extend(&word.terms);
                    recent = [recent[1], recent[2], word.number];
                    if !recent.contains(&UNKNOWN) {
                        phrases.extend(self.phrases.get(&recent));
                    }
                    length += 1.0;
                });
                let weight: f32 = hits[before..]
                    .iter()
                    .map(|place: &u16| self.weights[usize::from(*place)])
                    .sum();
                if weight > best.0 {
                    best = (weight, at);
                }
            }
            hits.extend(
                name.into_iter()
                    .flat_map(|name| self.places(name))
                    .flat_map(|place| [place; NAME_COUNTS]),
            );
            // A long definition goes on in passages with no name of their own.
            named = match name {
                Some(name) => self
                    .terms
                    .get(&Term::of(name))
                    .map_or(0.0, |place| self.as_names[usize::from(*place)].powi(2)),
                None => named * 0.9,
            };
            Passage {
                lines: range,
                named,
                best_line: best.1,
                score: self.score(hits, length),
                phrases,
            }
        };
        cut(lines, dialect).into_iter().map(score).collect()
    }

    /// BM25 for a passage of `length` words, with a hit for each time that it has a term.
    fn score(&self, mut hits: Vec<u16>, length: f32) -> f32 {
        hits.sort_unstable();
        let damping = 1.2 * (0.7 + 0.3 * length / USUAL_WORDS);
        let worth = |same: &[u16]| {
            self.weights[usize::from(same[0])] * same.len() as f32 / (same.len() as f32 + damping)
        };
        hits.chunk_by(u16::eq).map(worth).sum()
    }
}

/// The lines of each passage, with the name that it defines.
fn cut<'t>(lines: &[&'t str], dialect: Dialect) -> Vec<(Range<usize>, Option<&'t str>)> {
    let (mut passages, mut start, mut name) = (Vec::new(), 0, None);
    let mut scanner = Scanner::new(dialect);
    for (at, line) in lines.iter().enumerate() {
        let defined = scanner.defined_by(line);
        let is_heading = dialect == Dialect::NotCode && line.starts_with(['#', '[']);
        let end = match at - start {
            _ if defined.is_some() || is_heading => {
                // Its comments and annotations go with it.
                let is_attached =
                    |line: &&&str| line.trim_start().starts_with(['/', '*', '#', '@', '[']);
                at - lines[start..at].iter().rev().take(USUAL_LINES).take_while(is_attached).count()
            }
            length if length >= MAX_LINES || length >= USUAL_LINES && line.trim().is_empty() => at,
            _ => start,
        };
        if end - start >= MIN_LINES {
            passages.push((start..end, name.take()));
            start = end;
        }
        name = name.or(defined);
    }
    passages.extend((start < lines.len()).then_some((start..lines.len(), name)));
    passages
}
