//! JavaScript and TypeScript, through oxc.

use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;

use crate::SyntaxError;

/// A suffix does not say what a bundler will make of a file, so a module or a script will do.
pub(crate) fn plain(source: &str) -> Option<SyntaxError> {
    let as_module = oxc(source, SourceType::mjs().with_jsx(true))?;
    let as_script = oxc(source, SourceType::cjs().with_jsx(true))?;
    Some(as_module.or_later(as_script))
}

/// Babel takes Flow's types without a pragma too. Most of those read as TypeScript.
pub(crate) fn annotated(source: &str) -> Option<SyntaxError> {
    let error = plain(source)?;
    let (allocator, dialect) = (Allocator::default(), SourceType::mjs().with_jsx(true));
    let is_early = || parse(&allocator, source, dialect).is_ok();
    (tsx(source).is_some() || is_early()).then_some(error)
}

/// oxc cannot read Flow's types. A file shows that it has them by a pragma in a comment above its
/// code, or by importing or exporting one.
pub(crate) fn is_flow(source: &str) -> bool {
    let (mut rest, mut is_head) = (source.trim_start_matches('\u{feff}').trim_start(), true);
    let mut starts_line = true;
    while let Some(first) = rest.chars().next() {
        let until = |skip: usize, end: &str| {
            rest[skip..].find(end).map_or(rest.len(), |at| skip + at + end.len())
        };
        let length = match first {
            '/' if rest.starts_with("/*") => until(2, "*/"),
            '/' | '#' if rest.starts_with("//") || rest.starts_with("#!") => until(2, "\n"),
            '`' | '"' | '\'' => quoted(rest, first),
            _ if starts_line && is_about_a_type(rest) => return true,
            _ => first.len_utf8(),
        };
        let (piece, after) = rest.split_at(length);
        let mut words = piece.split(|c: char| c.is_whitespace() || "/*".contains(c));
        if is_head && first == '/' && words.any(|word| matches!(word, "@flow" | "@noflow")) {
            return true;
        }
        // A directive, such as 'use strict', may come first.
        is_head &= length > first.len_utf8() || first.is_whitespace() || first == ';';
        starts_line = piece.ends_with('\n') || starts_line && first.is_whitespace();
        rest = after;
    }
    false
}

/// `import type from './a'` imports a value of that name.
fn is_about_a_type(code: &str) -> bool {
    let starts = ["import type ", "import typeof ", "export type "];
    let rest = starts.iter().find_map(|start| code.strip_prefix(start));
    rest.is_some_and(|rest| !rest.starts_with("from ") && !rest.starts_with(','))
}

/// The length of the string that `code` starts with. Only a template goes on past its line.
fn quoted(code: &str, quote: char) -> usize {
    let mut is_escaped = false;
    let end = code.char_indices().skip(1).find(|&(_, c)| {
        let ends = !is_escaped && (c == quote || c == '\n' && quote != '`');
        is_escaped = !is_escaped && c == '\\';
        ends
    });
    end.map_or(code.len(), |(at, _)| at + 1)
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
    let allocator = Allocator::default();
    let parsed = match parse(&allocator, source, dialect) {
        Err(error) => return Some(error),
        // TypeScript merges declarations by rules that only its type checker knows.
        Ok(_) if dialect.is_typescript() => return None,
        Ok(parsed) => parsed,
    };
    // Early errors, such as a name that is declared twice. The last label is the repeat.
    let checked = SemanticBuilder::new().with_check_syntax_error(true).build(&parsed.program);
    let error = checked.diagnostics.errors().next()?;
    let offset = error.labels.iter().map(|label| label.offset() as usize).max();
    Some(SyntaxError::at(source, offset.unwrap_or(0), &error.message))
}

fn parse<'a>(
    allocator: &'a Allocator,
    source: &'a str,
    dialect: SourceType,
) -> Result<ParserReturn<'a>, SyntaxError> {
    let allow_return_outside_function = dialect.is_javascript();
    let options = ParseOptions { allow_return_outside_function, ..ParseOptions::default() };
    let parsed = Parser::new(allocator, source, dialect).with_options(options).parse();
    if let Some(error) = parsed.diagnostics.errors().next() {
        let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
        return Err(SyntaxError::at(source, offset, &error.message));
    }
    Ok(parsed)
}
