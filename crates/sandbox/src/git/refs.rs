//! What undo has to know of a repository's refs: whether they have moved, and whether they lead anywhere.

use std::io;

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use toprope_types::{Digest, RelPath};

use super::{index, objects};
use crate::disk;
use crate::tree::Tree;

/// Whether each object that the text of a ref, or of a list of them, names is in the `.git`.
pub(crate) fn has_targets(tree: &Tree, git: &RelPath, texts: &[Vec<u8>]) -> bool {
    let objects = objects::Objects::open(tree, &Tree::default(), git).old;
    let words = texts.iter().flat_map(|text| text.split(u8::is_ascii_whitespace));
    words
        .filter(|word| word.len() == 2 * objects.id_length)
        .filter_map(objects::from_hex)
        .all(|id| objects.has(&id))
}

/// A hash of the refs, `HEAD`s and index entries in a `.git`. Fetches and index refreshes leave it
/// as it is.
pub(crate) fn fingerprint(tree: &Tree, git: &RelPath) -> io::Result<Digest> {
    fn add(dir: &Dir, in_refs: bool, depth: usize, found: &mut Vec<u8>) -> io::Result<()> {
        for (name, kind) in disk::list(dir)? {
            let (text, start) = (name.to_string_lossy(), found.len());
            let is_passed = if in_refs {
                text == "remotes"
            } else {
                matches!(&*text, "objects" | "logs" | "lfs")
            };
            if kind.is_dir() && !is_passed && depth < disk::MAX_DEPTH {
                add(&dir.open_dir_nofollow(&name)?, in_refs || text == "refs", depth + 1, found)?;
            } else if kind.is_file()
                && (in_refs || matches!(&*text, "HEAD" | "index" | "packed-refs" | "tables.list"))
            {
                let bytes = disk::read(dir, &name, index::MAX_BYTES)?;
                let entries =
                    index::entries(&bytes).map(|entries| format!("{entries:?}").into_bytes());
                found.extend(Digest::of(&entries.unwrap_or(bytes)).to_string().bytes());
            }
            if found.len() > start {
                found.extend(format!("{name:?}").bytes());
            }
        }
        Ok(())
    }
    let mut found = Vec::new();
    disk::optional(tree.folder(git))?.map(|dir| add(&dir, false, 0, &mut found)).transpose()?;
    Ok(Digest::of(&found))
}
