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

impl Language {
    /// Compares a file before and after an edit.
    pub fn judge_edit(self, before: &str, after: &str) -> Result<Edit, TooComplex> {
        let Some(error) = self.check(after)? else { return Ok(Edit::Harmless) };
        if self.check(before)?.is_none() {
            return Ok(Edit::Breaks(error));
        }
        Ok(self.new_error(before, after)?.map_or(Edit::Harmless, Edit::Worsens))
    }

    /// An exact parser stops at the old error, so it is given the edited items alone. Where those
    /// were broken too, tree-sitter's lists of errors are compared.
    fn new_error(self, before: &str, after: &str) -> Result<Option<SyntaxError>, TooComplex> {
        let (skipped, old_items, new_items) = edited_items(before, after);
        if self.check(&old_items)?.is_none() {
            let error = self.check(&new_items)?;
            return Ok(error.map(|error| SyntaxError { line: error.line + skipped, ..error }));
        }
        let errors = |source| self.parse(source).map(|tree| tree.errors());
        let (mut old, new) = (errors(before)?, errors(after)?);
        if new.len() <= old.len() {
            return Ok(None);
        }
        Ok(new.into_iter().find(|error| {
            let known =
                old.iter().position(|old| old.message == error.message && old.text == error.text);
            known.map(|index| old.swap_remove(index)).is_none()
        }))
    }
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
