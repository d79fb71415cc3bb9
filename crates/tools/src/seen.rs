//! Which version of each file the model has seen.

use std::collections::HashMap;

use toprope_types::{Digest, RelPath};

/// A file tool changes a file only if its content is still what the model last read or wrote.
#[derive(Clone, Debug, Default)]
pub struct Seen(HashMap<RelPath, Digest>);

impl Seen {
    /// Records that the model knows the file with this hash.
    pub fn record(&mut self, path: RelPath, digest: Digest) {
        self.0.insert(path, digest);
    }

    pub(crate) fn get(&self, path: &RelPath) -> Option<Digest> {
        self.0.get(path).copied()
    }
}
