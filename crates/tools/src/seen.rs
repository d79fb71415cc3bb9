//! Which version of each file the model has seen.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use toprope_context::{Form, Piece};
use toprope_sandbox::View;
use toprope_types::{Digest, RelPath};

/// A file tool changes a file only if its content is still what the model last read or wrote.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seen(HashMap<RelPath, Version>);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Version {
    digest: Digest,
    is_partial: bool,
}

impl Seen {
    /// Records that the model knows the file with this hash.
    pub fn record(&mut self, path: RelPath, digest: Digest) {
        self.0.insert(path, Version { digest, is_partial: false });
    }

    /// Records that the model was shown `piece`. An outline is too little to change a file by.
    pub fn record_piece(&mut self, piece: &Piece) {
        let version = Version { digest: piece.digest, is_partial: piece.form != Form::Whole };
        let is_news = !version.is_partial || self.get(&piece.path) != Some(piece.digest);
        if is_news && piece.form != Form::Outline {
            self.0.insert(piece.path.clone(), version);
        }
    }

    /// One that was stored, with each path in an added folder named as `view` names it.
    pub fn in_view(self, view: &View) -> Self {
        let named = |(path, version): (RelPath, Version)| match path.base().outside() {
            None => Some((path, version)),
            Some(_) => {
                Some((view.resolve_link(path.absolute(view.root()).to_str()?).ok()?, version))
            }
        };
        Self(self.0.into_iter().filter_map(named).collect())
    }

    pub(crate) fn get(&self, path: &RelPath) -> Option<Digest> {
        self.0.get(path).map(|version| version.digest)
    }

    /// Whether the model has only excerpts of the file, which it did not choose.
    pub(crate) fn is_partial(&self, path: &RelPath) -> bool {
        self.0.get(path).is_some_and(|version| version.is_partial)
    }
}
