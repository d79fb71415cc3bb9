//! One file of the index. It is written once and never changed.
//!
//! | part | holds |
//! |---|---|
//! | head | [`MAGIC`], then the length and the checksum of the table |
//! | table | the number of postings, and the [`Facts`] of each document |
//! | directory | for each bucket its start, its length and its checksum |
//! | buckets | the terms whose hashes start alike, each with its documents and counts |
//!
//! A query reads the table, and one bucket for each of its terms.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::document::Facts;
use crate::words::Term;

/// The last byte is the format's version. Raise it when the layout changes, or the terms that a
/// file gives.
const MAGIC: [u8; 8] = *b"toprope\x01";

/// The size of the three numbers of a [`Span`].
const SPAN_BYTES: usize = 12;
const HEAD_BYTES: usize = MAGIC.len() + SPAN_BYTES;

const POSTINGS_PER_BUCKET: usize = 128;

pub(super) const MAX_DOCUMENTS: usize = 1 << u16::BITS;

/// A term, a document and a count, packed so that they sort in that order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Posting(u64);

impl Posting {
    pub(super) fn new(term: Term, document: u16, count: u8) -> Self {
        Self(term.0 << 24 | u64::from(document) << 8 | u64::from(count))
    }

    pub(super) fn term(self) -> Term {
        Term(self.0 >> 24)
    }

    pub(super) fn document(self) -> u16 {
        (self.0 >> 8) as u16
    }

    pub(super) fn count(self) -> u8 {
        self.0 as u8
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Table {
    postings: usize,
    documents: Vec<Facts>,
}

impl Table {
    /// How many of a term's bits are left once its bucket is known.
    fn shift(&self) -> u32 {
        Term::BITS - (self.postings / POSTINGS_PER_BUCKET).max(1).ilog2().min(Term::BITS / 2)
    }

    fn buckets(&self) -> u64 {
        1 << (Term::BITS - self.shift())
    }
}

/// For each term the rest of its bits, and its [`Gaps`] as bytes, so that they can be passed over.
type Bucket<'b> = Vec<(u64, &'b [u8])>;

/// For each document of a term the gap to the one before, and the count.
type Gaps = Vec<(u16, u8)>;

/// Where a part lies, and its checksum.
struct Span([u32; 3]);

impl Span {
    fn of(start: usize, part: &[u8]) -> Self {
        Self([start as u32, part.len() as u32, XxHash3_64::oneshot(part) as u32])
    }

    fn bytes(&self) -> impl Iterator<Item = u8> {
        self.0.into_iter().flat_map(u32::to_le_bytes)
    }
}

#[derive(Debug)]
pub(super) enum Bytes {
    OnDisk(File, u64),
    InMemory(Vec<u8>),
}

impl Bytes {
    pub(super) fn read(&self, start: u64, length: usize) -> io::Result<Vec<u8>> {
        let range = start as usize..start as usize + length;
        match self {
            Self::OnDisk(file, size) if range.end as u64 <= *size => {
                let mut part = vec![0; length];
                file.read_exact_at(&mut part, start).map(|()| part)
            }
            Self::OnDisk(..) => Err(damaged(())),
            Self::InMemory(all) => all.get(range).map(<[u8]>::to_vec).ok_or_else(|| damaged(())),
        }
    }

    /// The part that the span at `at` points to.
    fn follow(&self, at: u64) -> io::Result<Vec<u8>> {
        let span = self.read(at, SPAN_BYTES)?;
        let [start, length, checksum] =
            [0, 1, 2].map(|field| u32::from_le_bytes(span.as_chunks().0[field]));
        let part = self.read(start.into(), length as usize)?;
        (XxHash3_64::oneshot(&part) as u32 == checksum).then_some(part).ok_or_else(|| damaged(()))
    }
}

fn decode<'b, T: Deserialize<'b>>(bytes: &'b [u8]) -> io::Result<T> {
    postcard::from_bytes(bytes).map_err(damaged)
}

fn damaged<E>(_: E) -> io::Error {
    ErrorKind::InvalidData.into()
}

#[derive(Debug)]
pub(super) struct Segment {
    bytes: Bytes,
    table: Table,
    /// Where the directory starts.
    directory: u64,
}

impl Segment {
    /// The bytes of a segment of at most [`MAX_DOCUMENTS`].
    pub(super) fn encode(documents: Vec<Facts>, mut postings: Vec<Posting>) -> io::Result<Vec<u8>> {
        postings.par_sort_unstable();
        let table = Table { postings: postings.len(), documents };
        let shift = table.shift();
        let bucket = |number: u64| {
            let [start, end] = [number, number + 1].map(|number| {
                postings.partition_point(|posting| posting.term().0 >> shift < number)
            });
            encode_bucket(&postings[start..end], shift)
        };
        let buckets: Result<Vec<_>, _> = (0..table.buckets()).into_par_iter().map(bucket).collect();
        let (buckets, table) =
            (buckets.map_err(damaged)?, postcard::to_stdvec(&table).map_err(damaged)?);

        let mut bytes = MAGIC.to_vec();
        bytes.extend(Span::of(HEAD_BYTES, &table).bytes());
        bytes.extend(table);
        let mut start = bytes.len() + buckets.len() * SPAN_BYTES;
        for bucket in &buckets {
            bytes.extend(Span::of(start, bucket).bytes());
            start += bucket.len();
        }
        buckets.iter().for_each(|bucket| bytes.extend_from_slice(bucket));
        Ok(bytes)
    }

    /// Fails for one that is damaged, cut short or of another version.
    pub(super) fn open(bytes: Bytes) -> io::Result<Self> {
        if bytes.read(0, MAGIC.len())? != MAGIC {
            return Err(damaged(()));
        }
        let table = bytes.follow(MAGIC.len() as u64)?;
        let (table, directory) = (decode(&table)?, (HEAD_BYTES + table.len()) as u64);
        let segment = Self { bytes, table, directory };
        segment.bucket(segment.table.buckets() - 1).map(|_| segment)
    }

    pub(super) fn documents(&self) -> &[Facts] {
        &self.table.documents
    }

    pub(super) fn posting_count(&self) -> usize {
        self.table.postings
    }

    fn bucket(&self, number: u64) -> io::Result<Vec<u8>> {
        self.bytes.follow(self.directory + number * SPAN_BYTES as u64)
    }

    /// The postings of one term.
    pub(super) fn find(&self, term: Term) -> io::Result<impl Iterator<Item = Posting> + use<>> {
        let (shift, bucket) = (self.table.shift(), self.bucket(term.0 >> self.table.shift())?);
        let found = decode::<Bucket<'_>>(&bucket)?
            .into_iter()
            .find(|(rest, _)| *rest == low_bits(term, shift));
        Ok(postings(term, found.map(|(_, gaps)| decode(gaps)).transpose()?.unwrap_or_default()))
    }

    pub(super) fn for_each_posting(&self, mut visit: impl FnMut(Posting)) -> io::Result<()> {
        for number in 0..self.table.buckets() {
            for (rest, gaps) in decode::<Bucket<'_>>(&self.bucket(number)?)? {
                postings(Term(number << self.table.shift() | rest), decode(gaps)?)
                    .for_each(&mut visit);
            }
        }
        Ok(())
    }
}

fn low_bits(term: Term, count: u32) -> u64 {
    term.0 & ((1 << count) - 1)
}

/// A [`Bucket`] of sorted postings.
fn encode_bucket(postings: &[Posting], shift: u32) -> postcard::Result<Vec<u8>> {
    let (mut terms, mut all, mut gaps) = (Vec::new(), Vec::new(), Gaps::new());
    for same in postings.chunk_by(|a, b| a.term() == b.term()) {
        let (start, mut last) = (all.len(), 0);
        let gap = |posting: &Posting| {
            posting.document() - std::mem::replace(&mut last, posting.document())
        };
        gaps.clear();
        gaps.extend(same.iter().map(gap).zip(same.iter().map(|posting| posting.count())));
        all = postcard::to_extend(&gaps, all)?;
        terms.push((low_bits(same[0].term(), shift), start..all.len()));
    }
    postcard::to_stdvec(&Bucket::from_iter(
        terms.into_iter().map(|(rest, range)| (rest, &all[range])),
    ))
}

fn postings(term: Term, gaps: Gaps) -> impl Iterator<Item = Posting> {
    gaps.into_iter().scan(0u16, move |document, (gap, count)| {
        *document = document.wrapping_add(gap);
        Some(Posting::new(term, *document, count))
    })
}
