//! A file that is to be shown, and its three forms.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use toprope_sandbox::View;
use toprope_syntax::Language;
use toprope_types::{Digest, Observation, RelPath, estimate_tokens};

use crate::dialect::Dialect;
use crate::passages::{Matcher, Passage};
use crate::piece::{Form, Piece, cost};
use crate::symbols::Scanner;
use crate::{Error, RankedFile, document};

/// Makes a text fit for the model, by taking the secrets out.
pub(crate) type Conceal = dyn Fn(&str) -> String + Send + Sync;

/// How much of a long file is counted for a rough estimate.
const SAMPLE_BYTES: usize = 32 << 10;

/// Spares counting a passage that plainly does not fit.
const MOST_BYTES_PER_TOKEN: u64 = 5;

/// The most of one line that an excerpt shows.
const LINE_BYTES: usize = 500;

/// Of a longer file only the start is searched for excerpts.
const MAX_SEARCHED_LINES: usize = 200_000;

/// A passage that scores less than this share of its file's best is no excerpt.
const MIN_SHARE: f32 = 0.2;

/// How far above a passage its class or function is looked for.
const MAX_ENCLOSED_LINES: usize = 3000;

/// Stands for lines that are left out.
const GAP: &str = "…\n";

pub(crate) struct Source {
    pub(crate) whole: Piece,
    /// False if concealing has moved its lines, so that their numbers would be wrong.
    has_line_numbers: bool,
    passages: OnceLock<Vec<Passage>>,
    outline: OnceLock<Vec<(usize, String)>>,
}

/// A file's imports, types and signatures, each with its line number; `None` for a language that
/// cannot be parsed.
pub fn outline(path: &RelPath, text: &str) -> Option<Vec<(usize, String)>> {
    Language::of(path.as_path()).or_else(|| Language::of_script(text))?.outline(text).ok()
}

impl Source {
    /// A file that is far over `capacity` tokens is not counted to its end.
    pub(crate) fn read(
        view: &View,
        path: &RelPath,
        conceal: &Conceal,
        capacity: u64,
    ) -> Result<Self, Error> {
        let bytes = view.read(path)?;
        let plain = document::decode(&bytes).ok_or_else(|| Error::Binary(path.clone()))?;
        let text = conceal(&plain);
        let has_line_numbers = text == plain || text.lines().count() == plain.lines().count();
        let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
        let rough = (sample.len() < text.len())
            .then(|| estimate_tokens(sample) * text.len() as u64 / sample.len() as u64);
        let note = if text.is_empty() {
            format!("The file {path} is empty.")
        } else {
            format!("The file {path}:")
        };
        let observation = Observation::new(conceal(&note)).with_data(text);
        let tokens = rough
            .filter(|rough| *rough > capacity.saturating_mul(2))
            .unwrap_or_else(|| cost(&observation));
        let (path, digest) = (path.clone(), Digest::of(&bytes));
        let whole =
            Piece { path, form: Form::Whole, observation, digest, tokens, whole_tokens: tokens };
        Ok(Self { whole, has_line_numbers, passages: OnceLock::new(), outline: OnceLock::new() })
    }

    fn lines(&self) -> Vec<&str> {
        self.whole.observation.data.lines().collect()
    }

    fn dialect(&self) -> Dialect {
        Dialect::of(&self.whole.path, &self.whole.observation.data)
    }

    /// The passages that match, best first. Those with a line that the task points at lead, and then
    /// those of a definition that it names.
    pub(crate) fn passages(&self, matcher: &Matcher, ranked: &RankedFile) -> &[Passage] {
        self.passages.get_or_init(|| {
            let mut passages = match &ranked.passages {
                Some((digest, passages))
                    if *digest == self.whole.digest && self.has_line_numbers =>
                {
                    passages.clone()
                }
                _ => {
                    let lines = self.whole.observation.data.lines().take(MAX_SEARCHED_LINES);
                    matcher.passages(&Vec::from_iter(lines), self.dialect())
                }
            };
            for passage in &mut passages {
                let phrases: BTreeSet<_> = passage.phrases.iter().collect();
                passage.score +=
                    phrases.into_iter().map(|phrase| matcher.phrase_weight(*phrase)).sum::<f32>();
            }
            let best =
                passages.iter().map(|passage| passage.score).fold(f32::MIN_POSITIVE, f32::max);
            for passage in &mut passages {
                if ranked.lines.iter().any(|line| passage.lines.contains(&line.wrapping_sub(1))) {
                    passage.score += 4.0 * best;
                }
                passage.score += 1.5 * passage.named * best;
            }
            passages.retain(|passage| passage.score > 0.0 && passage.score >= MIN_SHARE * best);
            passages.sort_by(|a, b| b.score.total_cmp(&a.score));
            passages
        })
    }

    /// As many of `passages` as fit `limit`, each below the definitions that it lies in. Of a first
    /// one that is too long, the lines around its best.
    pub(crate) fn excerpts(
        &self,
        matcher: &Matcher,
        passages: &[Passage],
        pointed_at: &[usize],
        limit: u64,
    ) -> Option<Piece> {
        let (lines, dialect) = (self.lines(), self.dialect());
        let (mut order, mut chosen, mut left) = (Vec::new(), BTreeSet::<usize>::new(), limit);
        let show = |at: usize| numbered(at + 1, &shortened(lines[at], matcher));
        let price = |at: &usize| estimate_tokens(&show(*at));
        for passage in passages
            .iter()
            .filter(|passage| !passage.lines.is_empty() && passage.lines.end <= lines.len())
        {
            let bytes: usize = lines[passage.lines.clone()]
                .iter()
                .map(|line| line.trim().len().min(LINE_BYTES))
                .sum();
            if !order.is_empty()
                && bytes as u64 / MOST_BYTES_PER_TOKEN + passage.lines.len() as u64 > left
            {
                continue;
            }
            let mut wanted: Vec<_> = passage.lines.clone().collect();
            let centre = pointed_at
                .iter()
                .map(|line| line.wrapping_sub(1))
                .find(|at| passage.lines.contains(at));
            wanted.sort_by_key(|at| at.abs_diff(centre.unwrap_or(passage.best_line)));
            wanted.splice(1..1, enclosing(&lines, passage.lines.start, dialect));
            wanted.retain(|at| !chosen.contains(at));
            let tokens =
                wanted.iter().map(price).sum::<u64>() + self.frame_tokens(order.is_empty());
            if tokens <= left || order.is_empty() {
                left = left.saturating_sub(tokens);
                chosen.extend(&wanted);
                order.extend(wanted);
            }
        }
        let render = |count: usize| {
            let mut next = 0;
            let shown = BTreeSet::from_iter(&order[..count]).into_iter().map(|at| {
                let gap = if std::mem::replace(&mut next, at + 1) < *at { GAP } else { "" };
                gap.to_owned() + &show(*at)
            });
            let note =
                format!("excerpts of its {} lines, each after its number and a tab:", lines.len());
            self.piece(Form::Excerpts, &note, shown.collect())
        };
        self.has_line_numbers.then(|| longest(order.len(), limit, render))?
    }

    /// What goes with a passage: a gap, and for the first the note and the tags.
    fn frame_tokens(&self, is_first: bool) -> u64 {
        if is_first { estimate_tokens(&self.whole.observation.note) + 40 } else { 2 }
    }

    /// The whole outline if it fits `limit`; else its outermost level, and of that as much as fits.
    pub(crate) fn outline(&self, limit: u64) -> Option<Piece> {
        let all = self.outline.get_or_init(|| {
            outline(&self.whole.path, &self.whole.observation.data).unwrap_or_default()
        });
        let total = self.whole.observation.data.lines().count();
        let render = |entries: &[&(usize, String)], is_cut: bool| {
            let part = if is_cut { "part of the outline" } else { "the outline" };
            let note = format!("{part} of its {total} lines, with their numbers and no bodies:");
            self.piece(
                Form::Outline,
                &note,
                entries.iter().map(|(line, text)| numbered(*line, text)).collect(),
            )
        };
        let mut entries: Vec<_> = all.iter().collect();
        entries.sort_by_key(|(_, text)| text.len() - text.trim_start().len());
        let first = |count: usize| {
            let mut shown = entries[..count].to_vec();
            shown.sort();
            render(&shown, count < all.len())
        };
        self.has_line_numbers.then(|| longest(entries.len(), limit, first))?
    }

    /// As many of its first lines as fit `limit`.
    pub(crate) fn start(&self, limit: u64) -> Option<Piece> {
        let lines = 0..self.whole.observation.data.lines().count().min(limit as usize);
        let passage = Passage { lines, best_line: 0, score: 0.0, named: 0.0, phrases: Vec::new() };
        self.excerpts(&Matcher::default(), &[passage], &[], limit)
    }

    fn piece(&self, form: Form, note: &str, data: String) -> Piece {
        let Piece { path, digest, whole_tokens, observation, .. } = &self.whole;
        let name = observation.note.trim_end_matches(':');
        let observation = Observation::new(format!("{name}, {note}")).with_data(data);
        Piece {
            path: path.clone(),
            form,
            tokens: cost(&observation),
            observation,
            digest: *digest,
            whole_tokens: *whole_tokens,
        }
    }
}

/// The piece of the greatest count, from 1 to `most`, that fits `limit`.
fn longest(most: usize, limit: u64, render: impl Fn(usize) -> Piece) -> Option<Piece> {
    // No line takes less than a token.
    let (mut best, mut low, mut high) = (None, 1, most.min(limit as usize));
    let mut count = high;
    while low <= high {
        match render(count) {
            piece if piece.tokens <= limit => (best, low) = (Some(piece), count + 1),
            _ => high = count - 1,
        }
        count = usize::midpoint(low, high);
    }
    best
}

fn numbered(number: usize, line: &str) -> String {
    format!("{number}\t{line}\n")
}

/// Of a long line, the part around its best word.
fn shortened<'l>(line: &'l str, matcher: &Matcher) -> Cow<'l, str> {
    if line.len() <= LINE_BYTES {
        return line.into();
    }
    let start = line.floor_char_boundary(matcher.best_offset(line).saturating_sub(LINE_BYTES / 2));
    let end = line.floor_char_boundary(start + LINE_BYTES);
    let before = if start > 0 { format!("[from column {}] ", start + 1) } else { String::new() };
    let after = if end < line.len() {
        format!(" [cut: {} more bytes]", line.len() - end)
    } else {
        String::new()
    };
    format!("{before}{}{after}", &line[start..end]).into()
}

/// The lines above `start` that define what it lies in, going by indentation.
fn enclosing(lines: &[&str], start: usize, dialect: Dialect) -> Vec<usize> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_blank = |line: &str| line.trim().is_empty();
    let mut depth =
        lines[start..].iter().find(|line| !is_blank(line)).map_or(0, |line| indent(line));
    let mut found = Vec::new();
    for (at, line) in lines[..start].iter().enumerate().rev().take(MAX_ENCLOSED_LINES) {
        if depth == 0 {
            break;
        } else if indent(line) < depth
            && (Scanner::new(dialect).defined_by(line).is_some() || line.starts_with("impl"))
        {
            depth = indent(line);
            found.push(at);
        }
    }
    found
}
