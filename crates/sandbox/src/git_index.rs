//! Reads git's index, versions 2 to 4. Running git instead would run what its config names.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use crate::disk;

pub(crate) const MAX_INDEX_BYTES: u64 = 256 << 20;

/// By path and merge stage: the mode, object id and flags. Cached file times are left out.
pub(crate) type Index = BTreeMap<(Vec<u8>, u16), Vec<u8>>;

/// `None` if the bytes are not an index that this reader knows.
pub(crate) fn parse(bytes: &[u8]) -> Option<Index> {
    const SHA1: usize = 20;
    const SHA256: usize = 32;
    parse_with(bytes, SHA1).or_else(|| parse_with(bytes, SHA256))
}

fn parse_with(bytes: &[u8], id_length: usize) -> Option<Index> {
    const EXTENDED: u16 = 0x4000;
    const STAGE: u16 = 0x3000;
    const NAME_LENGTH: u16 = 0x0fff;
    let mut rest = bytes.strip_prefix(b"DIRC")?;
    let mut word = || Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?));
    let (version, count) = (word().filter(|version| (2..=4).contains(version))?, word()?);
    let (mut index, mut path) = (Index::new(), Vec::new());
    for _ in 0..count {
        let start = rest.len();
        let mode = &rest.split_off(..40)?[24..28];
        let id = rest.split_off(..id_length)?;
        let flags = u16::from_be_bytes(rest.split_off(..2)?.try_into().ok()?);
        let more_flags = rest.split_off(..if flags & EXTENDED == 0 { 0 } else { 2 })?;
        // Version 4 keeps the start of the previous path; the others pad each entry.
        let dropped = if version == 4 { varint(&mut rest)? } else { path.len() };
        path.truncate(path.len().checked_sub(dropped)?);
        path.extend(rest.split_off(..rest.iter().position(|byte| *byte == 0)?)?);
        rest.split_off(..if version == 4 { 1 } else { 8 - (start - rest.len()) % 8 })?;
        if path.len() != usize::from(flags & NAME_LENGTH) {
            return None;
        }
        index.insert(
            (path.clone(), flags & STAGE),
            [mode, id, &flags.to_be_bytes(), more_flags].concat(),
        );
    }
    Some(index)
}

fn varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let byte = *rest.split_off_first()?;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(128)?;
    }
}

/// Which folders hold tracked files. The repository may lie above the workspace or inside it.
#[derive(Default)]
pub(crate) struct Tracked(HashMap<PathBuf, Option<Index>>);

#[expect(
    clippy::disallowed_methods,
    reason = "files: a repository's index may lie outside the root"
)]
impl Tracked {
    /// Also true where the index cannot be read, so that doubt never makes a file disposable.
    pub(crate) fn holds_any(&mut self, folder: &Path) -> bool {
        let Some(top) = folder.ancestors().find(|above| above.join(".git").exists()) else {
            return false;
        };
        let inside = folder.strip_prefix(top).unwrap_or(folder).as_os_str().as_encoded_bytes();
        let index = self.0.entry(top.to_owned()).or_insert_with(|| Self::load(top).ok());
        let prefix = [inside, b"/"].concat();
        index.as_ref().filter(|_| !inside.is_empty()).is_none_or(|index| {
            index
                .range((prefix.clone(), 0)..)
                .next()
                .is_some_and(|((path, _), _)| path.starts_with(&prefix))
        })
    }

    fn load(top: &Path) -> io::Result<Index> {
        let open = |path: &Path| Dir::open_ambient_dir(path, cap_std::ambient_authority());
        let git = open(&top.join(".git")).or_else(|_| {
            let pointer = disk::read(&open(top)?, ".git", 4096)?;
            open(&top.join(String::from_utf8_lossy(&pointer).trim_start_matches("gitdir:").trim()))
        })?;
        let mut all = Index::new();
        for (name, _) in disk::list(&git)? {
            if name == "index" || name.as_encoded_bytes().starts_with(b"sharedindex.") {
                let bytes = disk::read(&git, &name, MAX_INDEX_BYTES)?;
                all.append(&mut parse(&bytes).ok_or(io::ErrorKind::InvalidData)?);
            }
        }
        Ok(all)
    }
}
