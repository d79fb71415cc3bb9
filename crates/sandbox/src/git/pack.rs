//! Reads objects from a pack, through version 2 of its index.

use std::fs::File;
use std::os::unix::fs::FileExt;

use cap_std::fs::Dir;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;

use super::index::{varint, word};
use super::objects::{Kind, MAX_BYTES};
use crate::disk;

const MAX_INDEX_BYTES: u64 = 1 << 30;

/// Git makes no longer chain of deltas.
const MAX_CHAIN: usize = 4096;

/// The sorted ids start after the header and 256 counts.
const IDS_AT: usize = 8 + 256 * 4;

const DELTA_BY_OFFSET: u8 = 6;
const DELTA_BY_ID: u8 = 7;

pub(super) struct Pack {
    index: Vec<u8>,
    count: usize,
    id_length: usize,
    file: File,
}

/// Where compressed bytes start, and how many they unpack to.
type Part = (u64, usize);

/// How an object is stored: a whole one, and the deltas from it, the last first.
struct Chain {
    kind: u8,
    base: Part,
    deltas: Vec<Part>,
}

impl Pack {
    pub(super) fn open(dir: &Dir, stem: &str, id_length: usize) -> Option<Self> {
        let index = disk::read(dir, format!("{stem}.idx"), MAX_INDEX_BYTES).ok()?;
        let count = usize::try_from(word(&mut index.get(IDS_AT - 4..)?)?).ok()?;
        let is_whole = index.starts_with(b"\xfftOc\0\0\0\x02")
            && index.len() >= IDS_AT + count * (id_length + 8);
        let file = disk::open_file(dir, format!("{stem}.pack").as_ref()).ok()?;
        is_whole.then_some(Self { index, count, id_length, file })
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.count).map(|number| self.id(number))
    }

    pub(super) fn has(&self, id: &[u8]) -> bool {
        self.offset_of(id).is_some()
    }

    fn id(&self, number: usize) -> &[u8] {
        &self.index[IDS_AT + number * self.id_length..][..self.id_length]
    }

    fn offset_of(&self, id: &[u8]) -> Option<u64> {
        let (mut low, mut high) = (0, self.count);
        while low < high {
            let middle = low.midpoint(high);
            if self.id(middle) < id { low = middle + 1 } else { high = middle }
        }
        (low < self.count && self.id(low) == id).then_some(())?;
        let offsets = &self.index[IDS_AT + self.count * (self.id_length + 4)..];
        let short = word(&mut &offsets[low * 4..])?;
        if short >> 31 == 0 {
            return Some(short.into());
        }
        let long = offsets.get(self.count * 4 + (short as usize & 0x7fff_ffff) * 8..)?;
        Some(u64::from_be_bytes(*long.first_chunk()?))
    }

    /// `None` if it is missing, damaged or of another kind.
    pub(super) fn read(&self, id: &[u8], kind: Kind) -> Option<Vec<u8>> {
        let Chain { base, deltas, .. } = self.chain(id).filter(|it| it.kind == kind as u8)?;
        let apply = |object: Vec<u8>, delta: &Part| patch(&object, &self.inflate(*delta)?);
        deltas.iter().rev().try_fold(self.inflate(base)?, apply)
    }

    /// Whether it is there, and plainly no commit.
    pub(super) fn is_no_commit(&self, id: &[u8]) -> bool {
        self.chain(id).is_some_and(|chain| chain.kind != Kind::Commit as u8)
    }

    fn chain(&self, id: &[u8]) -> Option<Chain> {
        let (mut offset, mut deltas) = (self.offset_of(id)?, Vec::new());
        while deltas.len() < MAX_CHAIN {
            let header = self.bytes_at(offset, 64)?;
            let mut rest = &header[..];
            let first = *rest.split_off_first()?;
            let high_bits = if first & 0x80 == 0 { 0 } else { size(&mut rest)? };
            let length = high_bits.checked_mul(16)? | usize::from(first & 0x0f);
            let kind = first >> 4 & 7;
            let base = match kind {
                DELTA_BY_OFFSET => Some(offset.checked_sub(varint(&mut rest)? as u64)?),
                DELTA_BY_ID => Some(self.offset_of(rest.split_off(..self.id_length)?)?),
                _ => None,
            };
            let part = (offset + (header.len() - rest.len()) as u64, length);
            let Some(base) = base else { return Some(Chain { kind, base: part, deltas }) };
            deltas.push(part);
            offset = base;
        }
        None
    }

    fn inflate(&self, (start, length): Part) -> Option<Vec<u8>> {
        let most_packed = (length <= MAX_BYTES).then(|| length + length / 8 + 128)?;
        decompress_to_vec_zlib_with_limit(&self.bytes_at(start, most_packed)?, length + 1).ok()
    }

    fn bytes_at(&self, offset: u64, most: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; most];
        let length = self.file.read_at(&mut bytes, offset).ok()?;
        bytes.truncate(length);
        Some(bytes)
    }
}

/// Git's encoding of a size: seven bits a byte, the lowest first.
fn size(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0;
    for shift in (0..35).step_by(7) {
        let byte = *rest.split_off_first()?;
        value |= usize::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(value);
        }
    }
    None
}

fn patch(base: &[u8], mut delta: &[u8]) -> Option<Vec<u8>> {
    let (_, length) = (size(&mut delta)?, size(&mut delta)?);
    let mut object = Vec::new();
    while let Some(&op) = delta.split_off_first().filter(|_| object.len() <= MAX_BYTES) {
        // The low bits of a copy say which bytes of its offset and its length follow.
        let mut field = |bits: std::ops::Range<u8>| {
            let mut present = bits.clone().filter(|bit| op >> bit & 1 == 1);
            present.try_fold(0, |value, bit| {
                Some(value | usize::from(*delta.split_off_first()?) << (8 * (bit - bits.start)))
            })
        };
        if op & 0x80 == 0 {
            object.extend(delta.split_off(..usize::from(op))?);
        } else {
            let (start, count) = (field(0..4)?, field(4..7)?);
            object.extend(base.get(start..)?.get(..if count == 0 { 0x10000 } else { count })?);
        }
    }
    (object.len() == length).then_some(object)
}
