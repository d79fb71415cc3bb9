//! What was brought into view at one time, and what the model and the user are told of the rest.

use toprope_types::{Event, Observation, RelPath};

use crate::piece::{Form, Piece};

/// The most files that a notice or a warning names.
pub(crate) const MAX_NAMED: usize = 10;

/// The outcome of filling a [`WorkingSet`](crate::WorkingSet), or of a request to it.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Delivery {
    /// What to show, the most relevant first.
    pub pieces: Vec<Piece>,
    /// Relevant files that are in view already, just as they would be shown now.
    pub known: Vec<RelPath>,
    /// Relevant files that there was no room for.
    pub left_out: Vec<RelPath>,
    /// Files that gave up their room, in the order in which they did.
    pub evicted: Vec<RelPath>,
    /// Tells the model what is not shown whole, and how to ask for it.
    pub notice: Option<Observation>,
    /// Whether the search left out files that were not indexed yet.
    pub is_partial: bool,
    /// What the user should know.
    pub warnings: Vec<String>,
}

impl Delivery {
    /// Whether anything relevant is shown only in part, or not at all.
    pub fn is_truncated(&self) -> bool {
        !self.left_out.is_empty() || self.summarized().next().is_some()
    }

    /// The estimate for the pieces.
    pub fn tokens(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.tokens).sum()
    }

    fn summarized(&self) -> impl Iterator<Item = &RelPath> {
        self.pieces.iter().filter(|piece| piece.form != Form::Whole).map(|piece| &piece.path)
    }

    /// What was shown, and then what was not.
    pub fn events(&self) -> Vec<Event> {
        let files = self.pieces.iter().map(|piece| piece.path.clone()).collect();
        let truncated =
            (self.is_truncated() || !self.evicted.is_empty()).then(|| Event::ContextTruncated {
                whole: self.pieces.len() - self.summarized().count(),
                summarized: self.summarized().cloned().collect(),
                left_out: self.left_out.clone(),
                evicted: self.evicted.clone(),
            });
        [Event::Context { files, tokens: self.tokens() }].into_iter().chain(truncated).collect()
    }

    /// The notice, with the first `named` of the files that are left out.
    pub(crate) fn describe(&self, named: usize) -> Observation {
        let summarized = self.summarized().count();
        notice(self.pieces.len() - summarized, summarized, &self.left_out, named)
    }
}

pub(crate) fn notice(
    whole: usize,
    summarized: usize,
    left_out: &[RelPath],
    named: usize,
) -> Observation {
    let names: Vec<_> = left_out.iter().take(named).map(ToString::to_string).collect();
    let lead = if names.is_empty() { "" } else { " Left out:" };
    let note = format!(
        "Relevant files: {whole} whole, {summarized} summarized, {} left out. For more, call context_request with a path or a query.{lead}",
        left_out.len()
    );
    Observation::new(note).with_data(names.join("\n"))
}
