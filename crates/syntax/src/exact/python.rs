//! Python 3, through Ruff's parser.

use ruff_python_ast::token::{Token, TokenKind};

use super::python_scopes;
use crate::SyntaxError;

/// Syntax that any version of Python 3 has is valid.
pub(crate) fn check(source: &str) -> Option<SyntaxError> {
    if source.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("python2"))
    {
        return None;
    }
    match ruff_python_parser::parse_module(source) {
        Err(error) => Some(SyntaxError::at(source, error.location.start().to_usize(), error.error)),
        Ok(parsed) => mixed_indentation(source, parsed.tokens())
            .or_else(|| python_scopes::check(source, parsed.suite())),
    }
}

/// Python's `TabError`, which this parser lets pass: a block that is deeper than the one around it
/// only if a tab is narrower than eight columns.
fn mixed_indentation(source: &str, tokens: &[Token]) -> Option<SyntaxError> {
    let width = |indent: &str| {
        indent
            .chars()
            .fold(0usize, |width, c| if c == '\t' { width / 8 * 8 + 8 } else { width + 1 })
    };
    let mut widths = vec![0];
    for (kind, range) in tokens.iter().map(Token::as_tuple) {
        if kind == TokenKind::Dedent {
            widths.pop();
        } else if kind == TokenKind::Indent {
            let inner = width(&source[range]);
            if widths.last().is_some_and(|outer| inner <= *outer) {
                return Some(SyntaxError::at(
                    source,
                    range.end().to_usize(),
                    "Inconsistent use of tabs and spaces",
                ));
            }
            widths.push(inner);
        }
    }
    None
}
