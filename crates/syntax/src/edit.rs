//! Whether an edit is to blame for a syntax error.

use crate::{Language, SyntaxError, TooComplex};

/// What an edit did to a file's syntax.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edit {
    /// The file is valid, or has only the errors that it had.
    Harmless,
    /// The file parsed before, and does not now.
    Breaks(SyntaxError),
    /// The file was already broken, and has a new error.
    Worsens(SyntaxError),
}

/// How many lines with old errors are set aside, and in at most how much text.
const MAX_MASKED: usize = 8;
const MAX_MASKED_BYTES: usize = 128 << 10;

impl Language {
    /// Compares a file before and after an edit. Only an [exact](Self::is_exact) language's answer
    /// is sure.
    pub fn judge_edit(self, before: &str, after: &str) -> Result<Edit, TooComplex> {
        let has_dialect = !before.trim().is_empty() && !(self.is_foreign)(before);
        for &judge in self.dialects.iter().filter(|_| has_dialect) {
            let dialect = Self { judge, is_foreign: |_| false, ..self };
            if dialect.check(before)?.is_none() {
                return Ok(dialect.check(after)?.map_or(Edit::Harmless, Edit::Breaks));
            }
        }
        let Some(error) = self.check(after)? else { return Ok(Edit::Harmless) };
        if before.is_empty() || self.check(before)?.is_none() {
            return Ok(Edit::Breaks(error));
        }
        Ok(self.new_error(before, after)?.map_or(Edit::Harmless, Edit::Worsens))
    }

    /// An exact parser stops at the old error, so it is given the edited items alone, and the
    /// errors that both versions of those share are masked, one line at a time. Where that does
    /// not tell, tree-sitter's lists of errors are compared.
    fn new_error(self, before: &str, after: &str) -> Result<Option<SyntaxError>, TooComplex> {
        let (skipped, mut old_items, mut new_items) = edited_items(before, after);
        let placed = |error: SyntaxError| SyntaxError { line: error.line + skipped, ..error };
        for _ in (0..=MAX_MASKED).filter(|_| self.is_exact()) {
            let Some(new) = self.check(&new_items)? else { return Ok(None) };
            let Some(old) = self.check(&old_items)? else { return Ok(Some(placed(new))) };
            // The edit left the old error's line alone, and wrote this one's.
            if after.contains(&old.text) && !before.contains(&new.text) {
                return Ok(Some(placed(new)));
            }
            if !new.is_like(&old) || new_items.len() > MAX_MASKED_BYTES {
                break;
            }
            (old_items, new_items) = (masked(&old_items, old.line), masked(&new_items, new.line));
        }
        let (mut old, new) = (self.parse(before)?.errors(), self.parse(after)?.errors());
        if new.len() <= old.len() {
            return Ok(None);
        }
        Ok(new.into_iter().find(|error| {
            let known = old.iter().position(|old| old.is_like(error));
            known.map(|index| old.swap_remove(index)).is_none()
        }))
    }
}

/// The text with one line left empty.
fn masked(text: &str, line: usize) -> String {
    let lines = (1..).zip(text.split_inclusive('\n'));
    lines.map(|(number, text)| if number == line { "\n" } else { text }).collect()
}

/// The top-level items that differ: the number of lines above them, their old and their new text.
fn edited_items(before: &str, after: &str) -> (usize, String, String) {
    let (old, new): (Vec<_>, Vec<_>) =
        (before.split_inclusive('\n').collect(), after.split_inclusive('\n').collect());
    let starts_item = |line: &&str| {
        let continues = ["else", "elif", "except", "finally", "where"];
        line.starts_with(|c: char| c.is_alphabetic() || "_@".contains(c))
            && !continues.iter().any(|word| line.starts_with(word))
    };
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail =
        old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let start = match [&old, &new].iter().all(|lines| lines.get(head).is_none_or(starts_item)) {
        true => head,
        false => old[..head].iter().rposition(starts_item).unwrap_or(0),
    };
    let tail = tail - old[old.len() - tail..].iter().position(starts_item).unwrap_or(tail);
    (start, old[start..old.len() - tail].concat(), new[start..new.len() - tail].concat())
}
