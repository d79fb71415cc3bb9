//! What parsing can report.

use std::fmt;

/// The most of a line that an error quotes, in characters.
const QUOTED: usize = 160;

/// A place where source does not parse.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SyntaxError {
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// What the parser says.
    pub message: String,
    /// The line's text.
    pub text: String,
}

impl SyntaxError {
    /// An error at a byte offset. One at the very end is put on the last line that has text.
    pub(crate) fn at(source: &str, offset: usize, message: impl ToString) -> Self {
        let offset = source.floor_char_boundary(offset.min(source.trim_end().len()));
        let start = source[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        let text = source[start..].lines().next().unwrap_or_default();
        Self {
            line: source[..start].matches('\n').count() + 1,
            column: source[start..offset].chars().count() + 1,
            message: message.to_string().chars().take(QUOTED).collect(),
            text: text.trim().chars().take(QUOTED).collect(),
        }
    }

    /// Of two readings that both fail, the one that got further is likelier to be meant.
    pub(crate) fn or_later(self, other: Self) -> Self {
        if (other.line, other.column) > (self.line, self.column) { other } else { self }
    }

    /// Whether it is the same error, wherever an edit has moved it.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.message == other.message && self.text == other.text
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "line {}, column {}: {}, at `{}`",
            self.line, self.column, self.message, self.text
        )
    }
}

/// Source that is too large or too deeply nested to parse within bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is too large or too deeply nested to parse")]
#[non_exhaustive]
pub struct TooComplex;
