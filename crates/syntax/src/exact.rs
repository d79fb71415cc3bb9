//! The exact parsers, and a stack deep enough to run them on.

use std::sync::mpsc;

use oxc_span::SourceType;
use ruff_python_ast::token::{Token, TokenKind};

use crate::tree::MAX_TIME;
use crate::{SyntaxError, TooComplex};

pub(crate) type ExactParser = fn(&str) -> Option<SyntaxError>;

const MAX_NESTING: usize = 8000;
const BASE_STACK: usize = 16 << 20;
const STACK_PER_LEVEL: usize = 64 << 10;

/// Runs a parser on a thread of its own. These parsers recurse, and a stack overflow cannot be
/// caught, so the stack is sized by the source's nesting. They also backtrack, and cannot be
/// interrupted, so one that takes too long is left behind. The thread's end frees the table of
/// source positions that `proc_macro2` keeps per thread.
pub(crate) fn run(
    parser: ExactParser,
    source: &str,
    nesting: usize,
) -> Result<Option<SyntaxError>, TooComplex> {
    if nesting > MAX_NESTING {
        return Err(TooComplex);
    }
    let (source, (sender, receiver)) = (source.to_owned(), mpsc::channel());
    let thread = std::thread::Builder::new().stack_size(BASE_STACK + nesting * STACK_PER_LEVEL);
    thread.spawn(move || sender.send(parser(&source))).map_err(|_| TooComplex)?;
    receiver.recv_timeout(MAX_TIME).map_err(|_| TooComplex)
}

pub(crate) fn rust(source: &str) -> Option<SyntaxError> {
    let error = syn::parse_file(source).err()?;
    // A file for `include!` may be one table or value.
    if source.trim_start().starts_with(['[', '&', '(', '{', '"'])
        && syn::parse_str::<syn::Expr>(source).is_ok()
    {
        return None;
    }
    let message = match error.to_string() {
        lexer if lexer.contains("into token stream") => {
            "unbalanced delimiter or unfinished literal".to_owned()
        }
        message => message,
    };
    // Byte ranges leave out a shebang line, but lines and columns are right.
    let start = error.span().start();
    let mut lines = source.split_inclusive('\n');
    let above: usize = lines.by_ref().take(start.line.saturating_sub(1)).map(str::len).sum();
    let left: usize =
        lines.next().unwrap_or("").chars().take(start.column).map(char::len_utf8).sum();
    let at_end = message.contains("end of input") && above + left == 0;
    Some(SyntaxError::at(source, if at_end { source.len() } else { above + left }, message))
}

pub(crate) fn python(source: &str) -> Option<SyntaxError> {
    match ruff_python_parser::parse_module(source) {
        Err(error) => Some(SyntaxError::at(source, error.location.start().to_usize(), error.error)),
        Ok(parsed) => mixed_indentation(source, parsed.tokens()),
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

pub(crate) fn typescript(source: &str) -> Option<SyntaxError> {
    // Qt's translation files share the suffix.
    oxc(source, SourceType::ts()).filter(|_| !source.starts_with("<?xml"))
}

pub(crate) fn declarations(source: &str) -> Option<SyntaxError> {
    oxc(source, SourceType::d_ts())
}

pub(crate) fn tsx(source: &str) -> Option<SyntaxError> {
    oxc(source, SourceType::tsx())
}

fn oxc(source: &str, dialect: SourceType) -> Option<SyntaxError> {
    let allocator = oxc_allocator::Allocator::default();
    let parsed = oxc_parser::Parser::new(&allocator, source, dialect).parse();
    let error = parsed.diagnostics.errors().next()?;
    let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
    Some(SyntaxError::at(source, offset, &error.message))
}
