//! Reads and rewrites git's index, versions 2 to 4.

use std::collections::BTreeMap;

use super::objects::{self, Id};

pub(super) const MAX_BYTES: u64 = 256 << 20;

const EXTENDED: u16 = 0x4000;
const STAGE: u16 = 0x3000;
const NAME_LENGTH: u16 = 0x0fff;
const SKIP_WORKTREE: u16 = 0x4000;
const INTENT_TO_ADD: u16 = 0x2000;

/// By path and merge stage. Cached file times are left out.
pub(super) type Entries = BTreeMap<(Vec<u8>, u16), Staged>;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Staged {
    pub(super) mode: u32,
    pub(super) id: Id,
    flags: (u16, u16),
}

impl Staged {
    /// Whether it only announces a file, as `git add -N` does.
    pub(super) fn is_intent(&self) -> bool {
        self.flags.1 & INTENT_TO_ADD != 0
    }
}

/// An entry as it is stored.
struct Raw<'b> {
    /// File times, mode, size and object id.
    head: &'b [u8],
    flags: u16,
    more_flags: u16,
    /// The path as it is written, which in version 4 is relative to the one before.
    name: &'b [u8],
    path: &'b [u8],
}

/// What is around the entries.
struct Frame<'b> {
    version: u32,
    id_length: usize,
    extensions: Vec<&'b [u8]>,
}

/// `None` if the bytes are not an index that this reader knows.
pub(super) fn entries(bytes: &[u8]) -> Option<Entries> {
    let mut found = Vec::new();
    read(bytes, |Raw { head, flags, more_flags, path, .. }| {
        let mode = u32::from_be_bytes([head[24], head[25], head[26], head[27]]);
        let staged = Staged { mode, id: head[40..].into(), flags: (flags & !EXTENDED, more_flags) };
        found.push(((path.to_vec(), flags & STAGE), staged));
    })?;
    Some(found.into_iter().collect())
}

/// The paths that `wanted` accepts, among those that git compares with the working tree.
pub(super) fn checked_out(bytes: &[u8], wanted: impl Fn(&[u8]) -> bool) -> Option<Vec<Vec<u8>>> {
    let mut found = Vec::new();
    read(bytes, |entry| {
        if entry.more_flags & SKIP_WORKTREE == 0 && wanted(entry.path) {
            found.push(entry.path.to_vec());
        }
    })?;
    Some(found)
}

/// The same index with `paths`, which are sorted, marked as skip-worktree or not.
pub(super) fn with_skips(bytes: &[u8], paths: &[Vec<u8>], skip: bool) -> Option<Vec<u8>> {
    let (mut out, is_padded) = (bytes.get(..12)?.to_vec(), bytes[7] != 4);
    let mut has_extended = false;
    let frame = read(bytes, |Raw { head, flags, mut more_flags, name, path }| {
        if paths.binary_search_by(|one| one[..].cmp(path)).is_ok() {
            more_flags =
                if skip { more_flags | SKIP_WORKTREE } else { more_flags & !SKIP_WORKTREE };
        }
        let start = out.len();
        out.extend(head);
        out.extend((flags & !EXTENDED | if more_flags == 0 { 0 } else { EXTENDED }).to_be_bytes());
        out.extend(more_flags.to_be_bytes().into_iter().filter(|_| more_flags != 0));
        out.extend(name);
        out.resize(out.len() + if is_padded { 8 - (out.len() - start) % 8 } else { 1 }, 0);
        has_extended |= more_flags != 0;
    })?;
    if frame.version < 4 {
        out[7] = if has_extended { 3 } else { 2 };
    }
    // These two hold offsets into the file, and git does without them.
    let extensions = frame
        .extensions
        .into_iter()
        .filter(|one| !one.starts_with(b"EOIE") && !one.starts_with(b"IEOT"));
    extensions.for_each(|extension| out.extend(extension));
    let sum = objects::hash(frame.id_length, &out[..]).ok()?;
    Some([&out, &sum[..]].concat())
}

fn read<'b>(bytes: &'b [u8], visit: impl FnMut(Raw<'_>)) -> Option<Frame<'b>> {
    let mut lengths = [objects::SHA1, objects::SHA256].into_iter();
    read_with(bytes, lengths.find(|length| read_with(bytes, *length, |_| ()).is_some())?, visit)
}

fn read_with<'b>(
    bytes: &'b [u8],
    id_length: usize,
    mut visit: impl FnMut(Raw<'_>),
) -> Option<Frame<'b>> {
    let mut rest = bytes.strip_prefix(b"DIRC")?;
    let (version, count) =
        (word(&mut rest).filter(|version| (2..=4).contains(version))?, word(&mut rest)?);
    let half = |rest: &mut &[u8]| Some(u16::from_be_bytes(rest.split_off(..2)?.try_into().ok()?));
    let (mut path, mut path_bytes) = (Vec::new(), 0);
    for _ in 0..count {
        let start = rest.len();
        let (head, flags) = (rest.split_off(..40 + id_length)?, half(&mut rest)?);
        let more_flags = if flags & EXTENDED == 0 { 0 } else { half(&mut rest)? };
        // Version 4 keeps the start of the previous path; the others pad each entry.
        let written = rest;
        let dropped = if version == 4 { varint(&mut rest)? } else { path.len() };
        path.truncate(path.len().checked_sub(dropped)?);
        path.extend(rest.split_off(..rest.iter().position(|byte| *byte == 0)?)?);
        let name = &written[..written.len() - rest.len()];
        rest.split_off(..if version == 4 { 1 } else { 8 - (start - rest.len()) % 8 })?;
        // As paths share their starts, a small file could stand for more than fits in memory.
        path_bytes += path.len() as u64;
        if path_bytes > MAX_BYTES
            || path.len().min(NAME_LENGTH.into()) != usize::from(flags & NAME_LENGTH)
        {
            return None;
        }
        visit(Raw { head, flags, more_flags, name, path: &path });
    }
    let mut extensions = Vec::new();
    while rest.len() > id_length {
        let length = usize::try_from(word(&mut rest.get(4..)?)?).ok()?;
        extensions.push(rest.split_off(..length.checked_add(8)?)?);
    }
    (rest.len() == id_length).then_some(Frame { version, id_length, extensions })
}

pub(super) fn word(rest: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?))
}

/// Git's encoding of an offset.
pub(super) fn varint(rest: &mut &[u8]) -> Option<usize> {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// An index of version 4, in which each path is one byte longer than the one before.
    fn with_long_paths(count: u32) -> Vec<u8> {
        let mut bytes = [*b"DIRC", 4u32.to_be_bytes(), count.to_be_bytes()].concat();
        for number in 0..count {
            bytes.extend([0; 40 + objects::SHA1]);
            bytes.extend(NAME_LENGTH.to_be_bytes());
            bytes.push(0);
            bytes.extend(vec![b'a'; if number == 0 { 1 << 20 } else { 1 }]);
            bytes.push(0);
        }
        bytes.extend([0; objects::SHA1]);
        bytes
    }

    #[test]
    fn paths_that_add_up_to_more_than_the_limit_are_not_read() {
        assert_eq!(entries(&with_long_paths(3)).map(|entries| entries.len()), Some(3));
        assert!(entries(&with_long_paths(300)).is_none());
    }
}
