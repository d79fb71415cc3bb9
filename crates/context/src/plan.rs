//! Shares a number of tokens among ranked files.

use crate::passages::Matcher;
use crate::piece::{Form, Piece};
use crate::source::Source;
use crate::{RankedFile, Signal};

/// Less than this says too little of a file to be worth its frame.
const LEAST_TOKENS: u64 = 200;

/// A file goes in whole where that takes at most this many times its share.
const STRETCH: f64 = 2.0;

/// An outline is about this share of its file, so a longer file is not parsed for one.
const OUTLINE_SHARE: u64 = 8;

/// A file's share goes with its score to this power.
const SHARPNESS: i32 = 3;

/// A file to be shown, if there is room.
pub(crate) struct Wanted<'r> {
    pub(crate) file: &'r RankedFile,
    pub(crate) source: Source,
}

impl Wanted<'_> {
    /// The most telling form that fits `limit`.
    fn within(&self, matcher: &Matcher, limit: u64) -> Option<Piece> {
        let Self { file, source } = self;
        if source.whole.tokens <= limit {
            return Some(source.whole.clone());
        }
        let passages = source.passages(matcher, file);
        let excerpts = || source.excerpts(matcher, passages, &file.lines, limit);
        // Where more than its text speaks for a file, its shape says more than a few chance words.
        let is_by_text = !file.lines.is_empty()
            || file.why.is_empty()
            || file.share_of(&[Signal::Content, Signal::Passage, Signal::Phrase, Signal::Symbol])
                >= 0.3;
        let may_fit = source.whole.tokens / OUTLINE_SHARE <= limit;
        match is_by_text || !may_fit {
            true => excerpts().or_else(|| source.outline(limit)),
            false => source.outline(limit).or_else(excerpts),
        }
        .or_else(|| source.start(limit))
    }
}

/// A piece for each of `wanted`, as far as `room` reaches. They are in order of relevance, and each
/// takes a share of what is left. What they do not use then goes to the best of them.
pub(crate) fn plan(wanted: &[Wanted<'_>], matcher: &Matcher, room: u64) -> Vec<Option<Piece>> {
    if wanted.iter().map(|one| one.source.whole.tokens).sum::<u64>() <= room {
        return wanted.iter().map(|one| Some(one.source.whole.clone())).collect();
    }
    let weights: Vec<_> =
        wanted.iter().map(|one| f64::from(one.file.score).powi(SHARPNESS)).collect();
    let (mut pieces, mut left) = (Vec::new(), room);
    for (place, one) in wanted.iter().enumerate() {
        let of_rest = weights[place] / weights[place..].iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let share = ((left as f64 * of_rest) as u64).max(LEAST_TOKENS).min(left);
        // The best file is the likeliest to be edited.
        let stretched =
            ((share as f64 * STRETCH) as u64).max(if place == 0 { room / 2 } else { 0 });
        let piece = match one.source.whole.tokens <= stretched.min(left) {
            true => Some(one.source.whole.clone()),
            false if left < LEAST_TOKENS && place > 0 => None,
            false => one.within(matcher, share),
        };
        left -= piece.as_ref().map_or(0, |piece| piece.tokens);
        pieces.push(piece);
    }
    for (piece, one) in pieces.iter_mut().zip(wanted) {
        if let Some(part) = piece.as_mut().filter(|piece| piece.form != Form::Whole)
            && (left >= LEAST_TOKENS / 2 || part.whole_tokens <= part.tokens + left)
            && let Some(more) =
                one.within(matcher, part.tokens + left).filter(|more| more.tokens > part.tokens)
        {
            left -= more.tokens - part.tokens;
            *part = more;
        }
    }
    pieces
}
