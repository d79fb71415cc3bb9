//! Which pieces count toward the budget, and which give way to a new one.

use toprope_types::{Digest, RelPath};

use crate::piece::{Form, Piece};

#[derive(Debug, Default)]
pub(super) struct Account {
    held: Vec<Held>,
    /// The number of the delivery in progress.
    delivery: u64,
}

#[derive(Debug)]
struct Held {
    path: RelPath,
    form: Form,
    /// The hashes of the file, and of what was shown of it.
    digests: [Digest; 2],
    tokens: u64,
    /// From 0 to 1, for the best of a ranking and for a file that was asked for.
    relevance: f32,
    /// The number of the delivery that it came with.
    delivery: u64,
}

fn digests(piece: &Piece) -> [Digest; 2] {
    [piece.digest, Digest::of(piece.observation.data.as_bytes())]
}

impl Account {
    pub(super) fn used(&self) -> u64 {
        self.held.iter().map(|held| held.tokens).sum()
    }

    pub(super) fn files(&self) -> impl Iterator<Item = (&RelPath, Form)> {
        self.held.iter().map(|held| (&held.path, held.form))
    }

    /// All that is held is from now on older than what is taken in.
    pub(super) fn begin_delivery(&mut self) {
        self.delivery += 1;
    }

    /// Says whether this very piece is held already. It then counts as new.
    pub(super) fn renew(&mut self, piece: &Piece, relevance: f32) -> bool {
        let is_same = |held: &&mut Held| held.path == piece.path && held.digests == digests(piece);
        let Some(held) = self.held.iter_mut().find(is_same) else { return false };
        (held.relevance, held.delivery) = (held.relevance.max(relevance), self.delivery);
        true
    }

    /// Takes a piece in, and gives the files that it evicts: first the less relevant ones and then
    /// those as relevant, each oldest first. `None` if they would not make room enough.
    ///
    /// It replaces what it outdates, but not other parts of its file.
    pub(super) fn admit(
        &mut self,
        piece: &Piece,
        relevance: f32,
        capacity: u64,
    ) -> Option<Vec<RelPath>> {
        let is_outdated = |held: &Held| {
            held.path == piece.path
                && (held.digests[0] != piece.digest || piece.form == Form::Whole)
        };
        let mut others: Vec<_> = self.held.iter().filter(|held| !is_outdated(held)).collect();
        let mut used = others.iter().map(|held| held.tokens).sum::<u64>() + piece.tokens;
        others.retain(|held| held.relevance <= relevance && held.delivery < self.delivery);
        let turn = |held: &Held| (held.relevance >= relevance, held.delivery);
        others.sort_by(|a, b| turn(a).cmp(&turn(b)).then(a.relevance.total_cmp(&b.relevance)));

        let (mut others, mut leaving) = (others.into_iter(), Vec::new());
        while used > capacity {
            let held = others.next()?;
            used -= held.tokens;
            leaving.push((held.path.clone(), held.digests));
        }
        let is_leaving = |held: &Held| {
            leaving.iter().any(|(path, digests)| (path, digests) == (&held.path, &held.digests))
        };
        self.held.retain(|held| !is_outdated(held) && !is_leaving(held));
        self.held.push(Held {
            path: piece.path.clone(),
            form: piece.form,
            digests: digests(piece),
            tokens: piece.tokens,
            relevance,
            delivery: self.delivery,
        });
        Some(leaving.into_iter().map(|(path, _)| path).collect())
    }
}
