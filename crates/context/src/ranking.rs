//! The files for a task, each with its score and the reasons for it.

use std::fmt;
use std::sync::Arc;

use rayon::ThreadPool;
use serde::Serialize;
use toprope_types::{Digest, RelPath};

use crate::Coverage;
use crate::passages::{Matcher, Passage};

/// The result of [`Index::search`](crate::Index::search).
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Ranking {
    /// The best files first. Those that do not match at all have a score of 0.
    pub files: Vec<RankedFile>,
    /// How much of the workspace was searched.
    pub coverage: Coverage,
    pub(crate) matcher: Matcher,
    /// The threads of the index that made it.
    pub(crate) pool: Option<Arc<ThreadPool>>,
}

impl Ranking {
    /// Files whose scores were found in another way, in any order.
    pub fn of(files: impl IntoIterator<Item = (RelPath, f32)>) -> Self {
        let mut files: Vec<_> =
            files.into_iter().map(|(path, score)| RankedFile::new(path, score)).collect();
        files.sort_by(|a, b| b.score.total_cmp(&a.score));
        Self {
            files,
            coverage: Coverage { complete: true, ..Coverage::default() },
            ..Self::default()
        }
    }
}

/// A file in a [`Ranking`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RankedFile {
    /// Where it is.
    pub path: RelPath,
    /// About 1 for a file that matches well in every way.
    pub score: f32,
    /// What the score is the sum of, the greatest part first.
    pub why: Vec<Reason>,
    /// The lines that the task points at, from 1.
    #[serde(skip)]
    pub(crate) lines: Vec<usize>,
    /// Its passages, if it was read, with the hash of the bytes that they are of.
    #[serde(skip)]
    pub(crate) passages: Option<(Digest, Vec<Passage>)>,
}

impl RankedFile {
    pub(crate) fn new(path: RelPath, score: f32) -> Self {
        Self { path, score, why: Vec::new(), lines: Vec::new(), passages: None }
    }

    /// How much of the evidence for it is of these kinds, from 0 to 1.
    pub(crate) fn share_of(&self, signals: &[Signal]) -> f32 {
        let evidence = || self.why.iter().filter(|reason| reason.signal != Signal::Kind);
        let part: f32 = evidence()
            .filter(|reason| signals.contains(&reason.signal))
            .map(|reason| reason.score)
            .sum();
        part / evidence().map(|reason| reason.score).sum::<f32>().max(f32::MIN_POSITIVE)
    }
}

/// One part of a file's score.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// Its kind.
    pub signal: Signal,
    /// What it adds.
    pub score: f32,
    /// The word, the line or the other file that it rests on most.
    pub detail: String,
}

/// A kind of evidence that a file matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Signal {
    /// The task quotes its path or its name.
    Path,
    /// It is in a traceback.
    Frame,
    /// The task names it as a module.
    Module,
    /// It defines a name that the task has.
    Symbol,
    /// The names that it defines have the task's words in them.
    SymbolPart,
    /// A rare word of the task's first line is its whole name.
    Title,
    /// Its name has the task's words in it.
    Name,
    /// So do the names of its folders.
    Folder,
    /// Its text has them.
    Content,
    /// They stand close together in it.
    Passage,
    /// It has several words in a row that the task has, such as a message.
    Phrase,
    /// One of the best files imports it.
    Import,
    /// One of the best passages uses what it defines.
    Use,
    /// A test of its name matches.
    Test,
    /// It is no source file, which takes from its score or, in a task about its kind, adds to it.
    Kind,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lead = match self.signal {
            Signal::Path => "quoted as",
            Signal::Frame => "in the traceback at line",
            Signal::Module => "named as",
            Signal::Symbol => "defines",
            Signal::SymbolPart => "defines names with",
            Signal::Title => "named like",
            Signal::Name => "name has",
            Signal::Folder => "folder has",
            Signal::Content => "text has",
            Signal::Passage => "matches at line",
            Signal::Phrase => "has the words",
            Signal::Import => "imported by",
            Signal::Use => "used by",
            Signal::Test => "tested by",
            Signal::Kind => "is",
        };
        write!(f, "{lead} {}", self.detail)
    }
}
