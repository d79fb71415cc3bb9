//! What is at a path, even a hidden one, without a look at its content.

use toprope_types::RelPath;

use crate::View;

/// What is at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Presence {
    /// Nothing, and only folders are on the way.
    Absent,
    /// A regular file of this size, with only folders on the way.
    File(u64),
    /// Anything else, such as a folder or a way through a symlink.
    Other,
}

impl View {
    /// What is at `path`, whether it may be read or not.
    pub fn presence(&self, path: &RelPath) -> Presence {
        for prefix in path.prefixes() {
            match self.metadata(&prefix) {
                Ok(None) => return Presence::Absent,
                Ok(Some(found)) if found.is_dir() => {}
                Ok(Some(found)) if found.is_file() && prefix == *path => {
                    return Presence::File(found.len());
                }
                _ => break,
            }
        }
        Presence::Other
    }
}
