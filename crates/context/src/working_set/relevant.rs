//! Which of the ranked files are worth showing.

use rayon::prelude::*;
use toprope_sandbox::View;
use toprope_types::RelPath;

use super::WorkingSet;
use crate::plan::Wanted;
use crate::{RankedFile, Ranking, Signal};

/// A file is relevant from this share of the best score, or of a good one if the best is higher.
const RELEVANT: f32 = 0.15;
const GOOD_SCORE: f32 = 0.4;

/// So is one that any of these speaks for.
const POINTERS: [Signal; 4] = [Signal::Path, Signal::Import, Signal::Use, Signal::Test];

/// So many files are considered, and one more for each [`TOKENS_PER_FILE`] of the budget.
const FILES: u64 = 12;
const TOKENS_PER_FILE: u64 = 2000;

/// While all might fit whole, there is one more for each [`SHORT_FILE_TOKENS`], up to so many.
const MAX_FILES: u64 = 200;
const SHORT_FILE_TOKENS: u64 = 50;
const BYTES_PER_TOKEN: u64 = 4;

/// The most that is read of the files for one delivery, besides the best.
const MAX_BYTES: u64 = 16 << 20;

impl WorkingSet {
    /// How many ranked files it can make use of, if they are short.
    pub fn files_wanted(&self) -> usize {
        (FILES + self.budget / SHORT_FILE_TOKENS).min(MAX_FILES) as usize
    }

    /// Reads the files that are worth showing in `room`, and names those that are too large to read.
    pub(super) fn read_relevant<'r>(
        &self,
        ranking: &'r Ranking,
        room: u64,
    ) -> (Vec<Wanted<'r>>, Vec<RelPath>) {
        let least = RELEVANT * ranking.files.first().map_or(0.0, |best| best.score.min(GOOD_SCORE));
        let is_relevant = |file: &&RankedFile| {
            file.score > 0.0
                && (file.score >= least || file.why.is_empty() || file.share_of(&POINTERS) > 0.0)
        };
        let usual = FILES + self.budget / TOKENS_PER_FILE;
        let (mut files, mut unread, mut bytes) = (Vec::<&RankedFile>::new(), Vec::new(), 0);
        for file in ranking.files.iter().filter(is_relevant).take(self.files_wanted()) {
            let size = self.view.size(&file.path).unwrap_or(0);
            if files.len() as u64 >= usual && bytes / BYTES_PER_TOKEN > room {
                break;
            } else if size > View::MAX_READ_BYTES || bytes + size > MAX_BYTES && !files.is_empty() {
                unread.push(file.path.clone());
            } else if files.iter().all(|other| other.path != file.path) {
                bytes += size;
                files.push(file);
            }
        }
        let read =
            |file: &'r RankedFile| Some(Wanted { file, source: self.read(&file.path).ok()? });
        let wanted = match &ranking.pool {
            Some(pool) => {
                pool.install(|| files.into_par_iter().with_max_len(1).filter_map(read).collect())
            }
            None => files.into_iter().filter_map(read).collect(),
        };
        (wanted, unread)
    }
}
