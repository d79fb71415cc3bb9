//! Which version of each file the model has seen.

use std::collections::HashMap;

use toprope_context::{Form, Piece};
use toprope_types::{Digest, RelPath};

/// A file tool changes a file only if its content is still what the model last read or wrote.
#[derive(Clone, Debug, Default)]
pub struct Seen(HashMap<RelPath, (Digest, Form)>);

impl Seen {
    /// Records that the model knows the file with this hash.
    pub fn record(&mut self, path: RelPath, digest: Digest) {
        self.0.insert(path, (digest, Form::Whole));
    }

    /// Records that the model was shown `piece`. An outline is too little to change a file by.
    pub fn record_piece(&mut self, piece: &Piece) {
        let is_news = piece.form == Form::Whole || self.get(&piece.path) != Some(piece.digest);
        if is_news && piece.form != Form::Outline {
            self.0.insert(piece.path.clone(), (piece.digest, piece.form));
        }
    }

    pub(crate) fn get(&self, path: &RelPath) -> Option<Digest> {
        self.0.get(path).map(|(digest, _)| *digest)
    }

    /// Whether the model has only excerpts of the file, which it did not choose.
    pub(crate) fn is_partial(&self, path: &RelPath) -> bool {
        self.0.get(path).is_some_and(|(_, form)| *form != Form::Whole)
    }
}
