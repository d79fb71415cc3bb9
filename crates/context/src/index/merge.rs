//! Keeps the segments few and free of outdated documents, without reading a file again.

use std::io;

use super::segment::{MAX_DOCUMENTS, Posting};
use super::store::Turn;
use super::{Index, Shelf};
use crate::document::Facts;

/// Segments with fewer postings are merged, once there are more than [`MAX_SMALL`] of them.
const SMALL: usize = 250_000;
const MAX_SMALL: usize = 8;

/// The most postings that one merge takes on.
const MAX_POSTINGS: usize = 8_000_000;

impl Shelf {
    fn live(&self) -> usize {
        self.files.iter().flatten().count()
    }

    fn is_small(&self) -> bool {
        self.segment.posting_count() < SMALL
    }

    fn is_outdated(&self) -> bool {
        self.live() * 2 < self.files.len()
    }

    /// Adds the documents that count to those of a new segment.
    fn pour(&self, facts: &mut Vec<Facts>, postings: &mut Vec<Posting>) -> io::Result<()> {
        let mut numbers = Vec::new();
        for (file, document) in self.files.iter().zip(self.segment.documents()) {
            numbers.push(file.map(|_| facts.len() as u16));
            facts.extend(file.map(|_| *document));
        }
        self.segment.for_each_posting(|posting| {
            if let Some(Some(number)) = numbers.get(usize::from(posting.document())) {
                postings.push(Posting::new(posting.term(), *number, posting.count()));
            }
        })
    }
}

impl Index {
    /// Does nothing while it is another run's turn.
    pub(super) fn merge(&mut self, turn: Option<Turn>) {
        let taken = self.due_for_merge();
        let turn = turn.or_else(|| self.store.as_ref().filter(|_| !taken.is_empty())?.take_turn());
        if taken.is_empty() || turn.is_none() && self.store.is_some() {
            return;
        }
        let (mut facts, mut postings) = (Vec::new(), Vec::new());
        for shelf in
            taken.iter().map(|place| &self.shelves[*place]).filter(|shelf| shelf.live() > 0)
        {
            if shelf.pour(&mut facts, &mut postings).is_err() {
                // The next run reads its files again.
                self.store.iter().zip(&shelf.name).for_each(|(store, name)| store.remove(name));
                return;
            }
        }
        let Ok(merged) = (!facts.is_empty()).then(|| self.make(facts, postings)).transpose() else {
            return;
        };
        let name = merged.as_ref().and_then(|(name, _)| name.clone());
        for place in taken.into_iter().rev() {
            // The same content has the same name.
            self.shelves[place].name.take_if(|old| Some(&*old) == name.as_ref());
            self.discard(place);
        }
        self.reshelve();
        merged.into_iter().for_each(|(name, segment)| self.shelve(name, segment));
    }

    /// The places of the shelves to merge, as many as one segment takes.
    fn due_for_merge(&self) -> Vec<usize> {
        let is_crowded = self.shelves.iter().filter(|shelf| shelf.is_small()).count() > MAX_SMALL;
        let (mut taken, mut documents, mut postings) = (Vec::new(), 0, 0);
        for (place, shelf) in self.shelves.iter().enumerate() {
            let is_due = shelf.is_outdated() || is_crowded && shelf.is_small();
            if shelf.live() == 0 {
                taken.push(place);
            } else if is_due && documents + shelf.live() <= MAX_DOCUMENTS && postings < MAX_POSTINGS
            {
                documents += shelf.live();
                postings += shelf.segment.posting_count();
                taken.push(place);
            }
        }
        taken
    }
}
