//! The words of a task, and how much each counts.

use foldhash::{HashMap, HashSet};

use crate::words::{self, Term};

const MAX_KEYWORDS: usize = 300;

/// What a word counts for, beside one in a line of prose.
const IN_TITLE: f32 = 2.0;
const IN_CODE: f32 = 0.4;
const IN_VERSIONS: f32 = 0.2;
const IN_TRACEBACK: f32 = 0.12;

/// A word this far into the task counts half. The start says what is wanted; the rest is often logs.
const HALF_AT_BYTE: f32 = 1500.0;

/// Words that say nothing about which file a task means.
const STOP_WORDS: &str = "a about actually after again all already also although always am an and \
    another any anything are as at be because been before behavior behaviour being believe both \
    bug but by can cannot could currently description did didn do does doesn doing don due each \
    either etc even every example expected fix fixes following for from get gets getting got had \
    happens has have having he hello here hi how however if in instead into is isn issue it its \
    just know let like ll look looks make makes many may maybe me might more most much must my \
    need needs no nor not now of on one only or other our out please probably problem propose \
    quite rather re really reproduce same see seem seems self she should shouldn since so some \
    something steps still such sure than thank thanks that the their them then there these they \
    thing think this those though to too tried try trying up us use used uses using ve very via \
    want was way we well were what when where whether which while who why will with without won \
    work works would you your";

/// A word of the task, a part of one, or two joined.
#[derive(Debug)]
pub(crate) struct Keyword {
    pub(crate) term: Term,
    /// As it was first met.
    pub(crate) text: String,
    pub(crate) weight: f32,
    /// How sure it is that this is the whole name of something in the code, from 0 to 1.
    pub(crate) as_name: f32,
    pub(crate) in_title: bool,
    /// Whether it stands in the task as a word of its own, outside a traceback.
    pub(crate) is_prose: bool,
}

/// The kinds of line that are told apart from outside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Line {
    Title,
    /// A frame, or the line of source below one.
    Traceback,
    Other,
}

/// Adds up what a task says of each term.
pub(super) struct Keywords {
    stop_words: HashSet<&'static str>,
    all: Vec<Keyword>,
    places: HashMap<Term, usize>,
    bytes: usize,
}

impl Keywords {
    pub(super) fn new() -> Self {
        Self {
            stop_words: STOP_WORDS.split(' ').collect(),
            all: Vec::new(),
            places: HashMap::default(),
            bytes: 0,
        }
    }

    pub(super) fn add_line(&mut self, line: &str, kind: Line) {
        let weight = weight_of(line, kind) / (1.0 + self.bytes as f32 / HALF_AT_BYTE);
        self.bytes += line.len();
        let line = line
            .split_whitespace()
            .filter(|chunk| !chunk.contains("://"))
            .collect::<Vec<_>>()
            .join(" ");
        let (in_title, mut last) = (kind == Line::Title, ("", 0));
        words::for_each_word(&line, |word| {
            let start = word.as_ptr().addr() - line.as_ptr().addr();
            let (before, after) = (&line[..start], &line[start + word.len()..]);
            let as_name = if words::parts(word).nth(1).is_some() || word.starts_with('_') {
                1.0
            } else if before.ends_with(['`', '.', ':', '@', '#']) || after.starts_with(['(', '`']) {
                0.7
            } else if self.is_stop_word(word) {
                0.0
            } else if word.starts_with(char::is_uppercase) {
                0.5
            } else {
                0.2
            };
            if as_name > 0.0 && word != "self" {
                self.add(word, weight, as_name, in_title).is_prose |= kind != Line::Traceback;
            }
            for part in words::parts(word).filter(|part| part.len() < word.trim_matches('_').len())
            {
                if !self.is_stop_word(part) {
                    self.add(part, weight * 0.5, 0.0, in_title);
                }
            }
            // `--dry-run` and "shopping cart" are `dry_run` and `ShoppingCart` in the code.
            let (previous, end) = std::mem::replace(&mut last, (word, start + word.len()));
            match before.get(end..).filter(|_| !previous.is_empty()) {
                Some("-") => _ = self.add(&format!("{previous}-{word}"), weight, 1.0, in_title),
                Some(" ")
                    if in_title && !self.is_stop_word(previous) && !self.is_stop_word(word) =>
                {
                    self.add(&format!("{previous}_{word}"), weight / 10.0, 0.7, true);
                }
                _ => {}
            }
        });
    }

    fn is_stop_word(&self, word: &str) -> bool {
        self.stop_words.contains(&*word.to_ascii_lowercase())
    }

    fn add(&mut self, word: &str, weight: f32, as_name: f32, in_title: bool) -> &mut Keyword {
        let term = Term::of(word);
        let place = *self.places.entry(term).or_insert(self.all.len());
        if place == self.all.len() {
            self.all.push(Keyword {
                term,
                text: word.to_owned(),
                weight: 0.0,
                as_name,
                in_title,
                is_prose: false,
            });
        }
        let keyword = &mut self.all[place];
        keyword.weight += weight;
        keyword.as_name = keyword.as_name.max(as_name);
        keyword.in_title |= in_title;
        keyword
    }

    /// The weightiest first. Repeating a word counts for less and less.
    pub(super) fn finish(mut self) -> Vec<Keyword> {
        for keyword in &mut self.all {
            keyword.weight *=
                5.0 / (4.0 + keyword.weight) * if keyword.in_title { 1.8 } else { 1.0 };
        }
        self.all.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        self.all.truncate(MAX_KEYWORDS);
        self.all
    }
}

fn weight_of(line: &str, kind: Line) -> f32 {
    let mut words = 0;
    words::for_each_word(line, |_| words += 1);
    let is_version =
        |[a, dot, b]: &[u8; 3]| a.is_ascii_digit() && *dot == b'.' && b.is_ascii_digit();
    let marks = line.bytes().filter(|byte| b"(){}[]=;_<>".contains(byte)).count();
    match kind {
        Line::Title => IN_TITLE,
        Line::Traceback => IN_TRACEBACK,
        _ if words <= 8 && line.as_bytes().array_windows().any(is_version) => IN_VERSIONS,
        _ if marks * 2 >= line.split_whitespace().count() => IN_CODE,
        _ => 1.0,
    }
}
