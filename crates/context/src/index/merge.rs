//! Keeps the segments few and free of outdated documents, without reading a file again.

use super::segment::{MAX_DOCUMENTS, Posting};
use super::store::Turn;
use super::{Index, Shelf};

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
}

impl Index {
    /// Does nothing while it is another run's turn.
    pub(super) fn merge(&mut self, turn: Option<Turn>) {
        let is_crowded = self.shelves.iter().filter(|shelf| shelf.is_small()).count() > MAX_SMALL;
        let (mut documents, mut postings) = (0, 0);
        let is_taken = |place: &usize| {
            let shelf = &self.shelves[*place];
            let is_due = shelf.is_outdated() || is_crowded && shelf.is_small();
            let has_room = documents + shelf.live() <= MAX_DOCUMENTS && postings < MAX_POSTINGS;
            if is_due && has_room && shelf.live() > 0 {
                documents += shelf.live();
                postings += shelf.segment.posting_count();
            }
            is_due && has_room || shelf.live() == 0
        };
        let taken: Vec<_> = (0..self.shelves.len()).filter(is_taken).collect();
        if taken.is_empty() {
            return;
        }
        let turn = turn.or_else(|| self.store.as_ref()?.take_turn());
        if turn.is_none() && self.store.is_some() {
            return;
        }

        let (mut facts, mut postings) = (Vec::new(), Vec::new());
        for place in &taken {
            let shelf = &self.shelves[*place];
            let renumber = |(file, document): (&Option<u32>, _)| {
                file.map(|_| facts.push(document)).map(|()| (facts.len() - 1) as u16)
            };
            let numbers: Vec<_> = shelf
                .files
                .iter()
                .zip(shelf.segment.documents().iter().copied())
                .map(renumber)
                .collect();
            let keep = |posting: Posting| {
                let number = numbers.get(usize::from(posting.document())).copied().flatten();
                postings.extend(
                    number.map(|number| Posting::new(posting.term(), number, posting.count())),
                );
            };
            // The next refresh reads a damaged one's files again.
            if shelf.live() > 0 && shelf.segment.for_each_posting(keep).is_err() {
                return self
                    .store
                    .iter()
                    .zip(&shelf.name)
                    .for_each(|(store, name)| store.remove(name));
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
}
