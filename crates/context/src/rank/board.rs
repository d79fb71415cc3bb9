//! The evidence for each candidate, and what it is worth.

use std::collections::BTreeMap;

use toprope_types::RelPath;

use super::reread::Read;
use crate::dialect::Dialect;
use crate::query::{Query, Subject};
use crate::role::Role;
use crate::{Index, RankedFile, Reason, Signal};

/// A task with no more keywords than this is as brief as can be.
const BRIEF: f32 = 6.0;

/// What a full measure of each signal adds: in any task, and on top of that in a brief one. A long
/// report names much that is beside the point, and a brief order little.
fn weights(signal: Signal) -> (f32, f32) {
    match signal {
        Signal::Path => (0.42, 0.8),
        Signal::Frame => (0.24, 0.5),
        Signal::Module => (0.2, 0.3),
        Signal::Symbol => (0.005, 0.4),
        Signal::SymbolPart => (0.02, 0.0),
        Signal::Title => (0.14, 0.0),
        Signal::Name => (0.22, 0.0),
        Signal::Folder => (0.17, 0.0),
        Signal::Content => (0.28, 0.0),
        Signal::Passage => (0.42, 0.0),
        Signal::Phrase => (0.27, 0.0),
        Signal::Import => (0.005, 0.05),
        Signal::Use => (0.08, 0.0),
        Signal::Test => (0.07, 0.0),
        Signal::Kind => (0.0, 0.0),
    }
}

/// What a file's score is multiplied by.
fn factor(role: Role, subject: Subject, brevity: f32) -> f32 {
    match role {
        Role::Test | Role::TestSupport if subject.is_tests => 1.3,
        Role::Doc if subject.is_docs => 2.0,
        Role::Source => 1.0,
        Role::TestSupport => 0.6,
        // A brief order is often about a template or a setting.
        Role::Other => 0.5 + 0.4 * brevity.sqrt(),
        Role::Sample => 0.5,
        Role::Test | Role::Doc | Role::Vendored => 0.3,
        Role::Generated => 0.0,
    }
}

pub(super) struct Candidate {
    pub(super) role: Role,
    pub(super) factor: f32,
    pub(super) lines: Vec<usize>,
    reasons: Vec<Reason>,
}

impl Candidate {
    /// Its score, were it a source file.
    pub(super) fn evidence(&self) -> f32 {
        self.reasons.iter().map(|reason| reason.score).sum()
    }

    pub(super) fn score(&self) -> f32 {
        self.factor * self.evidence()
    }
}

pub(super) struct Board<'i> {
    pub(super) index: &'i Index,
    /// From 0 to 1.
    pub(super) brevity: f32,
    /// By the file's number.
    pub(super) candidates: BTreeMap<u32, Candidate>,
    subject: Subject,
}

impl<'i> Board<'i> {
    pub(super) fn new(index: &'i Index, query: &Query) -> Self {
        let words = query.keywords.iter().filter(|keyword| keyword.is_prose).count();
        let brevity = (BRIEF / words as f32).min(1.0).powi(2);
        Self { index, brevity, candidates: BTreeMap::new(), subject: query.subject }
    }

    pub(super) fn path(&self, file: u32) -> &'i RelPath {
        &self.index.files[file as usize].path
    }

    /// `None` for a file that is never ranked.
    pub(super) fn role(&self, file: u32) -> Option<Role> {
        let by_path = || Some(Role::of(self.path(file), Dialect::of(self.path(file), "")));
        self.index.facts[file as usize].map_or_else(by_path, |facts| facts.role)
    }

    pub(super) fn is_source(&self, file: u32) -> bool {
        self.role(file) == Some(Role::Source)
    }

    pub(super) fn factor(&self, file: u32) -> f32 {
        self.role(file).map_or(0.0, |role| factor(role, self.subject, self.brevity))
    }

    /// What `measure` of `signal` adds to a score.
    pub(super) fn worth(&self, signal: Signal, measure: f32) -> f32 {
        let (always, if_brief) = weights(signal);
        measure * (always + if_brief * self.brevity)
    }

    pub(super) fn enter(&mut self, file: u32) -> Option<&mut Candidate> {
        let (role, factor) = (self.role(file)?, self.factor(file));
        let new = Candidate { role, factor, lines: Vec::new(), reasons: Vec::new() };
        Some(self.candidates.entry(file).or_insert(new))
    }

    /// Records `measure` of `signal` for a file, unless it has as much already.
    pub(super) fn raise(&mut self, file: u32, signal: Signal, measure: f32, detail: impl ToString) {
        let score = self.worth(signal, measure);
        let Some(Candidate { reasons, .. }) = self.enter(file).filter(|_| score > 0.0) else {
            return;
        };
        if !reasons.iter().any(|reason| reason.signal == signal && reason.score >= score) {
            reasons.retain(|reason| reason.signal != signal);
            reasons.push(Reason { signal, score, detail: detail.to_string() });
        }
    }

    /// The `count` files with the greatest `key` above 0, each with it.
    pub(super) fn best(&self, count: usize, key: impl Fn(&Candidate) -> f32) -> Vec<(u32, f32)> {
        let keyed = self.candidates.iter().map(|(file, candidate)| (*file, key(candidate)));
        let mut all: Vec<_> = keyed.filter(|(_, key)| *key > 0.0).collect();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all.truncate(count);
        all
    }

    /// The best files, and then others until there are `wanted`.
    pub(super) fn into_files(mut self, wanted: usize, mut read: Vec<Read>) -> Vec<RankedFile> {
        let best = self.best(wanted, Candidate::score);
        let is_other =
            |file: &u32| self.factor(*file) > 0.0 && best.iter().all(|(best, _)| best != file);
        let others = (0..self.index.files.len() as u32).filter(is_other).take(wanted - best.len());
        let others: Vec<_> =
            others.map(|file| RankedFile::new(self.path(file).clone(), 0.0)).collect();
        let ranked = best.into_iter().filter_map(|(file, score)| {
            let candidate = self.candidates.remove(&file)?;
            let change = score - candidate.evidence();
            let Candidate { role, factor, lines, reasons: mut why } = candidate;
            why.sort_by(|a, b| b.score.total_cmp(&a.score));
            let kind = || Reason { signal: Signal::Kind, score: change, detail: role.to_string() };
            why.extend((factor != 1.0).then(kind));
            let passages = read
                .extract_if(.., |read| read.file == file)
                .next()
                .map(|read| (read.digest, read.passages));
            Some(RankedFile { path: self.path(file).clone(), score, why, lines, passages })
        });
        ranked.chain(others).collect()
    }
}
